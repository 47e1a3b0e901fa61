package attach

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/privilege"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

// kernelClock is the session.Clock of real records.
type kernelClock struct{}

func (kernelClock) Now() bpf.Ktime             { return bpf.Now() }
func (kernelClock) Wall(t bpf.Ktime) time.Time { return tracer.Wall(t) }

// signalSuspender is the session.Suspender that stops this process on a signal.
type signalSuspender struct {
	signals <-chan os.Signal
	tracer  *tracer.Tracer
}

func (s signalSuspender) Requested() bool {
	select {
	case <-s.signals:
		return true
	default:
		return false
	}
}

func (s signalSuspender) Suspend() error {
	s.tracer.WaitDetached()
	// A signal to this very thread takes effect before the call returns.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGSTOP); err != nil {
		return fmt.Errorf("suspend probe: %w", err)
	}
	return nil
}

// slowDownSysmon lets the kernel delay the Go runtime's monitor, which is the second
// thread of a process. After each of our polls it would wake a dozen times, 20 µs
// apart, and on a small host each wake takes a core from the scheduler.
func slowDownSysmon() {
	if !privilege.Nice.Held() {
		return
	}
	tasks, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer tasks.Close()
	ids, _ := tasks.Readdirnames(2) // in order of creation
	if len(ids) == 2 {
		_ = os.WriteFile("/proc/"+ids[1]+"/timerslack_ns", []byte("4000000"), 0)
	}
}
