package stall

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A wakerProbe finds out who ends a wait, and who has held its lock meanwhile.
//
// Every wait on a lock or a channel ends in runtime.ready, so the first such call for a g that was
// seen waiting, with the probe in place by then, is the one that ended that wait.
//
// A lock records no owner. But every unlock that lets a waiter go on calls runtime.semrelease1, and
// so does the last reader before a writer. Each such stack is charged the time since the one before.
type wakerProbe struct {
	// sites is how many probes are in place, since placedAt: that on runtime.ready, and then the other.
	sites      int
	placedAt   bpf.Ktime
	hitsBefore uint64
	// wait, if not nil, is the wait that the goroutine was in at some time up to seenBy.
	wait   *entry
	waiter memory.Goroutine
	lock   lock
	seenBy bpf.Ktime
	// heldSince is the later of seenBy and the latest release.
	heldSince bpf.Ktime
}

// A release is a stack that has released a lock, and the time that it is charged.
type release struct {
	stack memory.Stack
	time  time.Duration
}

const (
	// The probes may overdraw their budget by the share of wakerOverdraft. No others are placed until that is paid.
	wakerOverdraft = 100 * time.Millisecond
	// wakerPause is how long no waker is looked for after the probes have failed, or cost too much.
	wakerPause = 5 * time.Second
	// maxReleases bounds the stacks that one wait remembers.
	maxReleases = 64
)

// awaitWaker tells the probes whom to watch, and places them if need be. All that wake a goroutine hit them.
func (w *Watch) awaitWaker() {
	if len(w.seen) != 1 || !w.seen[0].awaitsWaker() || w.Ready == 0 {
		return
	}
	o, waker := &w.seen[0], &w.waker
	wait := w.entry(o, o.cause, o.stack)
	awaited := w.lockOf(o)
	// A wait that is known keeps its earlier time, since it may end during this very look.
	if wait == waker.wait && awaited == waker.lock && o.Goroutine == waker.waiter {
		return
	}
	waker.wait = nil
	if !w.placeWakers(awaited) {
		return
	}
	w.Probes.Await(o.G, awaited.start, awaited.bytes)
	if w.State(o.G) == o.State {
		waker.wait = wait
		waker.waiter = o.Goroutine
		waker.lock = awaited
		waker.seenBy = w.Now()
		waker.heldSince = waker.seenBy
	}
}

// placeWakers reports whether the probes for a wait are in place.
func (w *Watch) placeWakers(awaited lock) bool {
	entries := []gobin.FileOffset{w.Ready}
	if awaited != (lock{}) && w.Release != 0 {
		entries = append(entries, w.Release)
	}
	waker := &w.waker
	now := w.Now()
	switch {
	case waker.sites >= len(entries):
		return true
	case now < w.nextWaker:
		return false
	case waker.sites == 0:
		waker.placedAt = now
		_, waker.hitsBefore = w.Probes.Hits()
	}
	waker.sites = len(entries)
	w.setupCost += time.Duration(waker.sites) * wakerHits * w.Hit
	if err := w.Probes.PlaceWakers(entries...); err != nil {
		w.stopWaker(wakerPause)
		return false
	}
	return true
}

// awaitsWaker reports whether the goroutine is in a known wait that another one must end.
func (o *observation) awaitsWaker() bool {
	onLockOrChannel := o.cause == cycle.Lock || o.cause == cycle.Channel
	return o.Status == memory.Waiting && onLockOrChannel && len(o.stack.Calls) > 0
}

// wakerSpent is what the probes' hits have taken since they were placed.
func (w *Watch) wakerSpent() time.Duration {
	_, hits := w.Probes.Hits()
	return time.Duration(hits-w.waker.hitsBefore) * w.Hit
}

// CheckCost removes the probes that catch wakers if they cost too much. That is so in a process
// that wakes goroutines all the time. It returns the time until it must be called again.
func (w *Watch) CheckCost() time.Duration {
	const soonest, latest = 500 * time.Microsecond, 10 * time.Millisecond
	if w.waker.sites == 0 {
		return time.Hour
	}
	age := w.Now().Sub(w.waker.placedAt)
	if w.wakerSpent() > scale(age+wakerOverdraft, w.Share) {
		w.stopWaker(wakerPause)
	}
	return min(max(age/2, soonest), latest)
}

// takeWakes gives the wait its waker and its releases, up to a moment. One from before the
// wait was seen may belong to an earlier wait.
func (w *Watch) takeWakes(until bpf.Ktime) {
	waker := &w.waker
	for _, s := range w.wakes {
		switch {
		case waker.wait == nil || s.at > until:
		case s.kind == bpf.SamplerKindKIND_WAKE:
			if s.at > waker.seenBy && len(s.stack.Calls) > 0 {
				waker.wait.wokenBy = s.stack
			}
			waker.wait = nil
		case s.at > waker.heldSince:
			waker.wait.addRelease(s.stack, s.at.Sub(waker.heldSince))
			waker.heldSince = s.at
		}
	}
	w.wakes = w.wakes[:0]
}

// addRelease charges no one for a release whose stack is not known.
func (e *entry) addRelease(stack memory.Stack, held time.Duration) {
	i := slices.IndexFunc(e.releases, func(r release) bool { return slices.Equal(r.stack.Calls, stack.Calls) })
	switch {
	case i >= 0:
		e.releases[i].time += held
	case len(stack.Calls) > 0 && len(e.releases) < maxReleases:
		e.releases = append(e.releases, release{stack, held})
	}
}

// stopWaker removes the probes, for at least some time, and for as long as it takes to pay for them.
func (w *Watch) stopWaker(pause time.Duration) {
	if waker := &w.waker; waker.sites > 0 {
		w.Probes.Await(0, 0, 0)
		_ = w.Probes.PlaceWakers() // It removes them in any case.
		spent := w.wakerSpent() + time.Duration(waker.sites)*wakerHits*w.Hit
		w.nextWaker = max(waker.placedAt+bpf.Ktime(scale(spent, 1/w.Share)), w.Now()+bpf.Ktime(pause))
	}
	w.waker = wakerProbe{}
}
