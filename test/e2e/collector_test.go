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

// startCollector takes a free address if it is given none. settings are keys and values
// of its configuration.
func startCollector(t *testing.T, protocol, address string, settings ...string) *collector {
	t.Helper()
	if address == "" {
		address = rig.FreeAddress(t)
	}
	c, factory, ctx := &collector{address: address}, otlpreceiver.NewFactory(), context.Background()
	config, nop := factory.CreateDefaultConfig(), receivertest.NewNopSettings(factory.Type())
	keys := map[string]any{}
	for pair := range slices.Chunk(append(settings, "endpoint", address), 2) {
		keys["protocols::"+strings.TrimSuffix(protocol, "/protobuf")+"::"+pair[0]] = pair[1]
	}
	rig.Must(t, confmap.NewFromStringMap(keys).Unmarshal(config))
	_, err := factory.CreateTraces(ctx, nop, config, &c.traces)
	rig.Must(t, err)
	receiver, err := factory.CreateMetrics(ctx, nop, config, &c.metrics) // the same one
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

// exemplars returns the traces that the metrics have led to.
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

// A node is what both outputs say of a span.
type node struct {
	Title, Function, Count string
	Tags                   cycle.Tags
	Start, End             int64
	Refusals               []cycle.Refusal
	Children               []node
}

func (n node) sorted() node {
	slices.SortFunc(n.Children, func(a, b node) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return n
}

func attribute(m pcommon.Map, key string) string {
	if v, ok := m.Get(key); ok {
		return v.AsString()
	}
	return ""
}

func fromOTLP(s ptrace.Span, children map[pcommon.SpanID][]ptrace.Span) node {
	get := func(key string) string { return attribute(s.Attributes(), key) }
	n := node{
		Title: s.Name(), Function: get("code.function.name"), Count: get("count"),
		Start: int64(s.StartTimestamp()), End: int64(s.EndTimestamp()),
		Tags: cycle.Tags{
			Level: get("level"), Phase: get("phase"), Name: get("name"), State: get("state"), Info: get("info"),
		},
	}
	_ = json.Unmarshal([]byte(get("refusals")), &n.Refusals) // most spans have none
	for _, c := range children[s.SpanID()] {
		n.Children = append(n.Children, fromOTLP(c, children))
	}
	return n.sorted()
}

func fromJSON(s *cycle.Span, origin int64) node {
	n := node{
		Title: "[" + s.Level + "]" + s.Phase, Function: s.Function, Count: fmt.Sprint(s.Count), Tags: s.Tags,
		Start: origin + int64(s.Offset), End: origin + int64(s.End()), Refusals: s.Refusals,
	}
	for _, c := range s.Children {
		n.Children = append(n.Children, fromJSON(c, origin))
	}
	return n.sorted()
}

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
		if diff := cmp.Diff(fromJSON(kept.Root, kept.Start.UnixNano()), fromOTLP(root, children)); diff != "" {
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

// totals sums the latest export by metric, and for spans by level, phase and outcome.
// A counter of seconds is given in nanoseconds.
func (c *collector) totals(t *testing.T) (map[string]uint64, pcommon.Map) {
	t.Helper()
	exports := c.metrics.AllMetrics()
	if len(exports) == 0 {
		t.Fatal("no metrics arrived")
	}
	totals, resource := map[string]uint64{}, exports[len(exports)-1].ResourceMetrics().At(0)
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
