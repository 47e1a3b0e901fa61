package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// copyProgram copies a program that the rig has built, and returns the path of the copy.
func copyProgram(t *testing.T, name, to string) string {
	t.Helper()
	program, err := os.ReadFile(rig.Bin(name))
	rig.Must(t, err)
	_ = os.Remove(to) // An upgrade also replaces the file, and does not write over it.
	rig.Must(t, os.WriteFile(to, program, 0o755))
	return to
}

func TestAgentFollowsRestartsIntoOtherBuilds(t *testing.T) {
	receiver := startCollector(t, "grpc", "")
	a := rig.StartAgent(t, rig.AgentCommand("--otlp-endpoint", "http://"+receiver.address, "--otlp-protocol", "grpc"))
	path := filepath.Join(rig.TempDir(t), "scheduler")
	steady := rig.YuniKorn(t, "--load", "mixed")
	steady.Do("resume")
	first := a.AwaitTarget(steady.PID(), "tracing")
	const warmUpRestarts = 4
	builds := []string{"yunikorn", "yunikorn-stripped", "yunikorn-v3"}
	var before rig.Footprint
	var slowestAttach time.Duration
	for i := range rig.Effort(warmUpRestarts+6, 50) {
		copyProgram(t, builds[i%len(builds)], path)
		start := time.Now()
		s := rig.StartScheduler(t, exec.Command(path, "--paused", "--load", "idle"))
		target := a.AwaitTarget(s.PID(), "tracing")
		slowestAttach = max(slowestAttach, target.Start.Sub(start))
		own := s.Run(2, 0)
		s.Kill()
		if got := a.AwaitTarget(s.PID(), "ended").Summary; got.Cycles != own.Cycles {
			t.Fatalf("restart %d: %d cycles, and the scheduler counted %d", i, got.Cycles, own.Cycles)
		}
		if i == warmUpRestarts {
			before = a.Footprint()
		}
	}
	var after rig.Footprint
	defer func() { t.Logf("attached within %v; it held %+v, and then %+v", slowestAttach, before, after) }()
	rig.Until(t, "the agent to let go", func() bool {
		after = a.Footprint()
		holdsNoMore := after.Goroutines <= before.Goroutines+2 && after.Descriptors <= before.Descriptors+2
		return holdsNoMore && after.HeapMB <= before.HeapMB+8
	})
	now := a.AwaitTarget(steady.PID(), "tracing")
	if now.Target != first.Target || a.Metric("schedprobe_attach_failures_total") > 0 {
		t.Errorf("the other scheduler was disturbed:\n%s", &a.Stderr)
	}
	a.Interrupt()
}

func TestSchedulerInAContainerWithADeletedBinary(t *testing.T) {
	a := rig.StartAgent(t, rig.AgentCommand("--all", "--max-rate", "1000", "--budget", "off", "--format", "json"))
	root := rig.TempDir(t)
	copyProgram(t, "yunikorn", filepath.Join(root, "scheduler"))
	cmd := exec.Command("/scheduler", "--paused", "--load", "failing-predicate", "--nodes", "20")
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Chroot:     root,
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
		Credential: &syscall.Credential{Uid: 4444, Gid: 4444},
	}
	a.Suspend(syscall.SIGSTOP) // The agent must not find the scheduler before its binary is deleted.
	s := rig.StartScheduler(t, cmd)
	rig.Must(t, os.Remove(filepath.Join(root, "scheduler")))
	a.Signal(syscall.SIGCONT)
	a.AwaitTarget(s.PID(), "tracing")
	own := s.Run(10, 0)
	lastLine := fmt.Sprintf(`"iterationNumber":%d,"numWorkersToLaunch":20,"numWorkersLaunched":0,`+
		`"numSlavesToUse":0,"numSlavesRejected":400,`, own.Cycles-1)
	rig.Until(t, "the last iteration", func() bool { return strings.Contains(a.Get("/api/v1/counters"), lastLine) })
	r := a.Stop()
	checkCounts(t, &r, own)
	if r.Header.Process.Name != "scheduler" || strings.Contains(a.Stderr.String(), "WARN") {
		t.Errorf("it is %+v:\n%s", r.Header.Process, &a.Stderr)
	}
}

func TestTargetFlagsNarrowTheAgentAndAFailureStopsNoOther(t *testing.T) {
	dir := rig.TempDir(t)
	settings := filepath.Join(dir, "agent.yaml")
	rig.Must(t, os.WriteFile(settings, []byte("\uFEFFName: other\r\n\r\nall: true\r\n"), 0o600))
	cmd := rig.AgentCommand("--config", settings)
	cmd.Env = []string{"SCHEDPROBE_NAME=scheduler"}
	a := rig.StartAgent(t, cmd)
	unchosen := rig.YuniKorn(t, "--load", "idle")
	rig.StartScheduler(t, exec.Command(copyProgram(t, "fixture", filepath.Join(dir, "scheduler"))))
	a.Await(&a.Stderr, "no known scheduler")
	chosen := copyProgram(t, "yunikorn", filepath.Join(dir, "scheduler"))
	s := rig.StartScheduler(t, exec.Command(chosen, "--load", "idle"))
	if got := a.AwaitTarget(s.PID(), "tracing"); !got.Keep.All {
		t.Errorf("the settings were not used: it keeps %+v", got.Keep)
	}
	if breakpoints(t, unchosen.PID()) > 0 {
		t.Error("a scheduler of another name is probed")
	}
	targets := a.Get("/api/v1/targets")
	if !strings.Contains(targets, "no known scheduler") || !strings.Contains(targets, "a file for --profile") {
		t.Errorf("the targets lack the failure, or its fix: %s", targets)
	}
	rig.Until(t, "three cycles", func() bool {
		var answer struct{ Cycles []json.RawMessage }
		rig.Must(t, json.Unmarshal([]byte(a.Get("/api/v1/cycles?limit=3")), &answer))
		return len(answer.Cycles) == 3
	})
	a.Get("/readyz")
	if !strings.Contains(a.Get("/"), "Cycle length over time") {
		t.Error("the page has no chart")
	}
}

func TestCrowdOfSchedulersIsBounded(t *testing.T) {
	a := rig.StartAgent(t, rig.AgentCommand("--profile", fixtureProfile, "--buffer", "256"))
	var traced []*rig.Scheduler
	for range 8 {
		s := startFixture(t)
		traced = append(traced, s)
		a.AwaitTarget(s.PID(), "tracing")
	}
	late := startFixture(t)
	a.Await(&a.Stderr, "8 schedulers are traced already")
	traced[0].Kill()
	a.AwaitTarget(late.PID(), "tracing")
}
