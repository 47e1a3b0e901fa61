package estimate

import (
	"math"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// What a hit really adds to a time lies between these multiples of its calibrated cost.
// It depends on the caches, and on where in the trap the kernel reads the clock.
const (
	leastCost = 0.5
	mostCost  = 1.5
)

// Net returns a time, in nanoseconds, without the estimated cost of the probes in it.
// If they may account for all of it, it is too short to time, and only has a limit.
func Net(measured, overhead time.Duration) cycle.Figure {
	gross, cost := float64(measured), float64(overhead)
	switch {
	case overhead <= 0:
		return cycle.Seen(gross, 0)
	case gross <= mostCost*cost:
		return cycle.Figure{Kind: cycle.AtMost, Value: gross, Gaps: cycle.ProbeCost}
	default:
		return cycle.Figure{
			Kind: cycle.Estimate, Value: gross - cost, Low: gross - mostCost*cost, High: gross - leastCost*cost,
			Gaps: cycle.ProbeCost,
		}
	}
}

// Timing adds up the lengths of calls that were seen to return.
type Timing struct {
	Calls          uint64
	Time, Overhead time.Duration
	// timeable counts the calls that took clearly longer than their probes, and timeableTime is theirs.
	timeable     uint64
	timeableTime time.Duration
	// logs and logSquares give the spread.
	logs, logSquares float64
}

// Add takes so many calls, which together took some time.
func (t *Timing) Add(calls int64, measured, overhead time.Duration) {
	t.Calls += uint64(calls)
	t.Time += measured
	t.Overhead += overhead
	if measured > 2*overhead {
		t.timeable += uint64(calls)
		t.timeableTime += measured
	}
	log := roughLog(max(float64(measured)/float64(calls), 1))
	t.logs += float64(calls) * log
	t.logSquares += float64(calls) * log * log
}

// roughLog is the natural logarithm of a number of at least 1, to within 0.01. It runs for
// every call, and math.Log takes several times as long.
func roughLog(x float64) float64 {
	const mantissaBits, bias = 52, 1023
	bits := math.Float64bits(x)
	fraction := float64(bits&(1<<mantissaBits-1)) / (1 << mantissaBits)
	return math.Ln2 * (float64(bits>>mantissaBits-bias) + fraction + 0.3466*fraction*(1-fraction))
}

// Merge adds the calls of another Timing.
func (t *Timing) Merge(other *Timing) {
	t.Calls += other.Calls
	t.Time += other.Time
	t.Overhead += other.Overhead
	t.timeable += other.timeable
	t.timeableTime += other.timeableTime
	t.logs += other.logs
	t.logSquares += other.logSquares
}

// A thread that is preempted inside one short call can make it outweigh thousands. So a
// few long calls do not count against the rest, if together they fit in some time slices.
const (
	outlierShare = 0.02
	outlierTime  = 25 * time.Millisecond
)

// TooShort reports whether the probes may account for all of the calls' time.
func (t *Timing) TooShort() bool {
	if t.Overhead <= 0 {
		return false
	}
	onlyOutliers := float64(t.timeable) <= outlierShare*float64(t.Calls) && t.timeableTime <= outlierTime
	return onlyOutliers || float64(t.Time) <= mostCost*float64(t.Overhead)
}

// Each returns the mean length of the calls, without the probes' cost.
func (t *Timing) Each() cycle.Figure {
	if t.Calls == 0 {
		return cycle.Figure{Gaps: cycle.Unfinished}
	}
	each := Net(t.Time, t.Overhead)
	if t.TooShort() {
		each = cycle.Figure{Kind: cycle.AtMost, Value: float64(t.Time), Gaps: cycle.ProbeCost}
	}
	n := float64(t.Calls)
	each.Value, each.Low, each.High = each.Value/n, each.Low/n, each.High/n
	return each
}

// EachOfAll returns the mean length of all calls, of which these are only some.
// The gaps say why the others were not seen.
func (t *Timing) EachOfAll(gaps cycle.Gaps) cycle.Figure {
	each := t.Each()
	switch {
	case gaps == 0 || !each.Known():
		return each
	case each.Kind == cycle.AtMost:
		// The calls that were not seen may have been longer.
		each.Kind, each.High = cycle.Estimate, each.Value
		each.Value = t.net(1) / float64(t.Calls)
	case each.Kind == cycle.Exact:
		each.Kind, each.Low, each.High = cycle.Estimate, each.Value, each.Value
	}
	each.Gaps |= gaps
	if t.Calls < 2 {
		each.Low, each.High = each.Low/loneCallFactor, each.High*loneCallFactor
		return each
	}
	// Calls that follow each other are alike, so many tell no more than about twenty would.
	n := min(float64(t.Calls), independentCalls)
	variance := t.Spread() * t.Spread()
	// The mean of skewed times also rests on their spread, which has an error of its own (Cox's method).
	factor := math.Exp(studentT(n-1) * math.Sqrt(variance/n+variance*variance/(2*(n-1))))
	if factor > uselessFactor {
		return cycle.Figure{Gaps: each.Gaps}
	}
	each.Low, each.High = each.Low/factor, each.High*factor
	return each
}

const (
	independentCalls = 20
	// One call shows no spread. The others are taken to lie within loneCallFactor of it.
	loneCallFactor = 3
	// An interval that reaches further than uselessFactor either way says nothing.
	uselessFactor = 30
)

// Typical returns the geometric mean of the calls' measured lengths.
func (t *Timing) Typical() time.Duration {
	if t.Calls == 0 {
		return 0
	}
	return time.Duration(math.Round(math.Exp(t.logs / float64(t.Calls))))
}

// Spread returns the standard deviation of the logarithms of the calls' lengths.
func (t *Timing) Spread() float64 {
	if t.Calls < 2 {
		return 0
	}
	n := float64(t.Calls)
	return math.Sqrt(max(t.logSquares-t.logs*t.logs/n, 0) / (n - 1))
}

// net returns the calls' time if each hit cost some multiple of its estimate.
func (t *Timing) net(multiple float64) float64 {
	return max(float64(t.Time)-multiple*float64(t.Overhead), 0)
}

// A Pool is the time of all the calls of some level that were seen. It gives shares
// where those calls are no fair sample of the time in cycles.
type Pool struct{ value, least, most float64 }

// Add takes the calls of one name.
func (p *Pool) Add(t *Timing) {
	p.most += t.net(leastCost)
	if !t.TooShort() {
		p.value += t.net(1)
		p.least += t.net(mostCost)
	}
}

// Share returns the part of the pool that one name's calls, which were added to it, make up.
func (p *Pool) Share(t *Timing) cycle.Figure {
	switch {
	case t.Calls == 0:
		return cycle.Figure{Gaps: cycle.Unfinished}
	case p.most == 0 && t.Overhead == 0:
		return cycle.Seen(0, 0)
	case p.value == 0:
		return cycle.Figure{Gaps: cycle.ProbeCost}
	case t.TooShort():
		return cycle.Figure{Kind: cycle.AtMost, Value: partOf(t.net(0), p.least), Gaps: cycle.ProbeCost}
	case p.least == p.most:
		return cycle.Seen(t.net(1)/p.value, 0)
	}
	return cycle.Figure{
		Kind: cycle.Estimate, Value: t.net(1) / p.value, Gaps: cycle.ProbeCost,
		Low:  partOf(t.net(mostCost), p.most-t.net(leastCost)),
		High: partOf(t.net(leastCost), p.least-t.net(mostCost)),
	}
}

// partOf returns the share that one amount has of itself and the rest together.
func partOf(own, rest float64) float64 {
	if own <= 0 {
		return 0
	}
	return own / (own + max(rest, 0))
}
