package decode

import (
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An asyncOrigin is the cycle that async work with some key belongs to.
type asyncOrigin struct {
	number uint64
	start  bpf.Ktime
	// serial counts the keys that were noted before this one.
	serial uint64
	// A key is an address or a name, which is used again. So it counts only while no call that gives
	// keys has gone unseen or had one that could not be read, that is, while these stand as they did.
	tier   cycle.Tier
	epoch  uint32
	unseen uint64
}

// maxKeys is how many later keys may be given before the async work of one begins.
const maxKeys = 8192

// asyncOrigins holds the latest keys.
type asyncOrigins struct {
	// unreadable counts how often a key could not be read, and noted how often one could.
	unreadable, noted uint64
	byKey             map[int64]asyncOrigin
	order             [maxKeys]int64
}

// noteKey remembers the key of the top call, once that has been read.
func (t *Task) noteKey() {
	c := t.Top()
	all := &t.decoder.asyncOrigins
	key, ok := c.Identity(c.Hook.Key)
	if c.Value(c.Hook.Key).Unreadable {
		all.unreadable++
	}
	if !ok || key == 0 {
		return
	}
	oldest := &all.order[all.noted%maxKeys]
	if all.byKey[*oldest].serial+maxKeys == all.noted {
		delete(all.byKey, *oldest)
	}
	*oldest = key
	all.byKey[key] = asyncOrigin{
		number: t.Number, start: t.Origin, serial: all.noted,
		tier: c.Hook.Tier, epoch: t.gate.Epoch(c.Hook.Tier), unseen: t.decoder.unseenKeys(),
	}
	all.noted++
}

// unseenKeys grows whenever a cycle may have taken over a key unnoticed. Any lost record may have
// held one, unless only roots give keys.
func (d *Decoder) unseenKeys() uint64 {
	unseen := d.Missed + d.asyncOrigins.unreadable
	if d.hasInnerKeys {
		unseen += uint64(d.events.breaks.Losses)
	}
	return unseen
}

// linkAsync ties async work that has just begun to its cycle. It reports whether that was seen.
func (t *Task) linkAsync() bool {
	d := t.decoder
	first := t.Top()
	key, _ := first.Identity(first.Hook.Key)
	a, ok := d.asyncOrigins.byKey[key]
	if !ok || a.epoch != t.gate.Epoch(a.tier) || a.unseen != d.unseenKeys() {
		d.Stray++
		if d.asyncOrigins.unreadable > 0 || first.Value(first.Hook.Key).Unreadable {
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
