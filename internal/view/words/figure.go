package words

import (
	"math"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Unit says what a figure measures, and so how its numbers are written.
type Unit struct {
	format func(float64) string
	// step is the value of the last digit that format writes for a number.
	step func(float64) float64
	// negligible is the width of an interval that is narrow however small the figure is.
	negligible float64
}

// The units.
var (
	// Share is a part of 1, written in percent.
	Share = Unit{format: Percent, step: percentStep, negligible: 0.005}
	// Count is a whole number.
	Count = Unit{format: formatCount, step: func(float64) float64 { return 1 }}
	// Rate is a number with three significant digits.
	Rate = Unit{format: Number, step: func(n float64) float64 { return min(thirdDigit(n), 1) }}
	// Time is in nanoseconds.
	Time = Unit{format: formatTime, step: func(ns float64) float64 { return max(thirdDigit(ns), 1) }}
)

func formatCount(n float64) string { return Grouped(int64(math.Round(n))) }

func formatTime(ns float64) string { return Duration(time.Duration(math.Round(ns))) }

func percentStep(share float64) float64 {
	if share < 0.1 {
		return 0.001
	}
	return 0.01
}

func thirdDigit(n float64) float64 {
	return math.Pow(10, math.Floor(math.Log10(max(n, 1e-9)))-2)
}

// slack keeps a number that lies on a step from being rounded to the next one.
const slack = 1e-9

// down and up write a bound, which rounding must not make false.
func (u Unit) down(n float64) string { return u.format(math.Floor(n/u.step(n)+slack) * u.step(n)) }
func (u Unit) up(n float64) string   { return u.format(math.Ceil(n/u.step(n)-slack) * u.step(n)) }

// narrow is the widest interval, as a part of the value, that is written as one number.
const narrow = 0.2

// Figure writes a figure so that the reader sees how well it is known:
//
//	45       exact
//	≥45      a lower bound
//	<956 ns  an upper bound
//	~45      an estimate with a narrow interval
//	30–60    an estimate with a wide one
//	?        unknown
func Figure(f cycle.Figure, unit Unit) string {
	switch f.Kind {
	case cycle.Exact:
		return unit.format(f.Value)
	case cycle.AtLeast:
		return "≥" + unit.down(f.Value)
	case cycle.AtMost:
		return "<" + unit.up(f.Value)
	case cycle.Estimate:
		return unit.estimate(f)
	default:
		return "?"
	}
}

func (u Unit) estimate(f cycle.Figure) string {
	endsAlike := u.format(f.Low) == u.format(f.High)
	switch {
	case endsAlike && f.Gaps == cycle.ProbeCost:
		return u.format(f.Value)
	case endsAlike || f.High-f.Low <= max(narrow*f.Value, u.negligible):
		return "~" + u.format(f.Value)
	}
	low, high := u.down(f.Low), u.up(f.High)
	suffix := strings.TrimLeft(high, "0123456789.,")
	if strings.TrimLeft(low, "0123456789.,") == suffix {
		low = strings.TrimSuffix(low, suffix)
	}
	return low + "–" + high
}

// Legend explains those marks of Figure that occur in some texts. It is "" if none does.
func Legend(texts ...string) string {
	marks := []struct{ mark, meaning string }{
		{"~", "~ marks an estimate"},
		{"–", "a range holds the true value about 19 times in 20"},
		{"≥", "≥ counts only what was seen"},
		{"<", "< is an upper bound, since the probes take about as long"},
		{"?", "? means not known"},
	}
	all := strings.Join(texts, " ")
	var used []string
	for _, m := range marks {
		if strings.Contains(all, m.mark) {
			used = append(used, m.meaning)
		}
	}
	return strings.Join(used, "; ")
}
