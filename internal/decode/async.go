package decode

import (
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An anchor is the cycle that async work with some key belongs to.
type anchor struct {
	number uint64
	start  bpf.Ktime
	// A key is an address, which is used again. So it counts only while no cycle
	// has gone unseen or had a key that could not be read, that is, while these stand as they did.
	epoch  uint32
	unseen uint64
}

// maxKeys is how many cycles may pass before async work of theirs begins.
const maxKeys = 4096

// anchors holds the keys of the latest cycles.
type anchors struct {
	// unreadable counts how often the key of a cycle could not be read.
	unreadable uint64
	byKey      map[int64]anchor
	order      [maxKeys]struct {
		key    int64
		number uint64
	}
}

// noteKey remembers the key of a cycle, once its root has read it.
func (t *Task) noteKey() {
	root, all := t.Calls[0], &t.decoder.anchors
	key, ok := root.Identity(root.Hook.Key)
	if root.Value(root.Hook.Key).Unreadable {
		all.unreadable++
	}
	if !ok || key == 0 {
		return
	}
	oldest := &all.order[t.Number%maxKeys]
	if all.byKey[oldest.key].number == oldest.number {
		delete(all.byKey, oldest.key)
	}
	oldest.key, oldest.number = key, t.Number
	all.byKey[key] = anchor{t.Number, root.Start, t.gate.Epoch(cycle.TierCycle), t.decoder.unseenKeys()}
}

// unseenKeys grows whenever a cycle may have taken over a key unnoticed.
func (d *Decoder) unseenKeys() uint64 { return d.Missed + d.anchors.unreadable }

// linkAsync ties async work that has just begun to its cycle. It reports whether that was seen.
func (t *Task) linkAsync() bool {
	d, first := t.decoder, t.Top()
	key, _ := first.Identity(first.Hook.Key)
	a, ok := d.anchors.byKey[key]
	if !ok || a.epoch != t.gate.Epoch(cycle.TierCycle) || a.unseen != d.unseenKeys() {
		d.Stray++
		if d.anchors.unreadable > 0 || first.Value(first.Hook.Key).Unreadable {
			d.MissedAsync++ // It may be the work of a cycle that counts.
		}
		return false
	}
	t.Number, t.Origin = a.number, a.start
	d.tasks.async = append(d.tasks.async, t)
	return true
}

// endAsync reports async work that has ended, but never before its cycle.
func (d *Decoder) endAsync(t *Task) {
	d.forget(t)
	t.Sink.Exit()
	i := slices.IndexFunc(d.tasks.cycles, func(c *Task) bool { return c.Number == t.Number })
	switch {
	case i < 0:
		d.end(t, true)
	case len(d.tasks.cycles[i].early) < maxJoined:
		d.tasks.cycles[i].early = append(d.tasks.cycles[i].early, t)
	default:
		d.MissedAsync++
		d.end(t, false)
	}
}

// settleAsync deals with the async work of a cycle that has ended.
func (d *Decoder) settleAsync(ended *Task, counts bool) {
	for _, t := range ended.early {
		d.end(t, counts)
	}
	if counts {
		return
	}
	for _, t := range slices.Backward(d.tasks.async) {
		if t.Number == ended.Number {
			d.forget(t)
			d.end(t, false)
		}
	}
}
