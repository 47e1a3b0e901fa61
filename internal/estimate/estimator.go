package estimate

import (
	"math"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An Estimator extends what was seen in the traced cycles of a Sample to all of them.
// In each stratum it takes a series' calls to be in proportion to the cycles, and its
// time to be in proportion to theirs.
type Estimator struct {
	gaps   cycle.Gaps
	strata [numStrata]population
	// all is every cycle. unrepresented is those that are unlike any that was traced.
	all, unrepresented Amount
	traced             int64
	// whole is the time of all cycles under each assumption about the probes' cost.
	whole [len(assumptions)]float64
	// unrecordedCost is the cost of probes that lies in some calls, and is not in their Overhead.
	unrecordedCost float64
	// untimedMargin is how much longer than whole the cycles may have taken.
	untimedMargin float64
}

// A population is the cycles that the traced ones of a stratum stand for.
type population struct {
	stratum
	// like holds the untraced cycles of the stratum and its neighbours. unlike holds
	// those of distant strata, for which there is nothing better.
	like, unlike Amount
}

// An assumption is a multiple of the probes' estimated cost, and the most of a measured time that it may take.
type assumption struct{ multiple, most float64 }

// assumptions begin with the likeliest.
var assumptions = [...]assumption{{1, 0.75}, {leastCost, 0.75}, {mostCost, 0.99}}

// multipleFor returns the multiple that applies to some cycles.
func (a assumption) multipleFor(cycles Amount) float64 {
	if cycles.Overhead <= 0 {
		return a.multiple
	}
	return min(a.multiple, a.most*float64(cycles.Time)/float64(cycles.Overhead))
}

func (a Amount) minusOverhead(multiple float64) float64 {
	return max(float64(a.Time)-multiple*float64(a.Overhead), 0)
}

func (a assumption) net(cycles Amount) float64 { return cycles.minusOverhead(a.multipleFor(cycles)) }

// Estimator closes the open window, and returns an estimator for the cycles so far.
// The gaps say why some were not traced.
func (s *Sample) Estimator(gaps cycle.Gaps) *Estimator {
	s.CloseWindow()
	e := &Estimator{}
	for i, stratum := range s.strata {
		e.strata[i].stratum = stratum
		e.traced += stratum.traced.Count
		e.all.Add(stratum.traced)
		e.all.Add(stratum.untraced)
		for j, a := range assumptions {
			e.whole[j] += a.net(stratum.traced) + a.net(stratum.untraced)
		}
		nearest, distance := s.nearestTraced(i)
		if distance <= 1 {
			e.strata[nearest].like.Add(stratum.untraced)
		} else {
			e.strata[nearest].unlike.Add(stratum.untraced)
			e.unrepresented.Add(stratum.untraced)
		}
	}
	e.gaps = gaps.If(e.traced < e.all.Count)
	return e
}

// SetUnrecordedCost takes the cost of hits that left no record. All of it may lie in the calls of
// any one series, or outside them, so it widens the bounds of every share.
func (e *Estimator) SetUnrecordedCost(cost time.Duration) {
	e.unrecordedCost = mostCost * float64(max(cost, 0))
}

// SetUntimedMargin takes the most by which untimed cycles may have been longer than their estimates.
// A share's lower bound must hold then too.
func (e *Estimator) SetUntimedMargin(by time.Duration) { e.untimedMargin = float64(by) }

// nearestTraced returns the stratum with traced cycles that is most like a given one.
func (s *Sample) nearestTraced(to int) (nearest, distance int) {
	distance = math.MaxInt
	for i := range s.strata {
		d := i%strataOfOutcome - to%strataOfOutcome
		d = max(d, -d)
		if i/strataOfOutcome != to/strataOfOutcome {
			d += 2
		}
		if s.strata[i].traced.Count > 0 && d < distance {
			nearest, distance = i, d
		}
	}
	return nearest, distance
}

// Traced counts the cycles that were traced.
func (e *Estimator) Traced() uint64 { return uint64(e.traced) }

// Covered is the share of the time that lies in traced cycles, or in cycles like them.
func (e *Estimator) Covered() float64 {
	if e.all.Net() == 0 {
		return 1
	}
	return max(1-float64(e.unrepresented.Net())/float64(e.all.Net()), 0)
}

const (
	// A series that was seen in fewer than enoughWindows may have been there only by
	// chance, like a request that is tried once. An estimate may add at most maxRareExtension to it.
	enoughWindows    = 3
	maxRareExtension = 0.25
	// leastCovered is how much of the time must be like the traced cycles for any estimate.
	leastCovered = 0.5
)

// finish orders a total's ends, and leaves only its lower bound if too little was seen.
func (e *Estimator) finish(t Bounds, traced float64, all []*Series) Bounds {
	var windows int32
	for _, series := range all {
		windows += series.windows
	}
	t.value = max(t.value, t.sure)
	t.low, t.high = min(max(t.low, t.sure), t.value), max(t.high, t.value)
	t.gaps |= e.gaps
	rare := windows == 0 || windows < enoughWindows && t.value > (1+maxRareExtension)*traced
	if e.gaps != 0 && (rare || e.Covered() < leastCovered) {
		t.value = max(traced, t.sure)
		t.unbounded = true
	}
	return t
}

// Calls returns the number of calls that some series have together.
func (e *Estimator) Calls(all ...*Series) Bounds {
	var t Bounds
	var traced, below, above float64
	for _, series := range all {
		t.sure += float64(series.seen.Count)
		for i := range series.cells {
			c := &series.cells[i]
			p := &e.strata[c.stratum]
			calls, cycles := float64(c.traced.Count), float64(p.traced.Count)
			like, unlike := calls*float64(p.like.Count)/cycles, calls*float64(p.unlike.Count)/cycles
			margin := like * c.relativeError(c.calls, p.windows, cycles, p.cycleSquares, float64(p.like.Count))
			// A much longer cycle may have more calls, in proportion to its time.
			byTime := calls * float64(p.unlike.Net()) / float64(max(p.traced.Net(), 1))
			traced += calls
			t.value += calls + like + unlike
			below += min(margin, like) + unlike
			above += margin + max(unlike, byTime)
		}
	}
	t.low, t.high = math.Floor(t.value-below), math.Ceil(t.value+above)
	t.value = math.Round(t.value)
	return e.finish(t, traced, all)
}

// Share returns the part of the time in cycles that some series take together.
func (e *Estimator) Share(all ...*Series) Bounds {
	t := Bounds{limit: 1, sure: math.Inf(1), low: math.Inf(1), gaps: cycle.ProbeCost.If(e.all.Overhead > 0)}
	if e.all.Time <= 0 {
		return Bounds{limit: 1}
	}
	var traced float64
	for i, a := range assumptions {
		var sum extension
		for _, series := range all {
			e.extend(&sum, series, a)
		}
		whole := e.whole[i]
		value := sum.traced + sum.like + sum.unlike
		if i == 0 {
			t.value, traced = value/whole, sum.traced/whole
		}
		t.sure = min(t.sure, max(sum.seen-e.unrecordedCost, 0)/(slices.Max(e.whole[:])+e.untimedMargin))
		t.low = min(t.low, (value-sum.below-sum.unlike-e.unrecordedCost)/whole)
		most := value - sum.unlike + sum.above + a.net(e.unrepresented) + e.undetectedTime(all, a)
		t.high = max(t.high, most/max(whole-e.unrecordedCost, whole/2))
	}
	return e.finish(t, traced, all)
}

// An extension is the time of some series in the traced cycles, and in those that they stand for.
type extension struct {
	seen, traced, like, unlike float64
	// below and above are the margins of like.
	below, above float64
}

func (e *Estimator) extend(sum *extension, series *Series, a assumption) {
	partial := series.seen
	for i := range series.cells {
		c := &series.cells[i]
		p := &e.strata[c.stratum]
		own := c.traced.minusOverhead(a.multipleFor(p.traced))
		share := own / max(a.net(p.traced), 1)
		like := share * a.net(p.like)
		size, rest := float64(p.traced.Net()), float64(p.like.Net())
		margin := like * c.relativeError(c.time, p.windows, size, p.timeSquares, rest)
		sum.seen += own
		sum.traced += own
		sum.like += like
		sum.unlike += share * a.net(p.unlike)
		sum.below += min(margin, like)
		sum.above += margin
		partial.Time -= c.traced.Time
		partial.Overhead -= c.traced.Overhead
	}
	sum.seen += partial.minusOverhead(mostCost)
}

// undetectedTime is the time that some series may have in strata of which so little was traced
// that their absence there says little.
func (e *Estimator) undetectedTime(all []*Series, a assumption) (time float64) {
	for i := range e.strata {
		p := &e.strata[i]
		if p.windows == 0 || p.windows >= enoughWindows {
			continue
		}
		isThere := func(s *Series) bool {
			return slices.ContainsFunc(s.cells, func(c cell) bool { return int(c.stratum) == i })
		}
		if !slices.ContainsFunc(all, isThere) {
			time += a.net(p.like) / float64(p.windows+1)
		}
	}
	return time
}

// relativeError is the half width of the 95% interval of a ratio estimate, as a share of
// the amount that it adds. So many windows, whose sizes have this sum and sum of squares,
// stand for a rest that was not traced.
func (c *cell) relativeError(m moments, windows int, size, squares, rest float64) float64 {
	// A series may begin or end anywhere between two windows, however steady it is in them.
	floor := 1 / float64(max(c.windows, 1))
	if windows < 2 || m.y <= 0 || size <= 0 || rest <= 0 {
		return floor
	}
	k, ratio := float64(windows), m.y/size
	variance := max(m.yy-2*ratio*m.xy+ratio*ratio*squares, 0) / (k - 1)
	return max(studentT(k-1)*math.Sqrt(k*variance*(size+rest)/rest)/m.y, floor)
}

// studentT approximates the 97.5th percentile of Student's t distribution.
func studentT(degrees float64) float64 { return 1.96 + 2.4/degrees + 4.5/(degrees*degrees) }
