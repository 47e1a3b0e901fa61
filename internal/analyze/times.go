package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// SpanTime is a span's time as it was measured. It is only an upper bound if the probes
// took about as long, and only a lower bound if they were removed before it returned.
func SpanTime(s *cycle.Span) cycle.Figure {
	if s.Ended != "" {
		return cycle.Seen(float64(s.Duration), cycle.NotArmed.If(s.Ended == cycle.Disarmed))
	}
	if s.Untimed {
		return roughly(float64(s.Duration))
	}
	return measured(s.Duration, tooShort(s.Duration, s.Overhead))
}

// roughly is a value that rests on untimed cycles, or on a sample without them. It has no interval of its own.
func roughly(value float64) cycle.Figure {
	return cycle.Figure{Kind: cycle.Estimate, Value: value, Low: value, High: value, Gaps: cycle.NotArmed}
}

// OperationTime is an operation's mean, or one of its quantiles, as it was measured. It
// is only an upper bound if the probes take about as long as the calls do.
func OperationTime(op *cycle.Operation, d time.Duration) cycle.Figure {
	if op.Calls() == 0 {
		return cycle.Figure{Gaps: cycle.Unfinished}
	}
	if op.Untimed > 0 && d > 0 {
		return roughly(float64(d))
	}
	return measured(d, tooShort(op.Mean, op.Overhead))
}

func tooShort(d, overhead time.Duration) bool {
	return overhead > 0 && estimate.Net(d, overhead).Kind == cycle.AtMost
}

func measured(d time.Duration, tooShort bool) cycle.Figure {
	if d == 0 { // It is a mark, which has no probe at its end.
		return cycle.Figure{Gaps: cycle.NotPlanned}
	}
	if tooShort {
		return cycle.Figure{Kind: cycle.AtMost, Value: float64(d), Gaps: cycle.ProbeCost}
	}
	return cycle.Seen(float64(d), 0)
}

// shareOf is one time as a part of another.
func shareOf(part, whole time.Duration) float64 { return float64(part) / float64(max(whole, 1)) }
