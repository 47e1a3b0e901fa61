package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// wantedTotals returns what collector.totals must return for a run with this summary.
func wantedTotals(s *cycle.Summary) map[string]uint64 {
	want := map[string]uint64{
		"schedprobe.cycles":              s.Cycles,
		"schedprobe.cycle.duration":      s.Cycles,
		"schedprobe.cycles.kept":         s.Kept,
		"schedprobe.cycles.missed":       0,
		"schedprobe.events.lost":         0,
		"schedprobe.cycle.open.age":      0,
		"schedprobe.busy":                uint64(s.Cost.Busy),
		"schedprobe.overhead":            uint64(s.Cost.Overhead),
		"schedprobe.attached":            uint64(s.Elapsed),
		"schedprobe.wait.duration":       s.Waits.Total.Count,
		"schedprobe.wait.stage.duration": s.Waits.Stages[cycle.StageQueued].Count,
	}
	process := s.Load.Process
	want["schedprobe.scheduler.cpu"] = uint64(process.Whole.CPU)
	want["schedprobe.scheduler.runtime.cpu"] = uint64(process.Whole.Collector + process.Whole.Program)
	want["schedprobe.scheduler.heap.live"] = process.Heap.Live
	want["schedprobe.scheduler.goroutines"] = uint64(process.Goroutines.Count.Value)
	want["schedprobe.host.cpu"] = uint64(process.Whole.HostWanted)
	if process.Quota > 0 { // The tests themselves are running under a CPU quota.
		want["schedprobe.scheduler.throttled"] = uint64(process.Whole.Throttled)
	}
	for tier := range cycle.NumTiers {
		want["schedprobe.cycles.traced"] += s.Traced[tier]
		want["schedprobe.armed"] += uint64(s.Cost.Armed[tier])
	}
	for _, counter := range cycle.CounterTable {
		want[counter.Metric] = uint64(s.Counters[counter.Name].Sum.N)
	}
	for _, op := range s.Operations {
		outcomes := map[string]uint64{"success": op.Successes, "failure": op.Failures, "unknown": op.Unknown}
		for outcome, n := range outcomes {
			if n > 0 {
				want[fmt.Sprint("schedprobe.span.duration ", op.Level, " ", op.Phase, " ", outcome)] = n
			}
		}
	}
	return want
}

func TestCollectorGetsWhatJSONHas(t *testing.T) {
	for _, protocol := range protocols {
		for _, by := range []string{"flags", "variables"} {
			t.Run(protocol+" by "+by, func(t *testing.T) {
				address := rig.FreeAddress(t)
				c := startCollector(t, protocol, address)
				s := rig.YuniKorn(t, "--load", "mixed")
				cmd := rig.TraceCommand(s.PID(), "--all", "--budget", "off", "--format", "json")
				service := "yunikorn"
				if by == "flags" {
					cmd.Args = append(cmd.Args, "--otlp-endpoint", "http://"+address, "--otlp-protocol", protocol)
				} else {
					service = "batch-scheduler"
					cmd.Env = []string{
						"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + address + "/",
						"OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol,
						"OTEL_SERVICE_NAME=" + service,
					}
				}
				p := rig.Attach(t, cmd)
				s.Run(25, 0)
				r := p.Stop()

				c.checkTraces(t, &r)
				totals, resource := c.totals(t)
				// This metric comes from the latest reading of the scheduler's memory.
				// The summary may come from a different one.
				delete(totals, "schedprobe.loop")
				if diff := cmp.Diff(wantedTotals(&r.Summary), totals); diff != "" {
					t.Errorf("metrics (-summary +OTLP):\n%s", diff)
				}
				name, pid := attribute(resource, "service.name"), attribute(resource, "process.pid")
				if name != service || pid != fmt.Sprint(s.PID()) {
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
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			s, address := rig.YuniKorn(t, "--load", "idle"), rig.FreeAddress(t)
			s.Do("resume")
			flags := []string{"--all", "--otlp-endpoint", "http://" + address, "--otlp-protocol", protocol}
			p := rig.Trace(t, s.PID(), append(flags, "--count", "3")...)
			code := p.Wait()
			r, said := rig.Parse(t, p.Stdout.String()), p.Stderr.String()
			if code != 1 || len(r.Cycles) != 3 || r.Summary.Dropped != 3 {
				t.Errorf("exit %d, %d cycles, %d dropped:\n%s", code, len(r.Cycles), r.Summary.Dropped, said)
			}
			warnedOnce := strings.Count(said, "probe: warning: send") == 1 && strings.Count(said, address+": ") <= 2
			if !warnedOnce || !strings.Contains(said, "connection refused") {
				t.Errorf("want one warning of a refused connection:\n%s", said)
			}

			p = rig.Trace(t, s.PID(), flags...)
			p.Await(&p.Stderr, "connection refused")
			c := startCollector(t, protocol, address)
			p.Await(&p.Stderr, "takes data again")
			r = p.Stop()
			if r.Summary.Dropped > 0 || c.traces.SpanCount() < len(r.Cycles) {
				t.Errorf("after a short outage, %d spans arrived of %d cycles, and %d cycles were dropped",
					c.traces.SpanCount(), len(r.Cycles), r.Summary.Dropped)
			}
		})
	}
}

func TestAsyncWorkJoinsItsCyclesTrace(t *testing.T) {
	address := rig.FreeAddress(t)
	c := startCollector(t, "http/protobuf", address)
	r := rig.CheckValues(t, "fixture", "--otlp-endpoint", "http://"+address)
	children := map[pcommon.SpanID][]ptrace.Span{}
	for _, s := range c.spans() {
		children[s.ParentSpanID()] = append(children[s.ParentSpanID()], s)
		if cycle.TraceID(s.TraceID()) != r.Cycles[0].TraceID {
			t.Errorf("%s is in another trace", s.Name())
		}
	}
	root := *r.Cycles[0].Root
	root.Children = append(root.Children, r.Async[0].Root)
	want := fromJSON(&root, r.Cycles[0].Start.UnixNano())
	if diff := cmp.Diff(want, fromOTLP(children[pcommon.SpanID{}][0], children)); diff != "" {
		t.Errorf("(-JSON +OTLP):\n%s", diff)
	}
}
