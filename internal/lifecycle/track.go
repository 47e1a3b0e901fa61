package lifecycle

import (
	"maps"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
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
	t := &track{stamps: s, pause: pause{earlierGaps: gaps}}
	t.begin(s.Created, arrivalOf(s, attempts))
	t.catchUp(s, attempts, gaps)
	return t
}

// isOf reports whether stamps can be those of this request, and not of a later one with its name.
func (t *track) isOf(s cycle.Stamps) bool {
	differ := func(a, b time.Time) bool { return !a.IsZero() && !b.IsZero() && !a.Equal(b) }
	return !differ(s.Created, t.stamps.Created) && !differ(s.FirstQueued, t.stamps.FirstQueued)
}

// hasNode reports whether the latest attempt chose a node, and its binding has not failed.
func (t *track) hasNode() bool {
	return t.attempt != nil && t.attempt.isPlaced() && !t.attempt.binding.Failed
}

// catchUp extends the timeline to the start of the pause that follows so many attempts. The stamps
// are those that the request has in that pause.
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
	t.pause.earlierGaps |= gaps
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
		t.pause.earlierGaps |= gaps
	case !a.isPlaced() && failedAt.After(t.end) && failedAt.Before(a.end):
		t.add(a.step, failedAt)
	case !a.isPlaced():
		t.add(a.step, a.end)
	case a.bindingEnd.IsZero():
		a.binding.Failed = true
		t.writeBinding(a, failedAt)
		t.pause.earlierGaps |= gaps
	default:
		t.writeBinding(a, a.bindingEnd)
	}
}

// writeBinding writes an attempt that chose a node, and its binding until some time.
func (t *track) writeBinding(a *attempt, until time.Time) {
	binding := a.binding
	binding.Stage = cycle.StageBinding
	binding.Causes = maps.Clone(a.binding.Causes)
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
