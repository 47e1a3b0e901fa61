package otlp

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

const (
	rootKind cycle.KindID = iota
	filterKind
)

// A meteredStream is a stream whose metrics can be read at any time.
type meteredStream struct {
	*Stream
	cycle.Observer
	reader *sdkmetric.ManualReader
}

func (s *meteredStream) AddScheduler(string) (sdkmetric.Reader, func(), error) {
	return s.reader, func() {}, nil
}

func newMeteredStream(t *testing.T) *meteredStream {
	s := &meteredStream{reader: sdkmetric.NewManualReader()}
	telemetry, err := Start(Config{Scraper: s, Notify: func(n diag.Notice) { t.Error(n) }})
	if err != nil {
		t.Fatal(err)
	}
	s.Stream, err = telemetry.Attach(&cycle.Header{Kinds: []cycle.Kind{
		rootKind:   {Level: "root"},
		filterKind: {Level: cycle.PluginLevel, Phase: "filter", Tier: cycle.TierNode},
	}})
	if err != nil {
		t.Fatal(err)
	}
	s.Observer = s.Observers()
	return s
}

// values returns a metric's value for each set of labels. That of a histogram is its sum.
func (s *meteredStream) values(t *testing.T, name string) map[string]float64 {
	var all metricdata.ResourceMetrics
	if err := s.reader.Collect(t.Context(), &all); err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	add := func(labels attribute.Set, v float64) { values[labels.Encoded(attribute.DefaultEncoder())] = v }
	for _, m := range all.ScopeMetrics[0].Metrics {
		if m.Name != name {
			continue
		}
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Value))
			}
		case metricdata.Sum[float64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, p.Value)
			}
		case metricdata.Gauge[int64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, float64(p.Value))
			}
		case metricdata.Gauge[float64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, p.Value)
			}
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				add(p.Attributes, p.Sum)
			}
		}
	}
	return values
}

func (s *meteredStream) expect(t *testing.T, name string, want map[string]float64) {
	t.Helper()
	if diff := cmp.Diff(want, s.values(t, name), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("%s differs (-want +got):\n%s", name, diff)
	}
}

func pluginCall(name string, measured, overhead time.Duration) *cycle.Call {
	return &cycle.Call{Kind: filterKind, Name: name, Result: cycle.Succeeded, Duration: measured, Overhead: overhead}
}

func TestPluginsAreTimedWithoutTheProbesCost(t *testing.T) {
	s := newMeteredStream(t)
	s.ObserveCall(pluginCall("NodeName", 960, 900))
	s.ObserveCall(pluginCall("NodeName", 850, 900))
	s.ObserveCall(pluginCall("NodeAffinity", 5900, 900))
	s.ObserveCall(pluginCall("", 1900, 900))
	s.ObserveCall(&cycle.Call{Kind: rootKind, Name: "a-pod", Result: cycle.Succeeded, Duration: time.Second})
	s.expect(t, "schedprobe.plugin.duration", map[string]float64{
		"phase=filter,plugin=NodeName":     60e-9,
		"phase=filter,plugin=NodeAffinity": 5e-6,
		"phase=filter,plugin=(unreadable)": 1e-6,
	})
}

func TestPluginsPastTheLimitShareOneSeries(t *testing.T) {
	s := newMeteredStream(t)
	for n := range maxPluginSeries + 10 {
		s.ObserveCall(pluginCall(fmt.Sprint("plugin", n), time.Second, 0))
	}
	s.ObserveCall(pluginCall("plugin0", time.Second, 0))
	got := s.values(t, "schedprobe.plugin.duration")
	first, others := got["phase=filter,plugin=plugin0"], got["phase=filter,plugin=(other)"]
	if len(got) != maxPluginSeries+1 || first != 2 || others != 10 {
		t.Errorf("%d series, with %v s for the first plugin and %v s for the others", len(got), first, others)
	}
}

func TestEachOutcomeHasItsSeries(t *testing.T) {
	s := newMeteredStream(t)
	for i, result := range []cycle.Result{cycle.Succeeded, cycle.Failed, cycle.ResultUnknown, cycle.NoReturn} {
		s.ObserveCall(&cycle.Call{Kind: rootKind, Result: result, Duration: time.Second << i})
	}
	s.expect(t, "schedprobe.span.duration", map[string]float64{
		"level=root,outcome=success,phase=,tier=cycle": 1,
		"level=root,outcome=failure,phase=,tier=cycle": 2,
		"level=root,outcome=unknown,phase=,tier=cycle": 4,
	})
}

func TestMetricsShowTheirCoverage(t *testing.T) {
	s := newMeteredStream(t)
	s.ObserveCycle(&cycle.Stats{Returned: true, Complete: true, Detail: cycle.TierObject})
	s.ObserveCycle(&cycle.Stats{Returned: true, Complete: true, Detail: cycle.TierCycle})
	s.ObserveCycle(&cycle.Stats{Returned: true, Detail: cycle.TierNode})
	armed := map[cycle.Tier]time.Duration{cycle.TierCycle: 4 * time.Second, cycle.TierObject: time.Second}
	_ = s.Summary(&cycle.Summary{Elapsed: 10 * time.Second, Missed: 2, Cost: cycle.Cost{Armed: armed}})
	s.expect(t, "schedprobe.cycles.traced", map[string]float64{"tier=cycle": 3, "tier=object": 1, "tier=node": 0})
	s.expect(t, "schedprobe.armed", map[string]float64{"tier=cycle": 4, "tier=object": 1, "tier=node": 0})
	s.expect(t, "schedprobe.attached", map[string]float64{"": 10})
	s.expect(t, "schedprobe.cycles.missed", map[string]float64{"": 2})
}

func TestEveryCounterHasItsMetric(t *testing.T) {
	for _, counter := range cycle.CounterTable {
		s := newMeteredStream(t)
		s.ObserveCycle(&cycle.Stats{})
		stats := &cycle.Stats{}
		*counter.In(&stats.Counters) = cycle.Counted(7)
		s.ObserveCycle(stats)
		*counter.In(&stats.Counters) = cycle.Counted(9)
		stats.Estimated = []cycle.Counter{counter.Name}
		s.ObserveCycle(stats)
		s.expect(t, counter.Metric, map[string]float64{"estimated=false": 7, "estimated=true": 9})
	}
}

func TestObservingAllocatesNothing(t *testing.T) {
	s := newMeteredStream(t)
	call := pluginCall("NodeName", 960, 900)
	stats := &cycle.Stats{Returned: true, Counters: cycle.Counters{NodeTrials: cycle.Counted(1)}}
	allocations := testing.AllocsPerRun(100, func() {
		s.ObserveCall(call)
		s.ObserveCycle(stats)
	})
	if allocations != 0 {
		t.Errorf("a call and a cycle take %v allocations", allocations)
	}
}
