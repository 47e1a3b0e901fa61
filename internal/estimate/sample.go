package estimate

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An Amount is some calls, or some cycles, and their time. That includes the probes' Overhead.
type Amount struct {
	Count          int64
	Time, Overhead time.Duration
}

// Add adds another amount.
func (a *Amount) Add(other Amount) {
	a.Count += other.Count
	a.Time += other.Time
	a.Overhead += other.Overhead
}

// Net is the time without the probes. Their cost is too uncertain to take away more than three quarters.
func (a Amount) Net() time.Duration { return max(a.Time-a.Overhead, a.Time/4) }

// Cycles are sorted into strata by their outcome and length, each for lengths four
// times those of the one before. The budget traces slow cycles more often than fast
// ones, so untraced cycles are estimated from the traced ones of the nearest stratum.
const (
	strataOfOutcome = int(cycle.NumBands) / 2
	numStrata       = 2 * strataOfOutcome
)

func stratumOf(length time.Duration, failed bool) int {
	band := int(cycle.BandOf(length)) / 2
	if failed {
		return strataOfOutcome + band
	}
	return band
}

// A Sample is all the cycles that were timed, and those among them that one tier traced.
// Traced cycles that follow each other form a window. They are much alike, so the
// window, and not the cycle, is the unit from which the error of an estimate is judged.
type Sample struct {
	strata [numStrata]stratum
	// latest is the stratum of the latest cycle, and traced is set if that was traced.
	latest int
	traced bool
	// open lists the series that have a part in the open window.
	open []*Series
}

type stratum struct {
	traced, untraced Amount
	// window is the part of traced that lies in the open window.
	window Amount
	// The rest describes the windows that have closed.
	windows                   int
	cycleSquares, timeSquares float64
}

// maxOpen bounds the memory that the open window keeps in use.
const maxOpen = 20_000

// AddCycle takes a cycle. What it adds to each series comes next, through Add.
func (s *Sample) AddCycle(length, overhead time.Duration, failed, traced bool) {
	if s.traced && !traced || len(s.open) > maxOpen {
		s.CloseWindow()
	}
	amount := Amount{Count: 1, Time: length, Overhead: overhead}
	s.latest = stratumOf(amount.Net(), failed)
	s.traced = traced
	stratum := &s.strata[s.latest]
	if traced {
		stratum.traced.Add(amount)
		stratum.window.Add(amount)
	} else {
		stratum.untraced.Add(amount)
	}
}

// Add gives a series its part of the latest cycle.
func (s *Sample) Add(series *Series, part Amount) {
	series.seen.Add(part)
	if !s.traced {
		return
	}
	if !series.open {
		series.open = true
		s.open = append(s.open, series)
	}
	series.cellOf(s.latest).window.Add(part)
}

// CloseWindow ends the open window. An untraced cycle does so too.
func (s *Sample) CloseWindow() {
	for _, series := range s.open {
		series.open = false
		series.windows++
		for i := range series.cells {
			cell := &series.cells[i]
			cell.closeWindow(s.strata[cell.stratum].window)
		}
	}
	clear(s.open)
	s.open = s.open[:0]
	for i := range s.strata {
		stratum := &s.strata[i]
		if stratum.window.Count == 0 {
			continue
		}
		cycles, net := float64(stratum.window.Count), float64(stratum.window.Net())
		stratum.windows++
		stratum.cycleSquares += cycles * cycles
		stratum.timeSquares += net * net
		stratum.window = Amount{}
	}
}

// A Series is what one thing, such as a name or a reason, adds up to in a Sample.
// The zero Series is empty.
type Series struct {
	// seen includes what was seen in cycles that were traced only in part.
	seen  Amount
	cells []cell
	// windows counts those in which it has had a part.
	windows int32
	open    bool
}

// Seen returns all that was added to the series.
func (s *Series) Seen() Amount { return s.seen }

// A cell is the part of a series that lies in the traced cycles of one stratum.
type cell struct {
	stratum, windows int32
	traced, window   Amount
	calls, time      moments
}

// moments are sums over windows, of an amount y and the window's size x.
type moments struct{ y, yy, xy float64 }

func (m *moments) add(x, y float64) {
	m.y += y
	m.yy += y * y
	m.xy += x * y
}

func (s *Series) cellOf(stratum int) *cell {
	for i := range s.cells {
		if int(s.cells[i].stratum) == stratum {
			return &s.cells[i]
		}
	}
	s.cells = append(s.cells, cell{stratum: int32(stratum)})
	return &s.cells[len(s.cells)-1]
}

func (c *cell) closeWindow(cycles Amount) {
	if c.window == (Amount{}) {
		return
	}
	c.windows++
	c.traced.Add(c.window)
	c.calls.add(float64(cycles.Count), float64(c.window.Count))
	c.time.add(float64(cycles.Net()), float64(max(c.window.Net(), 0)))
	c.window = Amount{}
}
