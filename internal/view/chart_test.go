package view

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestLongCycleIsDrawnOnTheQuantileThatItRaises(t *testing.T) {
	start := time.Unix(0, 0)
	long := &cycle.Cycle{Start: cycle.Time{Time: start.Add(6 * time.Second)}, Duration: 7 * time.Second}
	c := chartOf(0, []*cycle.Cycle{long}, analyze.Trend{
		{End: start.Add(10 * time.Second), Duration: 10 * time.Second, P50: ms, P99: ms},
		{End: start.Add(20 * time.Second), Duration: 10 * time.Second, P50: ms, P99: long.Duration},
	})
	dot, raised := c.Points[0], c.Levels[3]
	if dot.Y != raised.Y || dot.X < raised.From || dot.X > raised.To {
		t.Errorf("the point is %+v, and the line %+v", dot, raised)
	}
}
