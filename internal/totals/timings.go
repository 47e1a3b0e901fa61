package totals

import (
	"time"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// accuracy is the most by which a percentile may be off, as a share of its value.
const accuracy = 0.01

// timings are the lengths and results of the calls of one kind.
type timings struct {
	results [cycle.NoReturn + 1]uint64
	// async counts the calls that were part of async work.
	async uint64
	// untimed counts those that have returned, and whose start was not seen.
	untimed uint64
	// inCycles and inAsync count those in cycles, and in async work, that had their tier armed throughout.
	inCycles, inAsync uint64
	time, overhead    time.Duration
	sketch            *ddsketch.DDSketch
}

func newTimings() timings { return timings{sketch: newSketch()} }

func newSketch() *ddsketch.DDSketch {
	// It fails only for an accuracy outside (0, 1).
	buckets, _ := mapping.NewCubicallyInterpolatedMapping(accuracy)
	return ddsketch.NewDDSketchFromStoreProvider(buckets, store.DenseStoreConstructor)
}

func (t *timings) add(c *cycle.Call) {
	t.results[c.Result] += uint64(c.Count)
	if c.Async {
		t.async += uint64(c.Count)
	}
	if c.Result == cycle.NoReturn {
		return
	}
	if c.Untimed {
		t.untimed++
		return
	}
	t.time += c.Duration
	t.overhead += c.Overhead
	// Every Duration is in the sketch's range.
	_ = t.sketch.AddWithCount(float64(c.Duration)/float64(c.Count), float64(c.Count))
}

// take moves the calls of other into t.
func (t *timings) take(other *timings) {
	for result, n := range other.results {
		t.results[result] += n
	}
	t.async += other.async
	t.untimed += other.untimed
	t.inCycles += other.inCycles
	t.inAsync += other.inAsync
	t.time += other.time
	t.overhead += other.overhead
	_ = t.sketch.MergeWith(other.sketch) // Their buckets are the same.
	other.sketch.Clear()
	*other = timings{sketch: other.sketch}
}

// operation describes the calls, unless none has returned.
func (t *timings) operation(k cycle.Kind) (cycle.Operation, bool) {
	op := cycle.Operation{
		Level: k.Level, Phase: k.Phase, Successes: t.results[cycle.Succeeded], Failures: t.results[cycle.Failed],
		Unknown: t.results[cycle.ResultUnknown], Unfinished: t.results[cycle.NoReturn], InCycles: t.inCycles,
		Untimed: t.untimed,
	}
	n := op.Calls()
	if n == 0 {
		return op, false
	}
	if t.async == n+op.Unfinished {
		op.Async, op.InCycles = true, t.inAsync
	}
	n -= t.untimed
	if n == 0 {
		return op, true
	}
	op.Mean, op.Overhead = t.time/time.Duration(n), t.overhead/time.Duration(n)
	op.P50, op.P75, op.P90 = t.percentile(50, n), t.percentile(75, n), t.percentile(90, n)
	op.P95, op.P99 = t.percentile(95, n), t.percentile(99, n)
	return op, true
}

// percentile is the shortest length that p in a hundred of the n calls do not exceed. The
// sketch rounds ranks down, by which p99 of a few calls would never be the slowest.
func (t *timings) percentile(p, n uint64) time.Duration {
	rank := (p*n + 99) / 100
	quantile := min((float64(rank)-0.5)/float64(max(n-1, 1)), 1)
	value, _ := t.sketch.GetValueAtQuantile(quantile) // It is not empty.
	return time.Duration(value)
}
