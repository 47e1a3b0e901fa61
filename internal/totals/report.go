package totals

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// estimators holds what one report needs to know of each tier.
type estimators struct {
	byTier [cycle.NumTiers]*estimate.Estimator
	// uncounted and unseenAsync say why whole cycles, and whole pieces of async work, may be missing.
	uncounted, unseenAsync cycle.Gaps
}

func (e *estimators) of(tier cycle.Tier) *estimate.Estimator { return e.byTier[tier] }

// report returns the breakdown so far, with at most so many names of each level.
func (b *breakdown) report(names int, now missed) *cycle.Breakdown {
	e := &estimators{uncounted: now.cycleGaps(b.missedBefore), unseenAsync: now.asyncGaps(b.missedBefore)}
	for tier := range cycle.NumTiers {
		e.byTier[tier] = b.samples[tier].Estimator(b.cycleGaps[tier])
		e.byTier[tier].AllowFor(now.hitTime - b.missedBefore.hitTime)
		e.byTier[tier].AllowLonger(b.mayBeLonger)
	}
	out := &cycle.Breakdown{
		Since: b.since, Cycles: b.cycles, Time: b.time, Rankings: []cycle.Ranking{},
		Kinds: b.kindShares(e), Reasons: b.reasonShares(e),
		Repeats: b.repeats(b.cycleGaps[b.reasonTier()] | e.uncounted),
	}
	for _, t := range b.rankedTables() {
		out.Rankings = append(out.Rankings, b.ranking(t, e, names))
	}
	if failed := b.bindings; failed.Count.Value > 0 {
		gaps := failed.Count.Gaps | b.asyncGaps[cycle.TierCycle] | e.unseenAsync
		failed.Count = cycle.Seen(failed.Count.Value, gaps)
		out.FailedBindings = &failed
	}
	return out
}

func (b *breakdown) kindShares(e *estimators) []cycle.KindShare {
	list := []cycle.KindShare{}
	for _, k := range b.kinds {
		// Calls on nodes may overlap, and are too short for their shares to mean much.
		if k.Tier == cycle.TierNode || k.sum.series.Seen().Count == 0 {
			continue
		}
		share := e.of(k.Tier).Share(&k.sum.series).Missing(cycle.NotPlanned.If(k.Partial))
		list = append(list, cycle.KindShare{Level: k.Level, Phase: k.Phase, Share: share.Figure()})
	}
	return list
}

// isAbove reports whether the requests lie below a table's level.
func (b *breakdown) isAbove(t *table) bool {
	if t == b.requests || t.scope != cycle.InCycles || t.belowRequests || t.namesCode {
		return false
	}
	return t.level != b.header.Levels.Node && t.level != cycle.PluginLevel
}

// rankedTables lists the tables that have something to say, in the order of cycle.Breakdown's rankings.
func (b *breakdown) rankedTables() []*table {
	tables := slices.DeleteFunc(slices.Clone(b.tables), func(t *table) bool {
		return len(t.entries) == 0 && t.nameGaps == 0 && !t.partial && t != b.requests
	})
	place := func(t *table) int {
		switch {
		case b.isAbove(t) && t.ownsRequests:
			return math.MinInt
		case b.isAbove(t):
			return -t.depth
		case t == b.requests:
			return 1
		case t.scope == cycle.InCycles:
			return 2
		case t.scope == cycle.OnNodes:
			return 3
		default:
			return 4
		}
	}
	firstKind := func(t *table) int {
		return slices.IndexFunc(b.kinds, func(k *kind) bool { return k.Level == t.level })
	}
	slices.SortStableFunc(tables, func(x, y *table) int {
		return cmp.Or(cmp.Compare(place(x), place(y)), cmp.Compare(firstKind(x), firstKind(y)))
	})
	return tables
}

func (b *breakdown) ranking(t *table, e *estimators, names int) cycle.Ranking {
	if t.forgot {
		// It can no longer give every name, and its lightest are there by chance.
		names = min(names, maxNames/10)
	}
	estimator := e.of(t.tier)
	r := cycle.Ranking{
		Level: t.level, Scope: t.scope, Above: b.isAbove(t), Traced: estimator.Traced(), Covered: estimator.Covered(),
		Gaps: b.cycleGaps[t.tier] | e.uncounted, NameGaps: t.nameGaps, Names: len(t.entries),
	}
	if t.scope == cycle.AfterCycles {
		r.Gaps = b.asyncGaps[t.tier] | e.unseenAsync
	}
	r.Gaps |= cycle.NotPlanned.If(t.partial)
	r.NameGaps |= cycle.NotPlanned.If(t.partial)

	ranker := ranker{table: t, estimator: estimator, gaps: r.Gaps, uncounted: e.uncounted}
	ranker.skewed = t.scope == cycle.AfterCycles && b.async.isSkewed(t.tier)
	entries := t.heaviest()
	if t.scope != cycle.InCycles {
		for _, entry := range append(entries, t.nameless) {
			ranker.pool.Add(new(entry.timing()))
		}
	}
	// What was seen is a good enough guide to which names are worth estimating.
	ranked := make([]rankedConsumer, 0, min(len(entries), 4*names))
	for i, entry := range entries {
		if i < 4*names || entry.asked {
			ranked = append(ranked, ranker.rank(entry))
		}
	}
	slices.SortStableFunc(ranked, func(x, y rankedConsumer) int { return cmp.Compare(y.weight, x.weight) })
	r.Consumers = make([]cycle.Consumer, 0, min(len(ranked), names))
	for i := range ranked {
		if i < names || ranked[i].asked {
			r.Consumers = append(r.Consumers, ranked[i].Consumer)
		}
	}
	return r
}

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

type rankedConsumer struct {
	cycle.Consumer
	weight float64
	asked  bool
}

func (r *ranker) rank(e *entry) rankedConsumer {
	all := e.timing()
	c := cycle.Consumer{Name: e.name, Cycles: e.cycles, Time: all.Time, Placed: e.placed, Reason: e.blame.main()}
	c.FirstRefusal = e.blame.firstRefusal()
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
		return rankedConsumer{Consumer: c, weight: -2, asked: e.asked}
	}
	c.Phase, c.Seen, c.Failed = main.kind.Phase, main.timing.Calls, min(main.failed, main.timing.Calls)
	c.Each, c.Typical, c.Spread = main.timing.EachOfAll(r.gaps), main.timing.Typical(), main.timing.Spread()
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
