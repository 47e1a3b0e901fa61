package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func TestEachCauseIsNamed(t *testing.T) {
	for _, s := range rig.Stalls {
		t.Run(s.Command, func(t *testing.T) {
			program := "stalls"
			if s.Load != "" {
				program = "yunikorn-stripped"
			}
			s.Expect(t, program)
		})
	}
}

func startStalls(t *testing.T) *rig.Scheduler {
	t.Helper()
	return rig.StartScheduler(t, exec.Command(rig.Bin("stalls")))
}

func functionNames(trace cycle.Trace) (names []string) {
	for _, f := range trace.Frames {
		names = append(names, strings.TrimPrefix(f.Function, "main."))
	}
	return names
}

func describeStack(stack cycle.Stack) (line string) {
	if stack.Worker {
		line = "worker:"
	}
	for _, f := range stack.Frames {
		line += " " + f.Function
		if f.Inlined {
			line += "(inlined)"
		}
		line += "@" + f.Place()
	}
	return line
}

func TestStacksHaveTheirSource(t *testing.T) {
	s := startStalls(t)
	length := rig.Paced(400 * time.Millisecond)
	p := rig.Trace(t, s.PID(), rig.StallsProfile, "--budget", "off", "--slow", (length / 2).String())
	for _, stall := range []string{"channel ", "copy ", "workers "} {
		s.Ask(stall + length.String())
	}
	var all []string
	for _, c := range p.Stop().Cycles {
		for _, stack := range c.Stacks {
			all = append(all, describeStack(stack))
		}
	}
	for _, want := range []string{
		`main.receive\(inlined\)@stalls.go:\d+ main.awaitAnswer@stalls.go:\d+ main.cycle@main.go:\d+ main.loop@`,
		`^ runtime.memmove@\S+ main.copyBuffers@stalls.go:\d+ main.cycle@`, // memmove has no stack frame.
		`^worker:.* main.scoreNodes@stalls.go:\d+ main.fanOut.func1@`,
	} {
		if !slices.ContainsFunc(all, regexp.MustCompile(want).MatchString) {
			t.Errorf("no stack is like %s:\n%s", want, strings.Join(all, "\n"))
		}
	}
}

// The fixture's stack grows and shrinks while it is sampled. A sample must never mix frames of two moments.
func TestEveryFrameCouldHaveBeenThere(t *testing.T) {
	callers := map[string][]string{
		"red": {"blue", "growAndShrink"}, "green": {"red"}, "blue": {"green"},
		"cyan": {"yellow", "growAndShrink"}, "magenta": {"cyan"}, "yellow": {"magenta"},
		"bottom":        {"red", "green", "blue", "cyan", "magenta", "yellow"},
		"growAndShrink": {"cycle"}, "cycle": {"loop"},
	}
	isOther := func(name string) bool { return callers[name] == nil && name != "loop" }
	s := startStalls(t)
	p := rig.Trace(t, s.PID(), rig.StallsProfile, "--budget", "off")
	for range 40 {
		s.Ask(fmt.Sprint("growth ", rig.Paced(100*time.Millisecond)))
	}
	deep := map[cycle.Cause]int{}
	for _, c := range p.Stop().Cycles {
		for _, stack := range c.Stacks {
			names := slices.DeleteFunc(functionNames(stack.Trace), isOther)
			for i := 0; i+1 < len(names); i++ {
				if !slices.Contains(callers[names[i]], names[i+1]) {
					t.Fatalf("%s cannot have called %s: %q", names[i+1], names[i], functionNames(stack.Trace))
				}
			}
			if !stack.Truncated && !slices.Contains(names, "loop") {
				t.Fatalf("this stack is not the cycle's: %q", functionNames(stack.Trace))
			}
			if len(names) > 10 {
				deep[stack.Cause]++
			}
		}
	}
	if deep[cycle.Running] < 5 {
		t.Errorf("too few deep stacks were checked: %v", deep)
	}
	t.Log("deep stacks by cause:", deep)
}

func TestStuckCycleIsReportedAgainAndAgain(t *testing.T) {
	address := rig.FreeAddress(t)
	collector := startCollector(t, "http/protobuf", address)
	s := rig.YuniKorn(t, "--load", "steady")
	s.Ask("slow-manager 1h")
	p := rig.Trace(t, s.PID(), "--stuck", "1s", "--budget", "off", "--otlp-endpoint", "http://"+address)
	tree := rig.Trace(t, s.PID(), "--stuck", "1s", "--format", "tree")
	mantis := rig.Trace(t, s.PID(), "--stuck", "1s", "--format", "mantis")
	s.Do("resume")
	rig.Until(t, "three reports", func() bool { return strings.Count(p.Stdout.String(), `"type":"stuck"`) == 3 })
	tree.Await(&tree.Stdout, "stuck because: ")
	mantis.Await(&mantis.Stderr, "a cycle has been open for")
	r := p.Stop()

	for i, stuck := range r.Stuck {
		if stuck.Number == nil || stuck.Age < time.Second<<i {
			t.Errorf("report %d has the number %v and the age %v", i, stuck.Number, stuck.Age)
		}
		open := stuck.Root.Children
		if len(open) != 1 || open[0].Phase != "notify" || open[0].Ended != cycle.StillOpen {
			t.Errorf("report %d has the spans %s", i, rig.Describe(stuck.Root))
		}
		if stuck.Stack == nil || !strings.HasSuffix(stuck.Stack.Function, "notifyRMNewAllocation") {
			t.Errorf("report %d has the stack %+v", i, stuck.Stack)
		}
		if !strings.Contains(stuck.Verdict, "waiting on a channel") {
			t.Errorf("report %d has the verdict %q", i, stuck.Verdict)
		}
	}
	sent := 0
	for _, span := range collector.spans() {
		a := span.Attributes()
		if attribute(a, "stuck") != "true" || cycle.TraceID(span.TraceID()) != r.Stuck[0].TraceID {
			continue
		}
		if strings.Contains(attribute(a, "code.stacktrace"), "notifyRMNewAllocation") && attribute(a, "verdict") != "" {
			sent++
		}
	}
	totals, _ := collector.totals(t)
	age := totals["schedprobe.cycle.open.age"]
	if sent != len(r.Stuck) || age < 4 {
		t.Errorf("%d reports of %d arrived, and the gauge is at %d s", sent, len(r.Stuck), age)
	}
}

func TestCycleThatHungBeforeTheAttach(t *testing.T) {
	for stall, function := range map[string]string{
		"slow-manager":   "ClusterContext.notifyRMNewAllocation",
		"busy-predicate": "main.compute",
	} {
		t.Run(stall, func(t *testing.T) {
			s := rig.StartScheduler(t, exec.Command(rig.Bin("yunikorn-stripped"), "--load", "steady"))
			s.Ask(stall + " 1h")
			rig.ExpectHang(t, s, function)
		})
	}
}

// With this budget, a running thread is sampled less than once a second.
func TestHangIsFoundOnASmallBudget(t *testing.T) {
	s := startStalls(t)
	s.Ask("busy 1h hang")
	rig.ExpectHang(t, s, "main.busyPredicate", rig.StallsProfile, "--budget", "0.01%")
}

// probe did not see this cycle's entry, so it cannot match the return, and no other cycle follows at once.
// Only the goroutine's stack shows that the cycle is over.
func TestCycleThatBeganBeforeTheAttachEnds(t *testing.T) {
	s := rig.StartScheduler(t, exec.Command(rig.Bin("yunikorn"), "--load", "steady"))
	s.Ask(fmt.Sprint("slow-manager ", rig.Paced(5*time.Second)))
	time.Sleep(rig.Paced(300 * time.Millisecond))
	p := rig.Trace(t, s.PID(), "--stuck", "1s", "--budget", "off")
	p.Await(&p.Stdout, `"type":"stuck"`)
	s.Do("pause")
	p.Await(&p.Stderr, "no cycle for")
	own := s.Run(3, 0)
	r := p.Stop()
	if r.Stuck[0].Number != nil || r.Summary.Cycles < own.Cycles {
		t.Errorf("%d cycles of %d were seen after %+v", r.Summary.Cycles, own.Cycles, r.Stuck[0])
	}
}

// The scheduler is in a PID namespace of its own, so its threads have other ids there.
func TestRunningThreadOfAContainer(t *testing.T) {
	cmd := exec.Command(rig.Bin("stalls"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	s := rig.StartScheduler(t, cmd)
	s.Ask("busy 1h hang")
	rig.ExpectHang(t, s, "main.busyPredicate", rig.StallsProfile)
}

func TestSilenceIsExplained(t *testing.T) {
	for command, want := range map[string]string{
		"sleep":  "the scheduler is waiting for work in main.backOff (stalls.go:",
		"lock":   "the scheduler is blocked between cycles, waiting on a lock in main.takeLock",
		"busy":   "the scheduler is busy between cycles, running in main.busyPredicate",
		"kernel": "the stack of a running goroutine could not be read",
	} {
		t.Run(command, func(t *testing.T) {
			s := startStalls(t)
			before := rig.Trace(t, s.PID(), rig.StallsProfile, "--stuck", "300ms")
			time.Sleep(100 * time.Millisecond)
			s.Ask(command + " 1h between hang")
			after := rig.Trace(t, s.PID(), rig.StallsProfile, "--stuck", "300ms")
			before.Await(&before.Stderr, want)
			after.Await(&after.Stderr, want)
			s.Suspend(syscall.SIGSTOP)
			before.Await(&before.Stderr, "the scheduler is stopped")
			r := after.Stop()
			if len(r.Stuck) > 0 || r.Summary.Silence == "" {
				t.Error("the silence is not in the summary, or was taken for a stuck cycle")
			}
		})
	}
	s := rig.YuniKorn(t)
	p := rig.Trace(t, s.PID(), "--stuck", "300ms")
	p.Await(&p.Stderr, "no goroutine was found in the scheduling loop")
}

func TestFastCyclesAreNotSampled(t *testing.T) {
	s := startStalls(t)
	p := rig.Trace(t, s.PID(), rig.StallsProfile, "--slow", "1h")
	time.Sleep(time.Second)
	c := p.Stop().Summary.Cost
	if c.Hits == 0 || c.Overhead-time.Duration(c.Hits)*c.HitCost > time.Millisecond {
		t.Errorf("more than the root's hits was spent: %+v", c)
	}
}
