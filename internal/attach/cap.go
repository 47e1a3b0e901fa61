package attach

import (
	"fmt"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// A Cap is the memory and the CPU time that reading a binary may take. The sizes of its
// tables have limits of their own, but how they refer to each other can multiply the
// work, above all in debug/dwarf.
type Cap struct {
	Bytes uint64
	CPU   time.Duration
}

// PlanningCap is about five times the memory, and eighty times the CPU time, that kube-scheduler takes.
var PlanningCap = Cap{Bytes: 384 << 20, CPU: 30 * time.Second}

// Enforce runs some work, and calls abort if this process passes the cap meanwhile.
// A goroutine cannot be stopped, so abort must end the process.
func (c Cap) Enforce(abort func(error), work func()) {
	ticks := time.NewTicker(10 * time.Millisecond)
	defer ticks.Stop()
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-done:
				return
			case <-ticks.C:
			}
			if err := c.check(); err != nil {
				fix := "do not trace this program: its symbol tables or debug information are damaged or malicious"
				abort(&diag.Error{Step: "read the binary", Cause: err, Fix: fix})
				return
			}
		}
	}()
	work()
}

// check returns an error if this process has passed the cap.
func (c Cap) check() error {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	if memory[0].Value.Uint64()-memory[1].Value.Uint64() > c.Bytes {
		return fmt.Errorf("the work needs more than the limit of %d MiB of memory", c.Bytes>>20)
	}
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad pointer
	if time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) > c.CPU {
		return fmt.Errorf("the work needs more than the limit of %v of CPU time", c.CPU)
	}
	return nil
}
