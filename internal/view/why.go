package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// shownRequests is how many an answer lists. JSON has them all.
const shownRequests = 20

// Why returns the answer for a name. If an earlier answer is given, it leaves out what that has said.
func (s Screen) Why(a, earlier *analyze.Answer) string {
	// Of a request that already has a node, it is no news that it was not tried.
	withNode := []cycle.Status{cycle.StatusBinding, cycle.StatusBound, ""}
	hasNode := a.Wait != nil && !a.Gone && slices.Contains(withNode, a.Wait.Status)
	return s.sections(s.whySections(a, earlier, a.Outcome == analyze.Tried || !hasNode))
}

func (s Screen) whySections(a, earlier *analyze.Answer, withAttempts bool) (all []section) {
	switch {
	case a.Wait != nil && isUnchanged(a, earlier):
		all = []section{stillSection(a)}
	case a.Wait != nil:
		all = waitSections(a)
	case a.Unknown:
		advice := "Check the name, and that the " + requestTerm(a.Header) + " asks for this scheduler."
		all = []section{{Title: unknownSentence(a), Lines: append(similarLines(a), advice)}}
	}
	if withAttempts {
		all = append(all, s.attemptSections(a)...)
	}
	isListed := earlier != nil && slices.EqualFunc(a.Waiting, earlier.Waiting, isSameWait)
	if len(a.Waiting) > 0 && a.Outcome != analyze.Tried && !isListed {
		all = append(s.ownedSections(a), all...)
	} else if len(a.Waiting) > 0 {
		all = append(all, section{Title: ownedSentence(a)})
	}
	if len(all) > 0 {
		all[0].Lines = append(all[0].Lines, holdLines(a.Holds)...)
	}
	return all
}

// attemptSections say what the cycles show of the name.
func (s Screen) attemptSections(a *analyze.Answer) []section {
	var head section
	switch {
	case a.Outcome == analyze.NeverTried:
		head = notTriedOf(a)
	case a.Outcome == analyze.NotSeen:
		head = notSeenOf(s, a)
	case a.IsNode():
		head = nodeOf(a)
	default:
		head = triedOf(a)
	}
	if !a.Unknown {
		head.Lines = append(head.Lines, similarLines(a)...)
	}
	if len(a.Requests) == 0 {
		return []section{head}
	}
	return []section{head, requestsOf(s, a)}
}

func similarLines(a *analyze.Answer) []string {
	if len(a.Similar) == 0 {
		return nil
	}
	return []string{"Names like it: " + strings.Join(a.Similar, ", ")}
}

func inPeriod(a *analyze.Answer) string {
	if a.Period == 0 {
		return ""
	}
	return " in these " + words.Duration(a.Period)
}

func triedOf(a *analyze.Answer) section {
	var terms []string
	for _, level := range a.Levels {
		terms = append(terms, term(a.Header, level))
	}
	s := section{Title: fmt.Sprintf("%s %s was tried in %s",
		capitalized(words.List(terms)), a.Name, counted(cycle.Seen(a.Tried, a.Gaps), "cycle"))}
	if len(a.Requests) == 1 && cycle.IsNamed(a.Requests[0].Name, a.Name) {
		s.Title += fateOf(&a.Requests[0])
	}
	var facts []string
	if a.Time > 0 {
		facts = append(facts, "Time spent on it: "+length(cycle.Seen(float64(a.Time), a.Gaps)))
	}
	if slices.ContainsFunc(a.Levels, func(level string) bool { return level != cycle.PluginLevel }) {
		facts = append(facts, placementsText(a))
	}
	if len(facts) > 0 {
		s.Lines = append(s.Lines, capitalized(strings.Join(facts, "; ")))
	}
	if a.Reason != "" && len(a.Requests) == 0 && a.Wait == nil {
		s.Lines = append(s.Lines, "It was mostly refused: "+oneLine(a.Reason))
	}
	if slices.ContainsFunc(a.Attempts, func(n analyze.Attempts) bool { return n > 0 }) {
		s.Lines = append(s.Lines, attemptsText(a))
	}
	if a.Gaps != 0 {
		s.Notes = []string{"It may have been tried or placed more often, because " + words.Gaps(a.Gaps) + "."}
	}
	return s
}

// fateOf ends the title of an answer about one request.
func fateOf(r *analyze.Request) string {
	switch {
	case r.Binding == cycle.Failed:
		return ", and its binding failed"
	case r.Node != "" && r.Binding != 0 && r.Binding != cycle.Succeeded:
		return ", and given " + r.Node
	case r.Node != "":
		return ", and placed on " + r.Node
	default:
		return ""
	}
}

func placementsText(a *analyze.Answer) string {
	bindingFailed := slices.ContainsFunc(a.Requests, func(r analyze.Request) bool { return r.BindingError != "" })
	switch {
	case a.Placed == 0 && a.Gaps != 0:
		return "no placement was seen"
	case bindingFailed:
		return "nodes chosen: " + count(cycle.Seen(a.Placed, a.Gaps)) + ", counting those whose binding failed"
	default:
		return "placements: " + count(cycle.Seen(a.Placed, a.Gaps))
	}
}

func attemptsText(a *analyze.Answer) string {
	values := make([]float64, len(a.Attempts))
	var kept uint64
	for i, n := range a.Attempts {
		values[i] = float64(n)
		kept += uint64(n)
	}
	end := a.Start.Add(a.Step * time.Duration(len(values)))
	text := fmt.Sprintf("Attempts over time: %s %s %s (at most %s in %s)",
		a.Start.Format(time.TimeOnly), strings.ReplaceAll(spark(values), " ", "·"), end.Format(time.TimeOnly),
		words.Grouped(uint64(slices.Max(a.Attempts))), words.Duration(a.Step))
	if kept < a.Tried {
		text += ", counting only the " + words.Plural(kept, "kept cycle")
	}
	return text
}

func nodeOf(a *analyze.Answer) section {
	what := term(a.Header, a.Levels[0])
	return section{
		Title: fmt.Sprintf("%s %s was seen in %s", capitalized(what), a.Name, words.Plural(a.Tried, "cycle")),
		Lines: []string{capitalized(placementsText(a))},
		Notes: []string{
			"It may have been checked and used more often. probe follows requests, " +
				"and keeps the names of only a few of the nodes that each request is checked against.",
		},
	}
}

func notTriedOf(a *analyze.Answer) section {
	s := section{Title: a.Name + " was not tried" + inPeriod(a)}
	switch a.Examined {
	case 0:
		s.Lines = []string{"The scheduler ran no cycle in that time."}
	case 1:
		s.Lines = []string{"The one cycle in that time was examined, and did not have that name."}
	default:
		s.Lines = []string{"All " + words.Grouped(a.Examined) + " cycles were examined, and none had that name."}
	}
	if a.Wait == nil && len(a.Waiting) == 0 && !a.Unknown {
		s.Lines = append(s.Lines, "It may have been tried or placed before that.")
	}
	if a.MayBeNode && a.Wait == nil && len(a.Waiting) == 0 {
		node := term(a.Header, a.Header.Levels.Node)
		s.Lines = append(s.Lines, "If it is the name of a "+node+", that "+node+" may have been checked all the same.")
	}
	if hint := a.Header.Vocabulary.NotTried; hint != "" && a.Wait == nil && !a.Unknown {
		s.Lines = append(s.Lines, oneLine(hint))
	}
	return s
}

func notSeenOf(screen Screen, a *analyze.Answer) section {
	s := section{Title: a.Name + " was not seen" + inPeriod(a) + ", but may have been tried all the same"}
	for _, gap := range a.Gaps.Each() {
		if gap == cycle.NotPlanned && a.IsUntracedOwner {
			s.Lines = append(s.Lines,
				"The traced calls do not say whom a request belongs to. Ask about a single request.")
			continue
		}
		s.Lines = append(s.Lines, capitalized(words.Gaps(gap))+screen.gapDetail(a, gap)+".")
	}
	return s
}

// gapDetail continues the sentence for a gap, with its extent and with what to do about it.
func (s Screen) gapDetail(a *analyze.Answer, gap cycle.Gaps) string {
	switch gap {
	case cycle.NotKept:
		return ". To see more, ask while the scheduler runs, or record with --match name=" + a.Name
	case cycle.NotArmed:
		extent := ""
		if a.Cycles != nil && a.Examined < *a.Cycles {
			extent = ": " + words.Grouped(a.Examined) + " of " + words.Plural(*a.Cycles, "cycle") + " could be examined"
		}
		if advice := s.armingAdvice(a.Header, analyze.RequestTier(a.Header)); advice != "" {
			return extent + ". " + advice
		}
		return extent
	case cycle.EventsLost:
		return ". To see more, raise --buffer, and see that probe has enough CPU"
	case cycle.OnlyUIDs:
		return ". If this is a pod, ask for its UID: kubectl get pod NAME -o jsonpath='{.metadata.uid}'"
	case cycle.NotPlanned:
		return ". probe inspect says which"
	default:
		return ""
	}
}

func requestsOf(screen Screen, a *analyze.Answer) section {
	s := section{Title: "Latest attempts", Table: tableOf("@name", "#tried", "at", "state", "reason")}
	if a.IsNode() {
		s.Title = "Placements"
	}
	if a.Gaps != 0 {
		s.Title += " that were seen"
	}
	var figures []string
	for _, r := range a.Requests[:min(len(a.Requests), shownRequests)] {
		state := r.State
		if r.Ended != "" {
			state = "(" + string(r.Ended) + ")"
		}
		tried := count(cycle.Seen(r.Attempts, a.Gaps))
		figures = append(figures, tried)
		s.Table.add(r.Name, tried, r.At.Format(time.TimeOnly), state, resultText(&r))
		for _, refusal := range r.Refusals {
			nodes := counted(refusal.Figure(), "node")
			if !refusal.Figure().Known() {
				nodes = "some nodes, in an earlier attempt"
			}
			figures = append(figures, nodes)
			s.Table.add("", "", "", "", "└ "+nodes+": "+cmp.Or(refusal.Reason, "refused")+exampleNodes(&r, &refusal))
		}
		if r.BindingError != "" && r.Binding != cycle.Failed {
			s.Table.add("", "", "", "", "└ an earlier binding failed: "+r.BindingError)
		}
	}
	if rest := len(a.Requests) - shownRequests; rest > 0 {
		s.Notes = []string{screen.andMore(rest)}
	}
	if legend := words.Legend(figures...); legend != "" {
		s.Notes = append(s.Notes, legend)
	}
	return s
}

func resultText(r *analyze.Request) string {
	switch {
	case r.Binding == cycle.Failed && r.Node != "":
		return "its binding to " + r.Node + " failed: " + r.BindingError
	case r.Binding == cycle.Failed:
		return "its binding failed: " + r.BindingError
	case r.Node == "":
		return r.Info
	case r.Binding == cycle.NoReturn:
		return "given " + r.Node + "; the end of its binding was not seen"
	case r.Binding == cycle.ResultUnknown:
		return "given " + r.Node + "; the outcome of its binding could not be read"
	default:
		return "placed on " + r.Node
	}
}

// exampleNodes names a few nodes that were seen to give a reason.
func exampleNodes(r *analyze.Request, refusal *cycle.Refusal) string {
	for _, n := range r.Nodes {
		if n.Reason != refusal.Reason || len(n.Names) == 0 {
			continue
		}
		names := strings.Join(n.Names, ", ")
		if n.Sampled || int64(len(n.Names)) < n.Count {
			names += ", " + cycle.Cut
		}
		return " (" + names + ")"
	}
	return ""
}
