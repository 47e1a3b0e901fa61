package view

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A chart is the lengths of cycles over time, on a logarithmic scale. Places along the time
// are in percent of its width, so that its texts keep their size, and heights are in pixels.
type chart struct {
	Points []point
	Levels []level
	// Lengths and Times label the axes.
	Lengths, Times []tick
}

// A level is a quantile of the cycles that ended in one period.
type level struct {
	Quantile    string
	From, To, Y float64
}

type point struct {
	X, Y      float64
	ID, Label string
	Slow      bool
}

type tick struct {
	At   float64
	Text string
}

// The plot's place in the SVG, whose height page.html has.
const plotTop, plotBottom = 10, 190

// endOf is where a cycle is drawn, since it counts in the quantiles of the period in which it ends.
func endOf(c *cycle.Cycle) time.Time { return c.Start.Add(c.Duration) }

// chartOf takes the cycles in order.
func chartOf(part int, cycles []*cycle.Cycle, trend analyze.Trend) (c chart) {
	var times []time.Time
	var lengths []time.Duration
	for _, kept := range cycles {
		times = append(times, endOf(kept))
		lengths = append(lengths, kept.Duration)
	}
	trend = slices.DeleteFunc(slices.Clone(trend.Within(pageSlots)), func(p analyze.Period) bool { return p.P50 == 0 })
	for _, p := range trend {
		times = append(times, p.End.Add(-p.Duration), p.End)
		lengths = append(lengths, p.P50, p.P99)
	}
	if len(times) == 0 {
		return c
	}
	start := slices.MinFunc(times, time.Time.Compare)
	extent := max(slices.MaxFunc(times, time.Time.Compare).Sub(start), time.Millisecond)
	log := func(d time.Duration) float64 { return math.Log10(float64(max(d, 1))) }
	low, high := log(slices.Min(lengths))-0.25, log(slices.Max(lengths))+0.25
	x := func(t time.Time) float64 {
		return math.Round(1e4*float64(t.Sub(start))/float64(extent)) / 100
	}
	y := func(d time.Duration) float64 {
		return math.Round(plotBottom - (plotBottom-plotTop)*(log(d)-low)/(high-low))
	}

	for _, kept := range cycles {
		label := fmt.Sprintf("cycle %d, %s", kept.Number, length(kept.Length()))
		c.Points = append(c.Points, point{
			X: x(endOf(kept)), Y: y(kept.Duration), ID: anchor(part, kept), Label: label, Slow: kept.Verdict != "",
		})
	}
	for _, p := range trend {
		from, to := x(p.End.Add(-p.Duration)), x(p.End)
		c.Levels = append(c.Levels, level{"p50", from, to, y(p.P50)}, level{"p99", from, to, y(p.P99)})
	}
	for power := time.Duration(1); power < 1e18; power *= 10 {
		for _, d := range []time.Duration{power, 2 * power, 5 * power} {
			inRange := low <= log(d) && log(d) <= high
			if inRange && (d == power || high-low < 3) {
				c.Lengths = append(c.Lengths, tick{y(d), words.Duration(d)})
			}
		}
	}
	for i := range time.Duration(5) {
		at := start.Add(extent / 4 * i)
		c.Times = append(c.Times, tick{x(at), at.Format(time.TimeOnly)})
	}
	return c
}
