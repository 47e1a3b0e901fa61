package stall

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A CPU quota stops all threads at once. A goroutine that was just then waiting for another goes on
// waiting until the next period, through no fault of the other's. Such a wait is one for a CPU.

// A currentWait is a wait on a lock or a channel that is under way.
type currentWait struct {
	// wait is nil if there is none. It had timeBefore when this one began.
	wait       *entry
	timeBefore time.Duration
	// throttled is the kernel's count at that moment.
	throttled time.Duration
}

// longestThrottle is a little over the usual period of a quota. A longer wait has had a turn on a CPU.
const longestThrottle = 120 * time.Millisecond

// trackThrottledWait is called after each look, and at the end of the watch. If a wait has
// ended that a CPU quota explains, it moves the time of that wait to cycle.CPUWait.
func (w *Watch) trackThrottledWait() {
	var wait *entry
	if len(w.seen) == 1 && w.seen[0].awaitsWaker() {
		wait = w.entry(&w.seen[0], w.seen[0].cause, w.seen[0].stack)
	}
	if wait == w.currentWait.wait {
		return
	}
	throttled := w.Threads.Throttled()
	// The kernel adds to its count as the threads are let go.
	if h := &w.currentWait; h.wait != nil && h.throttled > 0 {
		length := h.wait.time - h.timeBefore
		if length <= longestThrottle && throttled-h.throttled >= scale(length, 0.8) {
			h.wait.time -= length
			w.causes[h.wait.cause] -= length
			w.credit(&observation{worker: h.wait.worker}, cycle.CPUWait, h.wait.stack, length)
		}
	}
	w.currentWait = currentWait{wait: wait, throttled: throttled}
	if wait != nil {
		w.currentWait.timeBefore = wait.time
	}
}
