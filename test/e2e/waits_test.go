package e2e

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func TestIdleYuniKornIsIdle(t *testing.T) {
	s := startRunning(t, "--load", "idle")
	path := rig.Record(t, s, pacedFlags(), func(rig.Probe) { time.Sleep(2 * time.Second) })
	rig.ExpectFirstFinding(t, path, analyze.Idle, analyze.IdleFinding, "No request was pending")
}

func TestEventHandlerThatIsBehindComesFirst(t *testing.T) {
	s := startRunning(t, "--load", "slow-events")
	path := rig.Record(t, s, pacedFlags(), func(rig.Probe) { time.Sleep(5 * time.Second) })
	rig.ExpectFirstFinding(t, path, analyze.BehindOnEvents, analyze.BacklogFinding, "The event handler fell behind")
}

func TestYuniKornsRefusedRequestIsPending(t *testing.T) {
	s := startRunning(t, "--load", "zoned")
	listed := rig.Pending(t, "--pid", fmt.Sprint(s.PID()))
	if len(listed) != 1 {
		t.Fatalf("these are pending: %+v", listed)
	}
	for name, r := range listed {
		isQueuedWithReason := r.Status == cycle.StatusQueued && r.Reason != ""
		if !isQueuedWithReason || r.Attempts != nil || r.WaitedNs <= 0 {
			t.Errorf("it is listed as %+v", r)
		}
		a := rig.Why(t, s, name, 300*time.Millisecond, pacedFlags()...)
		if *a.Status != cycle.StatusQueued {
			t.Errorf("why says that it is %s", *a.Status)
		}
	}
}

func TestSlowWaitsReachTheCollectorAsTraces(t *testing.T) {
	c := startCollector(t, "grpc", "")
	s := rig.YuniKorn(t, "--load", "mixed")
	p := rig.Trace(t, s.PID(), "--budget", "off", "--slow-wait", "1ns",
		"--otlp-endpoint", "http://"+c.address, "--otlp-protocol", "grpc")
	s.Run(10, 0)
	r := p.Stop()
	got, want := map[cycle.TraceID]time.Duration{}, map[cycle.TraceID]time.Duration{}
	for _, span := range c.spans() {
		if span.Name() == "[wait]" {
			got[cycle.TraceID(span.TraceID())] = time.Duration(span.EndTimestamp() - span.StartTimestamp())
		}
	}
	for _, w := range r.Waits {
		want[w.TraceID] = w.Waited
	}
	if !maps.Equal(got, want) || len(got) == 0 {
		t.Errorf("the Collector has the waits %v, want %v", got, want)
	}
}

func TestBacklogReachesTheCollector(t *testing.T) {
	c := startCollector(t, "grpc", "")
	s := rig.YuniKorn(t, "--load", "zoned")
	s.Run(3, 0)
	s.Do("resume")
	rig.Trace(t, s.PID(), "--otlp-endpoint", "http://"+c.address, "--otlp-protocol", "grpc").Stop()
	totals, _ := c.totals(t)
	gauges := map[string]uint64{"requests.pending": 1, "events.pending": 0, "events.lag": 0}
	for name, want := range gauges {
		if got, ok := totals["schedprobe."+name]; !ok || got != want {
			t.Errorf("%s is %d (sent: %t), want %d", name, got, ok, want)
		}
	}
}
