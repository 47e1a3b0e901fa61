package cycle

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTreeOfAnyFramesHasExactlyTheTimeOfItsCauses(t *testing.T) {
	frame := rapid.Custom(func(t *rapid.T) SampledFrame {
		return SampledFrame{
			Cause: rapid.SampledFrom([]Cause{Running, Lock, "other"}).Draw(t, "cause"),
			Depth: rapid.IntRange(-2, 5).Draw(t, "depth"),
			Time:  rapid.SampledFrom([]time.Duration{math.MinInt64, 0, 1, 30, 700, math.MaxInt64}).Draw(t, "time"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		s := Samples{Causes: map[Cause]time.Duration{Running: 1000, Lock: 50, GC: -1}}
		s.Frames = rapid.SliceOf(frame).Draw(t, "frames")
		var sum time.Duration
		var visit func(calls []*SampledCall)
		visit = func(calls []*SampledCall) {
			for _, c := range calls {
				if c.Self() < 0 {
					t.Fatalf("%+v is shorter than its callees", c)
				}
				sum += c.Self()
				visit(c.Callees)
			}
		}
		visit(s.Tree())
		if sum != 1050 {
			t.Fatalf("it has %d of 1050", sum)
		}
	})
}
