package stall

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/target"
)

const ms = time.Millisecond

// A moment is what a simulated goroutine and its thread do at some time.
type moment struct {
	status memory.Status
	reason string
	// thread is one of the constants below, for a goroutine that is on a thread or in a system call.
	thread threadState
	// in is the function that a sample finds it in.
	in func(int) byte
}

type threadState int

const (
	onCPU    threadState = iota
	queued               // behind other threads, or throttled
	stolen               // its CPU is, by the hypervisor
	asleep               // on a lock of the runtime
	faulting             // a page is read from disk
	stopped
)

// A machine simulates a clock, the memory of one goroutine, and what the kernel counts for
// its thread. As in Linux, the counts move only at a tick or a switch of threads.
type machine struct {
	// script gives the moment at each time since the cycle began.
	script func(time.Duration) moment
	// These describe the kernel.
	tick                                time.Duration
	perfAllowed, untimed, stealInOwnRun bool

	sampler *Sampler
	memory  []byte
	now     time.Duration
	moment  moment
	thread  target.Thread
	// ran, waited and steal are not in the kernel's counts yet.
	ran, waited, steal time.Duration
	// throttled is the count of its cgroup.
	throttled time.Duration

	period, sinceSample time.Duration
	samples             []bpf.SamplerSample
}

// The places of things in the simulated memory.
const (
	gAddress, mAddress  = 0x1000, 0x2000
	stackLow, stackHigh = 0x10000, 0x20000
	threadID, goID      = 7, 9
)

const step = 100 * time.Microsecond

// diagnose watches a cycle as the session does: from 10 ms on, at a fixed interval.
func (m *machine) diagnose(t *testing.T, length, interval time.Duration) cycle.Diagnosis {
	t.Helper()
	m.start(t)
	w := m.sampler.Watch(memory.Goroutine{G: gAddress, ID: goID})
	m.watch(t, w, length, interval)
	return w.Diagnose(length)
}

func (m *machine) start(t *testing.T) {
	config := self(t).Config
	m.memory = make([]byte, 0x3000)
	config.Memory = bytes.NewReader(m.memory)
	config.Threads, config.Probes = m, m
	config.Now = func() bpf.Ktime { return bpf.Ktime(m.now) }
	config.Ready = 0
	m.sampler = New(config)
	m.thread = target.Thread{ID: threadID, Timed: !m.untimed}
}

// watch takes a cycle that begins now.
func (m *machine) watch(t *testing.T, w *Watch, length, interval time.Duration) {
	t.Helper()
	end := m.now + length
	for at := m.now + 10*ms; at < end; at += interval {
		m.runUntil(at)
		w.Look()
	}
	m.runUntil(end)
	w.End(bpf.Ktime(end))
	if m.period != 0 {
		t.Error("the thread is still sampled")
	}
}

func (m *machine) runUntil(end time.Duration) {
	for ; m.now < end; m.now += step {
		m.enter(m.script(m.now))
		m.spendStep()
	}
	m.enter(m.script(m.now))
	m.writeMemory()
}

// enter counts what the kernel does at a tick, and when the thread gets or leaves its CPU.
func (m *machine) enter(next moment) {
	if next.status != memory.Running && next.status != memory.InSyscall {
		next.thread = asleep
	}
	was, is := m.moment.thread, next.thread
	if was != is || m.now%m.tick == 0 {
		m.thread.Ran += m.ran
		m.ran = 0
	}
	if is != queued {
		m.thread.Queued += m.waited
		m.waited = 0
	}
	if was < asleep && is >= asleep {
		m.thread.Sleeps++
	}
	m.thread.State = "RRRSDT"[is]
	m.moment = next
}

func (m *machine) spendStep() {
	switch m.moment.thread {
	case onCPU:
		m.ran += step
		m.sinceSample += step
		if m.period > 0 && m.sinceSample >= m.period {
			m.sinceSample = 0
			m.takeSample()
		}
	case queued:
		m.waited += step
	case stolen:
		m.steal += step
		if m.stealInOwnRun {
			m.ran += step
		}
	}
}

// takeSample finds the goroutine at the entry of its only function.
func (m *machine) takeSample() {
	in := m.moment.in
	if in == nil {
		in = red
	}
	goexit, _ := m.sampler.File.Lookup("runtime.goexit")
	back := uint64(goexit.Entry) + m.sampler.Entry - uint64(m.sampler.File.Entry()) + 4
	m.samples = append(m.samples, bpf.SamplerSample{
		Time: uint64(m.now),
		Pc:   uint64(reflect.ValueOf(in).Pointer()),
		Sp:   stackHigh - 32,
		Lr:   back,
		Top:  [2]uint64{back},
	})
}

func (m *machine) writeMemory() {
	layout := m.sampler.Runtime
	g := m.memory[gAddress:]
	binary.LittleEndian.PutUint64(g[layout.G.GoID:], goID)
	binary.LittleEndian.PutUint64(g[layout.G.M:], mAddress)
	binary.LittleEndian.PutUint64(g[layout.G.StackLo:], stackLow)
	binary.LittleEndian.PutUint64(g[layout.G.StackHi:], stackHigh)
	binary.LittleEndian.PutUint32(g[layout.G.Status:], uint32(m.moment.status))
	for number, reason := range layout.WaitReasons {
		if reason == m.moment.reason {
			g[layout.G.WaitReason] = byte(number)
		}
	}
	binary.LittleEndian.PutUint64(m.memory[mAddress+layout.ThreadID:], threadID)
}

func (m *machine) Thread(int) (target.Thread, error) { return m.thread, nil }
func (m *machine) Steal(int) time.Duration           { return m.steal.Truncate(10 * ms) }
func (m *machine) Throttled() time.Duration          { return m.throttled }
func (m *machine) Release(int)                       { m.period = 0 }
func (m *machine) Hits() (ticks, wakes uint64)       { return 0, 0 }

func (m *machine) PlaceWakers(...gobin.FileOffset) error { return errors.ErrUnsupported }
func (m *machine) Await(_, _, _ uint64)                  {}

func (m *machine) Follow(_ int, period time.Duration) error {
	if !m.perfAllowed {
		return errors.ErrUnsupported
	}
	m.period, m.sinceSample = period, 0
	return nil
}

func (m *machine) Drain(handle func(*bpf.SamplerSample)) {
	for i := range m.samples {
		handle(&m.samples[i])
	}
	m.samples = nil
}

func always(m moment) func(time.Duration) moment { return func(time.Duration) moment { return m } }

// alternate returns a script that spends the first part of each period in one way.
func alternate(period, part time.Duration, first, rest moment) func(time.Duration) moment {
	return func(at time.Duration) moment {
		if at%period < part {
			return first
		}
		return rest
	}
}

func onThread(s threadState) moment  { return moment{status: memory.Running, thread: s} }
func inSyscall(s threadState) moment { return moment{status: memory.InSyscall, thread: s} }
func parked(reason string) moment    { return moment{status: memory.Waiting, reason: reason} }

// shares are percentages of a cycle.
type shares map[cycle.Cause]float64

func checkShares(t *testing.T, d cycle.Diagnosis, length time.Duration, want shares, points float64) {
	t.Helper()
	var sum time.Duration
	for _, cause := range cycle.Causes {
		sum += d.Causes[cause]
		if got := 100 * float64(d.Causes[cause]) / float64(length); math.Abs(got-want[cause]) > points {
			t.Errorf("%s has %.1f%%, want %.0f%%", cause, got, want[cause])
		}
	}
	if sum != length {
		t.Errorf("the causes add up to %v, want %v", sum, length)
	}
}

// The first 10 ms of the second are before the first look, so 1% is always unknown.
func TestSteadyStallHasOneCause(t *testing.T) {
	for name, c := range map[string]struct {
		moment moment
		want   cycle.Cause
	}{
		"on a CPU":          {onThread(onCPU), cycle.Running},
		"never given a CPU": {onThread(queued), cycle.CPUWait},
		"a runtime lock":    {onThread(asleep), cycle.Lock},
		"a page fault":      {onThread(faulting), cycle.IO},
		"runnable":          {moment{status: memory.Runnable}, cycle.CPUWait},
		"a system call":     {inSyscall(asleep), cycle.IO},
		"a mutex":           {parked("sync.Mutex.Lock"), cycle.Lock},
		"the network":       {parked("IO wait"), cycle.IO},
		"a sleep":           {parked("sleep"), cycle.Sleep},
		"an assist":         {parked("GC assist wait"), cycle.GC},
	} {
		t.Run(name, func(t *testing.T) {
			m := machine{script: always(c.moment), tick: 2 * ms}
			d := m.diagnose(t, time.Second, 4*ms)
			checkShares(t, d, time.Second, shares{c.want: 99, cycle.Unknown: 1}, 0.001)
		})
	}
}

func TestTimeOnAThreadIsSplitByTheKernelsCounts(t *testing.T) {
	run := onThread(onCPU)
	for name, c := range map[string]struct {
		machine machine
		want    shares
	}{
		"alone on its CPU": {
			machine{script: always(run)},
			shares{cycle.Running: 100},
		},
		"capped at 10% of a core": {
			machine{script: alternate(100*ms, 10*ms, run, onThread(queued))},
			shares{cycle.Running: 10, cycle.CPUWait: 90},
		},
		"sharing its CPU": {
			machine{script: alternate(6*ms, 3*ms, run, onThread(queued))},
			shares{cycle.Running: 50, cycle.CPUWait: 50},
		},
		"steal that the kernel leaves out of its time": {
			machine{script: alternate(50*ms, 30*ms, run, onThread(stolen))},
			shares{cycle.Running: 60, cycle.CPUWait: 40},
		},
		"steal that the kernel counts as its time": {
			machine{script: alternate(50*ms, 30*ms, run, onThread(stolen)), stealInOwnRun: true},
			shares{cycle.Running: 60, cycle.CPUWait: 40},
		},
		"sleeping now and then": {
			machine{script: alternate(3300*time.Microsecond, 1100*time.Microsecond, run, parked("sleep"))},
			shares{cycle.Running: 33, cycle.Sleep: 66},
		},
		"busy in a system call": {
			machine{script: always(inSyscall(onCPU))},
			shares{cycle.IO: 100},
		},
		"losing its CPU in each system call": {
			machine{script: alternate(250*ms, 50*ms, run, inSyscall(queued))},
			shares{cycle.Running: 20, cycle.CPUWait: 80},
		},
		"woken from I/O, and then queued": {
			machine{script: alternate(100*ms, 40*ms, inSyscall(asleep), inSyscall(queued))},
			shares{cycle.IO: 40, cycle.CPUWait: 60},
		},
		"in a system call, on a kernel that keeps no times": {
			machine{script: always(inSyscall(asleep)), untimed: true},
			shares{cycle.IO: 100},
		},
		"on a kernel that keeps no times": {
			machine{script: alternate(100*ms, 10*ms, run, onThread(queued)), untimed: true},
			shares{cycle.Unknown: 100},
		},
		"stopped": {
			machine{script: always(onThread(stopped))},
			shares{cycle.Unknown: 100},
		},
	} {
		for _, tick := range []time.Duration{ms, 4 * ms, 10 * ms} {
			for _, perfAllowed := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s, tick %v, perf %t", name, tick, perfAllowed), func(t *testing.T) {
					m := c.machine
					m.tick, m.perfAllowed = tick, perfAllowed
					checkShares(t, m.diagnose(t, 2*time.Second, 4*ms), 2*time.Second, c.want, 1.5)
				})
			}
		}
	}
}

// Each stretch on the thread is shorter than the time between two samples.
func TestMomentsOnAThreadBelongToAForcedCollectionButNotToAnAssist(t *testing.T) {
	for reason, want := range map[string]shares{
		forcedCollectionReason: {cycle.GC: 100},
		"GC assist wait":       {cycle.GC: 90, cycle.Running: 10},
	} {
		m := machine{script: alternate(3*ms, 3*step, onThread(onCPU), parked(reason)), tick: ms, perfAllowed: true}
		checkShares(t, m.diagnose(t, 2*time.Second, 41*step), 2*time.Second, want, 2.5)
	}
}

func TestTimeInWhichProbeWasHeldUpIsUnknown(t *testing.T) {
	m := machine{script: always(parked("sleep")), tick: 4 * ms}
	d := m.diagnose(t, time.Second, time.Second)
	checkShares(t, d, time.Second, shares{cycle.Sleep: 15, cycle.Unknown: 85}, 0.001)
}

func TestEachFunctionHasItsOwnShare(t *testing.T) {
	// red has a CPU for the first half of the cycle, and cyan for a fifth of the second half.
	starved := alternate(20*ms, 16*ms, onThread(queued), moment{status: memory.Running, in: cyan})
	m := machine{tick: 4 * ms, perfAllowed: true, script: func(at time.Duration) moment {
		if at < time.Second {
			return moment{status: memory.Running, in: red}
		}
		return starved(at)
	}}
	want := []cycle.Hotspot{
		{Cause: cycle.Running, Function: here + "red", Time: 990 * ms},
		{Cause: cycle.CPUWait, Function: here + "cyan", Time: 800 * ms},
		{Cause: cycle.Running, Function: here + "cyan", Time: 200 * ms},
	}
	got := m.diagnose(t, 2*time.Second, 4*ms).Hotspots
	near := cmp.Comparer(func(a, b time.Duration) bool { return (a - b).Abs() <= 5*ms })
	if diff := cmp.Diff(want, got, near); diff != "" {
		t.Errorf("the hotspots differ (-want +got):\n%s", diff)
	}
}

func TestUnmeasuredThreadKeepsItsStacks(t *testing.T) {
	m := machine{script: always(onThread(onCPU)), tick: 4 * ms, perfAllowed: true, untimed: true}
	want := []cycle.Hotspot{{Cause: cycle.Unknown, Function: here + "red", Time: 990 * ms}}
	if diff := cmp.Diff(want, m.diagnose(t, time.Second, 4*ms).Hotspots); diff != "" {
		t.Errorf("the hotspots differ (-want +got):\n%s", diff)
	}
}

func TestShortWaitAcrossAThrottledPeriodIsOneForACPU(t *testing.T) {
	for _, c := range []struct{ wait, throttled, wantCPUWait time.Duration }{
		{80 * ms, 80 * ms, 80 * ms}, {80 * ms, 10 * ms, 0}, {400 * ms, 400 * ms, 0},
	} {
		m, s := &machine{throttled: time.Hour}, self(t)
		s.Threads, s.Probes, s.Now = m, m, func() bpf.Ktime { return 0 }
		waiter := observation{cause: cycle.Lock, stack: memory.Stack{Calls: []insn.Addr{1}}}
		waiter.Status = memory.Waiting
		w := s.Watch(memory.Goroutine{})
		w.seen = []observation{waiter}
		w.trackThrottledWait()
		w.credit(&waiter, cycle.Lock, waiter.stack, c.wait)
		m.throttled += c.throttled
		w.seen = nil
		w.trackThrottledWait()
		if w.causes[cycle.CPUWait] != c.wantCPUWait || w.causes[cycle.Lock] != c.wait-c.wantCPUWait {
			t.Errorf("a wait of %v, with %v of throttling, has the causes %v", c.wait, c.throttled, w.causes)
		}
	}
}
