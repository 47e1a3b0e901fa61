package decode

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// Activity says what the scheduler is doing at a time not before its latest record.
func (dec *Decoder) Activity(now bpf.Ktime) cycle.Activity {
	a := cycle.Activity{Busy: dec.busy, Last: dec.last, Wanting: dec.unexplained != 0 && now.Sub(dec.unexplained) < time.Second}
	for _, d := range dec.open {
		if d.resting() {
			a.Busy, a.Last = a.Busy+d.nodes[d.root].total, d.nodes[d.root].total
			continue
		}
		age := max(now.Sub(d.frames[0].start), time.Duration(0))
		a.Busy, a.Open = a.Busy+age, max(a.Open, age)
		for i := range d.frames {
			if f := &d.frames[i]; f.hook.Walks == profile.WalkAll && f.offer.by != nil {
				a.Walking = true
				a.Unexplained = dec.memos.recall(f, memoFresh) == nil
			}
		}
	}
	return a
}
