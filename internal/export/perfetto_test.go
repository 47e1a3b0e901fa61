package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"testing"

	"github.com/google/pprof/profile"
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
		var b bytes.Buffer
		file, first, second := NewPerfetto(&b), folded(t), folded(t)
		p := file.Process()
		var got struct{ TraceEvents []traceEvent }
		if err := errors.Join(p.Header(&cycle.Header{}), p.Cycle(first), p.Cycle(second), file.Close()); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(b.Bytes(), &got); err != nil || len(got.TraceEvents) != 1+first.Root.Size()+second.Root.Size() {
			t.Fatalf("%d events: %v", len(got.TraceEvents), err)
		}
		end := func(e traceEvent) float64 { return math.Round(1000*(e.Start+e.Duration)) / 1000 }
		for _, x := range got.TraceEvents {
			for _, y := range got.TraceEvents {
				if x.Lane == y.Lane && x.Start < y.Start && y.Start < end(x) && end(x) < end(y) {
					t.Fatalf("%+v crosses %+v", x, y)
				}
			}
		}
	})
}

func TestProfileHasAllTheTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b bytes.Buffer
		file, c := NewPprof(&b), folded(t)
		a := file.Attachment()
		all := &cycle.Summary{Lengths: []cycle.Length{{Below: cycle.BandOf(c.Duration).Below(), Time: 3 * c.Duration}, {Below: 1 << 45, Time: 1000}}}
		if err := errors.Join(a.Header(&cycle.Header{Detail: cycle.TierNode}), a.Cycle(c), a.Summary(all), file.Close()); err != nil {
			t.Fatal(err)
		}
		p, err := profile.Parse(&b)
		if err != nil {
			t.Fatal(err)
		}
		var sum int64
		for _, s := range p.Sample {
			sum += s.Value[1]
		}
		if want := int64(3*c.Duration + 1000); sum != want {
			t.Fatalf("it has %d ns of %d", sum, want)
		}
	})
}
