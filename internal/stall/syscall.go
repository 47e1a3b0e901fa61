package stall

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A system call does not always wait for I/O. On a busy host its thread may lose the CPU inside the call, or
// be woken and then wait for one. To the runtime that is all time in the call, so only the kernel can tell.

// readAwakeThread reads the thread of a goroutine that is in a system call. It
// reports whether that thread is awake, and only then notes it in the observation.
func (s *Sampler) readAwakeThread(o *observation, now bpf.Ktime) bool {
	if o.Status != memory.InSyscall {
		return false
	}
	ownID := s.threadOf(o)
	if ownID == 0 {
		return false
	}
	reading, ok := s.readThread(ownID, now)
	if !ok || reading.State != 'R' {
		return false
	}
	o.threadID = ownID
	o.thread = reading
	return true
}

// accountInSyscall takes an interval that began in a system call. As with the time on a thread, only the sum
// of the kernel's counts is believed, so an interval may take back what an earlier one gave to a cause.
func (w *Watch) accountInSyscall(o *observation, now bpf.Ktime, length time.Duration) {
	if cpu, measured := measureCPU(o.thread, w.readAgain(o, now), length); measured {
		w.awakeInSyscalls.add(cpu)
	}
	waited := min(w.awakeInSyscalls.waiting()-w.waitedInSyscalls, length)
	w.waitedInSyscalls += waited
	w.credit(o, o.cause, o.stack, length-waited)
	if waited != 0 {
		w.credit(o, cycle.CPUWait, o.stack, waited)
	}
}
