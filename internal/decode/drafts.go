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
	// maxOpen bounds the cycles that are open at once. A scheduler has one.
	maxOpen = 64
	// maxJoined bounds the workers and async calls. kube-scheduler has hundreds.
	maxJoined = 4096
	// maxSpare bounds the memory that stays after a burst of them.
	maxSpare = 256
)

// drafts holds one for each goroutine that is in a cycle, or works for one.
type drafts struct {
	byG  map[uint64]*draft
	byID map[GoID]*draft
	// recent, if not nil, is the one that the latest record was for.
	recent *draft
	// open lists the cycles, and async the async calls, as they began.
	open, async []*draft
	spare       []*draft
}

// draftOf returns the draft of a record's goroutine.
func (dec *Decoder) draftOf(h *bpf.ProbeHeader) *draft {
	if dec.recent == nil || dec.recent.g != h.G {
		dec.recent = dec.byG[h.G]
	}
	d := dec.recent
	if d != nil && h.Goid != 0 && GoID(h.Goid) != d.goid { // the goroutine has ended, and another has its g
		// Its last records may be among the lost, and then no panic ended it.
		if !d.resting() && d.resync(h) == nil {
			return nil
		}
		return d.unwind(heldDepth)
	}
	return d
}

// begin starts a draft with a call, if that is one which may stand first.
func (dec *Decoder) begin(a *plan.Action, e *event, depth int64) *draft {
	switch h := a.Hook; {
	case h.Root && len(dec.open) == maxOpen:
		dec.miss(1)
		return nil
	case !h.Root && h.Joins != profile.Worker && h.Joins != profile.Async:
		return nil
	case !h.Root && len(dec.byG) >= maxOpen+maxJoined:
		dec.overflow(h)
		return nil
	}
	if len(dec.spare) == 0 {
		dec.spare = append(dec.spare, &draft{dec: dec})
	}
	d := dec.spare[len(dec.spare)-1]
	dec.spare = dec.spare[:len(dec.spare)-1]
	d.reset(e.ProbeHeader, a.Hook.Joins)
	d.hit(e.site)
	d.enter(a, e, depth)
	if d.role == profile.Worker && !d.employ(e.ProbeHeader) || d.role == profile.Async && !d.moor() {
		dec.recycle(d)
		return nil
	}
	if a.Hook.Root {
		dec.beginCycle(d)
	}
	dec.byG[d.g], dec.byID[d.goid] = d, d
	return d
}

func (dec *Decoder) beginCycle(d *draft) {
	if dec.previousEnd != 0 && dec.previousEpoch == d.gate.Epoch(cycle.TierCycle) && len(dec.open) == 0 {
		d.gap = d.latest.Sub(dec.previousEnd)
	}
	d.number, dec.number = dec.number, dec.number+1
	dec.open, dec.latest = append(dec.open, d), d.open()
	d.noteKey()
}

// overflow accounts for a call that there is no room to follow.
func (dec *Decoder) overflow(h *plan.Hook) {
	if h.Joins == profile.Async {
		dec.MissedAsync++
		return
	}
	for _, d := range dec.open {
		d.damaged = true
	}
}

// forget takes a draft out of every list.
func (dec *Decoder) forget(d *draft) {
	d.dismiss(0)
	list := &dec.open
	switch d.role {
	case profile.Async:
		list = &dec.async
	case profile.Worker:
		list = &d.owner.workers
	}
	if i := slices.Index(*list, d); i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	delete(dec.byG, d.g)
	delete(dec.byID, d.goid)
	dec.recent = nil
}

func (dec *Decoder) recycle(d *draft) {
	if len(dec.spare) < maxSpare {
		dec.spare = append(dec.spare, d)
	}
}

func (dec *Decoder) discard(d *draft) {
	dec.forget(d)
	dec.recycle(d)
}

// worthShowing is how long a cycle must have run to be reported when the root
// is disarmed under it. A shorter one is not counted, like one that was under
// way at the attach.
const worthShowing = time.Second

// end reports a cycle whose root has closed.
func (dec *Decoder) end(d *draft) {
	dec.discard(d) // it stays whole until the next one begins
	root := &d.nodes[d.root]
	dec.previousEnd, dec.previousEpoch = 0, d.gate.Epoch(cycle.TierCycle)
	dec.busy, dec.last = dec.busy+root.total, root.total
	if root.ended == "" {
		dec.previousEnd = root.end
	}
	reported := root.ended != cycle.Disarmed || root.total >= worthShowing
	if reported {
		d.observe(root)
		d.conclude()
		d.figures.Failed = root.failed
		dec.opts.Observer.ObserveCycle(&d.figures)
		dec.opts.Ended(d)
	} else if d.number == dec.number-1 {
		dec.number--
	}
	dec.settleAsync(d, reported)
}
