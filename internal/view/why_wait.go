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
