package view

import (
	"fmt"
	"strings"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

func findingLines(a *analyze.Assessment) (lines []string) {
	for i := range a.Findings {
		lines = append(lines, findingText(a, &a.Findings[i]))
	}
	if len(lines) == 0 {
		return []string{"Nothing stands out in what was seen"}
	}
	return lines
}

func findingText(a *analyze.Assessment, f *analyze.Finding) string {
	switch {
	case f.Leaders != nil:
		return leadersText(a, f.Leaders)
	case f.Step != nil:
		return stepText(a, f.Step)
	case f.Slow != nil:
		return slowText(a, f.Slow)
	case f.Stuck != nil:
		return stuckText(f.Stuck)
	case f.Wait != nil:
		return waitText(a, f.Wait)
	case f.HotFunction != nil:
		return hotFunctionText(f.HotFunction)
	case f.Strain != nil:
		return strainText(f.Strain)
	case f.Goroutines != nil:
		return goroutinesText(f.Goroutines)
	case f.Hold != nil:
		return holdText(f.Hold)
	case f.Bindings != nil:
		return bindingsText(f.Bindings)
	case f.SlowBindings != nil:
		return slowBindingsText(f.SlowBindings, a.Overview != nil && a.Overview.IsRecent)
	case f.Channel != nil:
		return channelText(f.Channel)
	case f.Pending != nil:
		return pendingText(a.Header, f.Pending)
	case f.Repeat != nil:
		return repeatText(f.Repeat)
	case f.Kind == analyze.CoverageFinding:
		return coverageText(a, f.Subject)
	case f.Kind == analyze.IdleFinding && a.Overview != nil && a.Overview.State == analyze.Idle:
		return idleText(a.Header, a.Overview)
	case a.Summary.Silence != "":
		return "At the end, " + a.Summary.Silence
	default:
		return "No cycle began in these " + words.Duration(a.Summary.Elapsed)
	}
}

func share(f cycle.Figure) string  { return words.Figure(f, words.Share) }
func count(f cycle.Figure) string  { return words.Figure(f, words.Count) }
func length(f cycle.Figure) string { return words.Figure(f, words.Time) }

// counted writes a figure and its noun.
func counted(f cycle.Figure, noun string) string {
	text := count(f)
	if strings.TrimLeft(text, "~≥") != "1" {
		noun += "s"
	}
	return text + " " + noun
}

// timeInCycles names the whole of which the breakdown gives shares.
func timeInCycles(a *analyze.Assessment) string {
	switch {
	case !a.RanksAllCycles():
		return "the time in the " + words.Plural(a.Breakdown.Cycles, "kept cycle")
	case a.Summary.CycleGaps() != 0:
		return "the time in the cycles that were timed" + recently(a)
	default:
		return "the time in cycles" + recently(a)
	}
}

func leadersText(a *analyze.Assessment, l *analyze.Leaders) string {
	first := &l.Consumers[0]
	text := capitalized(term(a.Header, l.Ranking.Level)) + " " + first.Name + " takes " + share(first.Share)
	if l.Ranking.Scope == cycle.OnNodes {
		const format = "%s of the time in the per-node calls that were seen, at %s for each %s call"
		return fmt.Sprintf(format, text, length(first.Each), first.Phase)
	}
	text += " of " + timeInCycles(a)
	if !l.Ranking.Above && l.Ranking.Level != a.Header.Levels.Request && first.Phase != "" {
		text += ", in " + first.Phase
	}
	for _, other := range l.Consumers[1:] {
		text += ", " + other.Name + " " + share(other.Share)
	}
	switch {
	case l.Reason == "":
		return text
	case len(l.Consumers) > 1:
		return text + ". That of the first goes mostly to failed attempts: " + oneLine(l.Reason)
	case first.FirstRefusal != "":
		const format = "%s, mostly in failed attempts: %s. Those follow a refusal: %s"
		return fmt.Sprintf(format, text, oneLine(l.Reason), oneLine(first.FirstRefusal))
	default:
		return text + ", mostly in failed attempts: " + oneLine(l.Reason)
	}
}

func stepText(a *analyze.Assessment, s *analyze.Step) string {
	var sentences []string
	whole := timeInCycles(a)
	if s.Kind.Share.Known() {
		title := cycle.Tags{Level: s.Kind.Level, Phase: s.Kind.Phase}.Title()
		sentences = append(sentences, fmt.Sprintf("The step %s takes %s of %s", title, share(s.Kind.Share), whole))
	}
	if s.Ranking != nil {
		largest := &s.Ranking.Consumers[0]
		text := fmt.Sprintf("Of those seen, no one %s stands out: the largest, %s, takes %s",
			term(a.Header, s.Ranking.Level), largest.Name, share(largest.Share))
		if len(sentences) == 0 {
			text += " of " + whole
		}
		sentences = append(sentences, text)
	}
	if s.Reason.Reason != "" {
		refusals := "Refusals for one reason take " + share(s.Reason.Share) + ": " + oneLine(s.Reason.Reason)
		sentences = append(sentences, refusals)
	}
	return strings.Join(sentences, ". ")
}

func slowText(a *analyze.Assessment, s *analyze.Slow) string {
	threshold := words.Duration(s.Threshold)
	longest := approximate(s.Count.Kind == cycle.Estimate, words.Duration(s.Longest))
	switch {
	case s.Count.Value > 0:
	case s.Count.Kind == cycle.Exact && a.Summary.Untimed > 0:
		return fmt.Sprintf("No cycle that began in these %s took over %s: the longest that was timed took %s",
			words.Duration(a.Summary.Elapsed), threshold, longest)
	case s.Count.Kind == cycle.Exact:
		return fmt.Sprintf("No cycle that began in these %s took over %s: the longest took %s",
			words.Duration(a.Summary.Elapsed), threshold, longest)
	case s.Count.Gaps.Has(cycle.NotKept):
		return fmt.Sprintf("The longest of the %s here took %s. Other cycles may have taken longer",
			words.Plural(a.Kept, "kept cycle"), longest)
	default:
		return fmt.Sprintf("The longest of the %s that were timed took %s. Others may have taken longer, because %s",
			words.Plural(a.Summary.Cycles-a.Summary.Untimed, "cycle"), longest, words.Gaps(s.Count.Gaps))
	}
	text := counted(s.Count, "cycle") + " took over " + threshold
	if s.Slowest == nil {
		return text + ", and the longest took " + longest + ". None of them was kept"
	}
	which := "The slowest"
	if s.Slowest.Duration < s.Longest || s.Count.Gaps != 0 {
		which = "The slowest here"
	}
	text += fmt.Sprintf(". %s, cycle %d, took %s", which, s.Slowest.Number, length(s.Slowest.Length()))
	if s.Explained {
		return text + ", for a reason given above"
	}
	return text + ": " + explain(s.Slowest)
}

func stuckSubject(s *cycle.Stuck) string {
	if s.Number == nil {
		return "A cycle that began unseen"
	}
	return fmt.Sprint("Cycle ", *s.Number)
}

func stuckText(s *cycle.Stuck) string {
	return fmt.Sprintf("%s was stuck for at least %s: %s", stuckSubject(s), words.Duration(s.Age), s.Verdict)
}

func waitText(a *analyze.Assessment, w *analyze.Wait) string {
	whole := "the time in cycles"
	if a.Header.Filter != nil || a.Summary == nil {
		whole = "the time in the kept cycles"
	}
	text := fmt.Sprintf("The scheduler was %s for %s of %s", words.Wait(w.Cause, w.RateLimited), share(w.Figure), whole)
	if function := w.SoleFunction(); function != "" {
		text += ", in " + cycle.ShortName(function)
	} else if len(w.Functions) > 0 {
		text += ": " + functionShares(w.Functions)
	}
	switch {
	case w.RateLimited:
		return text + ". " + bindingAdvice[cycle.RateLimit]
	case len(w.HeldBy) > 0:
		var holders []string
		for _, h := range w.HeldBy {
			holders = append(holders, cycle.ShortName(h.Function)+" for "+share(cycle.Seen(h.Share, cycle.NotKept)))
		}
		return text + ". The lock was held by " + words.List(holders)
	case w.Cause == cycle.CPUWait:
		return text + ". Check its CPU limit, and the load on its host"
	default:
		return text
	}
}

func hotFunctionText(h *analyze.HotFunction) string {
	function := cycle.NameInPackage(h.Function)
	text := fmt.Sprintf("Running in %s takes %s of the time in cycles", function, share(h.Figure))
	if len(h.Callees) > 0 {
		text += " (" + functionShares(h.Callees) + ")"
	}
	if h.Step.Share.Known() {
		title := cycle.Tags{Level: h.Step.Level, Phase: h.Step.Phase}.Title()
		text += fmt.Sprintf(". The step %s takes %s", title, share(h.Step.Share))
	}
	return text
}

// holdText says who keeps room that requests may be waiting for.
func holdText(h *cycle.Hold) string {
	var owners []string
	named := 0
	for _, o := range h.Owners {
		named += o.Count
		owners = append(owners, words.Grouped(o.Count)+" for "+strings.Join(o.Names, " in "))
	}
	if rest := int(h.Count.Value) - named; rest > 0 {
		owners = append(owners, words.Grouped(rest)+" for others")
	}
	text := fmt.Sprintf("While requests wait, room is held by %s (%s): %s", h.What, count(h.Count), words.List(owners))
	if h.Advice != "" {
		text += ". " + oneLine(h.Advice)
	}
	return text
}

func holdLines(holds []cycle.Hold) (lines []string) {
	for i := range holds {
		lines = append(lines, holdText(&holds[i]))
	}
	return lines
}

func bindingsText(b *cycle.FailedBindings) string {
	text := counted(b.Count, "binding") + " failed"
	if b.Request != "" {
		text += ", most recently that of " + b.Request
	}
	if b.Error != "" {
		text += ": " + oneLine(b.Error)
	}
	return text
}

func repeatText(r *cycle.Repeat) string {
	who := r.Request
	if r.Owner != "" {
		who += " of " + r.Owner
	}
	text := fmt.Sprintf("No progress: %s was refused in %s over %s",
		who, counted(r.Cycles, "cycle"), words.Duration(r.To.Sub(r.From.Time)))
	if r.Requests > 1 {
		text += ", and " + words.Grouped(r.Requests-1) + " more like it repeatedly"
	}
	if r.Reason != "" {
		text += ": " + oneLine(r.Reason)
	}
	return text
}
