package stall

import (
	"math"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

func TestQuickLookGivesTheShareOfWaitingForACPU(t *testing.T) {
	for name, c := range map[string]struct {
		script  func(time.Duration) moment
		cause   cycle.Cause
		cpuWait float64
	}{
		"running": {always(onThread(onCPU)), cycle.Running, 0},
		"running on a quarter of a CPU": {
			alternate(20*ms, 5*ms, onThread(onCPU), onThread(queued)), cycle.Running, 0.75,
		},
		"asleep in a system call": {always(inSyscall(asleep)), cycle.IO, 0},
		"busy in a system call":   {always(inSyscall(onCPU)), cycle.IO, 0},
		"in a system call on a quarter of a CPU": {
			alternate(20*ms, 5*ms, inSyscall(onCPU), inSyscall(queued)), cycle.IO, 0.75,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := machine{script: c.script, tick: ms}
			m.start(t)
			g := memory.Goroutine{G: gAddress, ID: goID}
			m.runUntil(100 * ms)
			m.sampler.QuickLook(g)
			m.runUntil(300 * ms)
			look := m.sampler.QuickLook(g)
			if look.Cause != c.cause || math.Abs(look.CPUWait-c.cpuWait) > 0.01 {
				t.Errorf("got %s, %.2f without a CPU; want %s, %.2f", look.Cause, look.CPUWait, c.cause, c.cpuWait)
			}
		})
	}
}
