package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Isolated wraps the function that Main calls, so that it runs in a PID namespace of its own.
// An agent then finds only the schedulers that the tests started.
func Isolated(run func() int) func() int { return isolated(0, run) }

// Offline is like Isolated, but run also gets a network namespace of its own, with no route out.
func Offline(run func() int) func() int { return isolated(syscall.CLONE_NEWNET, run) }

func isolated(namespaces uintptr, run func() int) func() int {
	return func() int {
		var err error
		if os.Getpid() == 1 {
			err = syscall.Mount("proc", "/proc", "proc", 0, "")
			if err == nil {
				return run()
			}
		} else {
			self := exec.Command("/proc/self/exe", os.Args[1:]...)
			self.Stdout, self.Stderr = os.Stdout, os.Stderr
			self.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags: syscall.CLONE_NEWPID | namespaces, Unshareflags: syscall.CLONE_NEWNS,
			}
			err = self.Run()
			if err == nil || errors.As(err, new(*exec.ExitError)) {
				return self.ProcessState.ExitCode()
			}
		}
		fmt.Fprintln(os.Stderr, "make a PID namespace:", err)
		return 1
	}
}
