package lifecycle

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestProcessUseIsOnlyWhatChangedBetweenLooks(t *testing.T) {
	var m processMeter
	for second, look := range []ProcessLook{
		{Cgroup: "a", Totals: cycle.ProcessUse{CPU: 100, Periods: 50, ThrottledPeriods: 40}},
		{Cgroup: "a", Totals: cycle.ProcessUse{CPU: 101, Periods: 60, ThrottledPeriods: 42, Collector: 70, Program: 9}},
		// It has moved to another cgroup, and the collector's record could not be read.
		{Cgroup: "b", Totals: cycle.ProcessUse{CPU: 102, Periods: 90, ThrottledPeriods: 80}},
		{Cgroup: "b", Totals: cycle.ProcessUse{
			CPU: 103, Periods: 91, ThrottledPeriods: 81, Collector: 75, Program: 11,
		}},
	} {
		m.add(look, epoch.Add(time.Duration(second)*time.Second))
	}
	want := cycle.ProcessUse{
		Duration: 3 * time.Second, CPU: 3, Periods: 11, ThrottledPeriods: 3, Collector: 5, Program: 2,
	}
	if got := m.result().Whole; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRecentUseForgetsAndTheFirstCountStays(t *testing.T) {
	var m processMeter
	for second := range 100 {
		look := ProcessLook{Goroutines: &cycle.Goroutines{Count: cycle.Seen(10+second, 0)}}
		look.Totals.CPU = time.Duration(min(second, 5))
		m.add(look, epoch.Add(time.Duration(second)*time.Second))
	}
	load := m.result()
	if load.Whole.CPU != 5 || load.Recent != (cycle.ProcessUse{Duration: recentFor}) {
		t.Errorf("the whole is %+v, and the recent part %+v", load.Whole, load.Recent)
	}
	if g := load.Goroutines; g.First.Value != 10 || g.Count.Value != 109 {
		t.Errorf("the goroutines are %+v", g)
	}
}
