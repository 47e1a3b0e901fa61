package lifecycle

import (
	"cmp"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/state"
)

// A pause is what was seen of a request before its first attempt, or between two.
type pause struct {
	// wokenAt is when an event moved it to the queue or, if backsOff is set, into back-off.
	wokenAt  time.Time
	wokenBy  string
	backsOff bool
	// queuedAt is when its back-off ended.
	queuedAt time.Time
	// held is parked or gated, if a snapshot has shown it so at heldAt. gate is the reason for a gate.
	held   cycle.Stage
	heldAt time.Time
	gate   string

	// breaks is that of its latest event. earlierGaps says why events before that may have gone unseen.
	breaks      cycle.Breaks
	earlierGaps cycle.Gaps
}

// shortestGate is longer than a scheduler takes to let in a request that has no gate.
const shortestGate = 250 * time.Millisecond

// writeGate writes the time before the request first could have been tried, if it had a gate.
func (t *track) writeGate(until time.Time) {
	hadGate := t.pause.held == cycle.StageGated || until.Sub(t.end) > shortestGate
	if hadGate && t.attempts == 0 {
		t.extend(cycle.Step{Stage: cycle.StageGated, Reason: t.pause.gate}, until)
	}
}

// writePause writes the current pause up to some time. The status is the one that the request
// has then, or is empty if an attempt begins. The gaps are those since the pause's latest event.
func (t *track) writePause(until time.Time, status cycle.Status, gaps cycle.Gaps) {
	p := &t.pause
	held := cycle.Step{Stage: cmp.Or(p.held, cycle.StageParked), Reason: p.gate}
	queued, backingOff := cycle.Step{Stage: cycle.StageQueued}, cycle.Step{Stage: cycle.StageBackingOff}
	within := func(at time.Time) time.Time { return earlier(at, until) }
	switch {
	case status == cycle.StatusGated || status == cycle.StatusParked:
		t.add(held, until)
	case t.attempts == 0:
		t.writeGate(within(t.stamps.FirstQueued))
		t.add(queued, until)
	case !p.wokenAt.IsZero():
		// Only a request that is held can be woken, and it is held from its failure on.
		t.extend(held, within(p.wokenAt))
		t.mark(cycle.StageWoken, p.wokenBy)
		switch {
		case !p.backsOff:
			t.extend(queued, until)
		case !p.queuedAt.IsZero():
			t.extend(backingOff, within(p.queuedAt))
			t.extend(queued, until)
		case status == cycle.StatusBackingOff || gaps == 0:
			t.extend(backingOff, until)
		default:
			t.extend(unseen(afterWaking, gaps), until)
		}
	default:
		t.extend(held, within(p.heldAt))
		t.writePauseWithoutWake(until, status, gaps|p.earlierGaps)
	}
}

// writePauseWithoutWake writes a pause in which no event was seen to wake the request. If none can have
// been missed, it was never parked.
func (t *track) writePauseWithoutWake(until time.Time, status cycle.Status, gaps cycle.Gaps) {
	p := &t.pause
	waiting := cycle.Step{Stage: cycle.StageBackingOff}
	switch {
	case p.queuedAt.IsZero() && status == cycle.StatusQueued:
		waiting = unseen(duringPause, gaps)
	case gaps == 0 && p.held == "":
	case p.queuedAt.IsZero() && status == "":
		waiting = unseen(duringPause, gaps)
	default:
		waiting = unseen(beforeQueue, gaps)
	}
	if p.queuedAt.IsZero() {
		t.extend(waiting, until)
		return
	}
	t.extend(waiting, earlier(p.queuedAt, until))
	t.extend(cycle.Step{Stage: cycle.StageQueued}, until)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// noteHeld notes that a snapshot shows the request as gated or parked, if it does.
func (p *pause) noteHeld(e *state.Entry, at time.Time) {
	switch e.Status {
	case cycle.StatusGated:
		p.held, p.heldAt, p.gate = cycle.StageGated, at, e.Reason
	case cycle.StatusParked:
		p.held, p.heldAt, p.gate = cycle.StageParked, at, ""
	default:
	}
}

// noteMove takes an event that moves the request.
func (p *pause) noteMove(e *cycle.Event) {
	p.earlierGaps |= e.Breaks.Since(p.breaks)
	p.breaks = e.Breaks
	endsBackOff := !p.wokenAt.IsZero() && p.backsOff && e.Kind == cycle.Queued
	if e.Reason == "" || endsBackOff {
		p.queuedAt = e.At
		return
	}
	p.wokenAt, p.wokenBy, p.backsOff = e.At, e.Reason, e.Kind == cycle.BackingOff
}

// forgetBefore drops what was seen of an earlier pause than the one that began at some time.
func (p *pause) forgetBefore(start time.Time) {
	if p.wokenAt.Before(start) {
		p.wokenAt, p.wokenBy, p.backsOff = time.Time{}, "", false
	}
	if p.queuedAt.Before(start) {
		p.queuedAt = time.Time{}
	}
	if p.heldAt.Before(start) {
		p.held, p.heldAt, p.gate = "", time.Time{}, ""
	}
}
