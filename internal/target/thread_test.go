package target

import (
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestThreadTimeIsItsCPUClock(t *testing.T) {
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		t.Skip("this kernel lacks CONFIG_SCHED_INFO")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	p, err := Open(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	// Reading the clock brings the kernel's count up to date.
	clock := func() time.Duration {
		var now unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now); err != nil {
			t.Fatal(err)
		}
		return time.Duration(now.Nano())
	}
	before := clock()
	thread, err := p.Thread(unix.Gettid())
	after := clock()
	if err != nil {
		t.Fatal(err)
	}
	if !thread.Timed || thread.State != 'R' {
		t.Errorf("this thread is %+v", thread)
	}
	if thread.Ran < before || thread.Ran > after {
		t.Errorf("it ran for %v, but its clock went from %v to %v", thread.Ran, before, after)
	}
}
