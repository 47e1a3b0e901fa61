package target

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/prometheus/procfs"
)

// A Sighting is a process, with the path of what it runs.
type Sighting struct {
	PID  int
	Path string
}

// Census lists the other processes, and counts those that it may not look at. It
// touches no file system but /proc, so none can hold it up.
func Census() (all []Sighting, unreadable int, _ error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, 0, fmt.Errorf("list processes: %w\nmount /proc, or give --pid", err)
	}
	for _, proc := range procs {
		switch path, err := pathOf(proc.PID); {
		case err == nil && proc.PID != os.Getpid():
			all = append(all, Sighting{proc.PID, path})
		case errors.Is(err, fs.ErrPermission):
			unreadable++
		}
	}
	return all, unreadable, nil
}

func pathOf(pid int) (string, error) {
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return undeleted(path), err
}

// Lasts reports whether the process still runs that path.
func (s Sighting) Lasts() bool {
	path, err := pathOf(s.PID)
	return err == nil && path == s.Path
}

// An Edition is a file as it is now. Unlike an inode's number, it is not used again.
type Edition struct {
	device, inode uint64
	size          int64
	changed       syscall.Timespec
}

// Edition returns the executable's.
func (e Executable) Edition() (Edition, error) {
	info, err := e.Stat()
	if err != nil {
		return Edition{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return Edition{stat.Dev, stat.Ino, stat.Size, stat.Ctim}, nil
}
