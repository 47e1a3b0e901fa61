package decode

import (
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// The calls of workers interleave, so each outermost call of a worker is a task of its
// own. It belongs under the span that is open on the goroutine which started the worker.

// attachWorker ties a worker that has just begun a call to its owner. It reports whether it has one.
func (t *Task) attachWorker(h *bpf.ProbeHeader) bool {
	d := t.decoder
	first := t.Top()
	parent := first.Value(first.Hook.Parent)
	if parent.Unreadable {
		d.overflow(first.Hook)
		return false
	}
	owner := d.tasks.byID[GoID(parent.Number)]
	if owner != nil && !owner.isResting() {
		owner = owner.catchUp(h)
	}
	hasOwner := owner != nil && !owner.isResting()
	if first.Hook.HasWithin && (!hasOwner || !owner.isWithin(first)) {
		d.Stray++
		return false
	}
	if !hasOwner {
		return false
	}
	t.Owner, t.Under = owner, owner.innermostSpan()
	t.Number, t.Origin = owner.Number, owner.Origin
	owner.workers = append(owner.workers, t)
	return true
}

// isWithin reports whether one of the calls is open in which a worker's call must lie.
func (t *Task) isWithin(worker *Call) bool {
	return slices.ContainsFunc(t.Calls, func(c *Call) bool { return slices.Contains(worker.Hook.Within, c.Hook) })
}

// innermostSpan returns the index of the last call that is no note, or -1.
func (t *Task) innermostSpan() int {
	for i, c := range slices.Backward(t.Calls) {
		if c.Hook.Shape != profile.Note {
			return i
		}
	}
	return -1
}

// dropWorkers drops the workers under the calls from some index on. They have outlived
// their span, or their returns will not be seen.
func (t *Task) dropWorkers(from int) {
	for _, worker := range slices.Backward(t.workers) {
		if worker.Under >= from {
			t.decoder.forget(worker)
			t.decoder.end(worker, false)
		}
	}
}

// passToOwner gives a worker's outermost call, which has ended, to its owner.
func (t *Task) passToOwner() {
	t.decoder.forget(t)
	owner, call := t.Owner, t.Top()
	owner.paid.cost += t.Cost()
	counts := call.Ended == "" || call.Ended == cycle.Unwound
	if counts {
		// The outer halves of its first and last hit hold up its owner too.
		outer := t.Cost() - call.Cost
		under := owner.Calls[t.Under]
		under.workers += call.Duration() + outer
		under.workerOverhead += call.Overhead + outer
		owner.latest = max(owner.latest, call.End)
		t.Sink.Exit()
	}
	t.decoder.end(t, counts)
}
