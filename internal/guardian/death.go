package guardian

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A killTimer is a timer of the kernel that kills this process, whose exit closes its links. That
// works even while the process is stopped, or frozen under cgroup v2.
//
// A fatal signal during a link's system call can leak breakpoints, so such a call holds it off for
// longer. However long the call takes, a process that runs keeps pushing the timer back.
type killTimer struct {
	timer int32
	// duringCalls takes the place of the limit while a call is under way.
	duringCalls time.Duration

	mu sync.Mutex
	// limit is how long the process may go without running. 0 is no limit.
	limit time.Duration
	calls int
}

// newKillTimer returns a timer with no limit. It is pushed back once in every period.
func newKillTimer(period time.Duration) (*killTimer, error) {
	// This is a struct sigevent. A notify of 0 is SIGEV_SIGNAL.
	event := struct {
		value          uint64
		signal, notify int32
		_              [48]byte
	}{signal: int32(syscall.SIGKILL)}
	b := &killTimer{duringCalls: callKillAfter * period}
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE,
		unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&b.timer)))
	if errno != 0 {
		return nil, os.NewSyscallError("timer_create", errno)
	}
	go func() {
		for range time.Tick(period) {
			b.change(func() {})
		}
	}()
	return b, nil
}

func (b *killTimer) set(limit time.Duration) { b.change(func() { b.limit = limit }) }

// beginCall is called before a link's system call, and endCall after it.
func (b *killTimer) beginCall() { b.change(func() { b.calls++ }) }
func (b *killTimer) endCall()   { b.change(func() { b.calls-- }) }

// change does something under the lock, and starts the timer anew.
func (b *killTimer) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
	after := b.limit
	if b.calls > 0 {
		after = b.duringCalls
	}
	once := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}
	// It fails only for a bad timer or time.
	_, _, _ = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(b.timer), 0, uintptr(unsafe.Pointer(&once)), 0, 0, 0)
}

// robustList is a struct robust_list_head, and its one entry. The kernel reads it when its thread exits.
var robustList struct {
	first, futexOffset, pending uintptr
	entry                       uintptr
}

// markDeathIn has the kernel set ownerDied in a word when this process exits. A thread's robust
// futexes are released before its files, and so before the last thread can close a link.
func markDeathIn(word *uint32) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		head, entry := uintptr(unsafe.Pointer(&robustList)), uintptr(unsafe.Pointer(&robustList.entry))
		robustList.first, robustList.entry = entry, head
		robustList.futexOffset = uintptr(unsafe.Pointer(word)) - entry
		atomic.StoreUint32(word, uint32(unix.Gettid()))
		_, _, errno := unix.Syscall(unix.SYS_SET_ROBUST_LIST, head, unsafe.Offsetof(robustList.entry), 0)
		if errno != 0 {
			result <- os.NewSyscallError("set_robust_list", errno)
			return
		}
		result <- nil
		select {} // The thread must last as long as the process.
	}()
	return <-result
}
