package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// SummaryEvery is the length of a summary's window.
const SummaryEvery = 10 * time.Second

// Totals observes every cycle, kept or not.
type Totals struct {
	kinds []cycle.Kind
	// matchNeeds is the tier that --match needs armed; nil without one.
	matchNeeds *cycle.Tier

	window, all period
	windowStart time.Duration
	incomplete  uint64
	examined    uint64
	lengths     [cycle.NumClasses]cycle.Length
	// calls counts, by kind, those since the previous cycle ended.
	calls    []uint64
	counters [len(cycle.CounterNames)]cycle.Total
}

// A period holds the calls and cycles of some stretch of time.
type period struct {
	timings []timings
	cycles  uint64
	// whole counts, by tier, the cycles in which all of its calls were seen.
	whole [cycle.NumTiers]uint64
}

// NewTotals returns empty totals for a plan's kinds of span.
func NewTotals(kinds []cycle.Kind, matchNeeds *cycle.Tier) *Totals {
	t := &Totals{kinds: kinds, matchNeeds: matchNeeds, calls: make([]uint64, len(kinds))}
	for range kinds {
		t.window.timings, t.all.timings = append(t.window.timings, newTimings()), append(t.all.timings, newTimings())
	}
	return t
}

// ObserveCall implements cycle.Observer.
func (t *Totals) ObserveCall(kind cycle.KindID, d time.Duration, failed bool) {
	t.window.timings[kind].add(d, failed)
	t.calls[kind]++
}

// ObserveLoss implements cycle.Observer. The decoder has the total.
func (t *Totals) ObserveLoss(uint64) {}

// ObserveCycle implements cycle.Observer.
func (t *Totals) ObserveCycle(f *cycle.Figures) {
	t.window.cycles++
	if f.Returned {
		t.window.whole[cycle.TierCycle]++
	}
	length := &t.lengths[cycle.ClassOf(f.Duration, f.Failed)]
	length.Cycles, length.Time = length.Cycles+1, length.Time+f.Duration
	for kind, n := range t.calls {
		if tier := t.kinds[kind].Tier; tier == cycle.TierCycle && f.Returned || f.Complete && tier <= f.Detail {
			t.window.timings[kind].inCycles += n
		}
	}
	clear(t.calls)
	if !f.Complete {
		t.incomplete++
		return
	}
	for tier := cycle.TierObject; tier <= f.Detail; tier++ {
		t.window.whole[tier]++
	}
	if t.matchNeeds != nil && f.Detail >= *t.matchNeeds {
		t.examined++
	}
	for i, count := range f.Counters.All() {
		if total := &t.counters[i]; count.Known {
			total.Sum = cycle.Counted(total.Sum.N + count.N)
			total.Cycles++
			total.Estimated = total.Estimated || f.IsEstimate(cycle.CounterNames[i])
		}
	}
}

// Cycles is how many cycles have been observed.
func (t *Totals) Cycles() uint64 { return t.all.cycles + t.window.cycles }

// Summarize ends the window, and returns what cycles and calls have shown so far.
func (t *Totals) Summarize(elapsed time.Duration) *cycle.Summary {
	s := &cycle.Summary{
		Elapsed: elapsed, Cycles: t.Cycles(), Incomplete: t.incomplete, Counters: map[cycle.Counter]cycle.Total{},
		Window: cycle.Window{Duration: elapsed - t.windowStart, Operations: t.window.operations(t.kinds)},
	}
	t.all.take(&t.window)
	t.windowStart, s.Operations = elapsed, t.all.operations(t.kinds)
	for class, length := range t.lengths {
		if length.Below, length.Failed = cycle.Class(class).Band().Below(), cycle.Class(class).Failed(); length.Cycles > 0 {
			s.Lengths = append(s.Lengths, length)
		}
	}
	s.Traced = map[cycle.Tier]uint64{}
	for tier, n := range t.all.whole {
		s.Traced[cycle.Tier(tier)] = n
	}
	if t.matchNeeds != nil {
		s.Examined = new(t.examined)
	}
	for i, name := range cycle.CounterNames {
		s.Counters[name] = t.counters[i]
	}
	return s
}

func (p *period) take(o *period) {
	for i := range p.timings {
		p.timings[i].take(&o.timings[i])
	}
	for tier, n := range o.whole {
		p.whole[tier] += n
	}
	p.cycles += o.cycles
	*o = period{timings: o.timings}
}

func (p *period) operations(kinds []cycle.Kind) []cycle.Operation {
	ops := []cycle.Operation{}
	for i, k := range kinds {
		if op, ok := p.timings[i].operation(k); ok {
			op.Cycles = p.whole[k.Tier]
			op.Sampled = op.Cycles < p.cycles
			ops = append(ops, op)
		}
	}
	return ops
}
