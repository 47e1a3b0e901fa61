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
	// inCycles counts those in cycles that had their tier armed throughout.
	inCycles uint64
	sum      time.Duration
	sketch   *ddsketch.DDSketch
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
	t.inCycles += o.inCycles
	_ = t.sketch.MergeWith(o.sketch) // their buckets are the same
	o.sketch.Clear()
	*o = timings{sketch: o.sketch}
}

// operation describes the calls, unless there were none.
func (t *timings) operation(k cycle.Kind) (cycle.Operation, bool) {
	n := t.successes + t.failures
	if n == 0 {
		return cycle.Operation{}, false
	}
	return cycle.Operation{
		Level: k.Level, Phase: k.Phase, Successes: t.successes, Failures: t.failures, InCycles: t.inCycles, Mean: t.sum / time.Duration(n),
		P50: t.percentile(50), P75: t.percentile(75), P90: t.percentile(90), P95: t.percentile(95), P99: t.percentile(99),
	}, true
}

// percentile is the shortest length that p in a hundred calls do not exceed. The
// sketch rounds ranks down, by which p99 of a few calls would never be the slowest.
func (t *timings) percentile(p uint64) time.Duration {
	n := t.successes + t.failures
	rank := (p*n + 99) / 100
	value, _ := t.sketch.GetValueAtQuantile(min((float64(rank)-0.5)/float64(max(n-1, 1)), 1)) // it is not empty
	return time.Duration(value)
}
