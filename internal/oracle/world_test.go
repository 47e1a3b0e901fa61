package oracle

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
)

// A world is a scheduler's goroutines, a kernel and a clock. Each goroutine is a coroutine
// with a time of its own. They run only while probe's reader waits, the earliest first.
type world struct {
	kernel *kernel
	truth  *truth
	// random serves the scheduler.
	random *rand.Rand

	// now is the reader's time. The goroutines run until deadline, and the one
	// that runs may write records until horizon, when it is another's turn.
	now, deadline, horizon bpf.Ktime
	runnable               []*goroutine
	lastID                 uint64
	// freeGs holds the g of goroutines that have ended, for new ones to use again.
	freeGs []uint64
	// over is set once the scheduler should begin no more cycles.
	over bool
}

// A goroutine is one of the simulated scheduler's.
type goroutine struct {
	*world
	id, parentID, g uint64
	now             bpf.Ktime
	// worked is its time without that of the probes.
	worked time.Duration
	depth  int32
	// open is the innermost call that is noted in the truth.
	open *call
	// argument is that of a call for a node. It is here so that none allocates.
	argument subject

	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	// A worker's waiter runs again when the last of its workers has ended.
	waiter  *goroutine
	workers int
}

func after(t bpf.Ktime, d time.Duration) bpf.Ktime { return t + bpf.Ktime(d) }

// start makes a goroutine that begins at some time.
func (w *world) start(at bpf.Ktime, parentID uint64, body func(*goroutine)) *goroutine {
	w.lastID++
	g := &goroutine{world: w, id: w.lastID, parentID: parentID, g: w.lastID << 9, now: at}
	if last := len(w.freeGs) - 1; last >= 0 {
		g.g, w.freeGs = w.freeGs[last], w.freeGs[:last]
	}
	g.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		g.yield = yield
		body(g)
	})
	w.runnable = append(w.runnable, g)
	w.horizon = min(w.horizon, at)
	return g
}

// wakeLatency is the time from the BPF program's wakeup to the reader's running.
const wakeLatency = 80 * time.Microsecond

// pass lets time go by. If it is wakeable, a wakeup of the BPF program cuts it short.
func (w *world) pass(d time.Duration, wakeable bool) {
	w.deadline = after(w.now, d)
	for {
		g := w.earliest()
		if g == nil || g.now > w.deadline {
			break
		}
		if _, alive := g.resume(); !alive {
			w.retire(g)
		}
		if wakeable && w.kernel.woken {
			w.deadline = min(w.deadline, after(g.now, wakeLatency))
		}
	}
	w.now = w.deadline
}

// earliest returns the goroutine whose turn it is, and sets the horizon.
func (w *world) earliest() (first *goroutine) {
	w.horizon = never
	for _, g := range w.runnable {
		if first == nil || g.now < first.now {
			first, g = g, first
		}
		if g != nil {
			w.horizon = min(w.horizon, g.now)
		}
	}
	return first
}

func (w *world) suspend(g *goroutine) {
	w.runnable = slices.DeleteFunc(w.runnable, func(other *goroutine) bool { return other == g })
}

func (w *world) retire(g *goroutine) {
	w.suspend(g)
	w.freeGs = append(w.freeGs, g.g)
	waiter := g.waiter
	if waiter == nil {
		return
	}
	waiter.now, waiter.worked = max(waiter.now, g.now), max(waiter.worked, g.worked)
	waiter.workers--
	if waiter.workers == 0 {
		w.runnable = append(w.runnable, waiter)
	}
}

// finish lets all the work that is under way come to its end.
func (w *world) finish() {
	w.over = true
	w.pass(time.Hour, false)
}

func (g *goroutine) work(d time.Duration) {
	g.now = after(g.now, d)
	g.worked += d
}

// awaitTurn returns once nothing that is earlier remains to happen.
func (g *goroutine) awaitTurn() {
	if g.now > min(g.deadline, g.horizon) {
		g.yield(struct{}{})
	}
}

// unprobedFor reports whether a group's probes are sure to stay away for some time.
func (g *goroutine) unprobedFor(group bpf.Group, d time.Duration) bool {
	return after(g.now, d) <= g.deadline && !g.kernel.inPlace(group, g.now)
}

// reach passes the place of a probe, which may be nil, and returns the time of that.
func (g *goroutine) reach(p *probe, s *subject, o *outcome) (at bpf.Ktime, recorded bool) {
	at = g.now
	if p == nil || g.unprobedFor(p.Group(), 0) {
		return at, false
	}
	g.awaitTurn()
	k := g.kernel
	if !k.inPlace(p.Group(), at) {
		return at, false
	}
	wasWoken, before := k.woken, k.written
	k.current = hit{by: g, subject: s, outcome: o}
	k.run(p, &k.current)
	g.now, recorded = after(at, k.hitCost), k.written > before
	if k.woken && !wasWoken {
		g.yield(struct{}{})
	}
	return at, recorded
}

// enter begins a call, and returns its time.
func (g *goroutine) enter(f *function, s *subject) (at bpf.Ktime, recorded bool) {
	g.depth++
	return g.reach(g.kernel.probes[f.index].entry, s, nil)
}

// leave ends a call, and returns its time.
func (g *goroutine) leave(f *function, o *outcome) (at bpf.Ktime, recorded bool) {
	at, recorded = g.reach(g.kernel.probes[f.index].exit, nil, o)
	g.depth--
	return at, recorded
}

// inParallel runs a body on each of some new goroutines, and waits for them.
func (g *goroutine) inParallel(workers int, body func(worker *goroutine, index int)) {
	g.awaitTurn()
	g.workers = workers
	for i := range workers {
		worker := g.start(g.now, g.id, func(worker *goroutine) { body(worker, i) })
		worker.waiter, worker.worked, worker.open = g, g.worked, g.open
	}
	g.suspend(g)
	g.yield(struct{}{})
}
