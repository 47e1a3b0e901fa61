// Package uprobe places a BPF program's breakpoints in one process, by the best of the
// three methods that kernels have for that.
package uprobe

import (
	"fmt"
	"io"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// A Method is a way to attach uprobes. The values are those of --attach.
type Method string

// The methods, from the best.
const (
	// Multi is a uprobe_multi link, which holds many sites.
	Multi Method = "multi"
	// Tracefs is a trace event, which holds many sites, and a perf event that arms it.
	Tracefs Method = "tracefs"
	// Perf is one perf event for each site. Those close one at a time, in up to half a second each.
	Perf Method = "perf"
)

// IsQuick reports whether many probes can be removed at once.
func (m Method) IsQuick() bool { return m != Perf }

// AttachType is what a program must be loaded with.
func (m Method) AttachType() ebpf.AttachType {
	if m == Multi {
		return ebpf.AttachTraceUprobeMulti
	}
	return ebpf.AttachNone
}

// A Site is an instruction, by its offset in the executable, with the cookie that the program gets there.
type Site struct{ Offset, Cookie uint64 }

// A Target is a process, with the file that it runs.
type Target struct {
	PID int
	Exe *os.File
}

// path leads the kernel to the open file, even if that has been deleted or lies in another mount namespace.
func (t Target) path() string { return fmt.Sprintf("/proc/self/fd/%d", t.Exe.Fd()) }

// An Attacher attaches programs to one Target. It is for one goroutine, but any may close a link.
type Attacher struct {
	method Method
	target Target
	events *traceEvents
}

// NewAttacher returns an Attacher that has attached nothing. cookies is the program's map of
// that name, which only Tracefs uses.
func NewAttacher(method Method, target Target, cookies *ebpf.Map) *Attacher {
	return &Attacher{method: method, target: target, events: &traceEvents{target: target, cookies: cookies}}
}

// Attach returns the links that it made, even if it then fails. Closing them removes the breakpoints.
// They must stay referenced, since the garbage collector closes one that is not.
func (a *Attacher) Attach(program *ebpf.Program, sites []Site) (links []io.Closer, _ error) {
	if len(sites) == 0 {
		return nil, nil
	}
	if a.method == Tracefs {
		return a.events.arm(program, sites)
	}
	exe, err := link.OpenExecutable(a.target.path())
	if err != nil {
		return nil, err
	}
	if a.method == Multi {
		return a.attachMulti(exe, program, sites)
	}
	for _, s := range sites {
		l, err := exe.Uprobe("", program, &link.UprobeOptions{Address: s.Offset, Cookie: s.Cookie, PID: a.target.PID})
		if err != nil {
			return links, err
		}
		links = append(links, l)
	}
	return links, nil
}

func (a *Attacher) attachMulti(exe *link.Executable, program *ebpf.Program, sites []Site) ([]io.Closer, error) {
	options := link.UprobeMultiOptions{PID: uint32(a.target.PID)}
	for _, s := range sites {
		options.Addresses = append(options.Addresses, s.Offset)
		options.Cookies = append(options.Cookies, s.Cookie)
	}
	l, err := exe.UprobeMulti(nil, program, &options)
	if err != nil {
		return nil, err
	}
	return []io.Closer{l}, nil
}

// Close removes the trace events that the links used. The links must have been closed first.
func (a *Attacher) Close() { a.events.close() }
