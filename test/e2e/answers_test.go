package e2e

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// Each of these tests runs the real YuniKorn core under a load for which the right answer is known,
// and checks what probe says about it.

// pacedFlags returns no flags, except under emulation. There it raises the budget, so that it allows
// as many probe hits as the default does on a real machine.
func pacedFlags() []string { return strings.Fields(rig.PacedBudget()) }

// flagsForNames returns the flags that probe needs on this machine to read names in fast cycles.
// Without uprobe_multi, the budget must be off for that.
func flagsForNames() []string {
	if rig.Multi() {
		return pacedFlags()
	}
	return []string{"--budget", "off", "--detail", "object"}
}

// flagsForNodes returns the flags that probe needs on this machine to trace node checks in fast cycles.
func flagsForNodes() []string {
	if rig.Multi() && !rig.Emulated() {
		return nil
	}
	return []string{"--budget", "off"}
}

// startRunning starts the YuniKorn example, lets its requests arrive, and leaves it running.
func startRunning(t *testing.T, args ...string) *rig.Scheduler {
	t.Helper()
	s := rig.YuniKorn(t, args...)
	s.Run(3, 300*time.Millisecond) // The requests arrive.
	s.Do("resume")
	return s
}

func TestBothReasonsOfAMixedClusterAreCounted(t *testing.T) {
	s := startRunning(t, "--load", "zoned")
	for range rig.Effort(1, 20) {
		// How long it takes to earn a whole walk depends on what a hit costs on this machine.
		a := rig.WhyUnhurried(t, s, "app-0", flagsForNodes()...)
		if len(a.Requests) == 0 {
			t.Fatalf("the answer has no request: %+v", a)
		}
		got := map[string]int64{}
		for _, r := range a.Requests[0].Refusals {
			got[r.Reason] = r.Nodes.N
		}
		for reason, want := range map[string]int64{"no free room": 700, "wrong zone": 300} {
			if len(got) != 2 || got[reason] < want-50 || got[reason] > want+50 {
				t.Errorf("the refusals are %+v", a.Requests[0].Refusals)
			}
		}
	}
}

func TestOddNamesAreReadWhole(t *testing.T) {
	for _, prefix := range []string{strings.Repeat("x", 139), "a\xff"} {
		s := startRunning(t, "--load", "too-large", "--apps", "2", "--requests", "1", "--app-prefix", prefix)
		a := rig.Why(t, s, prefix+"1", rig.Paced(time.Second), flagsForNames()...)
		hasItsOneRequest := len(a.Requests) == 1 && strings.HasPrefix(a.Requests[0].Name, a.Name)
		if a.Outcome != analyze.Tried || !hasItsOneRequest {
			t.Errorf("%q is %s, with the requests %+v", prefix, a.Outcome, a.Requests)
		}
		s.Kill()
	}
}

func TestPodIsNotDeniedWhereRequestsHaveOnlyUIDs(t *testing.T) {
	s := startRunning(t, "--load", "too-large", "--apps", "2", "--requests", "1", "--uids")
	a := rig.Why(t, s, "app-0-exec-2", rig.Paced(time.Second), flagsForNames()...)
	if a.Outcome != analyze.NotSeen || !a.Gaps.Has(cycle.OnlyUIDs) {
		t.Errorf("it is %s, with the gaps %v", a.Outcome, a.Gaps.Names())
	}
}

func TestGangMemberThatReplacedItsPlaceholderIsPlaced(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "one-gang")
	path := rig.Record(t, s, []string{"--budget", "off"}, func(rig.Probe) {
		s.Do("resume")
		rig.Until(t, "the whole gang", func() bool { return s.Do("counts").Allocations >= 4 })
		s.Run(3, 0)
	})
	a := rig.WhyFrom(t, path, "etl-exec-4")
	if a.Outcome != analyze.Tried || a.Placed != 1 || a.Requests[0].Node == "" {
		t.Errorf("it is %s, with the requests %+v", a.Outcome, a.Requests)
	}
}

func TestThousandsOfApplicationsHaveTheirTrueCalls(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "crowd")
	s.Run(5, rig.Paced(2*time.Second)) // The applications arrive.
	p := rig.Trace(t, s.PID(), "--all", "--budget", "off", "--buffer", "65536")
	own := s.Run(3, 0)
	apps := p.Stop().Summary.Breakdown.Rankings[0]
	if apps.Level != "app" || len(apps.Consumers) != 3000 {
		t.Fatalf("%d names of the level %s are ranked", len(apps.Consumers), apps.Level)
	}
	for _, c := range apps.Consumers {
		if c.Calls != cycle.Seen(own.Cycles, 0) {
			t.Fatalf("%s has %+v calls in %d cycles", c.Name, c.Calls, own.Cycles)
		}
	}
}

// One probe runs with the budget off, and so measures the shares that the other only estimates.
func TestRareReasonHasOnlyItsOwnShare(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "one-too-large")
	s.Run(3, 300*time.Millisecond)
	full := rig.Trace(t, s.PID(), "--budget", "off", "--detail", "object")
	p := rig.Trace(t, s.PID(), flagsForNames()...)
	s.Run(30, rig.Paced(5*time.Second))
	measured := findConsumer(t, full.Stop().Summary.Breakdown, "app-4").Share
	estimated := p.Stop().Summary.Breakdown
	if got := findConsumer(t, estimated, "app-4").Share; math.Abs(got.Value-measured.Value) > 0.05 {
		t.Errorf("the application has the share %+v, and in full %+v", got, measured)
	}

	// The default budget may take ten seconds to save for a walk of this application, so a larger one follows.
	p = rig.Trace(t, s.PID(), append([]string{"--budget", "15%"}, flagsForNodes()...)...)
	s.Run(30, rig.Paced(4*time.Second))
	reasons := slices.Concat(estimated.Reasons, p.Stop().Summary.Breakdown.Reasons)
	isRare := func(r cycle.ReasonShare) bool { return strings.Contains(r.Reason, "too large") }
	if !slices.ContainsFunc(reasons, isRare) {
		t.Errorf("the rare reason is not among %+v", reasons)
	}
	for _, r := range reasons {
		if isRare(r) && r.Share.Value > measured.Value+0.05 {
			t.Errorf("%q has the share %+v, and its application %+v", r.Reason, r.Share, measured)
		}
	}
}

func findConsumer(t *testing.T, b *cycle.Breakdown, name string) cycle.Consumer {
	t.Helper()
	for _, r := range b.Rankings {
		if i := slices.IndexFunc(r.Consumers, func(c cycle.Consumer) bool { return c.Name == name }); i >= 0 {
			return r.Consumers[i]
		}
	}
	t.Fatalf("%s is in no ranking", name)
	return cycle.Consumer{}
}

func TestApplicationWhoseRequestsArePlacedHasNoReason(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "picky")
	p := rig.Trace(t, s.PID(), flagsForNames()...)
	s.Do("resume")
	rig.Until(t, "ten placements", func() bool { return s.Do("counts").Allocations >= 10 })
	app := findConsumer(t, p.Stop().Summary.Breakdown, "app-0")
	if app.Reason != "" || app.Placed == 0 {
		t.Errorf("it has %d placements, and the reason %q", app.Placed, app.Reason)
	}
}

func TestCyclesThatWentUncountedAreNotDenied(t *testing.T) {
	s := startRunning(t, "--load", "steady")
	path := rig.Record(t, s, []string{"--budget", "0.2%"}, func(p rig.Probe) { p.Await(&p.Stderr, "uncounted") })
	opening, _, _ := strings.Cut(rig.Output(t, "report", path), "Findings")
	if !strings.Contains(opening, "counted for only") {
		t.Errorf("the report opens with:\n%s", opening)
	}
}

func TestCycleThatOnlyReservesFailsAtEveryTier(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "reservation", "--nodes", "30")
	deep := rig.Trace(t, s.PID(), "--all", "--budget", "off", "--detail", "object")
	shallow := rig.Trace(t, s.PID(), "--all", "--budget", "off", "--detail", "cycle")
	s.Do("resume")
	deep.Await(&deep.Stdout, `"state":"Reserved"`)
	s.Do("pause")
	results := func(p rig.Probe) (all []string) {
		for _, c := range p.Stop().Cycles {
			all = append(all, fmt.Sprint(c.Number, " ", c.Root.Result()))
			for s := range c.Root.All() {
				if s.State == "Reserved" && len(c.Placements) == 0 && c.Root.Result() != cycle.Failed {
					t.Errorf("cycle %d only reserves, and has the result %v", c.Number, c.Root.Result())
				}
			}
		}
		return all
	}
	withNames := results(deep)
	withoutNames := results(shallow)
	if !slices.Equal(withNames, withoutNames) {
		t.Errorf("with names the cycles are %v, and without %v", withNames, withoutNames)
	}
}
