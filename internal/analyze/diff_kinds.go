package analyze

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// compareKinds compares each level and phase that either attachment saw.
func compareKinds(a, b *Assessment, factor float64) (all []Comparison) {
	done := map[kindKey]bool{}
	for _, op := range slices.Concat(a.Summary.Operations, b.Summary.Operations) {
		key := kindKey{op.Level, op.Phase}
		if done[key] || len(done) == maxKinds {
			continue
		}
		done[key] = true
		x, y := a.operation(key), b.operation(key)
		c := Comparison{Tags: cycle.Tags{Level: op.Level, Phase: op.Phase}, Async: a.isAsync(&x) || b.isAsync(&y)}
		c.Before, c.After = a.load(&x, c.Async), b.load(&y, c.Async)
		c.judge(factor, quantilesMoved(&x, &y, factor) && !a.meanRanges[key].overlaps(b.meanRanges[key]))
		all = append(all, c)
	}
	return all
}

// operation also describes a kind that was traced, and never called.
func (a *Assessment) operation(key kindKey) cycle.Operation {
	if op := cycle.FindOperation(a.Summary.Operations, key.level, key.phase); op != nil {
		return *op
	}
	op := cycle.Operation{Level: key.level, Phase: key.phase}
	for _, k := range a.Header.Kinds {
		if k.Level == key.level && k.Phase == key.phase && !k.Partial {
			op.Cycles = a.Summary.Traced[k.Tier]
			op.Sampled = op.Cycles < a.Summary.Cycles
		}
	}
	return op
}

// isAsync also knows the async kinds of a recording whose summary does not mark them.
func (a *Assessment) isAsync(op *cycle.Operation) bool {
	return op.Async || a.Summary.Breakdown == nil && a.asyncKinds[kindKey{op.Level, op.Phase}]
}

// asyncRoot returns the operation of async work as a whole, which has the most time.
// It has no calls if there is no such work.
func (a *Assessment) asyncRoot() (root cycle.Operation) {
	timeOf := func(op *cycle.Operation) float64 { return float64(op.Mean) * float64(op.Calls()) }
	for _, op := range a.Summary.Operations {
		if a.isAsync(&op) && timeOf(&op) > timeOf(&root) {
			root = op
		}
	}
	return root
}

func (a *Assessment) load(op *cycle.Operation, async bool) Load {
	s := a.Summary
	l := Load{Seen: op.Calls(), Estimated: op.Sampled}
	if op.Skewed {
		l.Each.Gaps = cycle.NotArmed
	} else if op.Calls() > 0 {
		l.Each = estimate.Net(op.Mean, op.Overhead)
		l.PerCall = time.Duration(l.Each.Value)
	}
	counted := op.Cycles >= minSamples || op.Cycles > 0 && !op.Sampled
	switch {
	case async:
		a.countPerAsync(&l, op)
	case counted:
		a.countPerCycle(&l, float64(op.InCycles)/float64(op.Cycles), float64(op.Cycles))
	default:
		armed := s.Coverage(a.Header.TierOf(op.Level, op.Phase)).Armed
		l.roughRate = float64(op.Calls()) / max(armed, 1e-6) / float64(max(s.Cycles, 1))
	}
	return l
}

func (a *Assessment) countPerCycle(l *Load, perCycle, cycles float64) {
	l.PerCycle, l.roughRate, l.units = &perCycle, perCycle, cycles
	if placed, ok := PerCycle(a.Summary, cycle.RequestsPlaced); ok && placed > 0 {
		l.PerPlacement = new(perCycle / placed)
	}
}

// countPerAsync counts the calls in the async work that was seen whole. Counting them
// for each cycle would make them look fewer when they are only slower.
func (a *Assessment) countPerAsync(l *Load, op *cycle.Operation) {
	l.roughRate = 1
	// A recording that does not mark async operations does not count that work either.
	if op.Async && op.Cycles > 0 {
		l.units = float64(op.Cycles)
		l.roughRate = float64(op.InCycles) / l.units
		l.PerAsync = new(l.roughRate)
	}
}
