package decode

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

const (
	// maxCycles bounds the cycles that are open at once. A scheduler has one.
	maxCycles = 64
	// maxJoined bounds the workers and async calls. kube-scheduler has hundreds.
	maxJoined = 4096
	// maxSpare bounds the memory that stays after a burst of them.
	maxSpare = 256
)

// tasks holds one for each goroutine that is in a cycle, or works for one.
type tasks struct {
	byG  map[uint64]*Task
	byID map[GoID]*Task
	// recent, if not nil, is the one that the latest record was for.
	recent *Task
	// cycles and async list the tasks of those roles, in the order in which they began.
	cycles, async []*Task
	spare         []*Task
}

// taskOf returns the task of a record's goroutine.
func (d *Decoder) taskOf(h *bpf.ProbeHeader) *Task {
	if d.tasks.recent == nil || d.tasks.recent.g != h.G {
		d.tasks.recent = d.tasks.byG[h.G]
	}
	t := d.tasks.recent
	if t == nil || h.Goid == 0 || GoID(h.Goid) == t.goid {
		return t
	}
	// The goroutine has ended, and another has its g. Its last records may be among the
	// lost, and then no panic ended it.
	if !t.isResting() {
		t = t.catchUp(h)
	}
	if t == nil {
		return nil
	}
	return t.unwind(returnedDepth)
}

// begin starts a task with a call, if that is one which may stand first.
func (d *Decoder) begin(a *plan.Action, e *event, depth int64) *Task {
	hook := a.Hook
	switch {
	case hook.Root && len(d.tasks.cycles) == maxCycles:
		d.missCycles(1)
		return nil
	case !hook.Root && hook.Joins != profile.Worker && hook.Joins != profile.Async:
		d.noteStray(a, e)
		return nil
	case !hook.Root && len(d.tasks.byG) >= maxCycles+maxJoined:
		d.overflow(hook)
		return nil
	}
	t := d.spareTask()
	t.reset(e.ProbeHeader, hook.Joins)
	t.addHitCost(e)
	t.push(a, e, depth)
	linked := true
	switch t.Role {
	case profile.Worker:
		linked = t.attachWorker(e.ProbeHeader)
	case profile.Async:
		linked = t.linkAsync()
	default:
		d.beginCycle(t)
	}
	if !linked {
		d.recycle(t)
		return nil
	}
	d.tasks.byG[t.g], d.tasks.byID[t.goid] = t, t
	return t.announce()
}

func (d *Decoder) spareTask() *Task {
	spare := d.tasks.spare
	if len(spare) == 0 {
		t := &Task{decoder: d}
		t.Sink = d.handler.NewSink(t)
		return t
	}
	d.tasks.spare = spare[:len(spare)-1]
	return spare[len(spare)-1]
}

func (d *Decoder) beginCycle(t *Task) {
	d.rootSeen, d.rootEpoch = true, t.gate.Epoch(cycle.TierCycle)
	if d.previousEnd != 0 && d.previousEpoch == d.rootEpoch && len(d.tasks.cycles) == 0 {
		t.Rest = t.latest.Sub(d.previousEnd)
	}
	t.Number = d.nextNumber
	d.nextNumber++
	d.tasks.cycles = append(d.tasks.cycles, t)
	d.latest = t.open()
	t.noteKey()
}

// noteStray takes a call outside any task. Before the first cycle that is seen, it may be
// part of one that was under way when the root was armed. Later it is no part of a cycle.
func (d *Decoder) noteStray(a *plan.Action, e *event) {
	if d.rootSeen && d.rootEpoch == bpf.GateOf(e.ProbeHeader).Epoch(cycle.TierCycle) {
		return
	}
	if a.Hook.Joins == profile.Follower || a.Hook.Shape == profile.Note {
		return
	}
	d.Stray++
	d.stray.begin(a, e)
	d.handler.Stray(&d.stray)
}

// overflow accounts for a call that there is no room to follow.
func (d *Decoder) overflow(hook *plan.Hook) {
	if hook.Joins == profile.Async {
		d.MissedAsync++
		return
	}
	for _, t := range d.tasks.cycles {
		t.markIncomplete()
	}
}

// forget takes a task out of every list.
func (d *Decoder) forget(t *Task) {
	t.dropWorkers(0)
	list := &d.tasks.cycles
	switch t.Role {
	case profile.Async:
		list = &d.tasks.async
	case profile.Worker:
		list = &t.Owner.workers
	}
	if i := slices.Index(*list, t); i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	delete(d.tasks.byG, t.g)
	delete(d.tasks.byID, t.goid)
	d.tasks.recent = nil
}

// end tells the sink of a task that is in no list, and makes it a spare one.
func (d *Decoder) end(t *Task, counts bool) {
	t.Sink.End(counts)
	d.recycle(t)
}

func (d *Decoder) recycle(t *Task) {
	if len(d.tasks.spare) < maxSpare {
		d.tasks.spare = append(d.tasks.spare, t)
	}
}

// minDisarmedLength is how long a cycle must have run to count when the root is disarmed under it.
// A shorter one is left out, like one that was under way at the attach.
const minDisarmedLength = time.Second

// endCycle reports a cycle whose root has ended.
func (d *Decoder) endCycle(t *Task) {
	d.forget(t)
	root := t.Calls[0]
	d.previousEnd, d.previousEpoch = 0, t.gate.Epoch(cycle.TierCycle)
	if root.Ended == "" {
		d.previousEnd = root.End
	}
	counts := root.Ended != cycle.Disarmed || root.Duration() >= minDisarmedLength
	// A cycle whose return will still be seen counts then. One that is in its follower has had that.
	returnsLater := root.Ended == cycle.Disarmed && t.isCounted && !t.Returned
	if root.Ended == cycle.Disarmed && t.isCounted {
		counts = t.Returned
	}
	if returnsLater {
		d.untimed.noteStart(t)
	} else {
		d.untimed.noteEnd(t)
		d.untimed.learn(t)
		d.last = root.Duration()
		d.busy += d.last
	}
	if !counts && t.Number == d.nextNumber-1 {
		d.nextNumber--
	}
	t.Sink.Exit()
	t.Sink.End(counts)
	d.settleAsync(t, counts)
	d.recycle(t)
}
