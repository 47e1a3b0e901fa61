package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// capCPU moves a scheduler into a new cgroup that gets a tenth of a core, in either version of cgroups.
func capCPU(t *testing.T, s *rig.Scheduler) {
	t.Helper()
	root, quotaFile := "/sys/fs/cgroup", "cpu.max"
	if _, err := os.Stat("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"); err == nil {
		root, quotaFile = "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us"
	}
	group, err := os.MkdirTemp(root, "schedprobe-test")
	if err != nil {
		t.Skip("no cgroup can be made:", err)
	}
	t.Cleanup(func() {
		s.Kill()
		rig.Must(t, os.Remove(group))
	})
	quota := filepath.Join(group, quotaFile)
	if _, err := os.Stat(quota); err != nil {
		t.Skip("the cgroup has no CPU controller:", err)
	}
	rig.Must(t, os.WriteFile(quota, []byte("10000"), 0)) // µs in each period, which is 100 ms by default
	rig.Must(t, os.WriteFile(filepath.Join(group, "cgroup.procs"), []byte(strconv.Itoa(s.PID())), 0))
}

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
			s := rig.StartScheduler(t, exec.Command(rig.Bin("yunikorn-stripped"), "--load", "steady"))
			if perf == "refused" {
				refusePerfEvents(t)
			}
			p := rig.Trace(t, s.PID(), strings.Fields(rig.PacedBudget())...)
			if perf == "refused" {
				p.Await(&p.Stderr, "perf_event_open: permission denied")
			}
			capCPU(t, s)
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
