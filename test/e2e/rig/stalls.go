package rig

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Stall is a delay that a scheduler can be told to have, with the right diagnosis of it.
type Stall struct {
	// Load is the YuniKorn example's load, or empty for the stalls fixture. Command causes the stall.
	Load, Command string
	Cause         cycle.Cause
	// Function is the function that probe must blame. If they are set, probe must also name Waker as
	// the function that ended the wait, and Holder as the function that held the lock.
	Function, Waker, Holder string
}

// Stalls has at least one stall for every cause.
var Stalls = []Stall{
	{Load: "steady", Command: "slow-manager", Cause: cycle.Channel, Function: "ClusterContext.notifyRMNewAllocation"},
	{Load: "steady", Command: "busy-predicate", Cause: cycle.Running, Function: "main.compute"},
	{Command: "lock", Cause: cycle.Lock, Function: "main.takeLock", Waker: "main.holdLock", Holder: "main.holdLock"},
	{Command: "channel", Cause: cycle.Channel, Function: "main.receive", Waker: "main.answerSlowly"},
	{Command: "busy", Cause: cycle.Running, Function: "main.busyPredicate"},
	{Command: "copy", Cause: cycle.Running, Function: "main.copyBuffers"},
	{Command: "workers", Cause: cycle.Running, Function: "main.scoreNodes"},
	{Command: "extender", Cause: cycle.IO, Function: "main.callExtender"},
	{Command: "pipe", Cause: cycle.IO, Function: "main.readPipe"},
	{Command: "sleep", Cause: cycle.Sleep, Function: "main.backOff"},
	{Command: "collect", Cause: cycle.GC, Function: "main.forceCollection"},
	{Command: "assist", Cause: cycle.GC, Function: "main.allocate"},
	{Command: "starved", Cause: cycle.CPUWait, Function: "main.starved"},
	{Command: "crowded", Cause: cycle.CPUWait, Function: "main.crowded"},
	{
		Command: "status-page", Cause: cycle.Lock, Function: "registry.readEntries",
		Waker: "registry.quickWriter", Holder: "registry.statusPage",
	},
	{Command: "turns", Cause: cycle.Lock, Function: "registry.takeTurn", Holder: "registry.longTurn"},
	{Command: "session", Cause: cycle.Sleep, Function: "main.writeStatus"},
}

// LongerCycles are flags that give the steady load cycles of some 0.3 ms. The default budget pays for
// counting those on any machine, and a slow cycle is sure to be caught only while all are counted.
var LongerCycles = []string{"--queues", "80", "--apps", "80"}

// StallsProfile is the flag that the fixture needs.
var StallsProfile = "--profile=" + Source("test/e2e/testdata/stalls/profile.yaml")

// Planted holds the slow cycles that Plant or PlantIn caused.
type Planted struct {
	Cycles []*cycle.Cycle
	// Queued is how long the scheduler's threads waited for a CPU during them, by the kernel's count.
	Queued time.Duration
}

// Plant starts a scheduler, traces it with default flags, and stalls it for 300 ms the given number of times.
// program names a build of the YuniKorn example if the stall has a Load, and of the stalls fixture otherwise.
func (s Stall) Plant(t T, program string, times int) Planted {
	t.Helper()
	cmd := exec.Command(Bin(program))
	flags := []string{StallsProfile}
	if s.Load != "" {
		cmd.Args = slices.Concat(cmd.Args, []string{"--load", s.Load}, LongerCycles)
		flags = nil
	}
	length := Paced(300 * time.Millisecond)
	if *emulated { // Under emulation, even the probes of the root function cost more than the budget.
		flags = append(flags, "--budget", "off", "--slow", (length / 2).String())
	}
	scheduler := StartScheduler(t, cmd)
	defer scheduler.Kill()
	return s.PlantIn(scheduler, Trace(t, scheduler.PID(), flags...), length, times)
}

// PlantIn stalls a scheduler that is being traced, and then stops the probe.
func (s Stall) PlantIn(scheduler *Scheduler, p Probe, length time.Duration, times int) (planted Planted) {
	p.t.Helper()
	for range times {
		time.Sleep(250 * time.Millisecond) // Some fast cycles run before each stall.
		before := p.cyclesOfAtLeast(length)
		queued := scheduler.cpuWait()
		scheduler.Ask(fmt.Sprint(s.Command, " ", length))
		p.Until("the slow cycle", func() bool { return p.cyclesOfAtLeast(length) > before })
		planted.Queued += scheduler.cpuWait() - queued
	}
	planted.Cycles = slices.DeleteFunc(p.Stop().Cycles, func(c *cycle.Cycle) bool { return !mayHaveLasted(c, length) })
	return planted
}

// mayHaveLasted reports whether a cycle may have taken length or more. For an untimed cycle, only a range is known.
func mayHaveLasted(c *cycle.Cycle, length time.Duration) bool {
	return c.Duration >= length || c.Untimed != nil && c.Untimed.Longest >= length
}

// cpuWait returns how long the process's threads have waited for a CPU so far.
func (p *Process) cpuWait() (total time.Duration) {
	p.t.Helper()
	threads, err := procfs.AllThreads(p.PID())
	p.mustBeRunning(err)
	for _, thread := range threads {
		times, _ := thread.Schedstat() // zero if it has just ended
		total += time.Duration(times.WaitingNanoseconds)
	}
	return total
}

// cyclesOfAtLeast counts the slow cycles printed so far that may have taken length or more.
func (p Probe) cyclesOfAtLeast(length time.Duration) (n int) {
	for line := range strings.Lines(p.Stdout.String()) {
		if !strings.Contains(line, `"type":"cycle"`) || !strings.Contains(line, `"verdict"`) {
			continue
		}
		var c cycle.Cycle
		if err := json.Unmarshal([]byte(line), &c); err == nil && mayHaveLasted(&c, length) {
			n++
		}
	}
	return n
}

// Share returns how much of the time of some cycles was put down to the right cause.
func (s Stall) Share(cycles ...*cycle.Cycle) float64 {
	var right, all time.Duration
	for _, c := range cycles {
		right += c.Causes[s.Cause]
		all += c.Duration
	}
	return float64(right) / float64(all)
}

// Check returns an error if a cycle's diagnosis is wrong, or gives the cause less than the given share of the time.
func (s Stall) Check(c *cycle.Cycle, share float64) error {
	i := slices.IndexFunc(c.Stacks, func(stack cycle.Stack) bool { return stack.Cause == s.Cause })
	if s.Share(c) < share || i < 0 {
		return fmt.Errorf("%q: %v", c.Verdict, c.Causes)
	}
	leading := c.Stacks[i]
	if cycle.ShortName(leading.Function) != s.Function || !strings.Contains(c.Verdict, s.Function) {
		return fmt.Errorf("%q: %v", c.Verdict, c.Hotspots)
	}
	if !Method().IsQuick() {
		return nil
	}
	if s.Waker != "" && (leading.WokenBy == nil || cycle.ShortName(leading.WokenBy.Function) != s.Waker) {
		return fmt.Errorf("%q: it was woken by %+v", c.Verdict, leading.WokenBy)
	}
	if s.Holder != "" && !strings.Contains(c.Verdict, "held by "+s.Holder+" for") {
		return fmt.Errorf("%q: it was held by %+v", c.Verdict, leading.HeldBy)
	}
	return nil
}

// documentedShare is the lowest share of the time that docs/performance.md states for the stall's cause.
func (s Stall) documentedShare() float64 {
	if s.Cause == cycle.GC {
		return 0.68
	}
	return 0.8
}

// Expect plants the stall a few times, and checks all of those cycles. Each must name
// the function and the waker.
func (s Stall) Expect(t T, program string) {
	t.Helper()
	defer Prioritize(t)()
	times := Effort(3, 8)
	planted := s.Plant(t, program, times)
	if len(planted.Cycles) != times {
		t.Fatal(fmt.Sprintf("%d cycles were slow, want %d", len(planted.Cycles), times))
	}
	for _, c := range planted.Cycles {
		Must(t, s.Check(c, 0))
	}
	Must(t, s.checkShare(planted))
}

// checkShare checks that the cause has its documented share of the cycles' total time. Time that probe
// reports as a wait for a CPU also counts as right, as far as the kernel's own count confirms it.
func (s Stall) checkShare(planted Planted) error {
	var length time.Duration
	causes := map[cycle.Cause]time.Duration{}
	for _, c := range planted.Cycles {
		length += c.Duration
		for cause, d := range c.Causes {
			causes[cause] += d
		}
	}
	right := causes[s.Cause]
	if s.Cause != cycle.CPUWait {
		right += min(causes[cycle.CPUWait], planted.Queued)
	}
	got, want := float64(right)/float64(length), s.documentedShare()
	if got < want {
		const text = "%s has %.0f%%, want at least %.0f%%: %v, and the threads were queued for %v"
		return fmt.Errorf(text, s.Cause, 100*got, 100*want, causes, planted.Queued)
	}
	return nil
}

// Prioritize gives the highest priority to the processes that this goroutine starts, until
// restore is called. Other work on the machine would otherwise add real waits for a CPU to a stall.
func Prioritize(t T) (restore func()) {
	t.Helper()
	// Niceness belongs to a thread, and a child inherits that of the thread that starts it.
	runtime.LockOSThread()
	thread := syscall.Gettid()
	priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, thread) // It returns 20 minus the niceness.
	Must(t, err)
	Must(t, syscall.Setpriority(syscall.PRIO_PROCESS, thread, -20))
	return func() {
		Must(t, syscall.Setpriority(syscall.PRIO_PROCESS, thread, 20-priority))
		runtime.UnlockOSThread()
	}
}

// ExpectHang attaches to a scheduler that hangs in a cycle, and fails unless probe blames the given function.
func ExpectHang(t T, s *Scheduler, function string, flags ...string) {
	t.Helper()
	time.Sleep(Paced(300 * time.Millisecond))
	p := Trace(t, s.PID(), append(flags, "--stuck", "1s")...)
	p.Await(&p.Stdout, `"type":"stuck"`)
	stuck := p.Stop().Stuck[0]
	if stuck.Number != nil || stuck.Stack == nil || cycle.ShortName(stuck.Stack.Function) != function {
		t.Fatal(fmt.Sprintf("the report is %+v, at %+v", stuck, stuck.Stack))
	}
}
