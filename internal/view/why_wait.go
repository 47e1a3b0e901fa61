package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// waitSections tell where the request of an answer is, and how it got there.
func waitSections(a *analyze.Answer) []section {
	w := a.WholeWait()
	head := section{Title: waitSentence(a)}
	if reason := oneLine(w.Reason); reason != "" && w.Status != cycle.StatusBound && w.Status != cycle.StatusBinding {
		head.Lines = append(head.Lines, reasonLead(w.Status)+": "+reason)
	}
	if w.Status == cycle.StatusBinding && !a.Gone {
		head.Lines = append(head.Lines, bindingAdviceLines(w.Cause)...)
	}
	head.Lines = append(head.Lines, aheadLines(a)...)
	if len(a.Namesakes) > 0 {
		var names []string
		for _, other := range a.Namesakes[:min(len(a.Namesakes), shownRows)] {
			names = append(names, other.Title()+" ("+words.Status(other.Status)+")")
		}
		head.Notes = append(head.Notes, "Others with this name: "+strings.Join(names, ", "))
	}
	if len(w.Timeline) == 0 {
		return []section{head}
	}
	return []section{head, timelineOf(w)}
}

// isUnchanged reports whether a request waits just as it did in an earlier answer, which may be nil.
func isUnchanged(a, earlier *analyze.Answer) bool {
	if earlier == nil || earlier.Wait == nil || a.Gone {
		return false
	}
	return isSameWait(a.Wait, earlier.Wait) && len(a.Timeline) == len(earlier.Timeline)
}

// isSameWait reports whether two readings have one request in one stage, for one reason.
func isSameWait(a, b *cycle.Wait) bool {
	isSameRequest := a.Name == b.Name && a.Node == b.Node
	return isSameRequest && a.Status == b.Status && a.Reason == b.Reason && a.Cause == b.Cause
}

// stillSection says in brief that a request waits as it did before.
func stillSection(a *analyze.Answer) section {
	w := a.Wait
	if w.Status == "" || w.Status == cycle.StatusBound || w.Status == cycle.StatusBindFailed {
		return section{Title: waitSentence(a)}
	}
	title := capitalized(requestTerm(a.Header)) + " " + w.Title() + " is still " + words.Status(w.Status)
	if !w.Start.IsZero() {
		title += ", and has now waited " + waitedText(w)
	}
	return section{Title: title, Lines: aheadLines(a)}
}

// datedAt puts the time of a listing before an answer that rests on it, unless tracing ended there.
// The latest listing of a running scheduler may be minutes old.
func datedAt(l *cycle.Listing, a *analyze.Answer, sections []section) []section {
	isWaiting := a.Wait != nil && !a.Gone && a.Wait.Status != cycle.StatusBound
	if l != nil && !l.Final && isWaiting {
		sections[0].Title = "At " + l.Time.Format(time.TimeOnly) + ": " + sections[0].Title
	}
	return sections
}

func reasonLead(s cycle.Status) string {
	switch s {
	case cycle.StatusGated:
		return "Held by"
	case cycle.StatusBindFailed:
		return "Error"
	default:
		return "Reason"
	}
}

// waitSentence says where the request of an answer is, and what has taken longest. The answer must have a wait.
func waitSentence(a *analyze.Answer) string {
	w := a.WholeWait()
	text := capitalized(requestTerm(a.Header)) + " " + w.Title()
	switch {
	case a.Gone:
		const format = "%s no longer waits, and was not seen to be %s, so it may have been deleted; at %s it was %s"
		return fmt.Sprintf(format,
			text, boundTerm(a.Header), w.Start.Add(w.Waited).Format(time.TimeOnly), words.Status(w.Status))
	case w.Status == "":
		return text + " is not waiting: the scheduler has it on " + cmp.Or(w.Node, "a node")
	}
	text += " " + whereText(a.Header, w)
	if w.Start.IsZero() || w.Waited == 0 {
		return text
	}
	if w.Status == cycle.StatusBound {
		text += ", after a wait of " + waitedText(w)
	} else {
		text += ", and has waited " + waitedText(w)
	}
	return text + longestText(w)
}

func whereText(h *cycle.Header, w *cycle.Wait) string {
	toNode := ""
	if w.Node != "" {
		toNode = " to " + w.Node
	}
	if n := len(w.Timeline); n > 0 && w.Timeline[n-1].Open && w.Timeline[n-1].Stage == cycle.StageAttempt {
		return "is being tried"
	}
	switch w.Status {
	case cycle.StatusBound:
		return "is " + boundTerm(h) + toNode
	case cycle.StatusBinding:
		if w.Cause == "" {
			return "is binding" + toNode
		}
		return "is binding" + toNode + ", held up by " + words.BindingCause(w.Cause)
	case cycle.StatusBindFailed:
		return "is back in the queue, since its binding failed"
	case cycle.StatusParked:
		return "is parked until the cluster changes"
	default:
		return "is " + words.Status(w.Status)
	}
}

// longestText ends the sentence with the stage that has taken longest.
func longestText(w *cycle.Wait) string {
	stage, length := analyze.LongestStage(w)
	doing := words.Stage(stage)
	switch stage {
	case "":
		return ""
	case cycle.StageUnseen:
		doing = "in stages that probe did not see"
	case cycle.StageAttempt:
		doing = "being tried"
	case cycle.StageBinding:
		if cause := analyze.MainBindingCause(w.Timeline...); cause != "" && w.Status != cycle.StatusBinding {
			doing += ", held up by " + words.BindingCause(cause)
		}
	default:
	}
	if words.Age(length) == words.Age(w.Waited) {
		if string(stage) == string(w.Status) || stage == cycle.StageUnseen {
			return ""
		}
		return ", all of it " + doing
	}
	return "; the longest part is " + words.Age(length) + " " + doing
}

func aheadLines(a *analyze.Answer) (lines []string) {
	ahead, what := a.Ahead, requestTerm(a.Header)
	switch {
	case ahead == nil:
		return nil
	case ahead.Requests == cycle.Counted(0):
		lines = append(lines, "It is the next in the queue.")
	case ahead.Requests.Known:
		text := "Ahead of it in the queue: " + words.Plural(ahead.Requests.N, what)
		if ahead.Higher > 0 {
			text += ", " + words.Grouped(ahead.Higher) + " with a higher priority"
		}
		lines = append(lines, text+". First come "+words.List(ahead.Next)+".")
	}
	if c := ahead.Consumer; c != nil {
		lines = append(lines, fmt.Sprintf("Meanwhile %s of the time in cycles went to %s %s.",
			share(c.Share), term(a.Header, ahead.Level), c.Name))
	}
	return lines
}

func timelineOf(w *cycle.Wait) section {
	s := section{Title: "Timeline", Table: tableOf("at", "#took", "stage", "")}
	previous := ""
	for i := range w.Timeline {
		step := &w.Timeline[i]
		took, at := "", step.Start.Format("15:04:05.000")
		if step.Duration != nil {
			took = words.Age(*step.Duration)
		}
		if end := w.Start.Add(w.Waited); end.Sub(step.Start.Time) > 12*time.Hour {
			at = step.Start.Format("Jan 2 15:04:05")
		}
		stage := words.Stage(step.Stage)
		if step.Open && step.Stage != cycle.StageUnseen {
			stage += " (so far)"
		}
		s.Table.add(at, took, stage, stepDetail(w, step, previous))
		if step.Failed || step.Stage == cycle.StageRetries {
			previous = step.Reason
		}
	}
	if w.Coarse {
		s.Notes = []string{"The API server keeps times only to the second, so the wait may be off by that much."}
	}
	return s
}

// stepDetail does not repeat the reason of the previous failure.
func stepDetail(w *cycle.Wait, step *cycle.Step, previous string) string {
	reason := ": " + oneLine(step.Reason)
	switch step.Reason {
	case "":
		reason = ""
	case previous:
		reason = ", as before"
	}
	var parts []string
	switch {
	case step.Stage == cycle.StageUnseen:
		parts = append(parts, unseenDetail(step))
	case step.Stage == cycle.StageRetries:
		parts = append(parts, retriesDetail(w, step)+reason)
	case step.Stage == cycle.StageWoken:
		parts = append(parts, "by the event "+step.Reason)
	case step.Stage == cycle.StageBound && w.Node != "":
		parts = append(parts, "to "+w.Node)
	case step.Stage == cycle.StageAttempt && step.Failed:
		parts = append(parts, "refused"+reason)
	case step.Stage == cycle.StageAttempt && step.Node != "":
		parts = append(parts, "chose "+step.Node)
	case step.Failed:
		parts = append(parts, "failed"+reason)
	case step.Reason != "":
		parts = append(parts, oneLine(step.Reason))
	}
	if step.Stage != cycle.StageUnseen && len(step.Among) > 0 {
		parts = append(parts, "includes the attempt that chose its node")
	}
	if cause := analyze.MainBindingCause(*step); cause != "" {
		parts = append(parts, "waited for "+words.BindingCause(cause))
	}
	if step.Victims != nil {
		parts = append(parts, victimsText(step))
	}
	// A scheduler's own reason may end with a full stop.
	for i := range len(parts) - 1 {
		parts[i] = strings.TrimSuffix(parts[i], ".")
	}
	return strings.Join(parts, "; ")
}

func unseenDetail(step *cycle.Step) string {
	var parts []string
	switch {
	case step.Attempts > 0:
		parts = append(parts, words.Plural(step.Attempts, "attempt"))
	case len(step.Among) > 0:
		var stages []string
		for _, stage := range step.Among {
			stages = append(stages, words.Stage(stage))
		}
		parts = append(parts, "it was "+strings.Join(stages, " or ")+", but for how long each is not known")
	case step.Gaps == 0:
		return "not yet in the scheduler's queue: it had a gate, or the scheduler was down or lagging"
	}
	switch {
	case step.Gaps.Has(cycle.BeforeAttach):
		parts = append(parts, "from before probe began")
	case step.Gaps&^cycle.Unfinished != 0:
		parts = append(parts, "not seen because "+words.Gaps(step.Gaps&^cycle.Unfinished))
	}
	return strings.Join(parts, ", ")
}

func retriesDetail(w *cycle.Wait, step *cycle.Step) string {
	var parts []string
	for _, stage := range cycle.Stages {
		if length := w.Retried[stage]; length > 0 && length >= *step.Duration/100 {
			parts = append(parts, words.Age(length)+" "+words.Stage(stage))
		}
	}
	return words.Plural(step.Attempts, "attempt") + " (" + strings.Join(parts, ", ") + ")"
}

func victimsText(step *cycle.Step) string {
	v := step.Victims
	text := "preempts " + counted(v.Count, "victim")
	if step.Node != "" {
		text += " on " + step.Node
	}
	if len(v.Names) == 0 {
		return text
	}
	text += ": " + strings.Join(v.Names, ", ")
	if float64(len(v.Names)) < v.Count.Value {
		text += ", " + cycle.Cut
	}
	return text
}

// ownedSentence says how many requests of an answer's name wait.
func ownedSentence(a *analyze.Answer) string {
	return fmt.Sprintf("%s has %s pending at %s%s", a.Name, words.Plural(len(a.Waiting), requestTerm(a.Header)),
		a.ListedAt.Format(time.TimeOnly), byStatus(a.Waiting))
}

func (s Screen) ownedSections(a *analyze.Answer) []section {
	return append([]section{{Title: ownedSentence(a)}}, s.groupSections(a.Waiting)...)
}

// unknownSentence says that the scheduler holds nothing of an answer's name.
func unknownSentence(a *analyze.Answer) string {
	return fmt.Sprintf("%s is unknown to the scheduler, which holds no such %s, pending or bound",
		a.Name, requestTerm(a.Header))
}

// WhyAtOnce returns what the first listing tells of a name, or "" if no request has it or belongs to it.
func (s Screen) WhyAtOnce(a *analyze.Answer) string {
	switch {
	case a.Wait != nil:
		return s.sections(waitSections(a))
	case len(a.Waiting) > 0:
		return s.sections(s.ownedSections(a))
	default:
		return ""
	}
}

// WhyInBrief returns in one line what the first listing tells of a name.
func WhyInBrief(a *analyze.Answer) string {
	switch {
	case a.Wait != nil && a.Wait.Reason != "":
		return waitSentence(a) + ". " + reasonLead(a.Wait.Status) + ": " + oneLine(a.Wait.Reason)
	case a.Wait != nil:
		return waitSentence(a)
	case len(a.Waiting) > 0:
		return ownedSentence(a)
	}
	text := "no pending " + requestTerm(a.Header) + " has the name " + a.Name + " just now"
	return strings.Join(append([]string{text}, similarLines(a)...), ". ")
}
