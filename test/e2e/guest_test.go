//go:build guest

package e2e

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/tracer"
	"github.com/schedprobe/schedprobe/internal/uprobe"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// Only a virtual machine of make test-kernels may have its clock stepped.
func TestSteppedClock(t *testing.T) {
	f, p := startHungCycle(t)
	f.Ask("names")
	p.Await(&p.Stdout, `"complete":true`)
	tomorrow := unix.NsecToTimespec(time.Now().Add(24 * time.Hour).UnixNano())
	rig.Must(t, unix.ClockSettime(unix.CLOCK_REALTIME, &tomorrow))
	time.Sleep(50 * time.Millisecond) // probe reuses a reading of the wall clock for 10 ms.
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

// definitions returns the uprobe events that are defined in tracefs, by any process.
func definitions(t *testing.T) string {
	text, err := os.ReadFile("/sys/kernel/tracing/uprobe_events")
	rig.Must(t, err)
	return string(text)
}

// The whole machine shares its trace events, so only in a guest is every one of them sure to come from this test.
func TestDefinitionsOfADeadProbeAreRemoved(t *testing.T) {
	f := startFixture(t)
	flags := append(fullyArmed, "--attach", string(uprobe.Tracefs))
	killed := rig.Trace(t, f.PID(), flags...)
	guardian := killed.Guardian()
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

// Root owns the files of tracefs. So as root, probe needs only the capabilities in leastPrivilege,
// even on a kernel without uprobe_multi.
func TestFourCapabilitiesAreEnoughForTracefs(t *testing.T) {
	s := startAsOtherUser(t)
	// A root process gets the capabilities in the bounding set of the thread that starts it.
	// This thread stays locked, so it ends with the test and no other test uses it.
	runtime.LockOSThread()
	needed := slices.Collect(maps.Values(leastPrivilege))
	for bit := range uintptr(unix.CAP_LAST_CAP + 1) {
		if !slices.Contains(needed, bit) {
			rig.Must(t, unix.Prctl(unix.PR_CAPBSET_DROP, bit, 0, 0, 0))
		}
	}
	p := rig.Trace(t, s.PID(), "--attach", string(uprobe.Tracefs), "--all", rig.PacedBudget())
	p.Await(&p.Stdout, "too large for the node")
	p.Stop()
}

// The guests expedite RCU grace periods to save time. Most kernels do not.
func TestWindowsWithOrdinaryGracePeriods(t *testing.T) {
	const expedited = "/sys/kernel/rcu_expedited"
	rig.Must(t, os.WriteFile(expedited, []byte("0"), 0))
	defer func() { rig.Must(t, os.WriteFile(expedited, []byte("1"), 0)) }()
	f, p := startFixture(t), fullPlan(t, "fixture", fixtureProfile)
	features, err := tracer.DetectFeatures(tracer.Options{RingBytes: 1 << 16})
	rig.Must(t, err)
	armed := rig.Arm(t, p, f.PID(), rig.Bin("fixture"), 1<<20)
	sites := rig.WatchSites(t, f.PID(), p)
	for _, window := range []time.Duration{0, 300 * time.Millisecond} {
		times := sites.TimeDisarming(armed, window, 9)
		t.Logf("by %s, a window of %v was gone after %v, at most %v; calibration says %v",
			features.Method, window, times[len(times)/2], slices.Max(times), features.Grace)
	}
	if !sites.AnyProbed() {
		t.Error("the root has gone too")
	}
}
