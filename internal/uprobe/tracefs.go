package uprobe

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// groupPrefix begins the name of the group of every trace event that a probe defines.
const groupPrefix = "schedprobe_"

// A tracefs is the kernel's file system of trace events, with its uprobe_events open for writing.
type tracefs struct {
	dir         string
	definitions *os.File
	// mount is nil unless this process has a mount of its own.
	mount *os.File
}

var tracefsDirs = []string{"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}

func openTracefs() (*tracefs, error) {
	var first error
	for _, dir := range tracefsDirs {
		fs, err := openTracefsAt(dir)
		if err == nil {
			return fs, nil
		}
		saysMore := errors.Is(first, os.ErrNotExist) && !errors.Is(err, os.ErrNotExist)
		if first == nil || saysMore {
			first = err
		}
	}
	// This needs CAP_SYS_ADMIN. The mount is in no directory, and ends with its descriptor.
	mount, err := mountTracefs()
	if err != nil {
		return nil, first
	}
	fs, err := openTracefsAt(fmt.Sprintf("/proc/self/fd/%d", mount.Fd()))
	if err != nil {
		_ = mount.Close()
		return nil, first
	}
	fs.mount = mount
	return fs, nil
}

func openTracefsAt(dir string) (*tracefs, error) {
	// O_TRUNC would delete the events of every tool on the host.
	definitions, err := os.OpenFile(filepath.Join(dir, "uprobe_events"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	return &tracefs{dir: dir, definitions: definitions}, nil
}

func mountTracefs() (*os.File, error) {
	context, err := unix.Fsopen("tracefs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	defer unix.Close(context)
	if err := unix.FsconfigCreate(context); err != nil {
		return nil, err
	}
	fd, err := unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "tracefs"), nil
}

func (fs *tracefs) close() {
	_ = fs.definitions.Close()
	if fs.mount != nil {
		_ = fs.mount.Close()
	}
}

// define adds sites of an executable to the event group/name, and returns the event's id.
func (fs *tracefs) define(event, path string, sites []Site) (id uint64, _ error) {
	for _, s := range sites {
		if _, err := fmt.Fprintf(fs.definitions, "p:%s %s:%#x\n", event, path, s.Offset); err != nil {
			return 0, err
		}
	}
	text, err := os.ReadFile(filepath.Join(fs.dir, "events", event, "id"))
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
}

// removeUnused deletes the events that any run of probe has defined, and that no perf event holds open.
// The kernel refuses to delete the others.
func (fs *tracefs) removeUnused() {
	unlock, err := fs.lock(unix.LOCK_EX)
	if err != nil {
		return // The next run of probe will remove them.
	}
	defer unlock()
	listing, err := os.Open(fs.definitions.Name())
	if err != nil {
		return
	}
	defer listing.Close()
	events := map[string]bool{}
	for lines := bufio.NewScanner(listing); lines.Scan(); {
		event, _, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "p:"), " ")
		if strings.HasPrefix(event, groupPrefix) {
			events[event] = true
		}
	}
	for event := range events {
		_, _ = fmt.Fprintf(fs.definitions, "-:%s\n", event)
	}
}

// lock keeps one run of probe from deleting an event that another has defined, and not yet opened.
// The holder may have been frozen, so the wait is bounded.
func (fs *tracefs) lock(how int) (unlock func(), err error) {
	const maxWait = 3 * time.Second
	fd := int(fs.definitions.Fd())
	for deadline := time.Now().Add(maxWait); ; time.Sleep(5 * time.Millisecond) {
		err = unix.Flock(fd, how|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
			return func() { _ = unix.Flock(fd, unix.LOCK_UN) }, os.NewSyscallError("lock uprobe_events", err)
		}
	}
}
