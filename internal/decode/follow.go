package decode

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// followWithin is how long a cycle whose root has returned waits for a follower.
// One comes within microseconds, unless its goroutine has to wait for a core.
const followWithin = 250 * time.Millisecond

// returnedDepth is above every call, so that none unwinds a root that has returned.
const returnedDepth = -1

// awaitFollowers keeps the call of a root that has returned, for its followers to go under.
func (t *Task) awaitFollowers() {
	t.Returned = true
	t.Calls[0].depth = returnedDepth
}

// isResting reports whether the cycle is over, unless a follower comes.
func (t *Task) isResting() bool { return t.Returned && len(t.Calls) == 1 }

// catchUpAtRest takes in the losses since a cycle began to rest. The entry of its follower may
// be among them. So may the start of the next cycle, whose follower must not pass for its own.
func (t *Task) catchUpAtRest(h *bpf.ProbeHeader) *Task {
	if int32(h.Lost-t.lost) > 0 {
		t.noteLoss(h.Lost, false)
	}
	if h.LostStarts != t.lostStarts {
		t.release()
		return nil
	}
	return t
}

// lengthenBy extends a cycle to the end of a follower.
func (t *Task) lengthenBy(follower *Call) {
	root := t.Calls[0]
	root.finish(max(root.End, follower.End), t.paid)
	if follower.Ended == cycle.Lost || follower.Ended == cycle.Disarmed {
		root.Ended = follower.Ended
	}
}

// release ends a cycle that is resting.
func (t *Task) release() { t.decoder.endCycle(t) }

// Idle ends the cycles whose follower has not come in time. Every record from
// before now must have been given to Record.
func (d *Decoder) Idle(now bpf.Ktime) {
	for _, t := range slices.Backward(d.tasks.cycles) {
		if t.isResting() && now.Sub(t.Calls[0].End) > followWithin {
			t.release()
		}
	}
}
