package uprobe

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/bpf"
)

// Closing a perf uprobe waits for two grace periods, each under a global lock: one to detach its
// program, and one to unregister it. Tracefs avoids both. The sites are defined as a trace event.
// A first perf event, the anchor, is bound to this process, and keeps that event registered and
// its program attached. A second, bound to the target, then only places the breakpoints, and
// closing it only removes them. See uprobe_perf_open in the kernel's trace_uprobe.c.

const (
	// pageOffsets is how many offsets a page has. The program tells an event's sites apart by their offsets in a page.
	pageOffsets = 1 << bpf.ProbeConstantPLACE_BITS
	// maxEvents is several times what the largest plan needs.
	maxEvents = 64
	// CookieEntries is the size of the map of cookies that Tracefs needs.
	CookieEntries = maxEvents * pageOffsets
)

// traceEvents are the trace events that one Attacher has defined.
type traceEvents struct {
	target  Target
	cookies *ebpf.Map
	// fs is nil before the first event.
	fs    *tracefs
	group string
	all   []*traceEvent
}

type traceEvent struct {
	program *ebpf.Program
	offsets []uint64
	// number is its attach cookie, and id the kernel's number for it.
	number uint32
	id     uint64
	// held has its anchor, and the anchor's link.
	held []io.Closer
}

func (t *traceEvents) arm(program *ebpf.Program, sites []Site) (links []io.Closer, _ error) {
	for _, sites := range byDistinctPageOffsets(sites) {
		event, err := t.eventOf(program, sites)
		if err != nil {
			return links, err
		}
		for _, s := range sites {
			if err := t.cookies.Put(event.number*uint32(pageOffsets)+pageOffsetOf(s), s.Cookie); err != nil {
				return links, err
			}
		}
		armed, err := openEvent(event.id, t.target.PID)
		if err != nil {
			return links, err
		}
		links = append(links, armed)
	}
	return links, nil
}

// pageOffsetOf is the same in the file and in memory, since an executable is loaded in whole pages.
func pageOffsetOf(s Site) uint32 { return uint32(s.Offset % uint64(pageOffsets)) }

// byDistinctPageOffsets divides sites into as few sets as it can, so that no two sites of a set
// have the same offset in their pages.
func byDistinctPageOffsets(sites []Site) (sets [][]Site) {
	taken := map[uint32]int{}
	for _, s := range sites {
		set := taken[pageOffsetOf(s)]
		taken[pageOffsetOf(s)]++
		if set == len(sets) {
			sets = append(sets, nil)
		}
		sets[set] = append(sets[set], s)
	}
	return sets
}

// eventOf returns the event that runs a program at just these sites, and defines it if it is new.
func (t *traceEvents) eventOf(program *ebpf.Program, sites []Site) (*traceEvent, error) {
	var offsets []uint64
	for _, s := range sites {
		offsets = append(offsets, s.Offset)
	}
	for _, e := range t.all {
		if e.program == program && len(e.held) > 1 && slices.Equal(e.offsets, offsets) {
			return e, nil
		}
	}
	if len(t.all) == maxEvents {
		return nil, errors.New("the profile needs too many trace events to be attached through tracefs")
	}
	if err := t.open(); err != nil {
		return nil, err
	}
	e := &traceEvent{program: program, offsets: offsets, number: uint32(len(t.all))}
	t.all = append(t.all, e)
	return e, t.define(e, sites)
}

func (t *traceEvents) open() (err error) {
	if t.fs != nil {
		return nil
	}
	t.fs, err = openTracefs()
	if err != nil {
		return err
	}
	t.group = groupPrefix + rand.Text()
	t.fs.removeUnused()
	return nil
}

func (t *traceEvents) define(e *traceEvent, sites []Site) error {
	unlock, err := t.fs.lock(unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer unlock()
	e.id, err = t.fs.define(fmt.Sprintf("%s/sites%d", t.group, e.number), t.target.path(), sites)
	if err != nil {
		return err
	}
	anchor, err := openEvent(e.id, os.Getpid())
	if err != nil {
		return err
	}
	e.held = append(e.held, anchor)

	// cilium/ebpf makes no link with a cookie on a perf event that it has not opened itself.
	attr := struct {
		linkAttr
		cookie uint64
	}{
		linkAttr: linkAttr{program: uint32(e.program.FD()), target: uint32(anchor), attachType: unix.BPF_PERF_EVENT},
		cookie:   uint64(e.number),
	}
	link, err := createLink(unsafe.Pointer(&attr), unsafe.Sizeof(attr))
	if err != nil {
		return err
	}
	e.held = append(e.held, link)
	return nil
}

// openEvent places an event's breakpoints in a process. The perf event itself never counts.
func openEvent(id uint64, pid int) (descriptor, error) {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_TRACEPOINT, Config: id, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Bits: unix.PerfBitDisabled,
	}
	fd, err := unix.PerfEventOpen(&attr, pid, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	return descriptor(fd), os.NewSyscallError("perf_event_open", err)
}

func (t *traceEvents) close() {
	if t.fs == nil {
		return
	}
	for _, e := range t.all {
		for _, held := range e.held {
			_ = held.Close()
		}
	}
	t.fs.removeUnused()
	t.fs.close()
	t.fs, t.all = nil, nil
}
