package e2e

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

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
	traces  consumertest.TracesSink
	metrics consumertest.MetricsSink
}

func freeAddress(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer l.Close()
	return l.Addr().String()
}

func startCollector(t *testing.T, protocol, address string) *collector {
	t.Helper()
	c, factory, ctx := &collector{}, otlpreceiver.NewFactory(), context.Background()
	config, settings := factory.CreateDefaultConfig(), receivertest.NewNopSettings(factory.Type())
	key := "protocols::" + strings.TrimSuffix(protocol, "/protobuf") + "::endpoint"
	rig.Must(t, confmap.NewFromStringMap(map[string]any{key: address}).Unmarshal(config))
	_, err := factory.CreateTraces(ctx, settings, config, &c.traces)
	rig.Must(t, err)
	receiver, err := factory.CreateMetrics(ctx, settings, config, &c.metrics) // the same one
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

// A node is what both outputs say of a span.
type node struct {
	Title, Function, Count string
	Tags                   cycle.Tags
	Start, End             int64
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
		Title: s.Name(), Function: get("code.function.name"), Count: get("count"), Start: int64(s.StartTimestamp()), End: int64(s.EndTimestamp()),
		Tags: cycle.Tags{Level: get("level"), Phase: get("phase"), Name: get("name"), State: get("state"), Info: get("info")},
	}
	for _, c := range children[s.SpanID()] {
		n.Children = append(n.Children, fromOTLP(c, children))
	}
	return n.sorted()
}

func fromJSON(s *cycle.Span, origin int64) node {
	n := node{
		Title: "[" + s.Level + "]" + s.Phase, Function: s.Function, Count: fmt.Sprint(s.Count), Tags: s.Tags,
		Start: origin + int64(s.Offset), End: origin + int64(s.End()),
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
		if s.ParentSpanID().IsEmpty() {
			roots[cycle.TraceID(s.TraceID())] = s
		}
		children[s.ParentSpanID()] = append(children[s.ParentSpanID()], s)
	}
	if got := len(children[pcommon.SpanID{}]); got != len(r.Cycles) || len(roots) != got || got == 0 {
		t.Fatalf("%d roots in %d traces, of %d cycles", got, len(roots), len(r.Cycles))
	}
	for _, kept := range r.Cycles {
		root := roots[kept.TraceID]
		if diff := cmp.Diff(fromJSON(kept.Root, kept.Start.UnixNano()), fromOTLP(root, children)); diff != "" {
			t.Fatalf("cycle %d (-JSON +OTLP):\n%s", kept.Number, diff)
		}
		for i, count := range kept.Counters.All() {
			if got := attribute(root.Attributes(), string(cycle.CounterNames[i])); got != fmt.Sprint(count.N) {
				t.Errorf("cycle %d: %s is %q, want %d", kept.Number, cycle.CounterNames[i], got, count.N)
			}
		}
	}
}

// totals sums the latest export by metric, and for spans by level, phase and outcome.
func (c *collector) totals(t *testing.T) (map[string]uint64, pcommon.Map) {
	t.Helper()
	exports := c.metrics.AllMetrics()
	if len(exports) == 0 {
		t.Fatal("no metrics arrived")
	}
	totals, resource := map[string]uint64{}, exports[len(exports)-1].ResourceMetrics().At(0)
	for _, m := range resource.ScopeMetrics().At(0).Metrics().All() {
		if m.Type() == pmetric.MetricTypeGauge {
			totals[m.Name()] = uint64(m.Gauge().DataPoints().At(0).DoubleValue())
			continue
		}
		if m.Type() == pmetric.MetricTypeSum {
			for _, point := range m.Sum().DataPoints().All() {
				totals[m.Name()] += uint64(point.IntValue())
			}
			continue
		}
		for _, point := range m.Histogram().DataPoints().All() {
			a := point.Attributes()
			totals[strings.TrimSpace(strings.Join([]string{m.Name(), attribute(a, "level"), attribute(a, "phase"), attribute(a, "outcome")}, " "))] += point.Count()
		}
	}
	return totals, resource.Resource().Attributes()
}

func wantedTotals(s *cycle.Summary) map[string]uint64 {
	sum := func(c cycle.Counter) uint64 { return uint64(s.Counters[c].Sum.N) }
	want := map[string]uint64{
		"schedprobe.cycles": s.Cycles, "schedprobe.cycle.duration": s.Cycles, "schedprobe.cycles.kept": s.Kept, "schedprobe.overhead": 0, "schedprobe.events.lost": 0, "schedprobe.cycle.open.age": 0,
		"schedprobe.requests.tried": sum(cycle.RequestsTried), "schedprobe.requests.placed": sum(cycle.RequestsPlaced), "schedprobe.nodes.used": sum(cycle.NodesUsed),
		"schedprobe.node.trials": sum(cycle.NodeTrials), "schedprobe.nodes.rejected": sum(cycle.NodesRejected),
	}
	for _, op := range s.Operations {
		for outcome, n := range map[string]uint64{"success": op.Successes, "failure": op.Failures} {
			if n > 0 {
				want[fmt.Sprint("schedprobe.span.duration ", op.Level, " ", op.Phase, " ", outcome)] = n
			}
		}
	}
	return want
}

func TestCollectorGetsWhatJSONHas(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		for _, by := range []string{"flags", "variables"} {
			t.Run(protocol+" by "+by, func(t *testing.T) {
				address := freeAddress(t)
				c := startCollector(t, protocol, address)
				s := rig.YuniKorn(t, "--load", "mixed")
				cmd := rig.TraceCommand(s.PID(), "--all", "--budget", "off", "--format", "json")
				service := "yunikorn"
				if by == "flags" {
					cmd.Args = append(cmd.Args, "--otlp-endpoint", "http://"+address, "--otlp-protocol", protocol)
				} else {
					service = "batch-scheduler"
					cmd.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + address + "/", "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol, "OTEL_SERVICE_NAME=" + service}
				}
				p := rig.Attach(t, cmd)
				s.Run(25, 0)
				r := p.Stop()

				c.checkTraces(t, &r)
				totals, resource := c.totals(t)
				if diff := cmp.Diff(wantedTotals(&r.Summary), totals); diff != "" {
					t.Errorf("metrics (-summary +OTLP):\n%s", diff)
				}
				if attribute(resource, "service.name") != service || attribute(resource, "process.pid") != fmt.Sprint(s.PID()) {
					t.Errorf("the resource is %v", resource.AsRaw())
				}
				if since := time.Since(r.Cycles[0].Start.Time); since < 0 || since > time.Hour {
					t.Errorf("the first cycle began at %v", r.Cycles[0].Start)
				}
			})
		}
	}
}

func TestEndpointThatIsDown(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			s, address := rig.YuniKorn(t, "--load", "idle"), freeAddress(t)
			s.Do("resume")
			flags := []string{"--all", "--otlp-endpoint", "http://" + address, "--otlp-protocol", protocol}
			p := rig.Trace(t, s.PID(), append(flags, "--count", "3")...)
			code := p.Wait()
			r, said := rig.Parse(t, p.Stdout.String()), p.Stderr.String()
			if code != 1 || len(r.Cycles) != 3 || r.Summary.Dropped != 3 || strings.Count(said, address+": ") > 2 ||
				strings.Count(said, "probe: warning: send") != 1 || !strings.Contains(said, "connection refused") {
				t.Errorf("exit %d, %d cycles, %d dropped:\n%s", code, len(r.Cycles), r.Summary.Dropped, said)
			}

			p = rig.Trace(t, s.PID(), flags...)
			p.Await(&p.Stderr, "connection refused")
			c := startCollector(t, protocol, address)
			p.Await(&p.Stderr, "takes data again")
			r = p.Stop()
			if r.Summary.Dropped > 0 || c.traces.SpanCount() < len(r.Cycles) {
				t.Errorf("after a short outage, %d spans arrived of %d cycles, and %d cycles were dropped", c.traces.SpanCount(), len(r.Cycles), r.Summary.Dropped)
			}
		})
	}
}

func TestAsyncWorkJoinsItsCyclesTrace(t *testing.T) {
	address := freeAddress(t)
	c := startCollector(t, "http/protobuf", address)
	r := rig.CheckValues(t, "fixture", "--otlp-endpoint", "http://"+address)
	children := map[pcommon.SpanID][]ptrace.Span{}
	for _, s := range c.spans() {
		if children[s.ParentSpanID()] = append(children[s.ParentSpanID()], s); cycle.TraceID(s.TraceID()) != r.Cycles[0].TraceID {
			t.Errorf("%s is in another trace", s.Name())
		}
	}
	root := *r.Cycles[0].Root
	root.Children = append(root.Children, r.Async[0].Root)
	if diff := cmp.Diff(fromJSON(&root, r.Cycles[0].Start.UnixNano()), fromOTLP(children[pcommon.SpanID{}][0], children)); diff != "" {
		t.Errorf("(-JSON +OTLP):\n%s", diff)
	}
}
