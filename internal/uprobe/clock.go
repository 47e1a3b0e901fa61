package uprobe

import (
	"io"
	"os"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// OpenClock opens a thread's CPU clock, disabled. It asks for no call chain and no
// register, and ticks only in user code.
func OpenClock(thread int, period time.Duration) (io.Closer, error) { return openClock(thread, period) }

func openClock(thread int, period time.Duration) (descriptor, error) {
	attr := unix.PerfEventAttr{
		Type:   unix.PERF_TYPE_SOFTWARE,
		Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Size:   uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample: uint64(period),
		Bits:   unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	fd, err := unix.PerfEventOpen(&attr, thread, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	return descriptor(fd), os.NewSyscallError("perf_event_open", err)
}

// StartClock runs a program once in every period of a thread's CPU time, until the result is closed.
func StartClock(thread int, period time.Duration, program *ebpf.Program) (io.Closer, error) {
	clock, err := openClock(thread, period)
	if err != nil {
		return nil, err
	}
	err = unix.IoctlSetInt(int(clock), unix.PERF_EVENT_IOC_SET_BPF, program.FD())
	if err == nil {
		err = unix.IoctlSetInt(int(clock), unix.PERF_EVENT_IOC_ENABLE, 0)
	}
	if err != nil {
		_ = clock.Close()
		return nil, os.NewSyscallError("ioctl", err)
	}
	return clock, nil
}
