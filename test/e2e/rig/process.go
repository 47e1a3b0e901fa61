package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// T is the part of a test that the rig needs. Fatal does not return.
type T interface {
	Helper()
	Fatal(...any)
	Cleanup(func())
}

// Until polls done until it returns true, and fails if that takes too long.
func Until(t T, what string, done func() bool) {
	t.Helper()
	if !eventually(done) {
		t.Fatal("gave up waiting for " + what)
	}
}

// Until is like the function Until, but a failure also shows the process's stderr.
func (p *Process) Until(what string, done func() bool) {
	p.t.Helper()
	if !eventually(done) {
		p.t.Fatal(fmt.Sprintf("gave up waiting for %s; %s has said:\n%s", what, p.cmd.Path, &p.Stderr))
	}
}

func eventually(done func() bool) bool {
	for deadline := time.Now().Add(waitLimit()); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Must fails on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Text is what a process has written so far.
type Text struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

// Write appends to the text.
func (x *Text) Write(b []byte) (int, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.buffer.Write(b)
}

// String returns all that has been written so far.
func (x *Text) String() string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.buffer.String()
}

// A Process is a child that is killed when the test ends.
type Process struct {
	Stdout, Stderr Text

	t      T
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts a command, and collects the outputs that the caller has not set. The command
// inherits this process's environment, except for NO_COLOR and the OTEL_* variables.
func Start(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.Stderr
	}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "OTEL_") || strings.HasPrefix(v, "NO_COLOR=")
	})
	cmd.Env = append(inherited, cmd.Env...)
	cmd.WaitDelay = 200 * time.Millisecond
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Process.Wait reports the exit code.
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// Suspend sends a signal, and returns once it has stopped every thread.
func (p *Process) Suspend(s syscall.Signal) {
	p.t.Helper()
	p.Signal(s)
	Until(p.t, "every thread to stop", func() bool {
		threads, err := procfs.AllThreads(p.PID())
		p.mustBeRunning(err)
		return !slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
			stat, err := thread.Stat()
			return err != nil || stat.State != "T"
		})
	})
}

// Resume continues a probe that has suspended itself, and returns once it traces again.
func (p *Process) Resume() {
	p.t.Helper()
	resumes := func() int { return strings.Count(p.Stderr.String(), "tracing again") }
	before := resumes()
	deadline := time.Now().Add(waitLimit() / 2)
	p.Signal(syscall.SIGCONT)
	Until(p.t, "probe to resume", func() bool {
		if p.Exited() {
			p.t.Fatal(fmt.Sprintf("probe did not resume, and ended with %v:\n%s", p.cmd.ProcessState, &p.Stderr))
		}
		if time.Now().After(deadline) { // SIGABRT makes probe print its stacks, which show where it hangs.
			_ = p.cmd.Process.Signal(syscall.SIGABRT)
		}
		return resumes() > before
	})
}

// Usage returns the process's CPU time, and its resident and peak resident bytes.
func (p *Process) Usage() (seconds, resident, peak float64) {
	p.t.Helper()
	proc, err := procfs.NewProc(p.PID())
	p.mustBeRunning(err)
	stat, err := proc.Stat()
	p.mustBeRunning(err)
	status, err := proc.NewStatus()
	p.mustBeRunning(err)
	return stat.CPUTime(), float64(status.VmRSS), float64(status.VmHWM)
}

// Peak waits for the process to end, and returns its peak resident bytes, as last read from /proc.
// The figure that the kernel reports at the exit is of no use, since a child inherits its parent's peak.
func (p *Process) Peak() (peak float64) {
	p.t.Helper()
	Until(p.t, p.cmd.Path+" to exit", func() bool {
		if proc, err := procfs.NewProc(p.PID()); err == nil {
			status, _ := proc.NewStatus() // empty once it has ended
			peak = max(peak, float64(status.VmHWM))
		}
		return p.Exited()
	})
	return peak
}

// mustBeRunning fails on an error from /proc, which most likely means that the process has ended.
func (p *Process) mustBeRunning(err error) {
	p.t.Helper()
	if err != nil {
		p.Kill()
		p.t.Fatal(fmt.Sprintf("%v; %s ended with %v:\n%s", err, p.cmd.Path, p.cmd.ProcessState, &p.Stderr))
	}
}

// Kill sends SIGKILL, and returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end, and returns its exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	Until(p.t, p.cmd.Path+" to exit", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}

// Await returns once the process has written some text to one of its outputs.
func (p *Process) Await(in *Text, text string) {
	p.t.Helper()
	p.Until(fmt.Sprintf("%q", text), func() bool {
		exited := p.Exited()
		said := strings.Contains(in.String(), text)
		if exited && !said {
			p.t.Fatal(fmt.Sprintf("%s exited without saying %q:\n%s", p.cmd.Path, text, &p.Stderr))
		}
		return said
	})
}

// Guardian returns the pid of a probe's guardian, once it has one.
func (p *Process) Guardian() (pid int) {
	p.t.Helper()
	Until(p.t, "the guardian", func() bool {
		all, err := procfs.AllProcs()
		Must(p.t, err)
		i := slices.IndexFunc(all, func(other procfs.Proc) bool {
			stat, err := other.Stat()
			if err != nil || stat.PPID != p.PID() {
				return false
			}
			args, _ := other.CmdLine() // It is empty if the process has ended.
			return slices.Contains(args, "guardian")
		})
		if i >= 0 {
			pid = all[i].PID
		}
		return i >= 0
	})
	return pid
}
