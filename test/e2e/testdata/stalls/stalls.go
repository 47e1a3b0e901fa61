package main

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

var stalls = map[string]func(time.Duration){
	"lock":     takeLock,
	"channel":  awaitAnswer,
	"busy":     busyPredicate,
	"copy":     copyBuffers,
	"extender": callExtender,
	"pipe":     readPipe,
	"sleep":    backOff,
	"collect":  forceCollection,
	"assist":   allocate,
	"starved":  starved,
	"crowded":  crowded,
	"workers":  fanOut,
	"growth":   growAndShrink,
	"kernel":   stayInKernel,

	"status-page": behindWriter,
	"turns":       inTurn,
	"sleeper":     behindSleeper,
	"deadlock":    shared.forwards,
	"session":     session,
	"leak":        leak,
	"contend":     contend,
}

// preparations holds what must run before the cycle that stalls, by the name of the stall.
var preparations = map[string]func(){"collect": fillHeap, "assist": fillHeap}

var state sync.Mutex

//go:noinline
func takeLock(d time.Duration) {
	state.Lock()
	go holdLock(d)
	state.Lock()
	state.Unlock()
}

//go:noinline
func holdLock(d time.Duration) {
	time.Sleep(d)
	state.Unlock()
}

type question struct {
	delay  time.Duration
	answer chan struct{}
}

var questions = make(chan question)

func init() { go answerSlowly() }

//go:noinline
func answerSlowly() {
	for q := range questions {
		time.Sleep(q.delay)
		q.answer <- struct{}{}
	}
}

// awaitAnswer waits on a channel in receive, which the compiler inlines.
//
//go:noinline
func awaitAnswer(d time.Duration) {
	q := question{d, make(chan struct{})}
	questions <- q
	receive(q.answer)
}

func receive(c chan struct{}) { <-c }

// busyPredicate spends most of its time in the vDSO, on another stack.
//
//go:noinline
func busyPredicate(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		sink++
	}
}

var from, to = make([]byte, 1<<20), make([]byte, 1<<20)

// copyBuffers spends most of its time in memmove, which has no stack frame.
//
//go:noinline
func copyBuffers(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		copy(to, from)
	}
}

var extender = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
	d, _ := time.ParseDuration(r.URL.RawQuery)
	time.Sleep(d)
}))

//go:noinline
func callExtender(d time.Duration) {
	if response, err := http.Get(extender.URL + "?" + d.String()); err == nil {
		response.Body.Close()
	}
}

//go:noinline
func readPipe(d time.Duration) {
	var ends [2]int
	_ = syscall.Pipe(ends[:])
	time.AfterFunc(d, func() { syscall.Close(ends[1]) })
	for _, err := syscall.Read(ends[0], to); err == syscall.EINTR; {
		_, err = syscall.Read(ends[0], to)
	}
	syscall.Close(ends[0])
}

//go:noinline
func backOff(d time.Duration) { time.Sleep(d) }

type cell struct{ left, right *cell }

var (
	heap    *cell
	garbage []*cell
)

func tree(depth int) *cell {
	if depth == 0 {
		return nil
	}
	return &cell{tree(depth - 1), tree(depth - 1)}
}

func fillHeap() {
	if heap == nil {
		heap = tree(21)
	}
	runtime.GC()
}

//go:noinline
func forceCollection(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		runtime.GC()
	}
}

// allocate outruns the collector, and so has to assist it.
//
//go:noinline
func allocate(d time.Duration) {
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	for start := time.Now(); time.Since(start) < d; {
		garbage = make([]*cell, 1000)
	}
}

// pin moves this thread to one CPU, and returns a function that undoes that.
func pin() (undo func()) {
	var all, one [16]uint64
	mask := func(call uintptr, m *[16]uint64) {
		syscall.RawSyscall(call, 0, unsafe.Sizeof(*m), uintptr(unsafe.Pointer(m)))
	}
	runtime.LockOSThread()
	mask(syscall.SYS_SCHED_GETAFFINITY, &all)
	one[0] = all[0] & -all[0]
	mask(syscall.SYS_SCHED_SETAFFINITY, &one)
	return func() {
		mask(syscall.SYS_SCHED_SETAFFINITY, &all)
		runtime.UnlockOSThread()
	}
}

// starved shares one CPU with busy threads of a higher priority, and gets about a twentieth of it. There are
// several such rivals, because the runtime preempts each one every 10 ms, and on some machines is slow to
// resume it. starved goes on until it has used d/10 of CPU time, so that it runs long enough to be sampled.
//
//go:noinline
func starved(d time.Duration) {
	const rivals = 3
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(rivals + 3))
	end := time.Now().Add(d)
	var done atomic.Bool
	defer done.Store(true)
	for i := 0; i < rivals; i++ {
		go func() {
			defer pin()()
			for !done.Load() {
			}
		}()
	}
	defer pin()()
	priority, _ := syscall.Getpriority(syscall.PRIO_PROCESS, syscall.Gettid())
	niceness := 20 - priority
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), niceness+8)
	// The kernel often takes the CPU away as the thread's clock is read. In a helper, that call
	// would rightly get the blame for the wait.
	const threadClock = 3
	var first, latest syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&first)), 0)
	for latest = first; time.Duration(latest.Nano()-first.Nano()) < d/10; {
		for i := 0; i < 100_000; i++ {
			sink++
		}
		if !time.Now().Before(end) { // So the loop cannot end earlier.
			_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&latest)), 0)
		}
	}
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), niceness)
}

// crowded waits its turn among many goroutines.
//
//go:noinline
func crowded(d time.Duration) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	end := time.Now().Add(d)
	for i := 0; i < 30; i++ {
		go func() {
			for time.Now().Before(end) {
			}
		}()
	}
	for time.Now().Before(end) {
		runtime.Gosched()
	}
}

//go:noinline
func fanOut(d time.Duration) {
	var workers sync.WaitGroup
	for i := 0; i < 8; i++ {
		workers.Add(1)
		go func(slow bool) {
			defer workers.Done()
			if slow {
				scoreNodes(d)
			}
		}(i == 3)
	}
	workers.Wait()
}

//go:noinline
func scoreNodes(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		sink++
	}
}

// growAndShrink recurses by turns through two sets of functions: red, green and blue, and then cyan,
// magenta and yellow. At the bottom it runs, sleeps or yields. Every 16 turns it forces a garbage
// collection, which may shrink the stack.
//
//go:noinline
func growAndShrink(d time.Duration) {
	for turn, start := 0, time.Now(); time.Since(start) < d; turn++ {
		depth := turn * 7 % 60
		if turn%2 == 0 {
			red(depth, turn/2)
		} else {
			cyan(depth, turn/2)
		}
		if turn%16 == 0 {
			runtime.GC()
		}
	}
}

func descend(next func(depth, turn int), depth, turn int, pad []byte) {
	pad[depth] = 1
	if depth > 0 {
		next(depth-1, turn)
	} else {
		bottom(turn)
	}
}

//go:noinline
func bottom(turn int) {
	switch turn % 3 {
	case 0:
		busyPredicate(time.Millisecond)
	case 1:
		time.Sleep(time.Microsecond)
	default:
		for i := 0; i < 50; i++ {
			runtime.Gosched()
		}
	}
}

// Both sets have frames of the same sizes, so that a torn stack could pass for a whole one.

//go:noinline
func red(depth, turn int) { descend(green, depth, turn, make([]byte, 512)) }

//go:noinline
func green(depth, turn int) { descend(blue, depth, turn, make([]byte, 512)) }

//go:noinline
func blue(depth, turn int) { descend(red, depth, turn, make([]byte, 512)) }

//go:noinline
func cyan(depth, turn int) { descend(magenta, depth, turn, make([]byte, 512)) }

//go:noinline
func magenta(depth, turn int) { descend(yellow, depth, turn, make([]byte, 512)) }

//go:noinline
func yellow(depth, turn int) { descend(cyan, depth, turn, make([]byte, 512)) }

// stayInKernel sleeps in a raw system call, with signals blocked. The runtime takes it to be running,
// and no signal brings it back to its own code.
func stayInKernel(d time.Duration) {
	const block = 0
	signals, length := ^uint64(0), syscall.NsecToTimespec(int64(d))
	runtime.LockOSThread()
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, block, uintptr(unsafe.Pointer(&signals)), 0, 8, 0, 0)
	_, _, _ = syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&length)), 0, 0)
}
