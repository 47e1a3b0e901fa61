package otlp

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// exemplars holds, for each bucket of the cycles' histogram, the latest cycle that was
// delivered. When a cycle is measured, it is not yet known whether it will be.
type exemplars struct {
	mu     sync.Mutex
	latest [len(secondsBuckets) + 1]exemplar.Exemplar
}

func (e *exemplars) add(id cycle.TraceID, start time.Time, length time.Duration) {
	bucket, _ := slices.BinarySearch(secondsBuckets[:], length.Seconds())
	root := rootID([16]byte(id))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.latest[bucket] = exemplar.Exemplar{
		Time: start.Add(length), Value: exemplar.NewValue(length.Seconds()), TraceID: id[:], SpanID: root[:],
	}
}

func (*exemplars) Offer(context.Context, time.Time, exemplar.Value, []attribute.KeyValue) {}

func (e *exemplars) Collect(into *[]exemplar.Exemplar) {
	e.mu.Lock()
	defer e.mu.Unlock()
	*into = (*into)[:0]
	for _, x := range e.latest {
		if x.TraceID != nil {
			*into = append(*into, x)
		}
	}
}

// options make them the only exemplars. With exemplar.AlwaysOffFilter the SDK would ask for none.
func (e *exemplars) options() []sdkmetric.Option {
	provide := func(sdkmetric.Aggregation) exemplar.ReservoirProvider {
		return func(attribute.Set) exemplar.Reservoir { return e }
	}
	return []sdkmetric.Option{
		sdkmetric.WithExemplarFilter(func(context.Context) bool { return false }),
		sdkmetric.WithView(sdkmetric.NewView(
			sdkmetric.Instrument{Name: cycleDuration},
			sdkmetric.Stream{ExemplarReservoirProviderSelector: provide},
		)),
	}
}
