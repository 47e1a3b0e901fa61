package analyze

import (
	"math"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// judge says what differs by a factor. timesDiffer is set if the calls' times lie
// further apart than chance would put them.
func (c *Comparison) judge(factor float64, timesDiffer bool) {
	a, b := &c.Before, &c.After
	if a.hasTime() && b.hasTime() {
		c.roughlyAdded = time.Duration(b.roughRate*b.Each.Value - a.roughRate*a.Each.Value)
	}
	if a.Rate() != nil && b.Rate() != nil {
		c.Added = c.roughlyAdded
	}
	switch {
	case !timesDiffer:
	case isSlower(a, b, factor):
		c.Time = Slower
	case isSlower(b, a, factor):
		c.Time = Faster
	}
	switch {
	case isMore(a, b, factor):
		c.Calls = More
	case isMore(b, a, factor):
		c.Calls = Fewer
	}
	if c.Time != "" {
		c.factor = ratio(a.Each.Value, b.Each.Value)
	}
	if c.Calls != "" {
		c.factor = max(c.factor, ratio(*a.Rate(), *b.Rate()))
	}
}

// hasTime reports whether the time of all its calls is known, as it is where there were none.
func (l *Load) hasTime() bool { return l.Each.Known() || l.Seen == 0 }

func isSlower(a, b *Load, factor float64) bool {
	change := estimate.Ratio(a.Each, b.Each)
	return change.Least() > 1 && change.Value >= factor
}

func isMore(a, b *Load, factor float64) bool {
	if min(a.units, b.units) < minSamples {
		return false
	}
	// The same work, spread over more or fewer idle cycles, is no more calls.
	if a.PerPlacement != nil && b.PerPlacement != nil && *b.PerPlacement < factor**a.PerPlacement {
		return false
	}
	// No call at all is compared as one.
	change := estimate.RateChange(max(*a.Rate()*a.units, 1), a.units, *b.Rate()*b.units, b.units)
	// Dozens of rates are compared at once, so an interval that barely clears 1 is not enough.
	return change.Value >= factor && change.Least() >= math.Sqrt(factor)
}

// A meanRange is the range of an operation's mean time, over the intervals that had enough calls.
type meanRange struct {
	low, high time.Duration
	known     bool
}

func (s meanRange) with(op *cycle.Operation) meanRange {
	switch {
	case op.Calls() < minSamples:
		return s
	case !s.known:
		return meanRange{op.Mean, op.Mean, true}
	default:
		return meanRange{min(s.low, op.Mean), max(s.high, op.Mean), true}
	}
}

func (s meanRange) overlaps(o meanRange) bool {
	return s.known && o.known && s.low <= o.high && o.low <= s.high
}

// quantilesMoved reports whether an operation's times confirm a change of its mean. A mean
// can rest on one call that was preempted, and one quantile can lie between two sorts of
// call. So two quantiles must have moved with the mean, or else the tail by much.
func quantilesMoved(a, b *cycle.Operation, factor float64) bool {
	moved := func(before, after time.Duration) bool {
		return ratio(float64(before), float64(after)) >= factor && (before < after) == (a.Mean < b.Mean)
	}
	calls := min(a.Calls(), b.Calls())
	bodyMoved := moved(a.P75, b.P75) && (moved(a.P50, b.P50) || moved(a.P90, b.P90))
	meanMovedFar := ratio(float64(a.Mean), float64(b.Mean)) >= factor*factor
	tailMoved := moved(a.P99, b.P99) && (moved(a.P95, b.P95) || meanMovedFar)
	// A few calls are enough if even the slowest of one run is far quicker than most of the other.
	const fewest, far = 3, 100
	liesApart := a.P50 > far*b.P99 || b.P50 > far*a.P99
	switch {
	case calls >= 100*minSamples:
		return liesApart || bodyMoved || tailMoved
	case calls >= minSamples:
		return liesApart || bodyMoved
	default:
		return calls >= fewest && liesApart
	}
}

// typicalTimesDiffer is Welch's test on the logarithms of the times, which one outlier barely moves.
func typicalTimesDiffer(a, b *cycle.Consumer, factor float64) bool {
	const standardErrors = 4
	if min(a.Seen, b.Seen) < minSamples/2 || min(a.Typical, b.Typical) <= 0 {
		return false
	}
	distance := math.Log(ratio(float64(a.Typical), float64(b.Typical)))
	standardError := math.Sqrt(a.Spread*a.Spread/float64(a.Seen) + b.Spread*b.Spread/float64(b.Seen))
	return distance >= math.Log(factor) && distance > standardErrors*standardError
}
