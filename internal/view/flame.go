package view

import (
	"math"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A flame is a flame graph that hangs from its causes. Rows counts its levels.
type flame struct {
	Rows   int
	Frames []flameFrame
}

type flameFrame struct {
	Cause        cycle.Cause
	Name, Detail string
	Row          int
	// In percent of the time in cycles.
	Left, Width float64
}

// flameOf is empty if no stack was sampled.
func flameOf(s *cycle.Samples) (f flame) {
	if s == nil || len(s.Frames) == 0 {
		return f
	}
	f.add(s.Tree(), 0, s.Time)
	return f
}

func (f *flame) add(calls []*cycle.SampledCall, left, whole time.Duration) {
	percent := func(d time.Duration) float64 { return min(math.Round(1e4*d.Seconds()/whole.Seconds())/100, 100) }
	for _, c := range calls {
		name, fullName := cycle.ShortName(c.Function), c.Function
		if c.Depth < 0 {
			name, fullName = words.Cause(c.Cause), words.Cause(c.Cause)
		}
		f.Rows = max(f.Rows, c.Depth+2)
		f.Frames = append(f.Frames, flameFrame{
			Cause: c.Cause, Name: name, Row: c.Depth + 1, Left: percent(left), Width: percent(c.Time),
			Detail: approximate(true, words.Percent(c.Time.Seconds()/whole.Seconds())) + " " + fullName,
		})
		f.add(c.Callees, left, whole)
		left += c.Time
	}
}
