package target

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// A Thread is what the kernel says of one of the process's threads at one moment.
type Thread struct {
	// ID is the thread's in this PID namespace, and ownID in the process's.
	ID, ownID int
	// State is the kernel's letter: R is running or runnable, and T is stopped.
	State byte
	// Sleeps counts how often it has given up its CPU of its own accord.
	Sleeps int
	// CPU is the one that it ran on last.
	CPU int
	// Timed is set if the kernel gives Ran and Queued, which takes CONFIG_SCHED_INFO.
	Timed bool
	// Ran is its time on a CPU so far. While it runs, that lags by up to a timer tick.
	Ran time.Duration
	// Queued is its time in a run queue so far. A wait is added once it is over.
	Queued time.Duration
}

// Thread returns the thread that the process itself knows by an id.
func (p *Process) Thread(ownID int) (Thread, error) {
	p.mu.Lock()
	t, err := p.findThread(ownID)
	p.mu.Unlock()
	if err != nil {
		return Thread{}, err
	}
	p.addTimes(&t)
	return t, nil
}

// addTimes leaves a thread as it is if its times cannot be read.
func (p *Process) addTimes(t *Thread) {
	tasks, err := procfs.NewFS(fmt.Sprintf("/proc/%d/task", p.PID))
	if err != nil {
		return
	}
	task, err := tasks.Proc(t.ID)
	if err != nil {
		return
	}
	times, timesErr := task.Schedstat()
	stat, statErr := task.Stat()
	// A kernel that has the file, but keeps no such counts, writes zeros.
	if timesErr != nil || statErr != nil || times.RunTimeslices == 0 {
		return
	}
	t.CPU = int(stat.Processor)
	t.Timed = true
	t.Ran = time.Duration(times.RunningNanoseconds)
	t.Queued = time.Duration(times.WaitingNanoseconds)
}

func (p *Process) findThread(ownID int) (Thread, error) {
	// Outside a container, the two ids are the same.
	for _, id := range []int{p.threads[ownID], ownID} {
		if id == 0 {
			continue
		}
		if t, err := p.readStatus(id); err == nil && t.ownID == ownID {
			return t, nil
		}
	}
	delete(p.threads, ownID)
	err := p.listThreads()
	if id, ok := p.threads[ownID]; ok {
		return p.readStatus(id)
	}
	return Thread{}, errors.Join(err, fs.ErrNotExist)
}

// maxThreads is the most that a Go program may have by default.
const maxThreads = 10_000

// listThreads brings p.threads up to date. It reads only the threads that are new to it.
func (p *Process) listThreads() error {
	ownIDs := map[int]int{}
	for ownID, id := range p.threads {
		ownIDs[id] = ownID
	}
	p.threads = map[int]int{}
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID))
	for _, task := range tasks[:min(len(tasks), maxThreads)] {
		id, _ := strconv.Atoi(task.Name())
		if ownID, ok := ownIDs[id]; ok {
			p.threads[ownID] = id
		} else if t, err := p.readStatus(id); err == nil {
			p.threads[t.ownID] = id
		}
	}
	return err
}

// readStatus parses the file itself, since procfs.ProcStatus lacks the state.
func (p *Process) readStatus(id int) (Thread, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/status", p.PID, id))
	t := Thread{ID: id, ownID: id}
	for line := range strings.Lines(string(status)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		switch key {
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

// Stopped reports whether a signal or a debugger has stopped the process.
func (p *Process) Stopped() bool {
	t, err := p.readStatus(p.PID)
	return err == nil && (t.State == 'T' || t.State == 't')
}
