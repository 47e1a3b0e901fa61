package totals

import (
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// named returns the consumer with a name at some level.
func named(t *testing.T, s *cycle.Summary, level, name string) *cycle.Consumer {
	t.Helper()
	for _, r := range s.Breakdown.Rankings {
		for i := range r.Consumers {
			if r.Level == level && r.Consumers[i].Name == name {
				return &r.Consumers[i]
			}
		}
	}
	t.Fatalf("no %s is named %s", level, name)
	return nil
}

func TestDroppedCycleIsNotTheLatestAttempt(t *testing.T) {
	f := newFeed(Options{})
	f.try("a", ms, "no room", nil)
	f.endCycle()
	f.try("a", ms, "wrong zone", nil)
	f.try("b", ms, "wrong zone", nil)
	f.ObserveDrop(f.number)
	s := f.final()
	if latest := named(t, s, "request", "a-exec").Latest; latest.Cycle != 0 || latest.Info != "no room" {
		t.Errorf("the latest attempt is %+v", latest)
	}
	if latest := named(t, s, "request", "b-exec").Latest; latest != nil {
		t.Errorf("a request of only the dropped cycle has the attempt %+v", latest)
	}
}

func TestPlacementWithNoCallCountsBeforeAnyRequestWasSeen(t *testing.T) {
	f := newFeed(Options{})
	f.ObserveCall(&cycle.Call{Kind: appKind, Name: "gang", State: "Replaced", Result: cycle.Succeeded, Count: 1})
	f.endCycle(cycle.Placement{Request: "member", Node: "node-1"})
	if placed := named(t, f.final(), "app", "gang").Placed; placed != 1 {
		t.Errorf("the application has %d placements, want 1", placed)
	}
}

func TestUnreadableOutcomeLeavesRepeatsALowerBound(t *testing.T) {
	f := newFeed(Options{})
	for i := range 5 {
		if i == 3 {
			f.ObserveCall(&cycle.Call{
				Kind: requestKind, Name: "a-exec", Result: cycle.ResultUnknown, Count: 1, Cycle: f.number,
			})
		} else {
			f.try("a", ms, "no room", nil)
		}
		f.endCycle()
	}
	repeats := f.final().Breakdown.Repeats
	if len(repeats) != 1 || repeats[0].Cycles != cycle.Seen(4, cycle.NotReadable) {
		t.Errorf("the repeats are %+v", repeats)
	}
}

func TestUnreadableReasonMayBeAnyOther(t *testing.T) {
	f := newFeed(Options{})
	for _, reason := range []string{"no room", "no room", cycle.Unreadable} {
		f.try("a", ms, reason, nil)
		f.endCycle()
	}
	got := f.final().Breakdown.Reasons[0]
	want := cycle.Figure{Kind: cycle.Estimate, Value: 2, Low: 2, High: 3, Gaps: cycle.NotReadable}
	if got.Reason != "no room" || got.Calls != want {
		t.Errorf("the first reason is %+v", got)
	}
}

func TestHitsWithNoRecordWidenShares(t *testing.T) {
	f := newFeed(Options{})
	f.try("a", 10*ms, "no room", nil)
	f.try("b", 10*ms, "no room", nil)
	f.ObserveCycle(&cycle.Stats{
		Duration: 20 * ms, Overhead: 1, Detail: cycle.TierObject, Complete: true, Returned: true,
	})
	s := &cycle.Summary{Events: 10, Cost: cycle.Cost{Hits: 12, HitCost: ms}}
	f.Summarize(s)
	// Without the 2 ms of those hits, it took 8 or 10 ms of 18.
	if share := named(t, s, "app", "a").Share; share.Low > 8.0/18 || share.High < 10.0/18 {
		t.Errorf("its share is %+v", share)
	}
}
