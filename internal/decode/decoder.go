// Package decode turns the BPF program's records into calls. It pairs entries with returns,
// goroutine by goroutine, ties workers and async work to their cycles, and notes where
// events were lost or probes were removed. It does not know what a call means. It needs no
// kernel, and allocates nothing once it is warm.
package decode

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A Handler is told what a Decoder finds.
type Handler interface {
	// NewSink returns what takes the calls of a Task. A Task and its Sink serve one goroutine after another.
	NewSink(*Task) Sink
	// Stray reports a call that has begun in a cycle whose start was not seen.
	Stray(*Call)
	// Event reports the call of a profile's event. The task is that of its goroutine, or nil.
	Event(*Call, *Task)
	// Lost reports events that found the ring buffer full.
	Lost(events uint64)
	// Locate says what is known of the start of the cycle with some number, whose entry was not
	// armed. That came after one time, and the cycle has ended at another.
	Locate(number uint64, after, end bpf.Ktime) Start
}

// A Sink takes the calls of one Task. Each Enter is matched by an Exit, unless the task is
// dropped first, and End comes last. The task says which call is meant: its Top.
type Sink interface {
	Enter()
	Exit()
	// End reports that the task is over. If it does not count, it must not be shown.
	End(counts bool)
}

// Counts say what a Decoder was given, and what it was not.
type Counts struct {
	Events, Lost uint64
	// Missed counts cycles whose first event was lost, or that were past the limit of open cycles.
	Missed uint64
	// MissedAsync counts async calls that were past their limit, or whose keys could not be read.
	MissedAsync uint64
	// Stray counts calls that were dropped because the start of their cycle or async work was not seen.
	Stray uint64
}

// A Decoder follows the calls of one process.
type Decoder struct {
	Counts
	// Aliases is nil unless the plan has some.
	Aliases *Aliases

	plan         *plan.Plan
	cost         cycle.HitCost
	handler      Handler
	tasks        tasks
	asyncOrigins asyncOrigins
	events       events
	untimed      untimed
	// hasFollowers is set if a cycle may go on after its root has returned.
	hasFollowers bool
	// hasInnerKeys is set if calls inside a cycle give the keys of its async work.
	hasInnerKeys bool

	nextNumber uint64
	latest     Open
	// rootSeen is set once a cycle has begun since the root was armed as in rootEpoch.
	rootSeen  bool
	rootEpoch uint32
	// previousEnd is 0 unless the end of the latest cycle was seen, with the root armed as in previousEpoch.
	previousEnd   bpf.Ktime
	previousEpoch uint32
	lostStarts    uint32
	lostEnds      uint64
	// busy is the time in the cycles that have ended, and last is the length of the latest.
	busy, last time.Duration
	stray      Call
}

// New returns a decoder for the records of a plan's sites, whose hits have some cost.
func New(p *plan.Plan, cost cycle.HitCost, handler Handler) *Decoder {
	d := &Decoder{
		plan: p, cost: cost, handler: handler, hasFollowers: p.Joins(profile.Follower),
		hasInnerKeys: slices.ContainsFunc(p.Hooks, givesInnerKey),
		tasks:        tasks{byG: map[uint64]*Task{}, byID: map[GoID]*Task{}},
		asyncOrigins: asyncOrigins{byKey: map[int64]asyncOrigin{}},
		events:       events{breaks: cycle.NoBreaks},
	}
	if p.HasAliases() {
		d.Aliases = newAliases()
	}
	return d
}

func givesInnerKey(h *plan.Hook) bool {
	return h.Key != plan.NoSlot && !h.Root && h.Joins != profile.Async
}

// An event is a record, with the site that wrote it.
type event struct {
	*bpf.ProbeHeader
	site *plan.Site
	data []byte
	// cost is what its hit took from the scheduler.
	cost time.Duration
	// aliases may be nil.
	aliases *Aliases
}

// Record takes the next record of the ring.
func (d *Decoder) Record(data []byte) {
	if len(data) < bpf.HeaderBytes {
		return
	}
	header := bpf.Header(data)
	if int(header.Site) >= len(d.plan.Sites) || len(data) < d.plan.Sites[header.Site].Bytes {
		return
	}
	e := event{ProbeHeader: header, site: &d.plan.Sites[header.Site], data: data, cost: d.cost.Stepped}
	e.aliases = d.Aliases
	if e.site.Emulated {
		e.cost = d.cost.Emulated
	}
	d.Events++
	d.noteLostStarts(header.LostStarts)
	gate := bpf.GateOf(header)
	d.events.breaks = cycle.Breaks{Armings: gate.Epoch(cycle.TierCycle), Losses: header.Lost}

	t := d.taskOf(header)
	if t != nil && t.isResting() {
		t = t.catchUpAtRest(header)
	}
	if t != nil && t.isResting() && !e.enters(profile.Follower) {
		entersNothing := header.Goid == 0 && !e.site.Ends
		if entersNothing {
			return
		}
		t.release()
		t = nil
	}
	if t != nil && (gate != t.gate || header.Lost != t.lost) {
		t = t.catchUp(header)
	}
	if t == nil && e.site.Ends {
		d.countUntimed(&e, gate)
		return
	}
	repeated := ""
	if t != nil {
		repeated = t.retrying
		t.retrying = ""
		t.addHitCost(&e)
	}
	for i := range e.site.Actions {
		// A site may serve a deeper tier too, and a gate may close in the middle of a hit.
		a := &e.site.Actions[i]
		isRepeat := a.Verb == plan.Enter && a.Hook.Function == repeated
		if gate.Armed(a.Hook.Tier) && !isRepeat {
			t = d.act(t, a, &e)
		}
	}
	if t != nil {
		t.latest = bpf.Ktime(header.Time)
	}
}

// act carries out one meaning of a hit. Like every method that may end a task, it returns
// the goroutine's task, or nil if it has none.
func (d *Decoder) act(t *Task, a *plan.Action, e *event) *Task {
	depth := int64(e.Depth) + int64(a.Depth)
	switch {
	case a.Hook.Shape == profile.Event:
		d.actOnEvent(t, a, e, depth)
		return t
	case a.Verb == plan.Enter:
		return d.enter(t, a, e, depth)
	case t == nil:
		return nil
	case a.Verb == plan.Retry:
		t.retrying = a.Hook.Function
		return t
	case a.Verb == plan.Unwind:
		t.latest = bpf.Ktime(e.Time)
		return t.abandon(0, cycle.Unwound)
	}
	t = t.unwind(depth + 1)
	// Other paths pass an exit site too, so it closes only a call that is open.
	if t != nil && t.Top().depth == depth && t.Top().Hook == a.Hook {
		return t.exit(a, e)
	}
	return t
}

func (d *Decoder) enter(t *Task, a *plan.Action, e *event, depth int64) *Task {
	if a.Caller != nil && !e.isCalledFrom(a.Caller) {
		if t != nil && a.Caller.Exhaustive {
			t.markIncomplete() // Its return will not be seen.
		}
		return t
	}
	if t != nil {
		t = t.unwind(depth)
	}
	if t != nil && t.Returned && a.Hook.Root { // A follower is open only if a panic has left it.
		t = t.abandon(0, cycle.Unwound)
	}
	switch {
	case t == nil:
		return d.begin(a, e, depth)
	case t.isResting() && a.Hook.Joins != profile.Follower:
		return t
	case len(t.Calls) == maxDepth:
		t.markIncomplete()
		return t
	}
	t.push(a, e, depth)
	return t.announce()
}
