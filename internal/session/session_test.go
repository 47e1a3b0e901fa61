package session

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestDurationEndsTheSessionAndDisarms(t *testing.T) {
	f := newFixture(t)
	f.config.Duration = 25 * time.Second
	final := f.run(t)
	if !final.Final || final.Elapsed != 25*time.Second || final.Cycles != 250 {
		t.Errorf("final %t after %v and %d cycles, want 25s and 250", final.Final, final.Elapsed, final.Cycles)
	}
	if f.tracer.Armed().Tiers() != 0 {
		t.Errorf("%d tiers are still armed", f.tracer.Armed().Tiers())
	}
	if armed := final.Cost.Armed[cycle.TierCycle]; armed != 25*time.Second {
		t.Errorf("the root was armed for %v, want 25s", armed)
	}
	var summaries []time.Duration
	for _, s := range f.output.summaries {
		summaries = append(summaries, s.Elapsed)
	}
	if diff := cmp.Diff([]time.Duration{10 * time.Second, 20 * time.Second}, summaries); diff != "" {
		t.Errorf("the times of the summaries differ:\n%s", diff)
	}
}

func TestCountEndsTheSession(t *testing.T) {
	f := newFixture(t)
	f.config.Count = 3
	if final := f.run(t); final.Kept != 3 || len(f.output.cycles) != 3 {
		t.Errorf("%d cycles were kept and %d written, want 3", final.Kept, len(f.output.cycles))
	}
}

func TestSeedDecidesEveryRandomChoice(t *testing.T) {
	keptWith := func(seed uint64) (ids []cycle.TraceID) {
		f := newFixture(t)
		f.config.Seed, f.config.Keep = seed, cycle.Keep{Sample: 0.5}
		f.run(t)
		for _, c := range f.output.cycles {
			ids = append(ids, c.TraceID)
		}
		return ids
	}
	if diff := cmp.Diff(keptWith(1), keptWith(1)); diff != "" {
		t.Errorf("one seed gave two results:\n%s", diff)
	}
	if slices.Equal(keptWith(1), keptWith(2)) {
		t.Error("two seeds gave one result")
	}
}

func TestOutputsErrorEndsTheSession(t *testing.T) {
	f := newFixture(t)
	f.output.err = errors.New("disk full")
	final, err := Run(t.Context(), f.config)
	if !errors.Is(err, f.output.err) {
		t.Errorf("got %v, want %v", err, f.output.err)
	}
	if final.Cycles != 1 || f.tracer.Armed().Tiers() != 0 {
		t.Errorf("it saw %d cycles and left %d tiers armed, want 1 and 0", final.Cycles, f.tracer.Armed().Tiers())
	}
}

type fakeProcess struct{ exited, replaced bool }

func (*fakeProcess) CPUTime() time.Duration { return 0 }
func (p *fakeProcess) Exited() bool         { return p.exited }
func (p *fakeProcess) Replaced() bool       { return p.replaced }

func TestSchedulersEndIsTold(t *testing.T) {
	for want, process := range map[string]*fakeProcess{
		"pid 42 has exited": {exited: true},
		"pid 42 has replaced the program that was traced by calling exec, so this trace ends": {replaced: true},
	} {
		f := newFixture(t)
		f.config.Process = process
		f.run(t)
		if diff := cmp.Diff([]string{want}, f.notices); diff != "" {
			t.Errorf("the notices differ:\n%s", diff)
		}
	}
}

func TestProcessThatHasExitedIsNeverArmed(t *testing.T) {
	f := newFixture(t)
	f.config.Process = &fakeProcess{exited: true}
	f.run(t)
	if len(f.tracer.changes) > 0 {
		t.Errorf("the armed tiers went through %v", f.tracer.changes)
	}
}

type stalledQueues struct{ noQueues }

func (stalledQueues) Stalled() bool               { return true }
func (stalledQueues) CountDrops(s *cycle.Summary) { s.Dropped = 7 }

func TestStalledOutputsLeaveOnlyTheRootArmed(t *testing.T) {
	f := newFixture(t)
	f.config.Queues = stalledQueues{}
	if final := f.run(t); final.Dropped != 7 {
		t.Errorf("%d cycles were dropped, want 7", final.Dropped)
	}
	if diff := cmp.Diff([]cycle.Tier{3, 1, 0}, f.tracer.changes); diff != "" {
		t.Errorf("the armed tiers differ:\n%s", diff)
	}
}

// A fakeSuspender stops probe from second 2 to second 5.
type fakeSuspender struct {
	tracer *fakeTracer
	done   bool
}

func (s *fakeSuspender) Requested() bool { return !s.done && s.tracer.elapsed >= 2*time.Second }

func (s *fakeSuspender) Suspend() error {
	s.done = true
	s.tracer.elapsed = 5 * time.Second
	return nil
}

func TestNothingIsArmedWhileSuspended(t *testing.T) {
	f := newFixture(t)
	f.config.Suspender = &fakeSuspender{tracer: f.tracer}
	final := f.run(t)
	if diff := cmp.Diff([]cycle.Tier{3, 0, 3, 0}, f.tracer.changes); diff != "" {
		t.Errorf("the armed tiers differ:\n%s", diff)
	}
	if armed := final.Cost.Armed[cycle.TierCycle]; armed != 7*time.Second || final.Cycles != 70 {
		t.Errorf("the root was armed for %v and saw %d cycles, want 7s and 70", armed, final.Cycles)
	}
}

// An eagerMonitor reports each cycle that it finds open as stuck.
type eagerMonitor struct{ noStallMonitor }

func (eagerMonitor) Check(p Progress) StallReport {
	report := StallReport{Wait: time.Hour}
	if p.AnyOpen {
		report.Stuck = p.OpenSpans(p.Now, p.Oldest.Start)
	}
	return report
}

func (eagerMonitor) Status() StallStatus { return StallStatus{Silence: "quiet"} }

func TestStallMonitorsFindingsReachTheOutput(t *testing.T) {
	f := newFixture(t)
	f.config.Stalls = eagerMonitor{}
	if final := f.run(t); final.Silence != "quiet" {
		t.Errorf("the summary's silence is %q", final.Silence)
	}
	if len(f.output.stuck) == 0 || *f.output.stuck[0].Number != 0 {
		t.Errorf("the first cycle was not reported: %v", f.output.stuck)
	}
}

func TestMatchOfNoSpanIsRefusedBeforeArming(t *testing.T) {
	f := newFixture(t)
	f.config.Keep.Matches = []cycle.Match{{Level: "typo"}}
	_, err := Run(t.Context(), f.config)
	if !errors.Is(err, cycle.ErrNoSuchSpan) || len(f.tracer.changes) > 0 {
		t.Errorf("got %v, and the armed tiers went through %v", err, f.tracer.changes)
	}
}

func TestLeaseThatRunsOutIsARecordedGap(t *testing.T) {
	f := newFixture(t)
	// It is stopped in the middle of its 21st cycle, for 30 of them.
	f.tracer.stoppedAt, f.tracer.stoppedFor = 2*time.Second+cycleBegins+10*time.Millisecond, 3*time.Second
	final := f.run(t)
	if armed := final.Cost.Armed[cycle.TierCycle]; *final.Pauses != 1 || armed.Round(period) != 7*time.Second {
		t.Errorf("there are %d pauses, and it was armed for %v", *final.Pauses, armed)
	}
	if final.Cycles != 69 || final.Slow.Longest != cycleEnds-cycleBegins || final.HeldUp < 2900*time.Millisecond {
		t.Errorf("it has %d cycles of up to %v, and was held up for %v", final.Cycles, final.Slow.Longest, final.HeldUp)
	}
	if len(f.notices) != 1 || !strings.Contains(f.notices[0], "its probes were removed") {
		t.Errorf("the notices are %q", f.notices)
	}
}
