// Package estimate makes every estimate that probe shows: from the cycles that were
// traced to all of them, from a measured time to the time without probes, and from
// the nodes that were seen to a whole walk. Each but the count of a cycle's trials comes
// with its interval, and becomes a lower bound where too little was seen to give one.
package estimate

import "github.com/schedprobe/schedprobe/internal/cycle"

// Bounds are a best guess at an amount, its interval, and the minimum that is sure. They can be
// widened for each gap, and then become a figure. The zero Bounds is exactly 0.
type Bounds struct {
	// sure is the part that was seen, and value the estimate of the whole.
	sure, value, low, high float64
	gaps                   cycle.Gaps
	// unbounded is set if only the sure part is known.
	unbounded bool
	// limit, unless 0, is the most that the amount can be.
	limit float64
}

// Counted returns the bounds of what was seen. With gaps it is only a lower bound.
func Counted(n float64, gaps cycle.Gaps) Bounds {
	return Bounds{sure: n, value: n, low: n, high: n}.Missing(gaps)
}

// Value is the best guess at the amount, by which amounts are ranked.
func (b Bounds) Value() float64 { return b.value }

// Missing returns the bounds, given that these gaps may hide any amount more.
func (b Bounds) Missing(gaps cycle.Gaps) Bounds {
	b.gaps |= gaps
	b.unbounded = b.unbounded || gaps != 0
	return b
}

// Assumed returns the bounds, given that a part of it was inferred and not seen.
// Only the part that is sure can serve as a lower bound.
func (b Bounds) Assumed(sure Bounds, gaps cycle.Gaps) Bounds {
	b.sure = sure.sure
	b.gaps |= gaps
	return b
}

// OrMore returns the bounds, given that any part of another may belong to it too.
func (b Bounds) OrMore(other Bounds, gaps cycle.Gaps) Bounds {
	if other.high == 0 {
		return b
	}
	b.high += other.high
	b.gaps |= gaps
	b.unbounded = b.unbounded || b.limit == 0 && other.high > b.value
	return b
}

// Figure returns the bounds as an exact figure, an estimate or a lower bound.
func (b Bounds) Figure() cycle.Figure {
	if b.limit > 0 {
		b.sure, b.value = min(b.sure, b.limit), min(b.value, b.limit)
		b.low, b.high = min(b.low, b.limit), min(b.high, b.limit)
	}
	switch {
	case b.gaps == 0:
		return cycle.Seen(b.value, 0)
	case b.unbounded:
		return cycle.Seen(b.sure, b.gaps)
	default:
		return cycle.Figure{Kind: cycle.Estimate, Value: b.value, Low: b.low, High: b.high, Gaps: b.gaps}
	}
}
