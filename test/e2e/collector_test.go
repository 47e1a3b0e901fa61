package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// A collector is the OpenTelemetry Collector's own OTLP receiver, on loopback.
type collector struct {
	address string
	traces  consumertest.TracesSink
	metrics consumertest.MetricsSink
}

// startCollector starts a receiver that runs until the test ends. If address is empty, it takes a free one.
// The settings are pairs of a key and a value, for the protocol's section of the receiver's configuration.
func startCollector(t *testing.T, protocol, address string, settings ...string) *collector {
	t.Helper()
	if address == "" {
		address = rig.FreeAddress(t)
	}
	ctx := context.Background()
	c := &collector{address: address}
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	nop := receivertest.NewNopSettings(factory.Type())
	keys := map[string]any{}
	for pair := range slices.Chunk(append(settings, "endpoint", address), 2) {
		keys["protocols::"+strings.TrimSuffix(protocol, "/protobuf")+"::"+pair[0]] = pair[1]
	}
	rig.Must(t, confmap.NewFromStringMap(keys).Unmarshal(config))
	_, err := factory.CreateTraces(ctx, nop, config, &c.traces)
	rig.Must(t, err)
	// For one configuration, the factory returns the same receiver for traces and for metrics.
	receiver, err := factory.CreateMetrics(ctx, nop, config, &c.metrics)
	rig.Must(t, err)
	rig.Must(t, receiver.Start(ctx, componenttest.NewNopHost()))
	t.Cleanup(func() { rig.Must(t, receiver.Shutdown(ctx)) })
	return c
}

func (c *collector) spans() (all []ptrace.Span) {
	for _, request := range c.traces.AllTraces() {
		for _, resource := range request.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, s := range scope.Spans().All() {
					all = append(all, s)
				}
			}
		}
	}
	return all
}

// exemplars returns the trace IDs in the exemplars of the histogram of cycle durations.
func (c *collector) exemplars() (all []pcommon.TraceID) {
	for _, export := range c.metrics.AllMetrics() {
		for _, m := range export.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
			if m.Name() == "schedprobe.cycle.duration" {
				for _, e := range m.Histogram().DataPoints().At(0).Exemplars().All() {
					all = append(all, e.TraceID())
				}
			}
		}
	}
	return all
}

// A spanTree holds what both JSON and OTLP say of a span and its children, so that the two can be compared.
type spanTree struct {
	Title, Function, Count string
	Tags                   cycle.Tags
	Start, End             int64
	Refusals               []cycle.Refusal
	Children               []spanTree
}

func (n spanTree) sorted() spanTree {
	slices.SortFunc(n.Children, func(a, b spanTree) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return n
}

func attribute(m pcommon.Map, key string) string {
	if v, ok := m.Get(key); ok {
		return v.AsString()
	}
	return ""
}

func fromOTLP(s ptrace.Span, children map[pcommon.SpanID][]ptrace.Span) spanTree {
	get := func(key string) string { return attribute(s.Attributes(), key) }
	n := spanTree{
		Title: s.Name(), Function: get("code.function.name"), Count: get("count"),
		Start: int64(s.StartTimestamp()), End: int64(s.EndTimestamp()),
		Tags: cycle.Tags{
			Level: get("level"), Phase: get("phase"), Name: get("name"), State: get("state"), Info: get("info"),
		},
	}
	_ = json.Unmarshal([]byte(get("refusals")), &n.Refusals) // Most spans have no refusals.
	for _, c := range children[s.SpanID()] {
		n.Children = append(n.Children, fromOTLP(c, children))
	}
	return n.sorted()
}

func fromJSON(s *cycle.Span, origin int64) spanTree {
	n := spanTree{
		Title: "[" + s.Level + "]" + s.Phase, Function: s.Function, Count: fmt.Sprint(s.Count), Tags: s.Tags,
		Start: origin + int64(s.Offset), End: origin + int64(s.End()), Refusals: s.Refusals,
	}
	for _, c := range s.Children {
		n.Children = append(n.Children, fromJSON(c, origin))
	}
	return n.sorted()
}

// checkTraces fails unless the collector has one trace for each recorded cycle, with the same spans and counters.
func (c *collector) checkTraces(t *testing.T, r *rig.Recording) {
	t.Helper()
	roots, children := map[cycle.TraceID]ptrace.Span{}, map[pcommon.SpanID][]ptrace.Span{}
	for _, s := range c.spans() {
		if strings.HasPrefix(s.Name(), "[wait]") {
			continue
		}
		if s.ParentSpanID().IsEmpty() {
			roots[cycle.TraceID(s.TraceID())] = s
		}
		children[s.ParentSpanID()] = append(children[s.ParentSpanID()], s)
	}
	got := len(children[pcommon.SpanID{}])
	if got != len(r.Cycles) || len(roots) != got || got == 0 {
		t.Fatalf("%d roots in %d traces, of %d cycles", got, len(roots), len(r.Cycles))
	}
	for _, kept := range r.Cycles {
		root := roots[kept.TraceID]
		recorded := fromJSON(kept.Root, kept.Start.UnixNano())
		if diff := cmp.Diff(recorded, fromOTLP(root, children)); diff != "" {
			t.Fatalf("cycle %d (-JSON +OTLP):\n%s", kept.Number, diff)
		}
		for _, counter := range cycle.CounterTable {
			want := counter.In(&kept.Counters).N
			if got := attribute(root.Attributes(), string(counter.Name)); got != fmt.Sprint(want) {
				t.Errorf("cycle %d: %s is %q, want %d", kept.Number, counter.Name, got, want)
			}
		}
	}
}

// totals sums the points of each metric in the latest export, and also returns the resource's attributes.
// A counter of seconds is given in nanoseconds. A histogram is given as its count, and that of spans
// has one total for each level, phase and outcome.
func (c *collector) totals(t *testing.T) (map[string]uint64, pcommon.Map) {
	t.Helper()
	exports := c.metrics.AllMetrics()
	if len(exports) == 0 {
		t.Fatal("no metrics arrived")
	}
	totals := map[string]uint64{}
	resource := exports[len(exports)-1].ResourceMetrics().At(0)
	for _, m := range resource.ScopeMetrics().At(0).Metrics().All() {
		if m.Type() == pmetric.MetricTypeGauge {
			for _, point := range m.Gauge().DataPoints().All() {
				totals[m.Name()] += uint64(point.IntValue()) + uint64(point.DoubleValue())
			}
			continue
		}
		if m.Type() == pmetric.MetricTypeSum {
			for _, point := range m.Sum().DataPoints().All() {
				totals[m.Name()] += uint64(point.IntValue()) + uint64(math.Round(point.DoubleValue()*1e9))
			}
			continue
		}
		for _, point := range m.Histogram().DataPoints().All() {
			a := point.Attributes()
			key := []string{m.Name(), attribute(a, "level"), attribute(a, "phase"), attribute(a, "outcome")}
			totals[strings.TrimSpace(strings.Join(key, " "))] += point.Count()
		}
	}
	return totals, resource.Resource().Attributes()
}
