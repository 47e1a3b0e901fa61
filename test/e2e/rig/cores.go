package rig

import (
	"runtime"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// OnCores confines the processes that start starts to some of this process's cores.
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
