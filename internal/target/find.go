package target

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/prometheus/procfs"
)

// Why a search found no one process.
var (
	ErrNone    = errors.New("none is running")
	ErrSeveral = errors.New("are running")
)

// Named pins the one process whose executable has the given base name.
func Named(name string) (*Process, error) {
	// The kernel cuts a command name to 15 bytes.
	mayBe := func(comm string) bool { return comm == name[:min(len(name), 15)] }
	return only(fmt.Sprintf("process named %q", name), "--name takes the base name of the executable, as in readlink /proc/PID/exe",
		func(e Executable) bool { return e.Base() == name }, mayBe)
}

// Scheduler pins the one process whose executable is accepted. Each file is
// judged once, however many processes run it.
func Scheduler(known string, accept func(Executable) bool) (*Process, error) {
	verdicts := map[Edition]bool{}
	once := func(e Executable) bool {
		key, err := e.Edition()
		if err != nil {
			return false
		}
		if _, judged := verdicts[key]; !judged {
			verdicts[key] = accept(e)
		}
		return verdicts[key]
	}
	return only("scheduler", "probe looks for "+known+" in its own PID namespace; for another scheduler give --profile",
		once, func(string) bool { return true })
}

// only searches every process. mayBe judges, by its command name, one whose
// executable cannot be read.
func only(what, fix string, accept func(Executable) bool, mayBe func(comm string) bool) (*Process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w\nmount /proc, or give --pid", err)
	}
	var found []*Process
	unreadable := 0
	for _, proc := range all {
		if proc.PID == os.Getpid() {
			continue
		}
		p, err := Open(proc.PID)
		switch {
		case err == nil && accept(p.Exe):
			found = append(found, p)
		case err == nil:
			p.Close()
		case errors.Is(err, fs.ErrPermission):
			if comm, err := proc.Comm(); err == nil && mayBe(comm) {
				unreadable++
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		var choices []string
		for _, p := range found {
			choices = append(choices, fmt.Sprintf("--pid %d (%q)", p.PID, p.Exe.Path))
			p.Close()
		}
		return nil, fmt.Errorf("find a %s: %d %w\nchoose one: %s", what, len(found), ErrSeveral, strings.Join(choices, ", "))
	case unreadable > 0:
		return nil, fmt.Errorf("find a %s: permission denied to read the executable of %d of the processes that might be it\n%s", what, unreadable, accessFix())
	default:
		return nil, fmt.Errorf("find a %s: %w\n%s", what, ErrNone, fix)
	}
}
