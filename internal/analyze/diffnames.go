package analyze

import (
	"math"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// compareNames goes by the kept cycles. It leaves out requests, whose names never
// come again, and a name that is the only one of its level and phase.
func compareNames(a, b *Report, factor float64) (all []Comparison) {
	for level, names := range namesOf(a.Tally, b.Tally) {
		wa, wb := a.Tally.Weights(level), b.Tally.Weights(level)
		covered := min(wa.Covered, wb.Covered) >= 0.9 && !wa.OfKept && !wb.OfKept
		cyclesA, cyclesB := float64(a.Tally.Traced[a.Tally.rankTier(level)]), float64(b.Tally.Traced[b.Tally.rankTier(level)])
		perPhase := map[string]int{}
		for key := range names {
			perPhase[key.phase]++
		}
		for key := range names {
			if level == a.Tally.Header.Levels.Request || perPhase[key.phase] == 1 {
				continue
			}
			x, y := a.Tally.named(level, key), b.Tally.named(level, key)
			c := Comparison{Tags: cycle.Tags{Level: level, Phase: key.phase, Name: key.name}}
			counted := covered && a.Tally.tier(level, key.phase) < cycle.TierNode
			c.Before, c.After = a.loadOf(level, key, &wa, counted), b.loadOf(level, key, &wb, counted)
			if c.Before.PerCycle == nil || c.After.PerCycle == nil {
				continue
			}
			c.judge(factor, x.differs(y, factor), counted && apart(*c.Before.PerCycle*cyclesA, cyclesA, *c.After.PerCycle*cyclesB, cyclesB))
			all = append(all, c)
		}
	}
	return all
}

func namesOf(tallies ...*Tally) map[string]map[nameKey]bool {
	all := map[string]map[nameKey]bool{}
	for _, t := range tallies {
		for name, l := range t.levels {
			if all[name] == nil {
				all[name] = map[nameKey]bool{}
			}
			for key := range l.names.entries {
				all[name][key] = true
			}
		}
	}
	return all
}

func (t *Tally) named(level string, key nameKey) *account {
	if l := t.levels[level]; l != nil && l.names.entries[key] != nil {
		return l.names.entries[key]
	}
	return &account{}
}

// loadOf counts a name's calls by their weights if it can, and else as its share of
// the calls of its kind that were seen.
func (r *Report) loadOf(level string, key nameKey, w *Weights, counted bool) Load {
	a := r.Tally.named(level, key)
	l := Load{PerCall: time.Duration(a.time / max(a.calls, 1)), Estimated: !w.Exact || !counted}
	if counted {
		_, calls := w.Apply(a.whole)
		r.count(&l, calls/float64(w.Cycles))
		return l
	}
	op := r.operation(kindKey{level, key.phase})
	if kind, seen := r.load(&op), r.Tally.kinds.entries[kindKey{level, key.phase}]; kind.PerCycle != nil && seen != nil {
		r.count(&l, *kind.PerCycle*a.calls/seen.calls)
	}
	return l
}

// differs is Welch's test on the logarithms of the times, which one outlier barely moves.
func (a *account) differs(b *account, factor float64) bool {
	if min(a.spans, b.spans) < enough/2 {
		return false
	}
	squaredError := func(a *account) float64 { return max(a.squares-a.logs*a.logs/a.spans, 0) / (a.spans - 1) / a.spans }
	distance := math.Abs(a.logs/a.spans - b.logs/b.spans)
	return distance >= math.Log(factor) && distance > sure*math.Sqrt(squaredError(a)+squaredError(b))
}
