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

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/privilege"
)

// An Executable is a program's file, held open. It stays the same file if its
// path is replaced or deleted, or lies in another mount namespace.
type Executable struct {
	*os.File
	// Path is the file's name as the process that runs it sees it.
	Path string
}

// Base is the last element of the path.
func (e Executable) Base() string { return filepath.Base(e.Path) }

// Pinned is a path by which the kernel finds the open file.
func (e Executable) Pinned() string { return fmt.Sprintf("/proc/self/fd/%d", e.Fd()) }

// A Process is a running program. Its pid cannot come to mean another unnoticed.
type Process struct {
	PID int
	Exe Executable

	pidfd int
	// auxv is what the kernel told the program as it began, once that has been read.
	auxv []byte
	// threads holds the ids that they have here, by those that the process has for them.
	threads map[int]int
}

func accessFix() string { return privilege.Fix(privilege.Ptrace, privilege.Read) }

// Open pins the process that has a pid in this PID namespace.
func Open(pid int) (*Process, error) {
	pidfd, err := unix.PidfdOpen(pid, 0)
	switch {
	case errors.Is(err, unix.ESRCH):
		return nil, fmt.Errorf("find pid %d: no such process\ncheck it with ps; in a container, probe must share the scheduler's PID namespace", pid)
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOENT):
		return nil, fmt.Errorf("find pid %d: it is no process, but perhaps a thread of one\ngive the Tgid in /proc/%[1]d/status", pid)
	case err != nil:
		return nil, fmt.Errorf("find pid %d: pidfd_open: %w\nprobe needs Linux 5.15 or later, and a seccomp profile that allows this call", pid, err)
	}
	p := &Process{PID: pid, pidfd: pidfd}
	p.Exe, err = openExe(pid)
	// Had it exited meanwhile, the file could be that of its pid's next owner.
	switch {
	case p.Exited():
		err = fmt.Errorf("find pid %d: it has exited\ngive the pid of a scheduler that is running", pid)
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("read the executable of pid %d: %w\n%s", pid, fs.ErrPermission, accessFix())
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("read the executable of pid %d: it has none\nit is a kernel thread, or /proc belongs to another PID namespace", pid)
	case err != nil:
		err = fmt.Errorf("read the executable of pid %d: %w", pid, err)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// OpenExecutable returns the file that a process runs, and lets go of the process.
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
		return Executable{}, fmt.Errorf("read the binary: %w\ngive the path of a scheduler's executable that you can read", err)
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

// Close lets go of the process, which runs on.
func (p *Process) Close() {
	_ = unix.Close(p.pidfd)
	_ = p.Exe.Close()
}
