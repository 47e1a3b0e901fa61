package totals

import (
	"cmp"
	"math"
	"slices"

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
		e.byTier[tier].SetUnrecordedCost(now.hitTime - b.missedBefore.hitTime)
		e.byTier[tier].SetUntimedMargin(b.mayBeLonger)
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
		hasGaps := t.nameGaps != 0 || t.partial
		return len(t.entries) == 0 && !hasGaps && t != b.requests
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
