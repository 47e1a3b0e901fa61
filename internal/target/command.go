package target

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// A Command is a program that is started only once it is known to be traceable.
type Command struct {
	Exe Executable

	cmd *exec.Cmd
}

// Lookup finds a command's executable as a shell would.
func Lookup(argv []string) (*Command, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	err := cmd.Err
	var f *os.File
	if err == nil {
		f, err = os.Open(cmd.Path)
	}
	if err != nil {
		const fix = "give the path of the scheduler's executable after --"
		return nil, &diag.Error{Step: "find the command", Cause: err, Fix: fix}
	}
	return &Command{Exe: Executable{File: f, Path: cmd.Path}, cmd: cmd}, nil
}

// Start runs the command with its output on stderr. It gets a process group of
// its own, so that a Ctrl-C meant for probe does not end it.
func (c *Command) Start() (*Process, error) {
	c.cmd.Stdout, c.cmd.Stderr = os.Stderr, os.Stderr
	// A terminal would stop a background group that reads from it.
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		c.cmd.Stdin = os.Stdin
	}
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := c.cmd.Start(); err != nil {
		const fix = "check that the file is executable, and built for this machine"
		return nil, &diag.Error{Step: "start the command", Cause: err, Fix: fix}
	}
	// The child is reaped only after it is pinned, since its pid cannot pass to another until then.
	defer func() { go func() { _ = c.cmd.Wait() }() }()
	// Start can return a moment before the kernel has given the child its new executable.
	for range 500 {
		p, err := Open(c.cmd.Process.Pid)
		if err != nil || p.Exe.is(c.Exe) {
			return p, err
		}
		p.Close()
		time.Sleep(2 * time.Millisecond)
	}
	return nil, &diag.Error{
		Step:  "start the command",
		Cause: errors.New("the executable changed while the command was starting"),
		Fix:   fmt.Sprint("the command is still running: trace it with --pid ", c.cmd.Process.Pid),
	}
}

func (e Executable) is(other Executable) bool {
	a, errA := e.Stat()
	b, errB := other.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}
