//go:build guest

package e2e

import (
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/uprobe"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// Only a virtual machine of make test-kernels may have its clock stepped.
func TestSteppedClock(t *testing.T) {
	f, p := inMidCycle(t)
	f.Ask("names")
	p.Await(&p.Stdout, `"complete":true`)
	tomorrow := unix.NsecToTimespec(time.Now().Add(24 * time.Hour).UnixNano())
	rig.Must(t, unix.ClockSettime(unix.CLOCK_REALTIME, &tomorrow))
	f.Ask("names")
	byNumber := map[uint64]*cycle.Cycle{}
	for _, c := range p.Stop().Cycles {
		byNumber[c.Number] = c
	}
	step := byNumber[2].Start.Sub(byNumber[1].Start.Time)
	if step.Round(time.Hour) != 24*time.Hour || byNumber[0].Duration > time.Hour {
		t.Errorf("the starts lie %v apart, and the cycle across the step took %v", step, byNumber[0].Duration)
	}
}

// definitions returns the trace events that any probe has defined.
func definitions(t *testing.T) string {
	text, err := os.ReadFile("/sys/kernel/tracing/uprobe_events")
	rig.Must(t, err)
	return string(text)
}

// Trace events are the whole machine's, so only a guest's are sure to be this test's.
func TestDefinitionsOfADeadProbeAreRemoved(t *testing.T) {
	f := startFixture(t)
	flags := append(fullyArmed, "--attach", string(uprobe.Tracefs))
	killed := rig.Trace(t, f.PID(), flags...)
	guardian := guardianOf(t, killed.PID())
	killed.Suspend(syscall.SIGSTOP)
	rig.Must(t, syscall.Kill(guardian, syscall.SIGKILL))
	killed.Kill()
	reap(t, guardian)
	if definitions(t) == "" {
		t.Fatal("there is no definition to remove")
	}
	next := rig.Trace(t, f.PID(), flags...)
	f.Ask("1")
	if r := next.Stop(); len(r.Cycles) != 1 || !r.Cycles[0].Complete {
		t.Errorf("the next probe printed:\n%s", &next.Stdout)
	}
	if left := definitions(t); left != "" {
		t.Errorf("these are left:\n%s", left)
	}
}
