package otlp

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// secondsBuckets reach from one node check to a cycle that is all but stuck.
var secondsBuckets = [...]float64{
	1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60,
}

const cycleDuration = "schedprobe.cycle.duration"

// instruments is the observer that feeds the SDK's instruments. Its options are made
// once, so that it allocates nothing for a call.
type instruments struct {
	provider *sdkmetric.MeterProvider
	// stopScraping takes them away from Prometheus.
	stopScraping func()

	cycles, kept, lost         metric.Int64Counter
	counters                   [len(cycle.CounterTable)]metric.Int64Counter
	cycleDuration, spanLengths metric.Float64Histogram
	// openAge is the age of the open cycle, or 0, and overhead is the cost so far, in nanoseconds.
	openAge, overhead atomic.Int64

	byKind           []outcomes
	byDetail         [cycle.NumTiers]completeness
	exact, estimated []metric.AddOption
}

type outcomes struct{ success, failure []metric.RecordOption }

type completeness struct{ complete, incomplete []metric.AddOption }

// watchedExporter hands errors to the outage, and not to the SDK's global log.
type watchedExporter struct {
	sdkmetric.Exporter
	to     Endpoint
	health *receiverHealth
}

func (w watchedExporter) Export(ctx context.Context, m *metricdata.ResourceMetrics) error {
	err := export(ctx, metrics, func(ctx context.Context) error { return w.Exporter.Export(ctx, m) })
	if partial, ok := asPartialSuccess(err); ok {
		w.health.reportRejection(w.to, partial.why)
		err = nil
	}
	w.health.report(metrics, w.to, err)
	return nil
}

func (t *Telemetry) newInstruments(h *cycle.Header, res *resource.Resource, e *exemplars) (*instruments, error) {
	m, options := &instruments{stopScraping: func() {}}, append(e.options(), sdkmetric.WithResource(res))
	if to := t.config.To.Metrics; to.URL != nil {
		exporter, err := to.metricExporter(t.ctx)
		if err != nil {
			return nil, err
		}
		var every []sdkmetric.PeriodicReaderOption
		if os.Getenv("OTEL_METRIC_EXPORT_INTERVAL") == "" {
			every = append(every, sdkmetric.WithInterval(10*time.Second))
		}
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(watchedExporter{exporter, to, t.health}, every...)))
	}
	if t.config.Scraper != nil {
		reader, stopScraping, err := t.config.Scraper.AddScheduler(h.Profile)
		if err != nil {
			return nil, err
		}
		m.stopScraping, options = stopScraping, append(options, sdkmetric.WithReader(reader))
	}
	m.provider = sdkmetric.NewMeterProvider(options...)
	m.makeOptions(h.Kinds)
	return m, m.makeInstruments(m.provider.Meter(scopeName))
}

func (m *instruments) makeInstruments(meter metric.Meter) error {
	var errs []error
	counter := func(name, unit, about string) metric.Int64Counter {
		c, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(about))
		errs = append(errs, err)
		return c
	}
	histogram := func(name, about string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(about), metric.WithExplicitBucketBoundaries(secondsBuckets[:]...))
		errs = append(errs, err)
		return h
	}
	m.cycles = counter("schedprobe.cycles", "{cycle}", "Scheduling cycles, by the deepest tier that was armed throughout")
	m.kept = counter("schedprobe.cycles.kept", "{cycle}", "Cycles that the keep rules accepted")
	m.lost = counter("schedprobe.events.lost", "{event}", "Events that found the ring buffer full")
	for i, c := range cycle.CounterTable {
		m.counters[i] = counter(c.Metric, c.Unit, c.About+", summed over the complete cycles whose detail is object or node")
	}
	m.cycleDuration = histogram(cycleDuration, "Length of every cycle")
	m.spanLengths = histogram("schedprobe.span.duration", "Length of the calls that were seen; a sample, where their tier is armed in windows")
	// None is a figure too, and a rate needs it to see the first.
	m.ObserveLoss(0)
	m.kept.Add(context.Background(), 0)
	seconds := func(ns *atomic.Int64) metric.Float64ObservableOption {
		return metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
			o.Observe(time.Duration(ns.Load()).Seconds())
			return nil
		})
	}
	_, openErr := meter.Float64ObservableGauge("schedprobe.cycle.open.age", metric.WithUnit("s"), seconds(&m.openAge),
		metric.WithDescription("Age of the cycle that is under way; 0 if there is none"))
	_, overheadErr := meter.Float64ObservableCounter("schedprobe.overhead", metric.WithUnit("s"), seconds(&m.overhead),
		metric.WithDescription("Estimated time that tracing has taken from the scheduler"))
	return errors.Join(append(errs, openErr, overheadErr)...)
}

func (m *instruments) makeOptions(kinds []cycle.Kind) {
	with := func(list ...attribute.KeyValue) metric.MeasurementOption {
		return metric.WithAttributeSet(attribute.NewSet(list...))
	}
	for _, k := range kinds {
		outcome := func(name string) []metric.RecordOption {
			return []metric.RecordOption{with(
				attribute.String("level", k.Level), attribute.String("phase", k.Phase), attribute.Stringer("tier", k.Tier), attribute.String("outcome", name),
			)}
		}
		m.byKind = append(m.byKind, outcomes{outcome("success"), outcome("failure")})
	}
	for tier := range cycle.NumTiers {
		complete := func(is bool) []metric.AddOption {
			return []metric.AddOption{with(attribute.Stringer("detail", tier), attribute.Bool("complete", is))}
		}
		m.byDetail[tier] = completeness{complete(true), complete(false)}
	}
	m.exact, m.estimated = []metric.AddOption{with(attribute.Bool("estimated", false))}, []metric.AddOption{with(attribute.Bool("estimated", true))}
}

func (m *instruments) ObserveCall(kind cycle.KindID, d time.Duration, failed bool) {
	options := m.byKind[kind].success
	if failed {
		options = m.byKind[kind].failure
	}
	m.spanLengths.Record(context.Background(), d.Seconds(), options...)
}

func (m *instruments) ObserveCycle(f *cycle.Figures) {
	ctx, options := context.Background(), m.byDetail[f.Detail].incomplete
	if f.Complete {
		options = m.byDetail[f.Detail].complete
	}
	m.cycles.Add(ctx, 1, options...)
	if f.Returned {
		m.cycleDuration.Record(ctx, f.Duration.Seconds())
	}
	for i := range cycle.CounterTable {
		counter := &cycle.CounterTable[i]
		count := counter.In(&f.Counters)
		options = m.exact
		if f.IsEstimate(counter.Name) {
			options = m.estimated
		}
		if count.Known {
			m.counters[i].Add(ctx, count.N, options...)
		}
	}
}

func (m *instruments) ObserveLoss(events uint64) { m.lost.Add(context.Background(), int64(events)) }
