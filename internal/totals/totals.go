// Package totals adds up every call and every cycle that is seen, before any is folded
// or left out, and writes the sums into summaries. Its memory is bounded.
package totals

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// SummaryEvery is the usual time between two summaries.
const SummaryEvery = 10 * time.Second

// Options say what a Totals counts besides the kinds of span in its header.
type Options struct {
	// MatchNeeds is the tier that --match needs armed, or nil without one.
	MatchNeeds *cycle.Tier
	// Recent, unless 0, makes the breakdown cover only the latest one to two such periods.
	// A trace that has no end needs that, or the past would hide the present.
	Recent time.Duration
	// Names is how many names of each level a summary holds, but for the final one,
	// which holds all. The default is DefaultNames.
	Names int
}

// DefaultNames is enough for a ranking on one screen, and keeps a recording small.
const DefaultNames = 20

// Totals is the cycle.Observer from which summaries come.
type Totals struct {
	header  *cycle.Header
	options Options

	operations operations
	incomplete uint64
	untimed    uint64
	examined   uint64
	lengths    [cycle.NumClasses]cycle.ClassTotal
	slow       cycle.SlowCycles
	counters   [len(cycle.CounterTable)]cycle.Total
	// breakdowns has the one that is reported first, and then the one that will replace it.
	breakdowns []*breakdown
}

// New returns empty totals for one attachment.
func New(header *cycle.Header, options Options) *Totals {
	if options.Names == 0 {
		options.Names = DefaultNames
	}
	t := &Totals{header: header, options: options, operations: newOperations(header.Kinds)}
	t.slow.Threshold = header.Keep.Threshold()
	t.addBreakdown(0)
	return t
}

func (t *Totals) addBreakdown(since time.Duration) {
	b := newBreakdown(t.header)
	b.since = since
	if t.options.Recent > 0 {
		b.maxNames = maxRecentNames
	}
	t.breakdowns = append(t.breakdowns, b)
}

// ObserveCall implements cycle.Observer.
func (t *Totals) ObserveCall(c *cycle.Call) {
	if !c.Stray {
		t.operations.addCall(c)
	}
	for _, b := range t.breakdowns {
		b.addCall(c)
	}
}

// ObserveLoss implements cycle.Observer. The decoder has the total.
func (t *Totals) ObserveLoss(uint64) {}

// ObserveDrop implements cycle.Observer.
func (t *Totals) ObserveDrop(number uint64) {
	t.operations.takeCalls(number, nil)
	for _, b := range t.breakdowns {
		b.drop(number)
	}
}

// ObserveCycle implements cycle.Observer.
func (t *Totals) ObserveCycle(s *cycle.Stats) {
	t.operations.addCycle(s)
	for _, b := range t.breakdowns {
		b.addCycle(s)
	}
	length := &t.lengths[cycle.ClassOf(s.Duration, s.Failed)]
	length.Cycles++
	length.Time += s.Duration
	t.addToSlow(s)
	if s.Untimed != nil {
		t.untimed++
		return
	}
	if !s.Complete {
		t.incomplete++
		return
	}
	if needs := t.options.MatchNeeds; needs != nil && s.Detail >= *needs {
		t.examined++
	}
	for i := range cycle.CounterTable {
		counter := &cycle.CounterTable[i]
		if count := counter.In(&s.Counters); count.Known {
			total := &t.counters[i]
			total.Sum = cycle.Counted(total.Sum.N + count.N)
			total.Cycles++
			total.Estimated = total.Estimated || s.IsEstimate(counter.Name)
		}
	}
}

func (t *Totals) addToSlow(s *cycle.Stats) {
	slow := &t.slow
	isSlow := s.Duration > slow.Threshold
	if isSlow {
		slow.Cycles++
		slow.Time += s.Duration
	}
	if !s.IsLengthInferred() || isSlow {
		slow.Longest = max(slow.Longest, s.Duration)
	}
	switch bounds := s.Untimed; {
	case bounds == nil:
	case isSlow && bounds.Shortest <= slow.Threshold:
		slow.Doubtful++
	case !isSlow && bounds.Longest > slow.Threshold:
		slow.Undecided++
	}
}

// Cycles is how many cycles have been observed.
func (t *Totals) Cycles() uint64 { return t.operations.cycles() }

// Summarize ends an interval, and writes into a summary what the cycles and calls have
// shown so far. The summary must already say what the tracer and the decoder missed.
func (t *Totals) Summarize(s *cycle.Summary) {
	s.Cycles, s.Incomplete, s.Untimed = t.Cycles(), t.incomplete, t.untimed
	s.Slow = new(t.slow)
	t.operations.summarize(s)
	for i, length := range t.lengths {
		if length.Cycles > 0 {
			class := cycle.Class(i)
			length.Below, length.Failed = class.Band().Below(), class.Failed()
			s.Lengths = append(s.Lengths, length)
		}
	}
	if t.options.MatchNeeds != nil {
		s.Examined = new(t.examined)
	}
	s.Counters = map[cycle.Counter]cycle.Total{}
	for i := range cycle.CounterTable {
		s.Counters[cycle.CounterTable[i].Name] = t.counters[i]
	}

	names := t.options.Names
	if s.Final {
		names = maxNames * 2
	}
	s.Breakdown = t.breakdowns[0].report(names, missedOf(s))
	t.renewBreakdown(s)
}

// renewBreakdown begins a breakdown in each Recent period, and drops the one before last.
func (t *Totals) renewBreakdown(s *cycle.Summary) {
	newest := t.breakdowns[len(t.breakdowns)-1]
	if t.options.Recent == 0 || s.Elapsed-newest.since < t.options.Recent {
		return
	}
	t.breakdowns = []*breakdown{newest}
	t.addBreakdown(s.Elapsed)
	t.breakdowns[1].missedBefore = missedOf(s)
}

// missed counts what never reached an observer.
type missed struct {
	pauses, timingPauses, cycles, async, events uint64
	// hitTime is the cost of the hits that left no record, since their gate was closed or the ring full.
	hitTime time.Duration
}

func missedOf(s *cycle.Summary) missed {
	m := missed{timingPauses: s.TimingPauses, cycles: s.Missed, async: s.MissedAsync, events: s.LostEvents}
	if s.Cost.Hits > s.Events {
		m.hitTime = time.Duration(s.Cost.Hits-s.Events) * s.Cost.HitCost
	}
	if s.Pauses != nil {
		m.pauses = *s.Pauses
	}
	return m
}

// cycleGaps says why cycles may have gone uncounted since an earlier count.
func (m missed) cycleGaps(before missed) cycle.Gaps {
	return cycle.NotArmed.If(m.pauses > before.pauses) | cycle.EventsLost.If(m.cycles > before.cycles)
}

// asyncGaps says the same of async work.
func (m missed) asyncGaps(before missed) cycle.Gaps {
	// A lost record may have been the first of some async work, which then left no trace.
	lost := m.async > before.async || m.events > before.events
	return m.cycleGaps(before) | cycle.EventsLost.If(lost) | cycle.NotArmed.If(m.timingPauses > before.timingPauses)
}
