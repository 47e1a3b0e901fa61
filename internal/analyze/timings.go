package analyze

import (
	"time"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// accuracy is the most by which a quantile may be off, as a share of its value.
const accuracy = 0.01

// timings are the lengths and outcomes of the calls of one kind.
type timings struct {
	successes, failures uint64
	sum                 time.Duration
	sketch              *ddsketch.DDSketch
}

func newTimings() timings {
	// It fails only for an accuracy outside (0, 1).
	buckets, _ := mapping.NewCubicallyInterpolatedMapping(accuracy)
	return timings{sketch: ddsketch.NewDDSketchFromStoreProvider(buckets, store.DenseStoreConstructor)}
}

func (t *timings) add(d time.Duration, failed bool) {
	if failed {
		t.failures++
	} else {
		t.successes++
	}
	t.sum += d
	_ = t.sketch.Add(float64(d)) // every Duration is in its range
}

// take moves the calls of o into t.
func (t *timings) take(o *timings) {
	t.successes, t.failures, t.sum = t.successes+o.successes, t.failures+o.failures, t.sum+o.sum
	_ = t.sketch.MergeWith(o.sketch) // their buckets are the same
	o.sketch.Clear()
	*o = timings{sketch: o.sketch}
}

// operation describes the calls, unless there were none.
func (t *timings) operation(k cycle.Kind) (cycle.Operation, bool) {
	q, err := t.sketch.GetValuesAtQuantiles([]float64{0.50, 0.75, 0.90, 0.95, 0.99})
	if err != nil {
		return cycle.Operation{}, false
	}
	return cycle.Operation{
		Level: k.Level, Phase: k.Phase, Successes: t.successes, Failures: t.failures,
		Mean: t.sum / time.Duration(t.successes+t.failures),
		P50:  time.Duration(q[0]), P75: time.Duration(q[1]), P90: time.Duration(q[2]), P95: time.Duration(q[3]), P99: time.Duration(q[4]),
	}, true
}
