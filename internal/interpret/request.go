package interpret

import (
	"cmp"
	"strings"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// This file tells what happens to requests, for the hooks that name one.

// isExempt reports whether a call is known to be about no waiting request.
func isExempt(c *decode.Call) bool {
	if len(c.Hook.Exempt) == 0 {
		return false
	}
	holds, _ := meets(c, c.Hook.Exempt)
	return holds
}

// newEvent begins the event of a call, or returns nil if nobody would take it.
func (in *Interpreter) newEvent(kind cycle.EventKind, c *decode.Call, at bpf.Ktime) *cycle.Event {
	r := c.Hook.Request
	if r == nil || in.options.Event == nil {
		return nil
	}
	hasName := c.Text(r.Name) != "" && !c.Value(r.Name).Unreadable
	if !hasName || isExempt(c) {
		return nil
	}
	e := &in.event
	*e = cycle.Event{Kind: kind, Request: c.Text(r.Name), At: in.wallTime(at), Breaks: in.Breaks()}
	e.Start = e.At.Add(c.Start.Sub(at))
	e.Attempts.N, e.Attempts.Known = c.Number(r.Attempts)
	e.Created, e.FirstQueued, e.Since = c.Time(r.Created), c.Time(r.FirstQueued), c.Time(r.Since)
	return e
}

// beginAttempt takes the entry of a root.
func (t *tree) beginAttempt(root *decode.Call) {
	if e := t.in.newEvent(cycle.AttemptBegan, root, root.Start); e != nil {
		e.Cycle, e.TraceID = t.task.Number, traceID(t.in.options.Seed, t.task.Number)
		t.in.options.Event(e)
	}
}

// endRequestCall takes a call that names a request, and has ended.
func (t *tree) endRequestCall(f *frame, v *callResult) {
	hook := f.Hook
	node := f.Value(hook.PlacedNode)
	isPlaced := node.Text != "" && !node.Unreadable && v.result != cycle.Failed
	report := func(kind cycle.EventKind) {
		e := t.in.newEvent(kind, f.Call, f.End)
		if e == nil {
			return
		}
		e.Result, e.Reason = v.result, v.info
		e.Cycle = t.task.Number
		e.TraceID = traceID(t.in.options.Seed, t.task.Number)
		if isPlaced {
			e.Node = node.Text
		}
		t.in.options.Event(e)
	}
	switch {
	case hook.Root:
		report(cycle.AttemptEnded)
	case hook.Joins == profile.Async:
		report(cycle.BindingEnded)
	}
	// The end of an attempt that is followed to its binding has told of the placement.
	isFollowed := t.in.plan.Follows.Bindings && t.in.plan.Follows.Attempts
	if isPlaced && !isFollowed {
		report(cycle.Placed)
	}
}

var eventKinds = map[string]cycle.EventKind{
	profile.Queued: cycle.Queued, profile.BackingOff: cycle.BackingOff, profile.Permitted: cycle.Permitted,
}

// Event implements decode.Handler. An event that names no request is about that of its goroutine's work.
func (h handler) Event(c *decode.Call, task *decode.Task) {
	named := c
	if c.Hook.Request == nil && task != nil {
		named = task.Calls[0]
	}
	e := h.in.newEvent(cycle.Preempts, named, c.Start)
	if e == nil {
		return
	}
	outcome, applies := firstOutcome(c)
	switch {
	case !applies:
		return
	case c.Hook.Victims != nil:
		readVictims(c, e)
	default:
		e.Kind = eventKinds[outcome.State.Literal]
		e.Reason = cmp.Or(outcome.Info.Literal, h.in.texts.keep(c.Text(outcome.Info.Slot)))
	}
	h.in.options.Event(e)
}

// firstOutcome returns the one that applies to an event's call, or nil if it has none at all.
func firstOutcome(c *decode.Call) (_ *plan.Outcome, applies bool) {
	for i := range c.Hook.Outcomes {
		o := &c.Hook.Outcomes[i]
		if holds, known := meets(c, o.When); holds || !known {
			return o, known && !o.Drop
		}
	}
	return nil, len(c.Hook.Outcomes) == 0
}

func readVictims(c *decode.Call, e *cycle.Event) {
	slots := c.Hook.Victims
	e.Node = c.Text(slots.Node)
	e.Victims.Count = cycle.Seen(1, 0)
	if slots.Count != plan.NoSlot {
		count, known := c.Number(slots.Count)
		e.Victims.Count = cycle.Seen(max(count, 0), cycle.NotReadable.If(!known))
	}
	for _, slot := range slots.Names {
		if name := c.Text(slot); name != "" {
			e.Victims.Names = append(e.Victims.Names, strings.Clone(name))
		}
	}
}
