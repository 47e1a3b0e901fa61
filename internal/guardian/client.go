package guardian

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/bpf"
)

// Config is what a guardian is started with.
type Config struct {
	Settings
	// Command starts a process that calls Serve.
	Command []string
	Exe     *os.File
	Lease   *Lease
	// Section is the map behind the Lease.
	Section, Alarms, Cookies *ebpf.Map
	// Tick and Wake are nil unless Samples is set.
	Probe, Tick, Wake *ebpf.Program
}

// A Guardian is probe's handle on the guardian process. It is for one goroutine.
type Guardian struct {
	process  *exec.Cmd
	pipe     io.Closer
	requests *json.Encoder
	replies  *json.Decoder
}

// ErrDied is the error of a request to a guardian that has been killed.
var ErrDied = errors.New("the guardian, the child process that holds the probes, has died")

// Start returns a guardian that holds nothing yet. The gate must be closed.
func Start(c Config) (*Guardian, error) {
	g, err := start(c)
	if err != nil {
		return nil, fmt.Errorf("start the guardian, the child process that holds the probes: %w", err)
	}
	return g, nil
}

func start(c Config) (*Guardian, error) {
	process := exec.Command(c.Command[0], c.Command[1:]...)
	// In a session of its own, it gets no signal that is meant for probe's terminal or process group.
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Its goroutines block in system calls, and none may have to wait for another's P.
	process.Env = []string{"GOMAXPROCS=8"}
	process.Dir = "/"
	fds := []int{int(c.Exe.Fd()), c.Section.FD(), c.Alarms.FD(), c.Cookies.FD(), c.Probe.FD()}
	if c.Samples {
		fds = append(fds, c.Tick.FD(), c.Wake.FD())
	}
	for _, fd := range fds {
		copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		file := os.NewFile(uintptr(copied), "")
		defer file.Close()
		process.ExtraFiles = append(process.ExtraFiles, file)
	}
	stdin, inErr := process.StdinPipe()
	stdout, outErr := process.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	// It must not keep probe's own stderr open, and a root with no /dev has no /dev/null.
	process.Stderr = process.Stdout
	atomic.StoreUint32(&c.Lease.shared.Owner, 0)
	if err := process.Start(); err != nil {
		return nil, err
	}
	g := &Guardian{process: process, pipe: stdin, requests: json.NewEncoder(stdin), replies: json.NewDecoder(stdout)}
	_, err := g.await(g.requests.Encode(c.Settings))
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// await returns the reply to the latest request. writeErr is the result of writing that request.
func (g *Guardian) await(writeErr error) (bpf.Gate, error) {
	var r reply
	if writeErr != nil || g.replies.Decode(&r) != nil {
		return 0, ErrDied
	}
	if r.Failure != nil {
		return r.Gate, r.Failure
	}
	return r.Gate, nil
}

func (g *Guardian) ask(r request) error {
	_, err := g.await(g.requests.Encode(r))
	return err
}

// Arm returns the gate that results. It does not wait for probes to go.
func (g *Guardian) Arm(a Arming) (bpf.Gate, error) {
	return g.await(g.requests.Encode(request{Arm: &a}))
}

// SetWaker places the probes that catch wakers at some offsets, and at no others.
func (g *Guardian) SetWaker(offsets []uint64) error {
	// A nil slice would become null, which is no request.
	return g.ask(request{Waker: new(append([]uint64{}, offsets...))})
}

// SetClock samples a thread once in every period of its CPU time, or with 0 no longer.
func (g *Guardian) SetClock(thread int, period time.Duration) error {
	return g.ask(request{Clock: &clock{thread, period}})
}

// Clear removes the breakpoints at some offsets, unless a live tracer holds them.
func (g *Guardian) Clear(offsets []uint64) error { return g.ask(request{Clear: offsets}) }

// Settle returns once every probe that was disarmed has left the target.
func (g *Guardian) Settle() { _ = g.ask(request{}) } // A guardian that has died holds none.

// Close returns once the guardian has closed every link and exited.
func (g *Guardian) Close() {
	_ = g.pipe.Close()
	_ = g.process.Wait() // However it has ended, its links are closed.
}
