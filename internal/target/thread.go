package target

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// A Thread is the state of one of the process's threads.
type Thread struct {
	// ID is the thread's in this PID namespace, and ownID in the process's.
	ID, ownID int
	// State is the kernel's letter: R is running or runnable, and T is stopped.
	State byte
	// Sleeps counts how often it has given up its CPU of its own accord.
	Sleeps int
}

func (p *Process) readThread(id int) (Thread, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/status", p.PID, id))
	t := Thread{ID: id, ownID: id}
	for line := range strings.Lines(string(status)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t"); key {
		case "State":
			t.State = value[0]
		case "NSpid":
			t.ownID, _ = strconv.Atoi(value[strings.LastIndex(value, "\t")+1:])
		case "voluntary_ctxt_switches":
			t.Sleeps, _ = strconv.Atoi(value)
		}
	}
	return t, err
}

// maxThreads is the most that a Go program may have by default.
const maxThreads = 10_000

// Thread returns the thread that the process itself knows by an id.
func (p *Process) Thread(ownID int) (Thread, error) {
	for _, id := range []int{p.threads[ownID], ownID} {
		if id == 0 {
			continue
		}
		if t, err := p.readThread(id); err == nil && t.ownID == ownID {
			return t, nil
		}
	}
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
	known := map[int]int{}
	for own, id := range p.threads {
		known[id] = own
	}
	p.threads = map[int]int{}
	for _, task := range tasks[:min(len(tasks), maxThreads)] {
		id, _ := strconv.Atoi(task.Name())
		if own, ok := known[id]; ok && own != ownID {
			p.threads[own] = id
		} else if t, err := p.readThread(id); err == nil {
			p.threads[t.ownID] = id
		}
	}
	if id, ok := p.threads[ownID]; ok {
		return p.readThread(id)
	}
	return Thread{}, errors.Join(err, fs.ErrNotExist)
}

// Stopped reports whether a signal or a debugger has stopped the process.
func (p *Process) Stopped() bool {
	t, err := p.readThread(p.PID)
	return err == nil && (t.State == 'T' || t.State == 't')
}
