package decode

import (
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An Open is a cycle that is under way.
type Open struct {
	Number uint64
	Start  bpf.Ktime
	// G is the address of its goroutine's g.
	G    uint64
	GoID GoID
}

func (t *Task) open() Open { return Open{t.Number, t.Calls[0].Start, t.g, t.goid} }

// OldestTask returns the cycle that has been under way for longest, or nil.
func (d *Decoder) OldestTask() *Task {
	if i := slices.IndexFunc(d.tasks.cycles, func(t *Task) bool { return !t.isResting() }); i >= 0 {
		return d.tasks.cycles[i]
	}
	return nil
}

// Oldest returns the cycle that has been under way for longest, if there is one.
func (d *Decoder) Oldest() (Open, bool) {
	if t := d.OldestTask(); t != nil {
		return t.open(), true
	}
	return Open{}, false
}

// Latest returns the cycle that began last, whether it has ended or not.
func (d *Decoder) Latest() Open { return d.latest }

// Activity says how busy the scheduler is, at a time not before its latest record.
func (d *Decoder) Activity(now bpf.Ktime) cycle.Activity {
	a := cycle.Activity{Busy: d.busy, Last: d.last}
	for _, t := range d.tasks.cycles {
		root := t.Calls[0]
		if t.isResting() {
			a.Last = root.Duration()
			a.Busy += a.Last
			continue
		}
		age := max(now.Sub(root.Start), 0)
		a.Open = max(a.Open, age)
		a.Busy += age
	}
	return a
}
