package stall

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// account shares the time from the latest look until a moment among what that look found.
func (w *Watch) account(until, now bpf.Ktime, samples [][]sample) {
	interval := min(until.Sub(w.lookedAt), maxInterval)
	if interval <= 0 {
		return
	}
	for i := range w.seen {
		o := &w.seen[i]
		part := interval / time.Duration(len(w.seen))
		if o.Status == memory.InSyscall {
			w.accountInSyscall(o, now, part)
			continue
		}
		if o.cause != cycle.Running {
			w.credit(o, o.cause, o.stack, part)
			continue
		}
		if len(samples[i]) == 0 && until == now && w.accountToForcedCollection(o, part) {
			continue
		}
		cpu, measured := w.measure(o, now, part)
		if !measured {
			w.accountUnmeasured(samples[i], part)
			continue
		}
		w.accountOnThread(samples[i], cpu)
	}
}

// accountToForcedCollection takes an interval that began on a thread, and in which no sample found the goroutine.
// One that forces a collection is on its thread only for moments, to start that and to sweep.
func (w *Watch) accountToForcedCollection(o *observation, length time.Duration) (isTaken bool) {
	thread := w.followed[o.threadID]
	if thread == nil || !thread.sampled {
		return false
	}
	current, alive := w.observe(o.Goroutine)
	forcesCollection := current.waitReason == forcedCollectionReason || slices.Contains(current.inner, "runtime.GC")
	if !alive || !forcesCollection {
		return false
	}
	current.worker = o.worker
	w.credit(&current, cycle.GC, current.stack, length)
	return true
}

// measure splits an interval that began with a goroutine on a thread.
func (w *Watch) measure(o *observation, now bpf.Ktime, length time.Duration) (cpuTime, bool) {
	after := w.readAgain(o, now)
	cpu, ok := measureCPU(o.thread, after, length)
	if !ok {
		return cpuTime{}, false
	}
	current := w.State(o.G)
	if after.Sleeps == o.thread.Sleeps && current.OnThread() && current.M == o.M {
		w.onSameThread.add(cpu)
		return cpu, true
	}
	// The runtime has moved the goroutine. The thread that it left looks for other work and
	// yields its CPU meanwhile, so only waits like those of the other intervals are believed.
	if w.onSameThread.total > 0 {
		usualShare := float64(w.onSameThread.running()) / float64(w.onSameThread.total)
		cpu.ran = max(cpu.ran, scale(length, usualShare))
	}
	return cpu, true
}

// accountOnThread takes an interval in which a goroutine ran, or its thread waited for a CPU.
func (w *Watch) accountOnThread(samples []sample, cpu cpuTime) {
	w.cpu.add(cpu)
	w.waited += cpu.waiting()
	w.unplacedWait += cpu.waiting()
	if len(samples) == 0 {
		return
	}
	weight := 1 / float64(len(w.seen))
	wait := w.unplacedWait / time.Duration(len(samples))
	w.unplacedWait = 0
	for _, tick := range samples {
		o, calls := &observation{worker: tick.onWorker}, tick.stack
		cause := cycle.Running
		if w.noteSample(o, calls) {
			cause = cycle.GC
			w.gcSamples += weight
		}
		w.samples += weight
		w.latest = w.entry(o, cause, calls)
		w.latest.samples += weight
		if wait > 0 {
			w.entry(o, cycle.CPUWait, calls).waited += wait
		}
	}
}

// accountUnmeasured takes an interval on a thread whose times could not be read. It may
// have run or waited, so the cause is unknown, but its samples still say where it was.
func (w *Watch) accountUnmeasured(samples []sample, length time.Duration) {
	for _, tick := range samples {
		o, calls := &observation{worker: tick.onWorker}, tick.stack
		w.noteSample(o, calls)
		w.credit(o, cycle.Unknown, calls, length/time.Duration(len(samples)))
		w.latest = w.entry(o, cycle.Unknown, calls)
	}
}

// noteSample notes whether a sample lies outside the cycle, and reports whether it is
// in the garbage collector.
func (w *Watch) noteSample(o *observation, calls memory.Stack) (inGC bool) {
	inner, _, inCycle := w.split(w.functions(calls.Calls))
	if !o.worker && !inCycle && calls.Whole() {
		w.leftCycle = true
	}
	return inCollector(inner)
}
