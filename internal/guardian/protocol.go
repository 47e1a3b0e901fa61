package guardian

import (
	"errors"
	"syscall"
	"time"

	"github.com/cilium/ebpf"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

// The guardian reads its Settings from stdin, and then requests. It answers each with a reply on
// stdout. All are JSON. It inherits these descriptors, the last two only if the Settings say so.
const (
	exeFD = 3 + iota
	leaseFD
	alarmsFD
	cookiesFD
	probeFD
	tickFD
	wakeFD
)

// Settings are what a guardian is told once.
type Settings struct {
	PID    int
	Method uprobe.Method
	// Length is that of a lease.
	Length time.Duration
	// Samples is set if the guardian has the sampler's programs.
	Samples bool
}

// A Site is one of a plan's, with its index there.
type Site struct {
	Index  int
	Offset uint64
}

// An Arming asks for a change from the gate From. If the guardian has closed
// groups since, probe does not know that yet, and nothing is added.
type Arming struct {
	From bpf.Gate
	To   cycle.Arming
	// Batches has the sites of each group that is added. Each batch gets links of its own. They are
	// placed in order, and the last is removed first.
	Batches [bpf.NumGroups][][]Site
}

// A clock is the perf event that samples a thread. A Period of 0 removes it.
type clock struct {
	Thread int
	Period time.Duration
}

// A request has one of its fields set. With none, it is answered once all that was closed has gone.
type request struct {
	Arm *Arming `json:",omitempty"`
	// Waker has the offsets for the probes that catch wakers. If it is empty, they are removed.
	Waker *[]uint64 `json:",omitempty"`
	Clock *clock    `json:",omitempty"`
	// Clear has the offsets of breakpoints that may have been leaked.
	Clear []uint64 `json:",omitempty"`
}

// A reply has the gate after a request, and any error.
type reply struct {
	Gate    bpf.Gate
	Failure *failure `json:",omitempty"`
}

// A failure is an error of the guardian, with the kernel's number for it if it has one.
type failure struct {
	Text  string
	Errno syscall.Errno
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Unwrap() error { return f.Errno }

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	if errors.Is(err, ebpf.ErrNotSupported) {
		errno = syscall.EOPNOTSUPP
	}
	return &failure{Text: err.Error(), Errno: errno}
}
