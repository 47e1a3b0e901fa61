package view

// These findings say where the time in cycles went.

import (
	"cmp"
	"fmt"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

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

func (s Screen) leadersFinding(a *analyze.Assessment, l *analyze.Leaders) statement {
	first, ranking := &l.Consumers[0], l.Ranking
	st := statement{advice: s.openCycleAdvice(), names: []string{first.Name}}
	if ranking.Level == cycle.PluginLevel {
		st.advice = "If the scheduler is too slow, look at what the requests ask of this plugin, and at its settings"
	}
	st.headline = capitalized(term(a.Header, ranking.Level)) + " " + first.Name + " takes " + share(first.Share)
	if ranking.Scope == cycle.OnNodes {
		st.headline += " of the time in the per-node calls that were seen"
		st.because("Each of its " + first.Phase + " calls takes " + length(first.Each))
		return st
	}
	st.headline += " of " + timeInCycles(a)
	namesCode := !ranking.Above && ranking.Level != a.Header.Levels.Request
	if namesCode && first.Phase != "" {
		st.because("Its largest step is " + first.Phase)
	}
	if l.Reason != "" {
		st.becauseOf("Most of that goes to failed attempts", l.Reason)
		st.becauseOf("Those attempts follow an earlier refusal", first.FirstRefusal)
		st.advice = s.refusalAdvice()
	}
	var others []string
	for _, other := range l.Consumers[1:] {
		others = append(others, other.Name+" takes "+share(other.Share))
		st.names = append(st.names, other.Name)
	}
	if len(others) > 0 {
		st.because("After it, " + words.List(others))
	}
	return st
}

func (s Screen) stepFinding(a *analyze.Assessment, step *analyze.MainStep) statement {
	var sentences []string
	st, whole := statement{advice: s.openCycleAdvice()}, " of "+timeInCycles(a)
	if step.Kind.Share.Known() {
		sentences = append(sentences, stepText(step.Kind)+whole)
		whole = ""
	}
	if r := step.Ranking; r != nil {
		what, largest := term(a.Header, r.Level), &r.Consumers[0]
		takes := ", " + largest.Name + ", takes " + share(largest.Share) + whole
		if len(r.Consumers) == 1 {
			sentences = append(sentences, "The only "+what+" that was seen"+takes)
		} else {
			sentences = append(sentences,
				"No single "+what+" stands out among those that were seen", "The largest"+takes)
		}
		st.names = []string{largest.Name}
	}
	if step.Reason.Reason != "" {
		sentences = append(sentences,
			"Refusals for one reason take "+share(step.Reason.Share)+": "+oneLine(step.Reason.Reason))
	}
	if len(sentences) == 0 {
		return statement{headline: "No step stands out in what was seen"}
	}
	st.headline, st.evidence = sentences[0], sentences[1:]
	return st
}

func stepText(k cycle.KindShare) string {
	return "The step " + cycle.Tags{Level: k.Level, Phase: k.Phase}.Title() + " takes " + share(k.Share)
}

func (s Screen) slowFinding(a *analyze.Assessment, slow *analyze.Slow) statement {
	longest := approximate(slow.Count.Kind == cycle.Estimate, words.Duration(slow.Longest))
	if slow.Count.Value == 0 {
		return noSlowCycleFinding(a, slow, longest)
	}
	st := statement{headline: counted(slow.Count, "cycle") + " took over " + words.Duration(slow.Threshold)}
	slowest := slow.Slowest
	if slowest == nil {
		st.because("The longest took " + longest + ", and none of them was kept as an example")
		return st
	}
	which := "The slowest"
	if slowest.Duration < slow.Longest || slow.Count.Gaps != 0 {
		which = "The slowest that was kept"
	}
	took := fmt.Sprintf("%s, %s, took %s", which, cycleName(slowest), length(slowest.Length()))
	if slow.Explained {
		st.because(took + ", for a reason given above")
		return st
	}
	st.because(took)
	st.becauseOf("Slow because", explain(slowest))
	open := "Open that cycle to see its calls and stacks" +
		s.hint(fmt.Sprintf(" (probe report FILE --cycle %d)", slowest.Number))
	st.advice = cmp.Or(cycleAdvice(slowest.Root, &slowest.Diagnosis), open)
	return st
}

func cycleName(c *cycle.Cycle) string { return fmt.Sprint("cycle ", c.Number) }

// noSlowCycleFinding denies that any cycle was slow only if all of them could be judged.
func noSlowCycleFinding(a *analyze.Assessment, slow *analyze.Slow, longest string) (st statement) {
	switch {
	case slow.Count.Kind == cycle.Exact:
		st.headline = fmt.Sprintf("No cycle that began in these %s took over %s",
			words.Duration(a.Summary.Elapsed), words.Duration(slow.Threshold))
		if a.Summary.Untimed > 0 {
			st.because("The longest that was timed took " + longest)
		} else {
			st.because("The longest took " + longest)
		}
	case slow.Count.Gaps.Has(cycle.NotKept):
		st.headline = "The longest kept cycle took " + longest
		st.because("This report has only " + words.Plural(a.Kept, "cycle") + ", so others may have taken longer")
	default:
		timed := words.Plural(a.Summary.Cycles-a.Summary.Untimed, "cycle")
		st.headline = "The longest cycle that was timed took " + longest
		st.because("Only " + timed + " could be timed. Others may have taken longer, because " +
			words.Gaps(slow.Count.Gaps))
	}
	return st
}

func stuckSubject(s *cycle.Stuck) string {
	if s.Number == nil {
		return "A cycle whose start was not seen"
	}
	return fmt.Sprint("Cycle ", *s.Number)
}

func stuckFinding(s *cycle.Stuck) statement {
	st := statement{
		headline: stuckSubject(s) + " was stuck for at least " + words.Duration(s.Age),
		advice:   cycleAdvice(s.Root, &s.Diagnosis),
	}
	st.becauseOf("Stuck because", s.Verdict)
	return st
}

func waitFinding(a *analyze.Assessment, w *analyze.WaitShare) statement {
	whole := "the time in cycles"
	if a.Header.Filter != nil || a.Summary == nil {
		whole = "the time in the kept cycles"
	}
	doing := words.Wait(w.Cause, w.RateLimited)
	st := statement{
		headline: fmt.Sprintf("The scheduler was %s for %s of %s", doing, share(w.Figure), whole),
		advice:   waitAdvice(&w.CauseShare),
	}
	if function := w.SoleFunction(); function != "" {
		st.because("That was in " + cycle.ShortName(function))
	} else if len(w.Functions) > 0 {
		st.because("By function: " + functionShares(w.Functions))
	}
	var holders []string
	for _, h := range w.HeldBy {
		holders = append(holders, cycle.ShortName(h.Function)+" for "+share(cycle.Seen(h.Share, cycle.NotKept)))
	}
	if len(holders) > 0 {
		st.because("The lock was held by " + words.List(holders) + " of " + whole)
	}
	return st
}

func hotFunctionFinding(h *analyze.HotFunction) statement {
	function := cycle.NameInPackage(h.Function)
	st := statement{
		headline: fmt.Sprintf("Running in %s takes %s of the time in cycles", function, share(h.Figure)),
		advice:   "If the scheduler is too slow, narrow or turn off the feature that calls this function",
	}
	if len(h.Callees) > 0 {
		st.because("That includes " + functionShares(h.Callees))
	}
	if h.Step.Share.Known() {
		st.because(stepText(h.Step))
	}
	return st
}
