package stall

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A wakerProbe finds out who ends a wait. Every wait on a lock or a channel ends in
// runtime.ready, so the first such call for a g that was seen waiting, with the probe
// in place by then, is the one that ended that wait.
type wakerProbe struct {
	// g is the one that the probe is in place for, since armedAt, or 0.
	g          uint64
	armedAt    bpf.Ktime
	hitsBefore uint64
	// wait, if not nil, is the wait that the g was in at some time up to seenBy.
	wait   *entry
	seenBy bpf.Ktime
}

const (
	// The probe may overdraw its budget by the share of wakerAdvance.
	wakerAdvance = 100 * time.Millisecond
	// wakerPause is how long no waker is looked for after the probe failed or cost too much.
	wakerPause = 5 * time.Second
)

// awaitWaker places or removes the probe, which every goroutine that wakes another hits.
func (w *Watch) awaitWaker(now bpf.Ktime) {
	_, hits := w.Probes.Hits()
	if w.wakerOverBudget(hits, now) {
		w.nextWaker = now + bpf.Ktime(wakerPause)
		w.stopWaker()
	}
	if len(w.seen) != 1 || w.Ready == 0 || now < w.nextWaker {
		return
	}
	o := &w.seen[0]
	if !o.awaitsWaker() {
		return
	}
	if o.G == w.waker.g {
		// A wait that is known keeps its earlier time, since it may end during this very look.
		if wait := w.entry(o, o.cause, o.stack); wait != w.waker.wait {
			w.waker.wait = wait
			w.waker.seenBy = w.Now()
		}
		return
	}
	if w.waker.g != 0 { // the budget allows one g for each cycle
		return
	}
	if err := w.Probes.AwaitWaker(w.Ready, o.G); err != nil {
		w.nextWaker = now + bpf.Ktime(wakerPause)
		return
	}
	w.waker = wakerProbe{g: o.G, armedAt: now, hitsBefore: hits}
	w.setupCost += wakerHits * w.Hit
}

// awaitsWaker reports whether the goroutine is in a known wait that another one must end.
func (o *observation) awaitsWaker() bool {
	onLockOrChannel := o.cause == cycle.Lock || o.cause == cycle.Channel
	return o.Status == memory.Waiting && onLockOrChannel && len(o.stack.Calls) > 0
}

func (w *Watch) wakerOverBudget(hits uint64, now bpf.Ktime) bool {
	spent := time.Duration(hits-w.waker.hitsBefore) * w.Hit
	return w.waker.g != 0 && spent > scale(now.Sub(w.waker.armedAt)+wakerAdvance, w.Share)
}

// noteWaker takes the stack of a call that woke the g. One before the wait was seen
// may have ended an earlier wait.
func (w *Watch) noteWaker(calls memory.Stack, valid bool, at bpf.Ktime) {
	if w.waker.wait != nil && valid && at > w.waker.seenBy {
		w.waker.wait.wokenBy = calls
	}
	w.waker.wait = nil
}

func (w *Watch) stopWaker() {
	if w.waker.g != 0 {
		_ = w.Probes.AwaitWaker(0, 0) // it removes the probe in any case
	}
	w.waker = wakerProbe{}
}
