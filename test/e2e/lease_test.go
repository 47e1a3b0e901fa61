package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// reap waits for the guardian of a dead probe to exit. The test is the first process of its PID namespace,
// so it has become the guardian's parent.
func reap(t *testing.T, guardian int) {
	t.Helper()
	rig.Until(t, "the guardian to exit", func() bool {
		pid, err := syscall.Wait4(guardian, nil, syscall.WNOHANG, nil)
		return pid == guardian || err != nil
	})
}

// fullPlan returns the plan for a program with the probes of every tier.
func fullPlan(t *testing.T, program, profile string) *plan.Plan {
	return rig.PlanWith(t, rig.Bin(program), profile, plan.Options{Detail: cycle.TierNode})
}

// Every other kill comes as the first breakpoints are being placed.
func TestKillsAtRandomMoments(t *testing.T) {
	f, random := startFixture(t), rand.New(rand.NewPCG(1, 1))
	sites := rig.WatchSites(t, f.PID(), fullPlan(t, "fixture", fixtureProfile))
	for i := range rig.Effort(10, 1000) {
		p := rig.Start(t, rig.TraceCommand(f.PID(), append(fullyArmed, "--format", "none")...))
		guardian := p.Guardian()
		maxDelay := rig.Paced(time.Millisecond)
		if i%2 == 0 {
			p.Await(&p.Stderr, "tracing pid")
			f.Ask(strconv.Itoa(i))
			maxDelay = 50 * time.Millisecond
		} else {
			sites.AwaitFirst()
		}
		time.Sleep(time.Duration(random.Int64N(int64(maxDelay))))
		p.Kill()
		reap(t, guardian)
		if n := breakpoints(t, f.PID()); n > 0 {
			t.Fatalf("after kill %d, %d bytes of the code differ from the file", i, n)
		}
		if (i+1)%50 == 0 {
			t.Logf("%d kills have left nothing", i+1)
		}
	}
	f.Ask("1")
}

// The kernel may leak breakpoints if the guardian is killed while it arms.
func TestNextProbeClearsWhatAKillOfBothHasLeft(t *testing.T) {
	f, random := startFixture(t), rand.New(rand.NewPCG(2, 2))
	sites := rig.WatchSites(t, f.PID(), fullPlan(t, "fixture", fixtureProfile))
	leaks := 0
	for range rig.Effort(10, 100) {
		p := rig.Start(t, rig.TraceCommand(f.PID(), append(fullyArmed, "--format", "none")...))
		guardian := p.Guardian()
		sites.AwaitFirst()
		time.Sleep(time.Duration(random.Int64N(int64(rig.Paced(time.Millisecond)))))
		p.Signal(syscall.SIGKILL)
		rig.Must(t, syscall.Kill(guardian, syscall.SIGKILL))
		p.Wait()
		reap(t, guardian)
		if breakpoints(t, f.PID()) == 0 {
			continue
		}
		leaks++
		// With --detail cycle, the next probe must clear breakpoints at sites that it does not probe itself.
		next := rig.Trace(t, f.PID(), "--profile", fixtureProfile, "--detail", "cycle")
		next.Interrupt()
		n := breakpoints(t, f.PID())
		if n > 0 || !strings.Contains(next.Stderr.String(), "killed tracer") {
			t.Fatalf("%d bytes still differ:\n%s", n, &next.Stderr)
		}
	}
	t.Logf("the kernel leaked breakpoints %d times", leaks)
	f.Ask("1")
}

// A kernel leaks only now and then, so this writes the breakpoints that it would have left.
func TestBreakpointsThatNoTracerHoldsAreCleared(t *testing.T) {
	f, p := startFixture(t), fullPlan(t, "fixture", fixtureProfile)
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", f.PID()), os.O_WRONLY, 0)
	rig.Must(t, err)
	defer memory.Close()
	breakpoint := map[string][]byte{"amd64": {0xcc}, "arm64": {0xa0, 0x00, 0x20, 0xd4}}[runtime.GOARCH]
	left := 0
	for _, site := range p.Sites {
		if site.Tier == cycle.TierObject {
			_, err := memory.WriteAt(breakpoint, int64(site.Addr))
			rig.Must(t, err)
			left++
		}
	}
	next := rig.Trace(t, f.PID(), "--profile", fixtureProfile, "--detail", "cycle")
	next.Interrupt()
	reportedRemoval := strings.Contains(next.Stderr.String(), fmt.Sprintf("removed %d breakpoints", left))
	if n := breakpoints(t, f.PID()); n > 0 || !reportedRemoval {
		t.Fatalf("%d bytes still differ:\n%s", n, &next.Stderr)
	}
	f.Ask("1")
}

// expectResumedWithGap fails unless a probe that was stopped traces again, and records the gap.
func expectResumedWithGap(t *testing.T, p rig.Probe, sites *rig.SiteWatcher) {
	t.Helper()
	p.Await(&p.Stderr, "its probes were removed")
	rig.Until(t, "the probes to come back", sites.AnyProbed)
	before := strings.Count(p.Stdout.String(), `"type":"cycle"`)
	rig.Until(t, "more cycles", func() bool { return strings.Count(p.Stdout.String(), `"type":"cycle"`) > before+3 })
	r := p.Stop()
	pauses, coverage := *r.Summary.Pauses, r.Summary.Coverage(cycle.TierCycle)
	if pauses != 1 || coverage.Gaps == 0 || coverage.Armed > 0.95 {
		t.Errorf("the summary has %d pauses, and the coverage %+v", pauses, coverage)
	}
	for _, c := range r.Cycles {
		if c.Complete && c.Root.Ended != "" {
			t.Errorf("cycle %d is complete, and %s", c.Number, c.Root.Ended)
		}
	}
}

// traceEverything traces a running YuniKorn example with the budget off, and watches its breakpoints.
func traceEverything(t *testing.T) (rig.Probe, *rig.SiteWatcher) {
	s := rig.YuniKorn(t, "--load", "fragmented")
	s.Do("resume")
	sites := rig.WatchSites(t, s.PID(), fullPlan(t, "yunikorn", ""))
	return rig.Trace(t, s.PID(), "--budget", "off", "--all"), sites
}

// expectDisarmedUntilContinued waits for the probes of a stopped tracer to go, and then lets it go on.
func expectDisarmedUntilContinued(t *testing.T, p rig.Probe, sites *rig.SiteWatcher, resume func()) {
	t.Helper()
	start := time.Now()
	sites.AwaitGone(cycle.TierCycle)
	t.Logf("they were gone after %v", time.Since(start))
	time.Sleep(rig.Paced(300 * time.Millisecond))
	resume()
	expectResumedWithGap(t, p, sites)
}

func TestStoppedProbeLeavesNothingArmed(t *testing.T) {
	p, sites := traceEverything(t)
	p.Suspend(syscall.SIGSTOP)
	expectDisarmedUntilContinued(t, p, sites, func() { p.Signal(syscall.SIGCONT) })
}

func TestStoppedGuardianIsKilledAndReplaced(t *testing.T) {
	p, sites := traceEverything(t)
	p.Suspend(syscall.SIGSTOP)
	rig.Must(t, syscall.Kill(p.Guardian(), syscall.SIGSTOP))
	expectDisarmedUntilContinued(t, p, sites, func() { p.Signal(syscall.SIGCONT) })
}

func TestFrozenCgroupLeavesNothingArmed(t *testing.T) {
	root := t.TempDir()
	rig.Must(t, syscall.Mount("cgroup2", root, "cgroup2", 0, ""))
	t.Cleanup(func() { rig.Must(t, syscall.Unmount(root, 0)) })
	group, err := os.MkdirTemp(root, "schedprobe-test")
	rig.Must(t, err)
	t.Cleanup(func() { rig.Until(t, "the cgroup to be empty", func() bool { return os.Remove(group) == nil }) })
	write := func(file string, value int) {
		rig.Must(t, os.WriteFile(filepath.Join(group, file), []byte(strconv.Itoa(value)), 0))
	}

	p, sites := traceEverything(t)
	write("cgroup.procs", p.PID())
	write("cgroup.procs", p.Guardian())
	write("cgroup.freeze", 1)
	expectDisarmedUntilContinued(t, p, sites, func() { write("cgroup.freeze", 0) })
}
