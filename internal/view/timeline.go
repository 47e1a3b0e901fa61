package view

import (
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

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
