// Package estimate makes every estimate that probe shows: from the cycles that were
// traced to all of them, from a measured time to the time without probes, and from
// the nodes that were seen to a whole walk. Each comes with its interval, and becomes
// a lower bound where too little was seen to give one.
package estimate

import "github.com/schedprobe/schedprobe/internal/cycle"

// A Total is an amount on its way to becoming a figure. The zero Total is exactly nothing.
type Total struct {
	// sure is the part that was seen, and value the estimate of the whole.
	sure, value, low, high float64
	gaps                   cycle.Gaps
	// unbounded is set if only the sure part is known.
	unbounded bool
	// limit, unless 0, is the most that the amount can be.
	limit float64
}

// Counted returns the total of what was seen. With gaps it is only a lower bound.
func Counted(n float64, gaps cycle.Gaps) Total {
	return Total{sure: n, value: n, low: n, high: n}.Missing(gaps)
}

// Value is the best guess at the amount, by which totals are ranked.
func (t Total) Value() float64 { return t.value }

// Missing returns the total, given that these gaps may hide any amount more.
func (t Total) Missing(gaps cycle.Gaps) Total {
	t.gaps |= gaps
	t.unbounded = t.unbounded || gaps != 0
	return t
}

// Assumed returns the total, given that a part of it was inferred and not seen.
// Only the part that is sure can serve as a lower bound.
func (t Total) Assumed(sure Total, gaps cycle.Gaps) Total {
	t.sure = sure.sure
	t.gaps |= gaps
	return t
}

// OrMore returns the total, given that any part of another may belong to it too.
func (t Total) OrMore(other Total, gaps cycle.Gaps) Total {
	if other.high == 0 {
		return t
	}
	t.high += other.high
	t.gaps |= gaps
	t.unbounded = t.unbounded || t.limit == 0 && other.high > t.value
	return t
}

// Figure returns the total as an exact figure, an estimate or a lower bound.
func (t Total) Figure() cycle.Figure {
	if t.limit > 0 {
		t.sure, t.value = min(t.sure, t.limit), min(t.value, t.limit)
		t.low, t.high = min(t.low, t.limit), min(t.high, t.limit)
	}
	switch {
	case t.gaps == 0:
		return cycle.Seen(t.value, 0)
	case t.unbounded:
		return cycle.Seen(t.sure, t.gaps)
	default:
		return cycle.Figure{Kind: cycle.Estimate, Value: t.value, Low: t.low, High: t.high, Gaps: t.gaps}
	}
}
