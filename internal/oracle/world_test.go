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
	// random is the scheduler's source of random numbers. The kernel has its own.
	random *rand.Rand

	// now is the reader's time. The goroutines run until deadline, and the one
	// that runs may write records until horizon, when it is another's turn.
	now, deadline, horizon bpf.Ktime
	runnable               []*goroutine
	lastID                 uint64
	// freeGs holds the g addresses of goroutines that have ended, for new ones to use again.
	freeGs []uint64
	// stopping is set once the scheduler should begin no more cycles.
	stopping bool
}

// A goroutine is a goroutine of the simulated scheduler.
type goroutine struct {
	*world
	id, parentID, g uint64
	now             bpf.Ktime
	// worked is how long the goroutine has run, without the probes' cost.
	worked time.Duration
	depth  int32
	// open is the innermost call that is noted in the truth.
	open *call
	// argument is the argument of the current per-node call. It is kept here so that those calls do not allocate.
	argument subject

	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	// waiter is the goroutine that waits for this one, if this is a worker. A waiter
	// runs again when workers, its count of unfinished workers, falls to 0.
	waiter  *goroutine
	workers int
}

func after(t bpf.Ktime, d time.Duration) bpf.Ktime { return t + bpf.Ktime(d) }

// start makes a goroutine that begins to run body at the given time.
func (w *world) start(at bpf.Ktime, parentID uint64, body func(*goroutine)) *goroutine {
	w.lastID++
	g := &goroutine{world: w, id: w.lastID, parentID: parentID, g: w.lastID << 9, now: at}
	if last := len(w.freeGs) - 1; last >= 0 {
		g.g = w.freeGs[last]
		w.freeGs = w.freeGs[:last]
	}
	g.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		g.yield = yield
		body(g)
	})
	w.runnable = append(w.runnable, g)
	w.horizon = min(w.horizon, at)
	return g
}

// wakeLatency is how long the reader takes to run after the BPF program has woken it.
const wakeLatency = 80 * time.Microsecond

// advance moves the reader's time on by d, and runs the goroutines meanwhile.
// If wakeable is set, it returns early when the BPF program wakes the reader.
func (w *world) advance(d time.Duration, wakeable bool) {
	w.deadline = after(w.now, d)
	for {
		g := w.earliest()
		if g == nil || g.now > w.deadline {
			break
		}
		_, alive := g.resume()
		if !alive {
			w.retire(g)
		}
		if wakeable && w.kernel.woken {
			w.deadline = min(w.deadline, after(g.now, wakeLatency))
		}
	}
	w.now = w.deadline
}

// earliest returns the runnable goroutine with the earliest time, or nil. It sets the horizon to the next one's time.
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
	waiter.now = max(waiter.now, g.now)
	waiter.worked = max(waiter.worked, g.worked)
	waiter.workers--
	if waiter.workers == 0 {
		w.runnable = append(w.runnable, waiter)
	}
}

// finish lets all the work that is under way come to its end.
func (w *world) finish() {
	w.stopping = true
	w.advance(time.Hour, false)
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

// unprobedFor reports whether a group's probes are sure to be absent for the next d of this goroutine's time.
func (g *goroutine) unprobedFor(group bpf.Group, d time.Duration) bool {
	return after(g.now, d) <= g.deadline && !g.kernel.inPlace(group, g.now)
}

// passProbe takes the goroutine past a probe site, and runs the BPF program if the probe is in place.
// It returns the time at the site, and whether a record was written. p is nil if the plan has no such probe.
func (g *goroutine) passProbe(p *probe, s *subject, o *outcome) (at bpf.Ktime, recorded bool) {
	at = g.now
	if p == nil || g.unprobedFor(p.Group(), 0) {
		return at, false
	}
	g.awaitTurn()
	k := g.kernel
	if !k.inPlace(p.Group(), at) {
		return at, false
	}
	wasWoken, writtenBefore := k.woken, k.written
	k.current = hit{by: g, subject: s, outcome: o}
	k.run(p, &k.current)
	g.now = after(at, k.hitCost)
	recorded = k.written > writtenBefore
	if k.woken && !wasWoken {
		g.yield(struct{}{})
	}
	return at, recorded
}

// enter passes a function's entry probe. Its results are those of passProbe.
func (g *goroutine) enter(f *function, s *subject) (at bpf.Ktime, recorded bool) {
	g.depth++
	return g.passProbe(g.kernel.probes[f.index].entry, s, nil)
}

// leave passes a function's exit probe. Its results are those of passProbe.
func (g *goroutine) leave(f *function, o *outcome) (at bpf.Ktime, recorded bool) {
	at, recorded = g.passProbe(g.kernel.probes[f.index].exit, nil, o)
	g.depth--
	return at, recorded
}

// inParallel runs body on the given number of new goroutines, and waits for them.
func (g *goroutine) inParallel(workers int, body func(worker *goroutine, index int)) {
	g.awaitTurn()
	g.workers = workers
	for i := range workers {
		worker := g.start(g.now, g.id, func(worker *goroutine) { body(worker, i) })
		worker.waiter = g
		worker.worked = g.worked
		worker.open = g.open
	}
	g.suspend(g)
	g.yield(struct{}{})
}
