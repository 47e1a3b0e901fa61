package target

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// A ProcessEntry is one entry in the list of processes: a pid, and the path of what it ran
// then. Unlike a Process, it is not pinned, so the pid may have passed to another since.
type ProcessEntry struct {
	PID  int
	Path string
}

// List returns the other processes, and counts those that it may not look at. It
// touches no file system but /proc, so none can hold it up.
func List() (all []ProcessEntry, unreadable int, _ error) {
	procs, err := listProcesses()
	if err != nil {
		return nil, 0, err
	}
	for _, proc := range procs {
		path, err := pathOf(proc.PID)
		switch {
		case err == nil && proc.PID != os.Getpid():
			all = append(all, ProcessEntry{proc.PID, path})
		case errors.Is(err, fs.ErrPermission):
			unreadable++
		}
	}
	return all, unreadable, nil
}

func listProcesses() (procfs.Procs, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, &diag.Error{Step: "list processes", Cause: err, Fix: "mount /proc, or give --pid"}
	}
	return procs, nil
}

func pathOf(pid int) (string, error) {
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return undeleted(path), err
}

// StillRuns reports whether the process still runs that path.
func (s ProcessEntry) StillRuns() bool {
	path, err := pathOf(s.PID)
	return err == nil && path == s.Path
}

// A FileVersion identifies one version of a file, as a key for what was learned of it.
// Unlike an inode's number, it changes when the file is rewritten or replaced.
type FileVersion struct {
	device, inode uint64
	size          int64
	changed       syscall.Timespec
}

// FileVersion returns the version of the executable that is there now.
func (e Executable) FileVersion() (FileVersion, error) {
	info, err := e.Stat()
	if err != nil {
		return FileVersion{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return FileVersion{stat.Dev, stat.Ino, stat.Size, stat.Ctim}, nil
}
