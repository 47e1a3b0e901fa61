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

// budgetForExitsAlone returns a flag that pays for almost two hits in each cycle of the steady load,
// on this machine. It does so by a trace that has all of the root's probes.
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
	if sum.Cycles != r.Own || sum.CycleGaps() != 0 || sum.Untimed == 0 || sum.Traced[cycle.TierCycle] == 0 {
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

// A pause in the work also stops the exits' hits.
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
	// In an emulated arm64 guest the default budget pays for no window. Elsewhere it must suffice.
	if runtime.GOARCH == "arm64" {
		args = append(args, pacedFlags()...)
	}
	why := rig.Probe{Process: rig.Start(t, exec.Command(rig.Bin("probe"), args...))}
	why.Succeed()
	if said := why.Stdout.String(); !strings.Contains(said, "app-0-exec-") || !strings.Contains(said, "too large") {
		t.Errorf("why says:\n%s%s", said, &why.Stderr)
	}
	t.Logf("by %s:\n%s", rig.Method(), &why.Stdout)
}
