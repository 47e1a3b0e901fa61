package lifecycle

import (
	"cmp"
	"maps"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/state"
)

// A track is what is known of one request, for a scheduler that tries one request at a time.
//
// Its wait is a row of pauses and attempts: a pause, an attempt, perhaps that one's binding,
// and the next pause. A pause is written to the timeline when the next attempt begins, and
// an attempt when that after it does, since only then is all known of them. The scheduler's
// own stamps bridge whatever the probes have not seen.
type track struct {
	timeline
	// stamps are the latest. attempts counts those that have begun.
	stamps   cycle.Stamps
	attempts int64
	// attempt is the latest, or nil once it is in the timeline. pause is the one that follows it.
	attempt *attempt
	pause   pause

	// changed is the time of the latest event, and absences counts the snapshots since that lacked the request.
	changed  time.Time
	absences int
}

// An attempt is one cycle's try of a request, and the binding that follows it.
type attempt struct {
	step cycle.Step
	// end is zero while it is under way. Without isSeen, only its binding is known.
	end    time.Time
	isSeen bool

	permitted time.Time
	binding   cycle.Step
	// bindingEnd is zero until the binding is seen to end.
	bindingEnd time.Time
}

func (a *attempt) isPlaced() bool { return !a.end.IsZero() && !a.step.Failed && a.step.Node != "" }

func (a *attempt) isBound() bool { return a.isPlaced() && !a.bindingEnd.IsZero() && !a.binding.Failed }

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

	// breaks is that of its latest event. blind says why events before that may have gone unseen.
	breaks cycle.Breaks
	blind  cycle.Gaps
}

// The stages that an unseen time may have had.
var (
	duringRetries = []cycle.Stage{
		cycle.StageQueued, cycle.StageAttempt, cycle.StageBinding, cycle.StageParked, cycle.StageBackingOff,
	}
	beforeQueue = []cycle.Stage{cycle.StageParked, cycle.StageBackingOff}
	afterWaking = []cycle.Stage{cycle.StageBackingOff, cycle.StageQueued}
	duringPause = []cycle.Stage{cycle.StageParked, cycle.StageBackingOff, cycle.StageQueued}
)

func unseen(among []cycle.Stage, gaps cycle.Gaps) cycle.Step {
	return cycle.Step{Stage: cycle.StageUnseen, Among: among, Gaps: gaps}
}

// newTrack begins with what the stamps tell of a request that has had so many attempts, and
// is in a pause. The gaps say why that was not seen.
func newTrack(s cycle.Stamps, attempts int64, gaps cycle.Gaps) *track {
	t := &track{stamps: s, pause: pause{blind: gaps}}
	t.begin(s.Created, arrivalOf(s, attempts))
	t.catchUp(s, attempts, gaps)
	return t
}

// isOf reports whether stamps can be those of this request, and not of a later one with its name.
func (t *track) isOf(s cycle.Stamps) bool {
	differ := func(a, b time.Time) bool { return !a.IsZero() && !b.IsZero() && !a.Equal(b) }
	return !differ(s.Created, t.stamps.Created) && !differ(s.FirstQueued, t.stamps.FirstQueued)
}

// catchUp brings the timeline to the start of the pause after so many attempts, of which the stamps are.
func (t *track) catchUp(s cycle.Stamps, attempts int64, gaps cycle.Gaps) {
	t.stamps = s
	if attempts == t.attempts {
		t.writeAttempt(s.Since, gaps)
		return
	}
	t.writeAttempt(time.Time{}, gaps)
	t.writeGate(s.FirstQueued)
	missed := unseen(duringRetries, gaps)
	missed.Attempts = attempts - t.attempts
	t.add(missed, s.Since)
	t.attempts = attempts
	t.pause.forgetBefore(s.Since)
	t.pause.blind |= gaps
}

// writeAttempt writes the latest attempt, which did not end in a binding. failedAt is when the
// scheduler took the request back, if that is known. A cycle goes on after that, to report the failure.
func (t *track) writeAttempt(failedAt time.Time, gaps cycle.Gaps) {
	a := t.attempt
	if a == nil {
		return
	}
	t.attempt = nil
	switch {
	case a.end.IsZero():
		step := unseen(nil, gaps)
		step.Attempts = 1
		t.add(step, failedAt)
		t.pause.blind |= gaps
	case !a.isPlaced() && failedAt.After(t.end) && failedAt.Before(a.end):
		t.add(a.step, failedAt)
	case !a.isPlaced():
		t.add(a.step, a.end)
	case a.bindingEnd.IsZero():
		a.binding.Failed = true
		t.writeBinding(a, failedAt)
		t.pause.blind |= gaps
	default:
		t.writeBinding(a, a.bindingEnd)
	}
}

// writeBinding writes an attempt that chose a node, and its binding until some time.
func (t *track) writeBinding(a *attempt, until time.Time) {
	binding := a.binding
	binding.Stage, binding.Causes = cycle.StageBinding, maps.Clone(a.binding.Causes)
	if a.permitted.IsZero() {
		t.writePlaced(a, binding, until)
		return
	}
	t.writePlaced(a, cycle.Step{Stage: cycle.StagePermit}, a.permitted)
	delete(binding.Causes, cycle.Permit)
	t.add(binding, until)
}

// writePlaced writes an attempt that chose a node, and the step after it. If the attempt's
// end was not seen, the step includes it.
func (t *track) writePlaced(a *attempt, next cycle.Step, until time.Time) {
	if a.isSeen {
		t.add(a.step, a.end)
	} else {
		next.Among = []cycle.Stage{cycle.StageAttempt, next.Stage}
	}
	t.add(next, until)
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
		t.writeUnwoken(until, status, gaps|p.blind)
	}
}

// writeUnwoken writes a pause in which no event was seen to wake the request. If none can have
// been missed, it was never parked.
func (t *track) writeUnwoken(until time.Time, status cycle.Status, gaps cycle.Gaps) {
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

// noteHeld takes a snapshot's word that the request is gated or parked, if it is.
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
	p.blind |= e.Breaks.Since(p.breaks)
	p.breaks = e.Breaks
	if e.Reason == "" || !p.wokenAt.IsZero() && p.backsOff && e.Kind == cycle.Queued {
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
