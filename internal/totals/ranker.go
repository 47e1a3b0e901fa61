package totals

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// A ranker works out the figures of one table's entries.
type ranker struct {
	table     *table
	estimator *estimate.Estimator
	pool      estimate.Pool
	// gaps are the ranking's, and uncounted is those of them that hide whole cycles.
	gaps, uncounted cycle.Gaps
	// skewed is set if the async work that was traced is unlike the rest.
	skewed bool
}

// weightWithoutCalls ranks a name with no counted call last. Other weights are shares, less 1 if
// the calls were too short to time.
const weightWithoutCalls = -2

type rankedConsumer struct {
	cycle.Consumer
	weight float64
	asked  bool
}

func (r *ranker) rank(e *entry) rankedConsumer {
	all := e.timing()
	c := cycle.Consumer{Name: e.name, Cycles: e.cycles, Time: all.Time, Placed: e.placed, Reason: e.refusalTimes.main()}
	c.FirstRefusal = e.refusalTimes.firstRefusal()
	if e.owner != nil {
		c.Owner = e.owner.name
	}
	if e.request != nil && e.request.tried {
		c.Latest = new(e.request.latest)
		c.Latest.Refusals = slices.Clone(c.Latest.Refusals)
	}
	main := e.mainPhase()
	if main == nil {
		// It was only placed, or seen in a cycle that does not count.
		gaps := cmp.Or(r.gaps, cycle.Unfinished)
		c.Share, c.Calls, c.Each = cycle.Figure{Gaps: gaps}, cycle.Figure{Gaps: gaps}, cycle.Figure{Gaps: gaps}
		if e.placed == 0 {
			c.Calls = cycle.Seen(1, gaps)
		}
		return rankedConsumer{Consumer: c, weight: weightWithoutCalls, asked: e.asked}
	}
	c.Phase = main.kind.Phase
	c.Seen = main.timing.Calls
	c.Failed = min(main.failed, main.timing.Calls)
	c.Each = main.timing.EachOfAll(r.gaps)
	c.Typical, c.Spread = main.timing.Typical(), main.timing.Spread()
	if main.oftenCutShort() || r.skewed {
		c.Each = cycle.Figure{Gaps: r.gaps | cycle.Unfinished}
	}
	// A plugin does the same work in each call, so the limit on those that were seen stands for all.
	if r.table.level == cycle.PluginLevel && main.timing.TooShort() {
		c.Each = main.timing.Each()
	}

	var weight float64
	if r.table.scope == cycle.InCycles {
		weight = r.estimate(&c, e, main)
	} else {
		c.Share = r.pool.Share(&all)
		c.Calls = cycle.Seen(c.Seen, r.gaps|cycle.Folded.If(e.late)|r.namelessGaps())
		weight = c.Share.Value
	}
	if all.TooShort() {
		weight-- // It comes after all that could be timed.
	}
	return rankedConsumer{Consumer: c, weight: weight, asked: e.asked}
}

// namelessGaps says why some calls have no name, if any has none.
func (r *ranker) namelessGaps() cycle.Gaps {
	return (r.table.nameGaps & (cycle.NotReadable | cycle.Folded)).If(len(r.table.nameless.phases) > 0)
}

// estimate gives a consumer its share of the time in cycles and its calls, and returns that share.
func (r *ranker) estimate(c *cycle.Consumer, e *entry, main *phase) float64 {
	share, calls := r.estimator.Share(e.series()...), r.estimator.Calls(&main.sum.series)
	if gaps := r.namelessGaps(); gaps != 0 {
		nameless := r.table.nameless.series()
		share = share.OrMore(r.estimator.Share(nameless...), gaps)
		calls = calls.OrMore(r.estimator.Calls(nameless...), gaps)
	}
	gaps := cycle.Folded.If(e.late) | cycle.NotPlanned.If(r.table.partial)
	c.Share, c.Calls = share.Missing(gaps).Figure(), calls.Missing(gaps|r.uncounted).Figure()
	return c.Share.Value
}

func (ph *phase) oftenCutShort() bool {
	begun := uint64(ph.sum.series.Seen().Count)
	return estimate.OftenCutShort(ph.timing.Calls, max(begun, ph.timing.Calls)-ph.timing.Calls)
}

// timing returns the calls of all its phases.
func (e *entry) timing() (all estimate.Timing) {
	for _, ph := range e.phases {
		all.Merge(&ph.timing)
	}
	return all
}

func (e *entry) series() (all []*estimate.Series) {
	for _, ph := range e.phases {
		all = append(all, &ph.sum.series)
	}
	return all
}

// mainPhase returns the phase that takes most of its time, or nil if no call of it has counted.
func (e *entry) mainPhase() *phase {
	counted := slices.DeleteFunc(slices.Clone(e.phases), func(ph *phase) bool {
		return ph.timing.Calls == 0 && ph.sum.series.Seen().Count == 0
	})
	if len(counted) == 0 {
		return nil
	}
	return slices.MaxFunc(counted, func(x, y *phase) int {
		byTime := cmp.Compare(x.timing.Time-x.timing.Overhead/2, y.timing.Time-y.timing.Overhead/2)
		return cmp.Or(byTime, cmp.Compare(x.timing.Calls, y.timing.Calls), strings.Compare(y.kind.Phase, x.kind.Phase))
	})
}
