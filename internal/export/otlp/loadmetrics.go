package otlp

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// waitBuckets reach from a request that is placed at once to one that waits for a day.
var waitBuckets = [...]float64{
	0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400,
}

// loadInstruments is the cycle.LifecycleObserver that records the metrics of waits and of the
// backlog. What a scheduler does not have, or what cannot be read, has no series.
type loadInstruments struct {
	wait, stage metric.Float64Histogram
	stages      map[cycle.Stage][]metric.RecordOption
	byStage     map[cycle.Stage]time.Duration
	// load is the latest, or nil.
	load atomic.Pointer[cycle.Load]

	pending, events, bindings metric.Int64ObservableGauge
	lag, bindingAge           metric.Float64ObservableGauge
	loop, slowBindings        metric.Float64ObservableCounter
	process                   processInstruments
}

func newLoadInstruments(meter metric.Meter) (*loadInstruments, error) {
	m := &instrumentMaker{meter: meter}
	in := &loadInstruments{
		wait: m.histogram("schedprobe.wait.duration",
			"Time from a request's creation to its binding, for the bindings that were seen", waitBuckets[:]),
		stage: m.histogram("schedprobe.wait.stage.duration",
			"Time that a request spent in each stage of its wait, for the bindings that were seen", waitBuckets[:]),
		pending:  m.gauge("schedprobe.requests.pending", "{request}", "Requests that wait, by their stage"),
		events:   m.gauge("schedprobe.events.pending", "{event}", "Events that wait in a channel of the scheduler"),
		bindings: m.gauge("schedprobe.bindings.open", "{binding}", "Bindings that are in flight"),
		lag:      m.ageGauge("schedprobe.events.lag", "Lower bound on the age of the oldest event in a channel"),
		bindingAge: m.ageGauge("schedprobe.binding.open.age",
			"Age of the oldest binding in flight; 0 if there is none"),
		loop:         m.seconds("schedprobe.loop", "Estimated wall time of the scheduling loop, by activity"),
		slowBindings: m.seconds("schedprobe.bindings.slow", "Estimated time of slow bindings, by what they waited for"),
		process:      newProcessInstruments(m),
		stages:       map[cycle.Stage][]metric.RecordOption{},
		byStage:      map[cycle.Stage]time.Duration{},
	}
	for _, stage := range cycle.Stages {
		in.stages[stage] = []metric.RecordOption{with(attribute.String("stage", string(stage)))}
	}
	_, err := meter.RegisterCallback(in.collect, append(in.process.all(),
		in.pending, in.events, in.bindings, in.lag, in.bindingAge, in.loop, in.slowBindings)...)
	m.check(err)
	return in, m.err
}

// ObserveWait implements cycle.LifecycleObserver.
func (in *loadInstruments) ObserveWait(w *cycle.Wait) {
	ctx := context.Background()
	in.wait.Record(ctx, w.Waited.Seconds())
	for stage, length := range w.ByStage(in.byStage) {
		in.stage.Record(ctx, length.Seconds(), in.stages[stage]...)
	}
}

// ObserveLoad implements cycle.LifecycleObserver.
func (in *loadInstruments) ObserveLoad(l *cycle.Load) { in.load.Store(l) }

func (in *loadInstruments) collect(_ context.Context, o metric.Observer) error {
	l := in.load.Load()
	if l == nil {
		return nil
	}
	for _, use := range cycle.Uses {
		o.ObserveFloat64(in.loop, l.Split.Uses[use].Seconds(), with(attribute.String("use", string(use))))
	}
	in.process.collect(l.Process, o)
	latest := &l.Backlog[len(l.Backlog)-1]
	for status, n := range latest.Requests {
		if status != cycle.StatusBinding {
			o.ObserveInt64(in.pending, n, with(attribute.String("stage", string(status))))
		}
	}
	for _, c := range l.Channels {
		if n, known := latest.Events[c.Name]; known {
			channel := with(attribute.String("channel", c.Name))
			o.ObserveInt64(in.events, n, channel)
			o.ObserveFloat64(in.lag, c.Lag.Seconds(), channel)
		}
	}
	if b := l.Bindings; b != nil {
		o.ObserveInt64(in.bindings, int64(b.Open.InFlight.Value))
		o.ObserveFloat64(in.bindingAge, b.Open.Age.Seconds())
		for _, cause := range cycle.BindingCauses {
			labels := with(attribute.String("cause", string(cause)))
			o.ObserveFloat64(in.slowBindings, b.Slow[cause].Time.Seconds(), labels)
		}
	}
	return nil
}
