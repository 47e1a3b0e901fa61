package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// fullyArmed holds the flags that trace every call of the fixture, and print every cycle.
var fullyArmed = []string{"--profile", fixtureProfile, "--all", "--budget", "off"}

// startHungCycle starts a fixture that hangs in a cycle, and a probe that has reported the cycle as stuck.
func startHungCycle(t *testing.T) (*rig.Scheduler, rig.Probe) {
	f := startFixture(t)
	p := rig.Trace(t, f.PID(), append(fullyArmed, "--stuck", "1s")...)
	f.Ask("hang")
	p.Await(&p.Stdout, `"type":"stuck"`)
	return f, p
}

func TestTargetEndsInMidCycle(t *testing.T) {
	for name, end := range map[string]func(*rig.Scheduler){
		"killed":           (*rig.Scheduler).Kill,
		"another program":  func(f *rig.Scheduler) { f.Ask("exec " + rig.Bin("fixture-stripped")) },
		"the same program": func(f *rig.Scheduler) { f.Ask("exec " + rig.Bin("fixture")) },
	} {
		t.Run(name, func(t *testing.T) {
			f, p := startHungCycle(t)
			end(f)
			p.Succeed()
			r := rig.Parse(t, p.Stdout.String())
			if len(r.Cycles) != 1 {
				t.Fatalf("%d cycles were printed:\n%s", len(r.Cycles), &p.Stdout)
			}
			c := r.Cycles[0]
			if c.Complete || c.Root.Ended == "" || r.Calls("root", "") > 0 {
				t.Errorf("the cycle is taken to have returned:\n%s", &p.Stdout)
			}
			if name != "killed" {
				f.Ask("1")
			}
		})
	}
}

func TestTargetIsStoppedInMidCycle(t *testing.T) {
	f, p := startHungCycle(t)
	f.Suspend(syscall.SIGSTOP)
	p.Await(&p.Stdout, "the process is stopped")
	f.Signal(syscall.SIGCONT)
	f.Ask("names")
	p.Await(&p.Stdout, `"complete":true`)
	p.Stop()
}

func TestReusedPIDIsLeftAlone(t *testing.T) {
	old := startFixture(t)
	p := rig.Trace(t, old.PID(), fullyArmed...)
	p.Suspend(syscall.SIGTSTP) // This removes the probes, so probe tries to arm them again when it continues.
	old.Kill()
	var successor *rig.Scheduler
	rig.Until(t, "a process with the same pid", func() bool {
		if successor != nil {
			successor.Kill()
		}
		rig.Must(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(old.PID()-1)), 0))
		successor = startFixture(t)
		return successor.PID() == old.PID()
	})
	p.Signal(syscall.SIGCONT)
	for !p.Exited() {
		successor.Ask("1")
		if breakpoints(t, successor.PID()) > 0 {
			t.Fatal("the new process is probed")
		}
	}
	p.Succeed()
	if rig.Parse(t, p.Stdout.String()).Summary.Events > 0 {
		t.Errorf("its cycles are taken for the old one's:\n%s", &p.Stdout)
	}
}

func TestTwoProbesOnOneTarget(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "failing-predicate", "--nodes", "10")
	first, second := rig.Trace(t, s.PID(), "--budget", "off"), rig.Trace(t, s.PID(), "--budget", "off")
	before := s.Do("counts")
	own := s.Run(3, 0)
	checkCounts(t, new(first.Stop()), own)
	s.Run(3, 0)
	checkCounts(t, new(second.Stop()), s.Do("counts").Since(before))
}

func TestRingThatIsFarTooSmall(t *testing.T) {
	f := startFixture(t)
	p := rig.Trace(t, f.PID(), append(fullyArmed, "--buffer", strconv.Itoa(os.Getpagesize()>>10))...)
	lossless := rig.Trace(t, f.PID(), fullyArmed...)
	var want []string
	for seed := range 400 {
		var own struct{ Calls string }
		rig.Must(t, json.Unmarshal(f.Ask(strconv.Itoa(seed)), &own))
		want = append(want, own.Calls)
		if seed%4 == 0 {
			time.Sleep(25 * time.Millisecond) // This lets some cycles begin with an empty ring.
		}
	}
	r := p.Stop()
	reference := lossless.Stop().Summary
	complete := 0
	for _, c := range r.Cycles {
		if !c.Complete {
			continue
		}
		complete++
		if got := rig.Describe(c.Root); got != want[c.Number] {
			t.Fatalf("cycle %d is marked complete:\n got %s\nwant %s", c.Number, got, want[c.Number])
		}
	}
	s := r.Summary
	t.Logf("%d events were received and %d lost, of %d; %d cycles are complete, %d not and %d missed",
		s.Events, s.LostEvents, reference.Events, complete, s.Incomplete, s.Missed)
	if s.Events+s.LostEvents != reference.Events || reference.LostEvents > 0 {
		t.Error("the events do not add up")
	}
	if s.Cycles+s.Missed != uint64(len(want)) {
		t.Error("the cycles do not add up")
	}
	if min(uint64(complete), s.Incomplete) < 5 {
		t.Error("too few cycles are complete, or too few are incomplete")
	}
}

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	rig.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64k"))
	defer func() { rig.Must(t, syscall.Unmount(dir, 0)) }()
	s := rig.YuniKorn(t, "--load", "steady")
	s.Do("resume")
	for _, name := range []string{"run.jsonl", "run.zst"} {
		path := filepath.Join(dir, name)
		p := rig.Trace(t, s.PID(), "--all", "--budget", "off", "--format", "none", "--write", path)
		code := p.Wait()
		explained := strings.Contains(p.Stderr.String(), "no space left on device\n  make room")
		if code != 1 || !explained || breakpoints(t, s.PID()) > 0 {
			t.Errorf("exit %d:\n%s", code, &p.Stderr)
		}
		rig.ExpectOutput(t, `^{"iterationNumber":0,.*{"iterationNumber":5,`, "report", path, "--format", "mantis")
		rig.Must(t, os.Remove(path))
	}
}
