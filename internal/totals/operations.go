package totals

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// operations times the calls of each kind, since the attach and since the previous summary.
type operations struct {
	kinds         []cycle.Kind
	interval, all period
	intervalStart time.Duration
	missedBefore  missed
	// open counts, by kind, the calls of each open cycle, and async those of the async work being reported.
	open  openCycles[[]uint64]
	async []uint64
}

// A period holds the calls, cycles and async work of some stretch of time.
type period struct {
	timings       []timings
	cycles, async tracedCount
	asyncLengths  asyncLengths
}

// A tracedCount counts cycles or pieces of async work and, by tier, those in which every call was seen.
type tracedCount struct {
	all    uint64
	traced [cycle.NumTiers]uint64
}

func (c *tracedCount) take(other *tracedCount) {
	c.all += other.all
	for tier, n := range other.traced {
		c.traced[tier] += n
	}
	*other = tracedCount{}
}

func newOperations(kinds []cycle.Kind) operations {
	o := operations{kinds: kinds, async: make([]uint64, len(kinds))}
	for range kinds {
		o.interval.timings = append(o.interval.timings, newTimings())
		o.all.timings = append(o.all.timings, newTimings())
	}
	return o
}

func (o *operations) addCall(c *cycle.Call) {
	o.interval.timings[c.Kind].add(c)
	calls := o.async
	if !c.Async {
		open := o.open.of(c.Cycle)
		if *open == nil {
			*open = make([]uint64, len(o.kinds))
		}
		calls = *open
	}
	if c.Result != cycle.NoReturn {
		calls[c.Kind] += uint64(c.Count)
	}
	if c.Async && c.Parent == nil {
		o.addAsync(c)
	}
}

// seesInAsync reports whether every call of a tier was seen in the async work that a call was.
func seesInAsync(outermost *cycle.Call, tier cycle.Tier) bool {
	return outermost.Result != cycle.NoReturn && tier <= outermost.Traced
}

// asyncLengths holds, by tier, the async work in which every call was seen. That of the cycle tier is all.
type asyncLengths [cycle.NumTiers]estimate.Amount

func (l *asyncLengths) add(outermost *cycle.Call) {
	for tier := range cycle.NumTiers {
		if seesInAsync(outermost, tier) {
			l[tier].Add(amountOf(outermost))
		}
	}
}

func (l *asyncLengths) isSkewed(tier cycle.Tier) bool {
	return estimate.IsSkewed(l[tier], l[cycle.TierCycle])
}

func (o *operations) addAsync(outermost *cycle.Call) {
	o.interval.async.all++
	o.interval.asyncLengths.add(outermost)
	o.all.asyncLengths.add(outermost)
	for tier := range cycle.NumTiers {
		if seesInAsync(outermost, tier) {
			o.interval.async.traced[tier]++
		}
	}
	for kind, n := range o.async {
		if seesInAsync(outermost, o.kinds[kind].Tier) {
			o.interval.timings[kind].inAsync += n
		}
	}
	clear(o.async)
}

func (o *operations) addCycle(s *cycle.Stats) {
	o.interval.cycles.all++
	for tier := range cycle.NumTiers {
		if s.Sees(tier) {
			o.interval.cycles.traced[tier]++
		}
	}
	o.takeCalls(s.Number, s)
}

// takeCalls ends the count of a cycle's calls. Its stats are nil if it was dropped.
func (o *operations) takeCalls(number uint64, s *cycle.Stats) {
	calls := *o.open.of(number)
	for kind, n := range calls {
		if n > 0 && s != nil && s.Sees(o.kinds[kind].Tier) {
			o.interval.timings[kind].inCycles += n
		}
	}
	clear(calls)
	o.open.close(number)
}

func (o *operations) cycles() uint64 { return o.all.cycles.all + o.interval.cycles.all }

// summarize ends the interval.
func (o *operations) summarize(s *cycle.Summary) {
	now := missedOf(s)
	s.Interval = cycle.Interval{
		Duration: s.Elapsed - o.intervalStart, Operations: o.interval.list(o.kinds, now, o.missedBefore),
	}
	o.intervalStart = s.Elapsed
	o.missedBefore = now
	for i := range o.all.timings {
		o.all.timings[i].take(&o.interval.timings[i])
	}
	o.all.cycles.take(&o.interval.cycles)
	o.all.async.take(&o.interval.async)
	o.interval.asyncLengths = asyncLengths{}
	s.Operations = o.all.list(o.kinds, now, missed{})
	s.Traced = map[cycle.Tier]uint64{}
	for tier, n := range o.all.cycles.traced {
		s.Traced[cycle.Tier(tier)] = n
	}
}

func (p *period) list(kinds []cycle.Kind, now, before missed) []cycle.Operation {
	list := []cycle.Operation{}
	for i, k := range kinds {
		op, returned := p.timings[i].operation(k)
		if !returned {
			continue
		}
		count, gaps := &p.cycles, now.cycleGaps(before)
		if op.Async {
			count, gaps = &p.async, now.asyncGaps(before)
		}
		// The root counts its own losses. Any other call may be lost without a trace.
		gaps |= cycle.EventsLost.If(i > 0 && k.Tier == cycle.TierCycle && now.events > before.events)
		op.Cycles = count.traced[k.Tier]
		op.Sampled = op.Cycles+op.Untimed < count.all || gaps != 0 || k.Partial
		op.Skewed = estimate.OftenCutShort(op.Calls(), op.Unfinished) || op.Async && p.asyncLengths.isSkewed(k.Tier)
		list = append(list, op)
	}
	return list
}
