package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/totals"
)

// A Report is an output that gathers one attachment, in bounded memory. Assess draws
// the conclusions.
type Report struct {
	cycle.Discard
	// Live is set if tracing may still be going on, so that no final summary is expected.
	Live bool

	header  *cycle.Header
	summary *cycle.Summary
	trend   Trend
	backlog BacklogTrend
	ranker  ranker

	// kept and keptTime count the cycles that it was given.
	kept     uint64
	keptTime time.Duration
	slowest  []*cycle.Cycle
	// slow counts those that have a diagnosis. causes and hotspots add up their time.
	slow     uint64
	slowTime time.Duration
	causes   map[cycle.Cause]time.Duration
	// The keys of hotspots have no time of their own. holders is by the function that held a lock.
	hotspots map[cycle.Hotspot]time.Duration
	holders  map[string]time.Duration
	// stuck is the report of the cycle that was open the longest, or nil.
	stuck *cycle.Stuck
	// overdue is the report with the oldest binding, or nil.
	overdue *cycle.OpenBindings

	// meanRanges and asyncKinds are for Compare.
	meanRanges map[kindKey]meanRange
	asyncKinds map[kindKey]bool
}

type kindKey struct{ level, phase string }

const (
	// namedCycles is how many of the slowest cycles a report names.
	namedCycles = 10
	// maxKinds is more than any profile has.
	maxKinds = 1024
)

// Header implements cycle.Output.
func (r *Report) Header(h *cycle.Header) error {
	*r = Report{
		Live: r.Live, header: h, ranker: newRanker(h),
		causes: map[cycle.Cause]time.Duration{}, hotspots: map[cycle.Hotspot]time.Duration{},
		holders:    map[string]time.Duration{},
		meanRanges: map[kindKey]meanRange{}, asyncKinds: map[kindKey]bool{},
	}
	return nil
}

// Cycle implements cycle.Output.
func (r *Report) Cycle(c *cycle.Cycle) error {
	r.kept++
	r.keptTime += c.Duration
	r.ranker.addCycle(c)
	if i, _ := slices.BinarySearchFunc(r.slowest, c, Longer); i < namedCycles {
		r.slowest = slices.Insert(r.slowest[:min(len(r.slowest), namedCycles-1)], i, c)
	}
	if len(c.Causes) == 0 {
		return nil
	}
	r.slow++
	r.slowTime += c.Duration
	for _, cause := range cycle.Causes {
		r.causes[cause] += c.Causes[cause]
	}
	for _, h := range c.Hotspots {
		r.hotspots[cycle.Hotspot{Cause: h.Cause, Function: h.Function, RateLimited: h.RateLimited}] += h.Time
	}
	addHolders(r.holders, &c.Diagnosis)
	trim(r.holders, func(t time.Duration) time.Duration { return t })
	trim(r.hotspots, func(t time.Duration) time.Duration { return t })
	return nil
}

// Longer orders cycles from the longest.
func Longer(a, b *cycle.Cycle) int {
	return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.Number, b.Number))
}

// Async implements cycle.Output.
func (r *Report) Async(a *cycle.Async) error {
	r.ranker.addAsync(a)
	for s := range a.Root.All() {
		if len(r.asyncKinds) < maxKinds {
			r.asyncKinds[kindKey{s.Level, s.Phase}] = true
		}
	}
	return nil
}

// Stuck implements cycle.Output.
func (r *Report) Stuck(s *cycle.Stuck) error {
	if r.stuck == nil || s.Age > r.stuck.Age {
		r.stuck = s
	}
	return nil
}

// Overdue implements cycle.Output.
func (r *Report) Overdue(b *cycle.OpenBindings) error {
	if r.overdue == nil || b.Age > r.overdue.Age {
		r.overdue = b
	}
	return nil
}

// Summary implements cycle.Output.
func (r *Report) Summary(s *cycle.Summary) error {
	r.summary = s
	r.ranker.addSummary(s)
	r.trend.add(s)
	r.backlog.add(s)
	for i := range s.Interval.Operations {
		op := &s.Interval.Operations[i]
		key := kindKey{op.Level, op.Phase}
		if len(r.meanRanges) < maxKinds {
			r.meanRanges[key] = r.meanRanges[key].with(op)
		}
	}
	return nil
}

// A ranker gives the breakdown of an attachment. That is the latest summary's, unless
// there is none or a filter chose the cycles. Then it adds up the kept cycles.
type ranker struct {
	filtered bool
	// Only one of these is set.
	kept      *totals.Kept
	ofSummary *cycle.Breakdown
}

func newRanker(h *cycle.Header) ranker {
	return ranker{filtered: h.Filter != nil, kept: totals.NewKept(h)}
}

func (r *ranker) addCycle(c *cycle.Cycle) {
	if r.kept != nil {
		r.kept.AddCycle(c)
	}
}

func (r *ranker) addAsync(a *cycle.Async) {
	if r.kept != nil {
		r.kept.AddAsync(a)
	}
}

func (r *ranker) addSummary(s *cycle.Summary) {
	if s.Breakdown != nil && !r.filtered {
		r.kept, r.ofSummary = nil, s.Breakdown
	}
}

// breakdown returns a copy of the breakdown, without the rankings that have no names.
func (r *ranker) breakdown() *cycle.Breakdown {
	b := r.ofSummary
	if b == nil {
		b = r.kept.Breakdown()
	}
	b = new(*b)
	b.Rankings = slices.DeleteFunc(slices.Clone(b.Rankings), func(r cycle.Ranking) bool {
		return len(r.Consumers) == 0
	})
	return b
}
