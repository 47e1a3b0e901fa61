package decode

import (
	"cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// An event's call belongs to no task. It is reported by itself, at its entry or, if a result
// is read, at its return.

// maxOpenEvents bounds the events whose calls are open at once. They are short, and often made under one lock.
const maxOpenEvents = 64

// An openEvent is the call of an event that has not returned yet.
type openEvent struct {
	Call
	// g is 0 if it is not in use.
	g      uint64
	breaks cycle.Breaks
}

// events holds the calls of events.
type events struct {
	open [maxOpenEvents]openEvent
	// breaks is that of the latest record.
	breaks cycle.Breaks
}

// Breaks changes whenever calls of the cycle tier may have gone unseen.
func (d *Decoder) Breaks() cycle.Breaks {
	b := d.events.breaks
	// No record may have come since a loss.
	if int32(uint32(d.Lost)-b.Losses) > 0 {
		b.Losses = uint32(d.Lost)
	}
	return b
}

// actOnEvent takes a hit of an event's probe. The task is that of its goroutine, or nil.
func (d *Decoder) actOnEvent(t *Task, a *plan.Action, e *event, depth int64) {
	switch a.Verb {
	case plan.Enter:
		if a.Caller == nil || e.isCalledFrom(a.Caller) {
			d.enterEvent(t, a, e, depth)
		}
	case plan.AfterCall, plan.AtRet:
		open := d.events.of(e.G)
		if open == nil || open.Hook != a.Hook || open.depth != depth {
			return
		}
		open.g = 0
		if open.breaks == d.events.breaks {
			open.bind(a, e)
			d.reportEvent(&open.Call, t)
		}
	default:
	}
}

func (d *Decoder) enterEvent(t *Task, a *plan.Action, e *event, depth int64) {
	open := cmp.Or(d.events.of(e.G), d.events.of(0))
	if open == nil { // The returns of most have been lost.
		open = &d.events.open[d.Events%maxOpenEvents]
	}
	open.begin(a, e)
	open.g, open.depth = e.G, depth
	open.breaks = d.events.breaks
	if !a.Hook.Waits {
		open.g = 0
		d.reportEvent(&open.Call, t)
	}
}

// reportEvent passes on an event, unless it only gives an alias.
func (d *Decoder) reportEvent(c *Call, t *Task) {
	alias := c.Value(c.Hook.Alias)
	switch {
	case c.Hook.Alias == plan.NoSlot:
		d.handler.Event(c, t)
	case !alias.Unreadable:
		d.Aliases.Offer(c.Text(c.Hook.Request.Name), alias.Text)
	}
}

// of returns the open event of a goroutine, or nil.
func (all *events) of(g uint64) *openEvent {
	for i := range all.open {
		if all.open[i].g == g {
			return &all.open[i]
		}
	}
	return nil
}
