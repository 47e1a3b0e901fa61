package target

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// The reasons why a search did not find exactly one process. Test for them with errors.Is.
var (
	ErrNone    = errors.New("none is running")
	ErrSeveral = errors.New("are running") // its text follows their number
)

// A search looks through every process for the one that is wanted.
type search struct {
	// wanted describes it for an error, and fixIfNone says what to do if there is none.
	wanted, fixIfNone string
	accept            func(*Process) bool
	// mayBe judges, by its command name, a process whose executable cannot be read.
	mayBe func(comm string) bool
}

// Named pins the one process whose executable has the given base name.
func Named(name string) (*Process, error) {
	const commBytes = 15 // to which the kernel cuts a command name
	return search{
		wanted:    fmt.Sprintf("process named %q", name),
		fixIfNone: "--name takes the base name of the executable, as in readlink /proc/PID/exe",
		accept:    func(p *Process) bool { return p.Exe.Base() == name },
		mayBe:     func(comm string) bool { return comm == name[:min(len(name), commBytes)] },
	}.pinOne()
}

// Scheduler pins the one process whose executable is accepted, of those in some containers or, with none, of all.
// Each file is judged once, however many processes run it. known names the schedulers, for an error.
func Scheduler(known string, containers []string, accept func(Executable) bool) (*Process, error) {
	verdicts := map[FileVersion]bool{}
	acceptOnce := func(p *Process) bool {
		if !IsIn(p.PID, containers) {
			return false
		}
		key, err := p.Exe.FileVersion()
		if err != nil {
			return false
		}
		if _, judged := verdicts[key]; !judged {
			verdicts[key] = accept(p.Exe)
		}
		return verdicts[key]
	}
	wanted := "scheduler"
	if len(containers) > 0 {
		wanted += " in the container " + strings.Join(containers, " or ")
	}
	return search{
		wanted:    wanted,
		fixIfNone: "probe looks for " + known + " in its own PID namespace; for another scheduler give --profile",
		accept:    acceptOnce,
		mayBe:     func(string) bool { return true },
	}.pinOne()
}

func (s search) pinOne() (*Process, error) {
	found, unreadable, err := s.pinAll()
	if err != nil {
		return nil, err
	}
	step := "find a " + s.wanted
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		var choices []string
		for _, p := range found {
			choices = append(choices, fmt.Sprintf("--pid %d (%q)", p.PID, p.Exe.Path))
			p.Close()
		}
		cause := fmt.Errorf("%d %w", len(found), ErrSeveral)
		return nil, &diag.Error{Step: step, Cause: cause, Fix: "choose one: " + strings.Join(choices, ", ")}
	case unreadable > 0:
		const text = "permission denied to read the executable of %d of the processes that might match"
		return nil, &diag.Error{Step: step, Cause: fmt.Errorf(text, unreadable), Fix: accessFix()}
	default:
		return nil, &diag.Error{Step: step, Cause: ErrNone, Fix: s.fixIfNone}
	}
}

// pinAll returns the processes that are accepted, and counts those that might be but cannot be read.
func (s search) pinAll() (found []*Process, unreadable int, _ error) {
	all, err := listProcesses()
	if err != nil {
		return nil, 0, err
	}
	for _, proc := range all {
		if proc.PID == os.Getpid() {
			continue
		}
		p, err := Open(proc.PID)
		switch {
		case err == nil && s.accept(p):
			found = append(found, p)
		case err == nil:
			p.Close()
		case errors.Is(err, fs.ErrPermission):
			if comm, err := proc.Comm(); err == nil && s.mayBe(comm) {
				unreadable++
			}
		}
	}
	return found, unreadable, nil
}
