package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// OnCores calls start. The processes that it starts may run only on the allowed ones of this process's cores.
func OnCores(t T, allowed func(core int) bool, start func()) {
	t.Helper()
	// A child inherits the cores of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, some unix.CPUSet
	Must(t, unix.SchedGetaffinity(0, &all))
	for core := range 64 * len(all) {
		if all.IsSet(core) && allowed(core) {
			some.Set(core)
		}
	}
	Must(t, unix.SchedSetaffinity(0, &some))
	defer func() { Must(t, unix.SchedSetaffinity(0, &all)) }()
	start()
}

// Pin moves every thread of a process to some cores.
func Pin(t T, pid int, cores *unix.CPUSet) {
	t.Helper()
	// The second pass is for a thread that was started during the first.
	for range 2 {
		threads, err := procfs.AllThreads(pid)
		Must(t, err)
		for _, thread := range threads {
			_ = unix.SchedSetaffinity(thread.PID, cores) // It fails if the thread has just ended.
		}
	}
}

// CapCPU moves the process and some others into a new cgroup that gets a share of a core, in
// either version of cgroups. It returns an error if this machine has no such cgroup to give.
func (p *Process) CapCPU(share float64, others ...int) error {
	p.t.Helper()
	root, quotaFile := "/sys/fs/cgroup", "cpu.max"
	if _, err := os.Stat("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"); err == nil {
		root, quotaFile = "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us"
	}
	group, err := os.MkdirTemp(root, "schedprobe-test")
	if err != nil {
		return fmt.Errorf("no cgroup can be made: %w", err)
	}
	p.t.Cleanup(func() {
		p.Kill()
		Until(p.t, "the cgroup to be empty", func() bool { return os.Remove(group) == nil })
	})
	quota := filepath.Join(group, quotaFile)
	if _, err := os.Stat(quota); err != nil {
		return fmt.Errorf("the cgroup has no CPU controller: %w", err)
	}
	const period = 100_000 // the default length of a quota's period, in µs
	Must(p.t, os.WriteFile(quota, fmt.Append(nil, int(share*period)), 0))
	for _, pid := range append(others, p.PID()) {
		Must(p.t, os.WriteFile(filepath.Join(group, "cgroup.procs"), fmt.Append(nil, pid), 0))
	}
	return nil
}
