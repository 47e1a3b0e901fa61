package stall

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A rule gives a cause to the texts that begin in some way.
type rule struct {
	cause    cycle.Cause
	prefixes []string
}

// firstMatch returns the cause of the first rule that fits one of some texts.
func firstMatch(rules []rule, texts ...string) (cycle.Cause, bool) {
	for _, r := range rules {
		if slices.ContainsFunc(texts, r.fits) {
			return r.cause, true
		}
	}
	return cycle.Unknown, false
}

func (r rule) fits(text string) bool {
	return slices.ContainsFunc(r.prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// byReason goes by the runtime's words, which have outlasted their numbers.
var byReason = []rule{
	{cycle.Lock, []string{"sync.", "semacquire"}},
	{cycle.Channel, []string{"chan ", "select"}},
	{cycle.IO, []string{"IO wait"}},
	{cycle.Sleep, []string{"sleep"}},
	{cycle.GC, []string{"GC ", "garbage collection", "wait for GC cycle", "stopping the world"}},
	// The collector preempts a goroutine to scan its stack, and so does the execution tracer.
	{cycle.GC, []string{"flushing proc caches", "preempted"}},
}

// collector holds the functions in which a goroutine works or waits for the garbage collector.
var collector = rule{cycle.GC, []string{
	"runtime.gc", "runtime.GC", "runtime.sweepone", "runtime.deductSweepCredit", "runtime.wbBufFlush",
	"runtime.stopTheWorld", "runtime.(*sweepLocked).",
}}

func inCollector(functions []string) bool { return slices.ContainsFunc(functions, collector.fits) }

// byLibrary holds the packages that wait on a channel for what is really something else.
var byLibrary = []rule{
	{cycle.IO, []string{"net.", "net/", "crypto/tls.", "database/sql."}},
	{cycle.IO, []string{"golang.org/x/net/http2.", "google.golang.org/grpc"}},
	rateLimiter,
}

// rateLimiter holds the functions in which a client holds its own requests back.
var rateLimiter = rule{cycle.Sleep, []string{
	"golang.org/x/time/rate.", "k8s.io/client-go/util/flowcontrol.(*tokenBucketRateLimiter).",
}}

// bySyscall holds the functions in which a goroutine that is in a system call does no I/O.
var bySyscall = []rule{
	{cycle.Unknown, []string{"runtime.cgocall"}},
	{cycle.Sleep, []string{"syscall.Nanosleep", "golang.org/x/sys/unix.Nanosleep"}},
}

// classify says why a goroutine is on no CPU. functions are those of its stack
// within the cycle, if that could be read.
func (s *Sampler) classify(g *memory.State, functions []string) cycle.Cause {
	if inCollector(functions) {
		return cycle.GC
	}
	switch g.Status {
	case memory.Runnable:
		if s.Collecting() {
			return cycle.GC
		}
		return cycle.CPUWait
	case memory.Preempted:
		return cycle.GC
	case memory.InSyscall:
		if cause, ok := firstMatch(bySyscall, functions...); ok {
			return cause
		}
		return cycle.IO
	}
	cause, _ := firstMatch(byReason, s.WaitReason(g))
	if cause != cycle.Channel && s.WaitReason(g) != condReason {
		return cause
	}
	if really, ok := firstMatch(byLibrary, functions...); ok {
		return really
	}
	if functions == nil { // then it may be either
		return cycle.Unknown
	}
	return cause
}

const condReason, forcedCollectionReason = "sync.Cond.Wait", "wait for GC cycle"

// causeOfThreadState says why a goroutine that has its thread does not run on it, by
// the kernel's letter for the thread's state.
func causeOfThreadState(state byte) cycle.Cause {
	switch state {
	case 'D': // as in a page fault
		return cycle.IO
	case 'S': // on a lock of the runtime, since a system call would show in the g
		return cycle.Lock
	default:
		return cycle.Unknown
	}
}
