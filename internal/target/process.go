// Package target finds a process and pins its identity, so that what is
// analysed, what is probed and what is reported are one and the same.
package target

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/privilege"
)

// An Executable is a program's file, held open. It stays the same file if its
// path is replaced or deleted, or lies in another mount namespace.
type Executable struct {
	*os.File
	// Path is the file's name as the process that runs it sees it.
	Path string
}

// Base returns the last element of the path.
func (e Executable) Base() string { return filepath.Base(e.Path) }

// Pinned returns a path by which the kernel finds the open file.
func (e Executable) Pinned() string { return fmt.Sprintf("/proc/self/fd/%d", e.Fd()) }

// IsOnOverlay reports whether the file is on overlayfs, as in most containers.
func (e Executable) IsOnOverlay() bool {
	var system unix.Statfs_t
	return unix.Fstatfs(int(e.Fd()), &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC
}

// A Process is a running program. Its pid cannot come to mean another unnoticed.
type Process struct {
	PID int
	Exe Executable

	pidfd int
	// auxv is what the kernel told the program as it began, once that has been read.
	auxv []byte
	// mu guards the rest, so that threads may be read from several goroutines.
	mu sync.Mutex
	// threads maps the process's own id for each thread to its id in this PID namespace.
	threads map[int]int
	steal   stealTimes
	// quota is the latest that Throttled has found, and nextQuota is when it looks again.
	quota     Quota
	nextQuota time.Time
}

func accessFix() string { return privilege.Fix(privilege.Ptrace, privilege.Read) }

var errExited = errors.New("the process has exited")

// Open pins the process that has a pid in this PID namespace.
func Open(pid int) (*Process, error) {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, pidfdError(pid, err)
	}
	p := &Process{PID: pid, pidfd: pidfd}
	p.Exe, err = openExe(pid)
	// Had it exited meanwhile, the file could be that of its pid's next owner.
	if p.Exited() {
		p.Close()
		const fix = "give the pid of a scheduler that is running"
		return nil, &diag.Error{Step: fmt.Sprint("find pid ", pid), Cause: errExited, Fix: fix}
	}
	if err != nil {
		p.Close()
		return nil, executableError(pid, err)
	}
	return p, nil
}

func pidfdError(pid int, err error) error {
	e := &diag.Error{Step: fmt.Sprint("find pid ", pid)}
	switch {
	case errors.Is(err, unix.ESRCH):
		e.Cause = errors.New("no such process")
		e.Fix = "check the pid with ps; in a container, probe must share the scheduler's PID namespace"
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOENT):
		e.Cause = errors.New("this is not the id of a process, but it may be the id of a thread")
		e.Fix = fmt.Sprintf("give the id of the thread's process, which is the Tgid in /proc/%d/status", pid)
	default:
		e.Cause = os.NewSyscallError("pidfd_open", err)
		e.Fix = "probe needs a kernel that has the pidfd_open system call, and a seccomp profile that allows it"
	}
	return e
}

func executableError(pid int, err error) error {
	e := &diag.Error{Step: fmt.Sprint("read the executable of pid ", pid), Cause: err}
	switch {
	case errors.Is(err, fs.ErrPermission):
		e.Cause = fs.ErrPermission
		e.Fix = accessFix()
	case errors.Is(err, fs.ErrNotExist):
		e.Cause = errors.New("the process has no executable")
		e.Fix = "check that the pid is not a kernel thread's, and that /proc belongs to probe's PID namespace"
	}
	return e
}

// OpenExecutable returns the file that a process runs, and releases the process.
func OpenExecutable(pid int) (Executable, error) {
	p, err := Open(pid)
	if err != nil {
		return Executable{}, err
	}
	_ = unix.Close(p.pidfd)
	return p.Exe, nil
}

// OpenFile returns an executable by its path.
func OpenFile(path string) (Executable, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a pipe must not block
	if err != nil {
		const fix = "give the path of a scheduler's executable that you can read"
		return Executable{}, &diag.Error{Step: "read the binary", Cause: err, Fix: fix}
	}
	return Executable{File: f, Path: path}, nil
}

func openExe(pid int) (Executable, error) {
	f, err := os.Open(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return Executable{}, err
	}
	e := Executable{File: f}
	path, err := os.Readlink(e.Pinned())
	e.Path = undeleted(path)
	return e, err
}

func undeleted(path string) string { return strings.TrimSuffix(path, " (deleted)") }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(p.pidfd), Events: unix.POLLIN}}, 0)
	return err == nil && n > 0
}

// CPUTime returns how long all of its threads have run so far, or 0 once it has ended.
func (p *Process) CPUTime() time.Duration {
	const schedulerClock = 2 // CPUCLOCK_SCHED, as clock_getcpuclockid(3) gives it
	var ran unix.Timespec
	_ = unix.ClockGettime(int32(^p.PID<<3|schedulerClock), &ran)
	return time.Duration(ran.Nano())
}

// Runs reports whether the process runs the given file at this moment, and has not
// begun it anew since its memory was opened. The auxv holds addresses that exec draws at random.
func (p *Process) Runs(e Executable) bool {
	if p.auxv != nil {
		if now, err := p.readAuxv(); err == nil && !bytes.Equal(now, p.auxv) {
			return false
		}
	}
	now, err := os.Stat(fmt.Sprintf("/proc/%d/exe", p.PID))
	if err != nil {
		return false
	}
	held, err := e.Stat()
	return err == nil && os.SameFile(now, held)
}

// Close releases the process, which runs on.
func (p *Process) Close() {
	_ = unix.Close(p.pidfd)
	_ = p.Exe.Close()
}
