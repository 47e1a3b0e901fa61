package export

import (
	"encoding/json"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

// folded returns a cycle whose siblings overlap.
func folded(t *rapid.T) *cycle.Cycle {
	c := cycletest.Random(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 60).Draw(t, "size"))
	c.Root = cycle.Fold(c.Root, func(*cycle.Span) bool { return false })
	return c
}

func TestSlicesOfALaneNest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, second := folded(t), folded(t)
		text, _ := convert(t, "perfetto", recording{header: &cycle.Header{}, cycles: []*cycle.Cycle{first, second}})
		var got struct{ TraceEvents []traceEvent }
		if err := json.Unmarshal(text.Bytes(), &got); err != nil {
			t.Fatal(err)
		}
		if want := 1 + first.Root.Size() + second.Root.Size(); len(got.TraceEvents) != want {
			t.Fatalf("it has %d events, want %d", len(got.TraceEvents), want)
		}
		end := func(e traceEvent) float64 { return math.Round(1000*(e.Start+e.Duration)) / 1000 }
		for _, x := range got.TraceEvents {
			for _, y := range got.TraceEvents {
				beginsInside := x.Start < y.Start && y.Start < end(x)
				if x.Lane == y.Lane && beginsInside && end(x) < end(y) {
					t.Fatalf("%+v crosses %+v", x, y)
				}
			}
		}
	})
}
