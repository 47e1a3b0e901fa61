package decode

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// maxDepth bounds the calls that are open at once. YuniKorn has one for each
// level of queues, and six more.
const maxDepth = 256

// GoID identifies a goroutine. Unlike its g and its thread, it is never reused.
type GoID uint64

// A Task is the calls of one goroutine for one purpose: a cycle, one call of a worker
// that a cycle waits for, or async work that outlives a cycle.
//
// It begins with the entry of its first call, and ends when that call does. Only a cycle
// that may have followers outlasts its first call: its root has Returned, and it rests until
// a follower comes, the goroutine enters something else, or followWithin has passed.
type Task struct {
	// Role is empty for a cycle.
	Role profile.Join
	// Number is that of the cycle which it is, or belongs to.
	Number uint64
	// Origin is the start of that cycle.
	Origin bpf.Ktime
	// Rest is the time since the previous cycle ended. It is negative if that was not seen.
	Rest time.Duration
	// Detail is the deepest tier that has been armed throughout.
	Detail cycle.Tier
	// Incomplete is set once some call is known to be missing.
	Incomplete bool
	LostEvents uint64
	// Breaks counts, by tier, how often calls of that tier may have gone unseen.
	Breaks [cycle.NumTiers]uint32
	// Returned is set once the root has returned, while followers may come.
	Returned bool
	// Untimed is set on a cycle of which only the root's return was seen.
	Untimed *cycle.LengthRange
	// Calls are the open ones, the outermost first.
	Calls []*Call
	// A worker's call belongs under the call with the index Under in its Owner.
	Owner *Task
	Under int
	Sink  Sink

	decoder *Decoder
	g       uint64
	goid    GoID
	workers []*Task
	// early holds a cycle's async work that has ended before it.
	early []*Task

	// These are what the goroutine's latest record said.
	latest bpf.Ktime
	gate   bpf.Gate
	// armed is the deepest tier that the gate lets through.
	armed            cycle.Tier
	lost, lostStarts uint32
	// isCounted is set if the root's exits are known to have outlasted the latest change of the gate.
	isCounted bool
	// retrying names the function whose entry is about to be hit again.
	retrying string

	// paid is the cost of its hits so far. The kernel reads the clock in the middle of a
	// hit, so the second half of the latest one is still unpaid.
	paid   probeCost
	unpaid time.Duration
}

func (t *Task) reset(h *bpf.ProbeHeader, role profile.Join) {
	gate := bpf.GateOf(h)
	*t = Task{
		Role: role, Origin: bpf.Ktime(h.Time), Rest: -1, Detail: deepestTier(gate), Calls: t.Calls[:0], Sink: t.Sink,
		decoder: t.decoder, g: h.G, goid: GoID(h.Goid), workers: t.workers[:0], early: t.early[:0],
		latest: bpf.Ktime(h.Time), gate: gate, armed: deepestTier(gate), lost: h.Lost, lostStarts: h.LostStarts,
	}
}

// deepestTier returns the deepest tier that is armed, given that the root is.
func deepestTier(g bpf.Gate) cycle.Tier { return max(g.Tiers(), 1) - 1 }

// Top returns the innermost call.
func (t *Task) Top() *Call { return t.Calls[len(t.Calls)-1] }

// Cost is what all its hits have taken, those of its workers included.
func (t *Task) Cost() time.Duration { return t.paid.cost + t.unpaid }

func (t *Task) addHitCost(e *event) {
	due := t.unpaid + e.cost/2
	t.paid.overhead += due
	t.paid.cost += due
	t.unpaid = e.cost - e.cost/2
}

// push opens a call, of which the sink is not told yet.
func (t *Task) push(a *plan.Action, e *event, depth int64) {
	c := t.nextCall()
	c.begin(a, e)
	c.depth = depth
	c.paidBefore = t.paid
	c.Traced = t.armed
}

// nextCall adds a call to the open ones. It still holds what it was last used for.
func (t *Task) nextCall() *Call {
	n := len(t.Calls)
	if n == cap(t.Calls) {
		t.Calls = append(t.Calls, nil)
	}
	t.Calls = t.Calls[:n+1]
	if t.Calls[n] == nil {
		t.Calls[n] = &Call{}
	}
	return t.Calls[n]
}

func (c *Call) begin(a *plan.Action, e *event) {
	c.CallFacts = CallFacts{}
	c.Hook, c.Start = a.Hook, bpf.Ktime(e.Time)
	c.text = c.text[:0]
	c.bind(a, e)
}

// announce tells the sink of the call that was just pushed. One with no return ends at once.
func (t *Task) announce() *Task {
	c := t.Top()
	if givesInnerKey(c.Hook) {
		t.noteKey()
	}
	t.Sink.Enter()
	if !c.Hook.Waits {
		return t.close(c.Start, "")
	}
	return t
}

// exit closes the top call at its return.
func (t *Task) exit(a *plan.Action, e *event) *Task {
	t.Top().bind(a, e)
	if len(t.Calls) == 1 && a.Hook.Root {
		t.noteKey()
	}
	return t.close(bpf.Ktime(e.Time), "")
}

// close ends the top call, at its return or else for the given reason.
func (t *Task) close(at bpf.Ktime, ended cycle.Ending) *Task {
	if t.isResting() {
		t.release()
		return nil
	}
	c := t.Top()
	n := len(t.Calls)
	t.dropWorkers(n - 1)
	if c.workers > 0 {
		t.paid.overhead += c.workerDelay(max(at.Sub(c.Start), 0))
	}
	c.finish(at, t.paid)
	c.Ended = ended
	if n == 1 {
		return t.closeFirst()
	}
	if t.Returned && n == 2 {
		t.lengthenBy(c)
	}
	t.Sink.Exit()
	t.Calls = t.Calls[:n-1]
	return t
}

// closeFirst goes on from the end of the call that the task began with.
func (t *Task) closeFirst() *Task {
	switch {
	case t.Role == profile.Worker:
		t.passToOwner()
	case t.Role == profile.Async:
		t.decoder.endAsync(t)
	case t.decoder.hasFollowers && t.Top().Ended == "" && t.Untimed == nil:
		t.decoder.untimed.noteEnd(t)
		t.awaitFollowers()
		return t
	default:
		t.decoder.endCycle(t)
	}
	return nil
}

// unwind closes the calls that began at a depth or below it. The stack is no
// longer that deep, so a panic has passed through them.
func (t *Task) unwind(depth int64) *Task {
	keep := len(t.Calls)
	for keep > 0 && t.Calls[keep-1].depth >= depth {
		keep--
	}
	if keep == len(t.Calls) {
		return t
	}
	if keep == 0 && t.LostEvents > 0 { // The root's return may have been among them.
		return t.abandon(0, cycle.Lost)
	}
	return t.abandon(keep, cycle.Unwound)
}

// abandon closes all calls but the first keep, at the last sign of them.
func (t *Task) abandon(keep int, why cycle.Ending) *Task {
	for len(t.Calls) > keep {
		if t.close(t.latest, why) == nil {
			return nil
		}
	}
	return t
}
