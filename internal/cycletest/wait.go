package cycletest

import (
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Wait returns the wait of a pod that was gated, refused, woken, and bound behind a rate limit.
func Wait() *cycle.Wait {
	w := &cycle.Wait{
		Name: "default/late", Status: cycle.StatusBound, Start: Example().Start, Attempts: cycle.Counted(2),
		Node: "node-7", TraceID: cycle.TraceID{15: 9},
	}
	for _, step := range []cycle.Step{
		{Stage: cycle.StageCreated},
		{Stage: cycle.StageGated, Duration: new(10 * time.Second), Reason: "scheduling gate example.com/approval"},
		{Stage: cycle.StageQueued, Duration: new(time.Millisecond)},
		{
			Stage: cycle.StageAttempt, Duration: new(4 * time.Millisecond), Cycle: new(uint64(1)),
			TraceID: cycle.TraceID{15: 1}, Failed: true, Reason: "0/3 nodes are available: 3 Insufficient cpu.",
			Node: "node-7", Victims: &cycle.Victims{Count: cycle.Seen(2, 0), Names: []string{"default/small"}},
		},
		{Stage: cycle.StageParked, Duration: new(24 * time.Second)},
		{Stage: cycle.StageWoken, Reason: "AssignedPodDelete"},
		{Stage: cycle.StageBackingOff, Duration: new(time.Second)},
		{
			Stage: cycle.StageAttempt, Duration: new(2 * time.Millisecond), Cycle: new(uint64(2)),
			TraceID: cycle.TraceID{15: 2}, Node: "node-7",
		},
		{
			Stage: cycle.StageBinding, Duration: new(8 * time.Second),
			Causes: map[cycle.BindingCause]time.Duration{cycle.RateLimit: 7 * time.Second},
		},
		{Stage: cycle.StageBound},
	} {
		step.Start.Time = w.Start.Add(w.Waited)
		if step.Duration != nil {
			w.Waited += *step.Duration
		}
		w.Timeline = append(w.Timeline, step)
	}
	return w
}

// Listing returns one of so many pods, which take turns at being parked, gated and queued.
func Listing(pods int) *cycle.Listing {
	l := &cycle.Listing{Time: cycle.Time{Time: Example().Start.Add(time.Hour)}, Took: time.Millisecond}
	for i := range pods {
		waited := time.Duration(pods-i) * time.Second
		w := &cycle.Wait{
			Name: fmt.Sprint("default/pod-", i), Start: cycle.Time{Time: l.Time.Add(-waited)}, Waited: waited,
			Attempts: cycle.Counted(0),
		}
		switch i % 3 {
		case 0:
			w.Status, w.Attempts = cycle.StatusParked, cycle.Counted(3)
			w.Reason = fmt.Sprintf("0/%d nodes are available: %[1]d Insufficient cpu.", 100+i)
		case 1:
			w.Status, w.Reason = cycle.StatusGated, "scheduling gate example.com/approval"
		default:
			w.Status, w.Place, w.Priority = cycle.StatusQueued, i/3+1, new(int64(-i))
		}
		w.Timeline = []cycle.Step{{Stage: cycle.Stage(w.Status), Start: w.Start, Duration: &waited, Open: true}}
		l.Requests = append(l.Requests, w)
	}
	return l
}
