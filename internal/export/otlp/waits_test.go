package otlp

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

func TestWaitIsOneTraceOfItsStages(t *testing.T) {
	w := cycletest.Wait()
	whole := &item{id: w.TraceID, trees: []tree{{wait: w}}}
	var got []string
	for _, s := range newSpanMaker(resource.Empty()).spansOf([]*item{whole}) {
		line := fmt.Sprint(s.Name(), " from ", s.StartTime().Sub(w.Start.Time), " for ", s.EndTime().Sub(s.StartTime()))
		for _, link := range s.Links() {
			line += fmt.Sprint(", cycle ", link.SpanContext.TraceID()[15])
		}
		for _, event := range s.Events() {
			line += ", " + event.Name
		}
		got = append(got, line)
		if cycle.TraceID(s.SpanContext().TraceID()) != w.TraceID {
			t.Errorf("%s is in another trace", s.Name())
		}
	}
	want := []string{
		"[wait]gated from 0s for 10s",
		"[wait]queued from 10s for 1ms",
		"[wait]attempt from 10.001s for 4ms, cycle 1",
		"[wait]parked from 10.005s for 24s",
		"[wait]backingOff from 34.005s for 1s",
		"[wait]attempt from 35.005s for 2ms, cycle 2",
		"[wait]binding from 35.007s for 8s",
		"[wait] from 0s for 43.007s, cycle 1, cycle 2, created, woken, bound",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyStagesThatWereSeenHaveASeries(t *testing.T) {
	s := newMeteredStream(t)
	observer := s.LifecycleObservers()[0]
	observer.ObserveWait(cycletest.Wait())
	s.expect(t, "schedprobe.wait.duration", map[string]float64{"": 43.007})
	s.expect(t, "schedprobe.wait.stage.duration", map[string]float64{
		"stage=gated": 10, "stage=queued": 0.001, "stage=attempt": 0.006, "stage=parked": 24, "stage=backingOff": 1,
		"stage=binding": 8,
	})

	load := &cycle.Load{Backlog: []cycle.Backlog{{Requests: map[cycle.Status]int64{cycle.StatusQueued: 3}}}}
	observer.ObserveLoad(load)
	s.expect(t, "schedprobe.requests.pending", map[string]float64{"stage=queued": 3})
	s.expect(t, "schedprobe.bindings.open", map[string]float64{})

	load.Bindings = &cycle.BindingTotals{Open: cycle.OpenBindings{InFlight: cycle.Seen(53, 0), Age: time.Minute}}
	observer.ObserveLoad(load)
	s.expect(t, "schedprobe.bindings.open", map[string]float64{"": 53})
	s.expect(t, "schedprobe.binding.open.age", map[string]float64{"": 60})
}
