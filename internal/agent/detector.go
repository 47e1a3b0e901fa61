package agent

import (
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"runtime/debug"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/schedprobe/schedprobe/internal/attach"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/target"
)

// A detector tells schedulers from other processes.
type detector struct {
	choice  attach.Choice
	reading expiringLock
	// known says of each executable that was read whether it is a scheduler.
	known *lru.Cache[target.FileVersion, bool]
}

func newDetector(choice attach.Choice) detector {
	known, _ := lru.New[target.FileVersion, bool](attach.MaxCachedFiles) // It fails only for a size below 1.
	return detector{choice: choice, reading: newExpiringLock(3 * time.Second), known: known}
}

// largeBinary is the size from which the memory for a binary's tables is given back at once.
const largeBinary = 16 << 20

// isChosen reports whether the target flags allow a process. It reads only /proc.
func (d *detector) isChosen(p target.ProcessEntry) bool {
	if d.choice.PID != 0 && d.choice.PID != p.PID {
		return false
	}
	if !target.IsIn(p.PID, d.choice.Containers) {
		return false
	}
	return d.choice.Name == "" || d.choice.Name == filepath.Base(p.Path)
}

// isScheduler reads each executable once. A process that the user has named always
// counts as a scheduler, so that they hear why it cannot be traced.
func (d *detector) isScheduler(p target.ProcessEntry, log *slog.Logger) (bool, error) {
	if d.choice.PID != 0 || d.choice.Name != "" {
		return true, nil
	}
	exe, err := target.OpenExecutable(p.PID)
	if err != nil {
		return false, err
	}
	defer exe.Close()
	version, err := exe.FileVersion()
	if err != nil {
		return false, err
	}
	if is, known := d.known.Get(version); known {
		return is, nil
	}

	release := d.reading.acquire()
	defer release()
	// Another goroutine may have read it meanwhile.
	if is, known := d.known.Get(version); known {
		return is, nil
	}
	is, err := attach.IsScheduler(exe, d.choice.Profiles)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return false, err
	}
	if err != nil && !errors.Is(err, gobin.ErrNotGo) { // such as a program of an old Go
		notify := Logger(log.With("path", p.Path))
		notify(diag.Notice{Text: "skipping a program that probe cannot analyze: " + err.Error(), Fix: diag.FixOf(err)})
	}
	d.known.Add(version, is)
	if info, err := exe.Stat(); err == nil && info.Size() > largeBinary {
		debug.FreeOSMemory()
	}
	return is, nil
}
