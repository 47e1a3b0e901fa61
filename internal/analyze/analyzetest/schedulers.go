package analyzetest

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

const us = time.Microsecond

func header(profile string, rules cycle.Keep) *cycle.Header {
	return &cycle.Header{
		Target: "42-0a", Profile: profile, Start: cycle.Time{Time: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)},
		Process: cycle.Process{PID: 42, Host: "host"}, Detail: cycle.TierNode, Budget: "3%", Keep: rules,
	}
}

// BatchHeader is that of a scheduler whose cycles go through queues, applications and requests.
func BatchHeader(rules cycle.Keep) *cycle.Header {
	h := header("batch", rules)
	h.Levels = cycle.Levels{Request: "request", Node: "node"}
	h.Vocabulary.Terms = map[string]string{"app": "application"}
	h.Kinds = []cycle.Kind{
		{Level: "root"},
		{Level: "queue", Phase: "try", Tier: cycle.TierObject},
		{Level: "app", Phase: "try", Tier: cycle.TierObject},
		{Level: "request", Phase: "try", Tier: cycle.TierObject},
		{Level: "node", Phase: "try", Tier: cycle.TierNode},
	}
	return h
}

// Try returns a call of the batch scheduler. It has failed if it has a reason, or if all its children have failed.
func Try(level, name, reason string, self time.Duration, children ...*cycle.Span) *cycle.Span {
	failed := reason != "" || len(children) > 0
	for _, child := range children {
		failed = failed && (child.Failed || reason != "")
	}
	tags := cycle.Tags{Level: level, Phase: "try", Name: name, State: "Allocated", Info: reason}
	if failed {
		tags.State = "skip"
	}
	return cycletest.Span(tags, self, children...)
}

// App returns an application with one request, which is refused if there is a reason.
func App(name, request, reason string, length time.Duration) *cycle.Span {
	return Try("app", name, "", us, Try("request", request, reason, length))
}

// BatchTurn returns a cycle that tries some applications in one queue, and places the requests that succeed.
func BatchTurn(apps ...*cycle.Span) Turn {
	root := Try("root", "", "", us, Try("queue", "root.batch", "", us, apps...))
	root.Phase = ""
	turn := Turn{Root: root}
	for s := range root.All() {
		if s.Level == "request" && !s.Failed {
			turn.Placements = append(turn.Placements, cycle.Placement{Request: s.Name, Node: "node-7"})
		}
	}
	return turn
}

// PodHeader is that of a scheduler that takes one pod in each cycle, and binds it afterwards.
func PodHeader(rules cycle.Keep) *cycle.Header {
	h := header("pods", rules)
	h.Levels = cycle.Levels{Request: "root", Node: "node"}
	h.Vocabulary.Terms = map[string]string{"root": "pod"}
	h.Vocabulary.NotTried = "It parks a pod that it refused."
	h.Kinds = []cycle.Kind{
		{Level: "root"},
		{Level: "pod", Phase: "filter", Tier: cycle.TierObject},
		{Level: "plugin", Phase: "preFilter", Tier: cycle.TierObject},
		{Level: "plugin", Phase: "filter", Tier: cycle.TierNode},
		{Level: "node", Phase: "filter", Tier: cycle.TierNode},
		{Level: "pod", Phase: "binding"},
		{Level: "pod", Phase: "bind", Tier: cycle.TierObject},
	}
	return h
}

// Step returns a call of the pod scheduler that succeeded.
func Step(level, phase, name string, self time.Duration, children ...*cycle.Span) *cycle.Span {
	return cycletest.Span(cycle.Tags{Level: level, Phase: phase, Name: name, State: "Success"}, self, children...)
}

// PodTurn returns a cycle that refuses a pod if there is a reason. Otherwise it places it, and binds it in 1 ms.
func PodTurn(pod, reason string, self time.Duration, steps ...*cycle.Span) Turn {
	turn := Turn{Root: Step("root", "", pod, self, steps...)}
	if reason != "" {
		Fail(turn.Root, reason)
		return turn
	}
	turn.Placements = []cycle.Placement{{Request: pod, Node: "node-7"}}
	turn.Binding = Binding(pod, time.Millisecond)
	return turn
}

// Binding returns async work whose one step takes some time.
func Binding(pod string, length time.Duration) *cycle.Span {
	return Step("pod", "binding", pod, 20*us, Step("pod", "bind", "", length))
}

// Fail makes a call end in an error.
func Fail(s *cycle.Span, reason string) { s.State, s.Info, s.Failed = "Error", reason, true }
