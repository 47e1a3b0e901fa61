package decode

import (
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An anchor is the cycle that async work belongs to.
type anchor struct {
	number uint64
	start  bpf.Ktime
	// A key is an address, which is used again. So it counts only while no cycle
	// has gone unseen, that is, while these stand as they did.
	epoch  uint32
	missed uint64
}

// maxKeys is how many cycles may pass before async work of theirs begins.
const maxKeys = 4096

// anchors holds the keys of the latest cycles.
type anchors struct {
	byKey map[int64]anchor
	order [maxKeys]struct {
		key    int64
		number uint64
	}
}

// noteKey remembers the key of a cycle, once its root has read it.
func (d *draft) noteKey() {
	f, all := &d.frames[0], &d.dec.anchors
	key, ok := f.identity(f.hook.Key)
	if !ok || key == 0 {
		return
	}
	oldest := &all.order[d.number%maxKeys]
	if all.byKey[oldest.key].number == oldest.number {
		delete(all.byKey, oldest.key)
	}
	oldest.key, oldest.number = key, d.number
	all.byKey[key] = anchor{d.number, f.start, d.gate.Epoch(cycle.TierCycle), d.dec.Missed}
}

// moor ties async work that has just begun to its cycle. It reports whether that was seen.
func (d *draft) moor() bool {
	f := d.top()
	key, _ := f.identity(f.hook.Key)
	a, ok := d.dec.anchors.byKey[key]
	if !ok || a.epoch != d.gate.Epoch(cycle.TierCycle) || a.missed != d.dec.Missed {
		return false
	}
	d.number, d.origin = a.number, a.start
	d.dec.async = append(d.dec.async, d)
	return true
}

// endAsync reports async work that has ended, but never before its cycle.
func (dec *Decoder) endAsync(d *draft) {
	d.observe(&d.nodes[d.root])
	if i := slices.IndexFunc(dec.open, func(c *draft) bool { return c.number == d.number }); i >= 0 && len(dec.open[i].early) < maxJoined {
		dec.forget(d)
		dec.open[i].early = append(dec.open[i].early, d)
		return
	}
	dec.opts.EndedAsync((*asyncWork)(d))
	dec.discard(d)
}

// settleAsync deals with the async work of a cycle that has been reported, or never will be.
func (dec *Decoder) settleAsync(c *draft, reported bool) {
	for _, d := range c.early {
		if reported {
			dec.opts.EndedAsync((*asyncWork)(d))
		}
		dec.recycle(d)
	}
	for i := len(dec.async) - 1; i >= 0 && !reported; i-- {
		if dec.async[i].number == c.number {
			dec.discard(dec.async[i])
		}
	}
}

// asyncWork is a draft of async work that has ended.
type asyncWork draft

func (w *asyncWork) Number() uint64 { return w.number }

func (w *asyncWork) Build() *cycle.Async {
	d := (*draft)(w)
	root, whole := cycle.Shrink(d.span(d.root, d.origin), cycle.MaxSpans)
	return &cycle.Async{
		Number: d.number, TraceID: traceID(d.dec.opts.Seed, d.number), Detail: d.detail,
		Complete: whole && d.complete(), LostEvents: d.lostEvents, Root: root,
	}
}
