// Package decode turns the BPF program's records into cycles. It needs no
// kernel, and allocates nothing for a cycle whose tree is not asked for.
package decode

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// GoID identifies a goroutine. Unlike its g and its thread, it is never reused.
type GoID uint64

// Options connect a Decoder to what comes after it.
type Options struct {
	Observer cycle.Observer
	// Ended is given each cycle, and EndedAsync the work that has outlived one.
	// Each is valid only during the call.
	Ended      func(cycle.Ended)
	EndedAsync func(cycle.EndedAsync)
	Matches    []cycle.Match
	// Wall converts the records' clock. It is asked once for each tree.
	Wall func(bpf.Ktime) time.Time
	// Seed makes the trace ids of this attachment differ from any other's.
	Seed uint64
}

// Totals count what a Decoder was given, and what it was not.
type Totals struct {
	Events, Lost uint64
	// Missed counts cycles whose first event was lost, or past the limit of
	// open cycles.
	Missed uint64
	// MissedAsync counts async calls past their limit.
	MissedAsync uint64
}

// A Decoder follows the calls of one process.
type Decoder struct {
	Totals
	// Cost prices the hits of the cycles that end from now on.
	Cost cycle.HitCost

	opts  Options
	plan  *plan.Plan
	needs counterTiers
	walks walkModel
	memos memos
	drafts
	anchors anchors
	number  uint64 // of the next cycle
	latest  Open
	// holds is set if a cycle may have followers.
	holds bool

	// previousEnd is 0 unless the end of the latest cycle was seen, with the
	// root armed as in previousEpoch.
	previousEnd   bpf.Ktime
	previousEpoch uint32
	lostStarts    uint32
	lostEnds      uint64
	// busy is the time in the cycles that have ended, the latest of which took last.
	busy, last time.Duration
	// unexplained is when the latest walk began whose reasons were not known.
	unexplained bpf.Ktime
}

// New returns a decoder for the records of a plan's sites.
func New(p *plan.Plan, opts Options) *Decoder {
	return &Decoder{
		opts: opts, plan: p, needs: tiersOfCounters(p), walks: newWalkModel(), holds: p.Joins(profile.Follower),
		drafts: drafts{byG: map[uint64]*draft{}, byID: map[GoID]*draft{}}, anchors: anchors{byKey: map[int64]anchor{}},
	}
}

// An event is a record, with the site that wrote it.
type event struct {
	*bpf.ProbeHeader
	site *plan.Site
	data []byte
}

// Record takes the next record of the ring.
func (dec *Decoder) Record(data []byte) {
	if len(data) < bpf.HeaderBytes {
		return
	}
	h := bpf.Header(data)
	if int(h.Site) >= len(dec.plan.Sites) || len(data) < dec.plan.Sites[h.Site].Bytes {
		return
	}
	e := event{h, &dec.plan.Sites[h.Site], data}
	dec.Events++
	dec.noteLostStarts(h.LostStarts)

	gate := bpf.Gate(h.Gate)
	d := dec.draftOf(h)
	if d != nil && d.resting() && !e.enters(profile.Follower) {
		if h.Goid == 0 { // it enters nothing
			return
		}
		d.letGo()
		d = nil
	}
	if d != nil && (gate != d.gate || h.Lost != d.lost) {
		d = d.resync(h)
	}
	repeated := ""
	if d != nil {
		repeated, d.retrying = d.retrying, ""
		d.hit(e.site)
	}
	for i := range e.site.Actions {
		// A site may serve a deeper tier too, and a gate may close mid-hit.
		a := &e.site.Actions[i]
		if gate.Armed(a.Hook.Tier) && (a.Verb != plan.Enter || a.Hook.Function != repeated) {
			d = dec.act(d, a, &e)
		}
	}
	if d != nil {
		d.latest = bpf.Ktime(h.Time)
	}
}

// act carries out one meaning of a hit, and returns the goroutine's draft.
func (dec *Decoder) act(d *draft, a *plan.Action, e *event) *draft {
	depth := int64(e.Depth) + int64(a.Depth)
	switch {
	case a.Verb == plan.Enter:
		if a.Caller != nil && !e.calledFrom(a.Caller) {
			if d != nil && a.Caller.Exhaustive {
				d.damaged = true // its return will not be seen
			}
			break
		}
		if d != nil {
			d = d.unwind(depth)
		}
		if d != nil && d.held && a.Hook.Root { // a follower is open only if a panic has left it
			d = d.abandon(0, cycle.Unwound)
		}
		if d == nil {
			d = dec.begin(a, e, depth)
		} else if !d.resting() || a.Hook.Joins == profile.Follower {
			d.enter(a, e, depth)
		}
	case d == nil:
	case a.Verb == plan.Retry:
		d.retrying = a.Hook.Function
	case a.Verb == plan.Unwind:
		d.latest = bpf.Ktime(e.Time)
		d = d.abandon(0, cycle.Unwound)
	default:
		// Other paths pass an exit site too, so it closes only a span that is open.
		if d = d.unwind(depth + 1); d != nil && d.top().depth == depth && d.top().hook == a.Hook {
			d = d.exit(a, e)
		}
	}
	return d
}

func (dec *Decoder) miss(cycles uint64) {
	dec.Missed += cycles
	dec.number += cycles
	dec.previousEnd = 0
}

// noteLostStarts gives the cycles that were lost whole their numbers. Records of
// different threads may hold the count out of order.
func (dec *Decoder) noteLostStarts(total uint32) {
	if n := int32(total - dec.lostStarts); n > 0 {
		dec.lostStarts = total
		dec.miss(uint64(n))
	}
}

// Sync tells of losses that no later record has. Every record from before the
// counts were read must have been given to Record.
func (dec *Decoder) Sync(counts bpf.ProbeCounts) {
	if counts.Lost == dec.Lost {
		return
	}
	dec.opts.Observer.ObserveLoss(counts.Lost - dec.Lost)
	mayHaveEnded := counts.LostEnds != dec.lostEnds
	dec.Lost, dec.lostEnds = counts.Lost, counts.LostEnds
	for _, list := range []*[]*draft{&dec.async, &dec.open} {
		for i := len(*list) - 1; i >= 0; i = min(i, len(*list)) - 1 {
			if d := (*list)[i]; int32(uint32(counts.Lost)-d.lost) > 0 {
				d.lose(uint32(counts.Lost), mayHaveEnded)
			}
		}
	}
	dec.noteLostStarts(uint32(counts.LostStarts))
}

// Stop ends what was open when the root was disarmed. All records up to then
// must have been given to Record.
func (dec *Decoder) Stop(at bpf.Ktime) {
	for _, list := range []*[]*draft{&dec.open, &dec.async} {
		for len(*list) > 0 {
			d := (*list)[0]
			d.latest = max(d.latest, at)
			d.abandon(0, cycle.Disarmed)
		}
	}
}
