package target

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// OpenMemory opens the process's memory for reading, which neither stops nor
// changes it. It also returns the address at which the program was entered.
func (p *Process) OpenMemory() (_ *os.File, entry uint64, _ error) {
	auxv, err := p.readAuxv()
	// A process has its new executable a moment before it has its new auxv.
	for tries := 0; err == nil && entryIn(auxv) == 0 && tries < 100; tries++ {
		time.Sleep(2 * time.Millisecond)
		auxv, err = p.readAuxv()
	}
	var memory *os.File
	if err == nil {
		memory, err = os.Open(fmt.Sprintf("/proc/%d/mem", p.PID))
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, 0, fmt.Errorf("read the memory of pid %d: %w\n%s", p.PID, fs.ErrPermission, accessFix())
	case err != nil:
		return nil, 0, fmt.Errorf("read the memory of pid %d: %w", p.PID, err)
	case p.Exited(): // and the files may be those of its pid's next owner
		_ = memory.Close()
		return nil, 0, fmt.Errorf("read the memory of pid %d: it has exited", p.PID)
	}
	p.auxv = auxv
	return memory, entryIn(auxv), nil
}

func (p *Process) readAuxv() ([]byte, error) { return os.ReadFile(fmt.Sprintf("/proc/%d/auxv", p.PID)) }

func entryIn(auxv []byte) uint64 {
	const atEntry = 9
	for pair := range slices.Chunk(auxv, 16) {
		if len(pair) == 16 && binary.NativeEndian.Uint64(pair) == atEntry {
			return binary.NativeEndian.Uint64(pair[8:])
		}
	}
	return 0
}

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
