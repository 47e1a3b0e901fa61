package e2e

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// refusePerfEvents makes perf_event_open fail, as a kernel.perf_event_paranoid of 3 does, in
// the processes that this goroutine starts. Its thread stays locked, and so ends with it.
func refusePerfEvents(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the system call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PERF_EVENT_OPEN, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		t.Fatal("install a seccomp filter:", errno)
	}
}

func TestThrottledCycleWaitsForACPU(t *testing.T) {
	for _, perf := range []string{"allowed", "refused"} {
		t.Run("perf events "+perf, func(t *testing.T) {
			if !rig.Multi() && perf == "refused" {
				t.Skip("without uprobe_multi, the probes themselves are perf events")
			}
			defer rig.Prioritize(t)()
			// A slow cycle is sure to be caught only while every cycle is counted. A throttled scheduler gives
			// probe a small budget, so this load has long cycles, which that budget can count on any machine.
			s := rig.StartScheduler(t, exec.Command(rig.Bin("yunikorn-stripped"), "--load", "slow-predicate"))
			if perf == "refused" {
				refusePerfEvents(t)
			}
			p := rig.Trace(t, s.PID(), strings.Fields(rig.PacedBudget())...)
			if perf == "refused" {
				p.Await(&p.Stderr, "perf_event_open: permission denied")
			}
			if err := s.CapCPU(0.1); err != nil {
				t.Skip(err)
			}
			stall := rig.Stall{Command: "busy-predicate", Cause: cycle.CPUWait}
			cycles := stall.PlantIn(s, p, rig.Paced(time.Second), 3).Cycles

			waiting := stall.Share(cycles...)
			running := rig.Stall{Cause: cycle.Running}.Share(cycles...)
			t.Logf("cpuWait has %.1f%%, and running %.1f%%", 100*waiting, 100*running)
			if waiting < 0.8 {
				t.Error("want at least 80% cpuWait")
			}
			// The cap is for all of the process's threads, so the cycle's own gets less.
			if running < 0.03 || running > 0.12 {
				t.Error("want 3% to 12% running")
			}
		})
	}
}
