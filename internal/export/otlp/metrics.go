package otlp

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// secondsBuckets reach from one node check to a cycle that is all but stuck.
var secondsBuckets = [...]float64{
	1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005,
	0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60,
}

const cycleDuration = "schedprobe.cycle.duration"

// instruments is the cycle.Observer that records one attachment's metrics. Their labels are
// made once, so that it allocates nothing for a call.
type instruments struct {
	labels *labels

	cycles, traced, kept, lost                  metric.Int64Counter
	counters                                    [len(cycle.CounterTable)]metric.Int64Counter
	cycleDuration, spanDuration, pluginDuration metric.Float64Histogram

	// The metrics that are read when they are collected come from these.
	openAge atomic.Int64
	totals  atomic.Pointer[totals]
}

// totals are the figures of the latest summary. They change together, so that their ratios are right.
type totals struct {
	elapsed time.Duration
	cost    cycle.Cost
	missed  uint64
}

func newInstruments(meter metric.Meter, kinds []cycle.Kind) (*instruments, error) {
	in := &instruments{labels: newLabels(kinds)}
	in.totals.Store(&totals{})
	m := &instrumentMaker{meter: meter}
	in.makeRecorded(m)
	in.makeCollected(m)
	if m.err != nil {
		return nil, m.err
	}
	// A rate needs a series to begin at 0 to see its first increase.
	in.kept.Add(context.Background(), 0)
	in.lost.Add(context.Background(), 0)
	for _, tier := range in.labels.tiers {
		in.traced.Add(context.Background(), 0, tier...)
	}
	return in, nil
}

// makeRecorded makes the instruments that are updated for each call or cycle.
func (in *instruments) makeRecorded(m *instrumentMaker) {
	in.cycles = m.counter("schedprobe.cycles", "{cycle}",
		"Scheduling cycles that were seen, by the deepest tier that was traced for the whole cycle")
	in.traced = m.counter("schedprobe.cycles.traced", "{cycle}", "Cycles in which every call of a tier was seen")
	in.kept = m.counter("schedprobe.cycles.kept", "{cycle}", "Cycles that the keep rules accepted")
	in.lost = m.counter("schedprobe.events.lost", "{event}", "Events that were lost because the ring buffer was full")
	for i, c := range cycle.CounterTable {
		in.counters[i] = m.counter(c.Metric, c.Unit, c.About+", summed over the cycles in which this was measured")
	}
	in.cycleDuration = m.histogram(cycleDuration,
		"Length of the timed cycles. They are a fair sample if the budget does not allow timing every cycle",
		secondsBuckets[:])
	in.spanDuration = m.histogram("schedprobe.span.duration",
		"Length of the calls that were seen. They are a sample if their tier is traced only part of the time",
		secondsBuckets[:])
	in.pluginDuration = m.histogram("schedprobe.plugin.duration",
		"Length of the plugins' calls that were seen, without the estimated cost of the probes", secondsBuckets[:])
}

// makeCollected makes the instruments that are read when the metrics are collected.
func (in *instruments) makeCollected(m *instrumentMaker) {
	openAge := m.ageGauge("schedprobe.cycle.open.age", "Age of the cycle that is under way; 0 if there is none")
	overhead := m.seconds("schedprobe.overhead", "Estimated time that tracing has taken from the scheduler")
	busy := m.seconds("schedprobe.busy", "Time in cycles, with an estimate for those that were not timed")
	attached := m.seconds("schedprobe.attached", "Time since probe attached to the scheduler")
	armed := m.seconds("schedprobe.armed",
		"Time for which a tier's probes were in place. No cycles are counted while the cycle tier has no probes")
	missed, err := m.meter.Int64ObservableCounter("schedprobe.cycles.missed", metric.WithUnit("{cycle}"),
		metric.WithDescription("Cycles whose first event was lost. No other metric includes them"))
	m.check(err)
	_, err = m.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveFloat64(openAge, time.Duration(in.openAge.Load()).Seconds())
		t := in.totals.Load()
		o.ObserveFloat64(overhead, t.cost.Overhead.Seconds())
		o.ObserveFloat64(busy, t.cost.Busy.Seconds())
		o.ObserveFloat64(attached, t.elapsed.Seconds())
		for tier := range cycle.NumTiers {
			o.ObserveFloat64(armed, t.cost.Armed[tier].Seconds(), with(attribute.Stringer("tier", tier)))
		}
		o.ObserveInt64(missed, int64(t.missed))
		return nil
	}, openAge, overhead, busy, attached, armed, missed)
	m.check(err)
}

// ObserveCall implements cycle.Observer.
func (in *instruments) ObserveCall(c *cycle.Call) {
	if c.Stray || c.Untimed || c.Result == cycle.NoReturn {
		return
	}
	ctx := context.Background()
	in.spanDuration.Record(ctx, c.Duration.Seconds(), in.labels.ofSpan(c.Kind, c.Result)...)
	if labels := in.labels.ofPlugin(c.Kind, c.Name); labels != nil {
		in.pluginDuration.Record(ctx, max(c.Duration-c.Overhead, 0).Seconds(), labels...)
	}
}

// ObserveCycle implements cycle.Observer.
func (in *instruments) ObserveCycle(s *cycle.Stats) {
	ctx := context.Background()
	in.cycles.Add(ctx, 1, in.labels.details[s.Detail].of(s.Complete)...)
	for tier := range cycle.NumTiers {
		if s.Sees(tier) {
			in.traced.Add(ctx, 1, in.labels.tiers[tier]...)
		}
	}
	if s.Sees(cycle.TierCycle) {
		in.cycleDuration.Record(ctx, s.Duration.Seconds())
	}
	for i := range cycle.CounterTable {
		counter := &cycle.CounterTable[i]
		if count := counter.In(&s.Counters); count.Known {
			in.counters[i].Add(ctx, count.N, in.labels.estimated.of(s.IsEstimate(counter.Name))...)
		}
	}
}

// ObserveDrop implements cycle.Observer.
func (*instruments) ObserveDrop(uint64) {}

// ObserveLoss implements cycle.Observer.
func (in *instruments) ObserveLoss(events uint64) { in.lost.Add(context.Background(), int64(events)) }

func (in *instruments) takeSummary(s *cycle.Summary) {
	in.totals.Store(&totals{elapsed: s.Elapsed, cost: s.Cost, missed: s.Missed})
}
