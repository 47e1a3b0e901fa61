package view

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// In a terminal, a flame graph has a row for each function, with its bar in so many columns.
const (
	flameColumns = 16
	// leastFrame is the share below which a function gets no row.
	leastFrame = 0.01
)

// flame draws the sampled stacks with each function below its caller, and its bar within that caller's.
func (s Screen) flame(samples *cycle.Samples) string {
	text := s.line(bold, "", "", "Where the time in cycles went")
	if samples == nil || len(samples.Frames) == 0 {
		return text + s.line(plain, "  ", "  ", "No stack has been sampled.")
	}
	const basis = "estimated from the sampled stacks of all cycles, by cause; each function is below its caller"
	rows := flameRows{screen: s, whole: samples.Time}
	for _, cause := range rows.notable(samples.Tree(), 0) {
		rows.add(cause, "", "")
	}
	return text + s.line(faint, "  ", "  ", basis) + rows.text.String()
}

type flameRows struct {
	screen Screen
	whole  time.Duration
	text   strings.Builder
}

// A placedCall has the time that lies to the left of its bar.
type placedCall struct {
	*cycle.SampledCall
	left time.Duration
}

func (r *flameRows) share(d time.Duration) float64 {
	return min(float64(d)/float64(max(r.whole, 1)), 1)
}

// notable places the calls that get a row side by side, with the longest first.
func (r *flameRows) notable(calls []*cycle.SampledCall, left time.Duration) (placed []placedCall) {
	longerFirst := func(a, b *cycle.SampledCall) int { return cmp.Compare(b.Time, a.Time) }
	for _, c := range slices.SortedStableFunc(slices.Values(calls), longerFirst) {
		if r.share(c.Time) >= leastFrame {
			placed = append(placed, placedCall{c, left})
			left += c.Time
		}
	}
	return placed
}

// add draws a call and its callees. Stacks are deep, so it indents only where they branch.
func (r *flameRows) add(c placedCall, branch, below string) {
	s, name := r.screen, cycle.Printable(cycle.ShortName(c.Function))
	if c.Depth < 0 {
		name = s.paint(bold, words.Cause(c.Cause))
	}
	r.text.WriteString(padLeft(approximate(true, words.Percent(r.share(c.Time))), 7) + gap)
	r.text.WriteString(s.paint(cyan, r.bar(c)) + gap + s.paint(faint, branch) + name + "\n")
	callees := r.notable(c.Callees, c.left)
	for i, callee := range callees {
		switch {
		case len(callees) == 1 && c.Depth >= 0:
			r.add(callee, below, below)
		case i < len(callees)-1:
			r.add(callee, below+"├ ", below+"│ ")
		default:
			r.add(callee, below+"└ ", below+"  ")
		}
	}
}

func (r *flameRows) bar(c placedCall) string {
	column := func(d time.Duration) int { return int(math.Round(r.share(d) * flameColumns)) }
	from := min(column(c.left), flameColumns-1)
	width := max(column(c.left+c.Time)-from, 1)
	return padRight(strings.Repeat(" ", from)+strings.Repeat("█", width), flameColumns)
}
