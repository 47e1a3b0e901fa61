package stall

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A waker is the search for whoever ends a wait. Every wait on a lock or a channel
// ends in runtime.ready, so the first such call for a g that was seen waiting, with
// the probe in place by then, is the one that ended that wait.
type waker struct {
	// awaited is the g that the probe is in place for, since armedAt, or 0.
	awaited    uint64
	armedAt    bpf.Ktime
	hitsBefore uint64
	// wait, if not nil, is the wait that the g was in at some time up to seenBy.
	wait   *entry
	seenBy bpf.Ktime
}

const (
	// wakerLoan is the time whose share the probe may spend in advance.
	wakerLoan = 100 * time.Millisecond
	// wakerRest is how long no waker is looked for after the probe proved too hot.
	wakerRest = 5 * time.Second
)

// awaitWaker places or removes the probe, which every goroutine that wakes another hits.
func (w *Watch) awaitWaker(now bpf.Ktime) {
	_, hits := w.Probes.Hits()
	if w.awaited != 0 && float64(time.Duration(hits-w.hitsBefore)*w.Hit) > w.Share*float64(now.Sub(w.armedAt)+wakerLoan) {
		w.nextWaker = now + bpf.Ktime(wakerRest)
		w.stopWaker()
	}
	if len(w.seen) != 1 || w.Ready == 0 || now < w.nextWaker {
		return
	}
	switch v := &w.seen[0]; {
	case v.status != waiting || v.cause != cycle.Lock && v.cause != cycle.Channel || len(v.stack.calls) == 0:
	case v.G == w.awaited:
		w.wait, w.seenBy = w.entry(v, v.cause, v.stack), w.Now()
	case w.awaited != 0: // one g for a cycle is what the budget allows
	case w.Probes.AwaitWaker(w.Ready, v.G) != nil:
		w.nextWaker = now + bpf.Ktime(wakerRest)
	default:
		w.waker, w.fixed = waker{awaited: v.G, armedAt: now, hitsBefore: hits}, w.fixed+wakerHits*w.Hit
	}
}

func (w *Watch) noteWaker(calls stack, whole bool, at bpf.Ktime) {
	if w.wait != nil && whole && at > w.seenBy { // one before that may have ended an earlier wait
		w.wait.wokenBy = calls
	}
	w.wait = nil
}

func (w *Watch) stopWaker() {
	if w.awaited != 0 {
		_ = w.Probes.AwaitWaker(0, 0) // it removes the probe in any case
	}
	w.waker = waker{}
}
