package words

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0", 999: "999 ns", 1000: "1.00 µs", 9996: "10.0 µs", 999_600: "1.00 ms", time.Hour: "3600 s",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%d) = %q, want %q", d, got, want)
		}
	}
}

func TestFigure(t *testing.T) {
	estimate := func(low, value, high float64, gaps cycle.Gaps) cycle.Figure {
		return cycle.Figure{Kind: cycle.Estimate, Value: value, Low: low, High: high, Gaps: gaps}
	}
	for _, c := range []struct {
		figure cycle.Figure
		unit   Unit
		want   string
	}{
		{cycle.Figure{}, Count, "?"},
		{cycle.Seen(4500, 0), Count, "4,500"},
		{cycle.Seen(0.997, 0), Share, "99.7%"},
		{cycle.Seen(0.0000123, 0), Rate, "0.0000123"},
		{cycle.Seen(45, cycle.NotArmed), Count, "≥45"},
		{cycle.Seen(0.678, cycle.NotArmed), Share, "≥67%"},
		{cycle.Seen(0.29, cycle.NotArmed), Share, "≥29%"},
		{cycle.Seen(0, cycle.NotArmed), Time, "≥0"},
		{cycle.Figure{Kind: cycle.AtMost, Value: 956}, Time, "<956 ns"},
		{cycle.Figure{Kind: cycle.AtMost, Value: 1231}, Time, "<1.24 µs"},
		{estimate(680, 700, 720, cycle.NotArmed), Count, "~700"},
		{estimate(500, 700, 900, cycle.NotArmed), Count, "500–900"},
		{estimate(0.305, 0.5, 0.691, cycle.NotArmed), Share, "30–70%"},
		{estimate(800, 1000, 1500, cycle.ProbeCost), Time, "800 ns–1.50 µs"},
		{estimate(0.669, 0.67, 0.671, cycle.ProbeCost), Share, "67%"},
		{estimate(0.669, 0.67, 0.671, cycle.NotArmed), Share, "~67%"},
		{estimate(0.66, 0.67, 0.68, cycle.ProbeCost), Share, "~67%"},
	} {
		if got := Figure(c.figure, c.unit); got != c.want {
			t.Errorf("%+v is written %q, want %q", c.figure, got, c.want)
		}
	}
}

func TestEveryGapHasWords(t *testing.T) {
	for _, gap := range (^cycle.Gaps(0)).Each() {
		if Gaps(gap) == "" {
			t.Errorf("%v has none", gap.Names())
		}
	}
}
