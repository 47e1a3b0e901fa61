package estimate

import (
	"math"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// RateChange returns the ratio of the second of two rates to the first. Each is a count
// of events that come at random, in so many cycles or seconds.
func RateChange(countA, perA, countB, perB float64) cycle.Figure {
	if min(countA, perA, countB, perB) <= 0 {
		return cycle.Figure{}
	}
	ratio := (countB / perB) / (countA / perA)
	margin := math.Exp(1.96 * math.Sqrt(1/countA+1/countB))
	return cycle.Figure{Kind: cycle.Estimate, Value: ratio, Low: ratio / margin, High: ratio * margin}
}

// Ratio returns b divided by a, known only as well as both of them are.
func Ratio(a, b cycle.Figure) cycle.Figure {
	ratio := cycle.Figure{Gaps: a.Gaps | b.Gaps}
	mostA, limitedA := a.Most()
	mostB, limitedB := b.Most()
	hasLow := limitedA && mostA > 0 && b.Known() && b.Kind != cycle.AtMost
	hasHigh := limitedB && a.Least() > 0
	switch {
	case hasLow && hasHigh && a.Kind == cycle.Exact && b.Kind == cycle.Exact:
		ratio.Kind, ratio.Value = cycle.Exact, b.Value/a.Value
	case hasLow && hasHigh:
		ratio.Kind, ratio.Value = cycle.Estimate, b.Value/a.Value
		ratio.Low, ratio.High = b.Least()/mostA, mostB/a.Least()
	case hasLow:
		ratio.Kind, ratio.Value = cycle.AtLeast, b.Least()/mostA
	case hasHigh:
		ratio.Kind, ratio.Value = cycle.AtMost, mostB/a.Least()
	}
	return ratio
}

// SampledShare returns the part of the time in cycles that some of it makes up. The time that was
// watched adds no error. The rest has Wilson's interval, by the number of its looks.
func SampledShare(part time.Duration, s *cycle.Samples) cycle.Figure {
	const z = 1.96
	if s.Time <= 0 {
		return cycle.Figure{Gaps: cycle.NotArmed}
	}
	share := min(max(float64(part)/float64(s.Time), 0), 1)
	unwatched := min(max(1-float64(s.Watched)/float64(s.Time), 0), 1)
	f := cycle.Figure{
		Kind: cycle.Estimate, Value: share, Low: share, High: min(share+unwatched, 1), Gaps: cycle.NotArmed,
	}
	if n := float64(s.Looks); n > 0 {
		centre := (share + z*z/(2*n)) / (1 + z*z/n)
		margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
		f.Low, f.High = share+unwatched*(centre-margin-share), share+unwatched*(centre+margin-share)
	}
	return f
}
