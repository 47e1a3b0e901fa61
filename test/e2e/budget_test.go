package e2e

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// budgetForExitsAlone returns a --budget flag that is enough to probe the exit of every cycle, but not
// its entry as well. It measures what both probes cost on this machine, and allows 95% of that.
func budgetForExitsAlone(t *testing.T, s *rig.Scheduler) string {
	p := rig.Trace(t, s.PID(), "--budget", "off", "--detail", "cycle")
	s.Run(1000, 2*time.Second)
	summary := p.Stop().Summary
	return fmt.Sprintf("--budget=%.3f%%", 100*0.95*float64(summary.Cost.Overhead)/float64(summary.Cost.Busy))
}

func TestShortCyclesAreAllCountedAndTheSlowOnesCaught(t *testing.T) {
	defer rig.Prioritize(t)()
	s := rig.YuniKorn(t, "--load", "steady")
	planted := rig.Effort(6, 100)
	p := rig.Trace(t, s.PID(), budgetForExitsAlone(t, s))
	r := rig.PlantShortStalls(s, p, planted)

	sum := r.Summary
	allCounted := sum.Cycles == r.Own && sum.CycleGaps() == 0
	if !allCounted || sum.Untimed == 0 || sum.Traced[cycle.TierCycle] == 0 {
		t.Errorf("probe counted %d cycles, %d of them untimed, with the gaps %v; the scheduler counted %d",
			sum.Cycles, sum.Untimed, sum.CycleGaps(), r.Own)
	}
	for _, c := range r.Explained {
		if u := c.Untimed; u != nil && (u.Shortest == 0 || u.Longest < rig.ShortStall) {
			t.Errorf("a stall of %v is shown within %+v", rig.ShortStall, u)
		}
	}
	t.Logf("%d of %d stalls were explained, of which %d were untimed; so were %d of %d cycles",
		len(r.Explained), planted, r.Untimed, sum.Untimed, sum.Cycles)
	if len(r.Explained) != planted {
		t.Errorf("probe printed:\n%s", &p.Stdout)
	}
}

// While only the exits are probed, a pause between cycles delays the next hit just as a slow cycle does.
func TestRestIsNotTakenForASlowCycle(t *testing.T) {
	defer rig.Prioritize(t)()
	s := rig.YuniKorn(t, "--load", "steady")
	rest := 200 * time.Millisecond
	p := rig.Trace(t, s.PID(), budgetForExitsAlone(t, s), "--slow", (rest * 3 / 4).String())
	var own uint64
	for range 5 {
		own += s.Run(1, 500*time.Millisecond).Cycles
		time.Sleep(rest)
	}
	sum := p.Stop().Summary
	if sum.Cycles != own || sum.Untimed == 0 || sum.Slow.Cycles > 0 {
		t.Errorf("probe counted %d cycles, %d untimed and %+v; the scheduler counted %d",
			sum.Cycles, sum.Untimed, sum.Slow, own)
	}
}

func TestWhyGivesARefusedRequestsNameAndReason(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "too-large", "--nodes", "10", "--apps", "1", "--requests", "1")
	s.Do("resume")
	args := []string{"why", "app-0", "--pid", fmt.Sprint(s.PID())}
	// In an emulated arm64 guest the default budget is too small to open a window. Elsewhere it must be enough.
	if runtime.GOARCH == "arm64" {
		args = append(args, pacedFlags()...)
	}
	why := rig.Probe{Process: rig.Start(t, exec.Command(rig.Bin("probe"), args...))}
	why.Succeed()
	said := why.Stdout.String()
	if !strings.Contains(said, "app-0-exec-") || !strings.Contains(said, "too large") {
		t.Errorf("why says:\n%s%s", said, &why.Stderr)
	}
	t.Logf("by %s:\n%s", rig.Method(), &why.Stdout)
}
