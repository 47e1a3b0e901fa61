package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Trend is the rate and the length of cycles over time, in order.
type Trend []Period

// A Period describes the cycles of one summary's interval, or of several in a row.
type Period struct {
	End      time.Time
	Duration time.Duration
	// Cycles counts those that were timed. Gaps say why there may have been more.
	Cycles uint64
	Gaps   cycle.Gaps
	// P50 and P99 are the highest of any of its intervals. They are 0 if it had no timed cycle.
	P50, P99 time.Duration
	// Untimed is set if they are only of a sample of its cycles.
	Untimed bool
}

// Rate is its timed cycles a second.
func (p Period) Rate() float64 { return float64(p.Cycles) / max(p.Duration.Seconds(), 1e-3) }

const maxPeriods = 2048

// add takes the interval of a summary. A trend that is full is first halved.
func (t *Trend) add(s *cycle.Summary) {
	if len(*t) == maxPeriods {
		*t = t.Within(maxPeriods / 2)
	}
	p := Period{End: s.Time.Time, Duration: s.Interval.Duration, Gaps: s.CycleGaps()}
	if root := s.Root(); root != nil {
		if op := cycle.FindOperation(s.Interval.Operations, root.Level, root.Phase); op != nil {
			p.Cycles, p.P50, p.P99 = op.Calls(), op.P50, op.P99
			p.Untimed = op.Untimed > 0
		}
	}
	*t = append(*t, p)
}

// Within returns the trend in at most n periods.
func (t Trend) Within(n int) Trend {
	if len(t) <= n {
		return t
	}
	fewer := make(Trend, n)
	for i, p := range t {
		merged := &fewer[i*n/len(t)]
		merged.End = p.End
		merged.Duration += p.Duration
		merged.Cycles += p.Cycles
		merged.Gaps |= p.Gaps
		merged.Untimed = merged.Untimed || p.Untimed
		merged.P50 = max(merged.P50, p.P50)
		merged.P99 = max(merged.P99, p.P99)
	}
	return fewer
}

// Length returns one of the period's quantiles, marked by what it rests on.
func (p Period) Length(quantile time.Duration) cycle.Figure {
	switch {
	case !p.Untimed:
		return cycle.Seen(float64(quantile), 0)
	case quantile == 0:
		return cycle.Figure{Gaps: cycle.NotArmed}
	default:
		return roughly(float64(quantile))
	}
}
