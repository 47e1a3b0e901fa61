package stall

import (
	"math/rand/v2"
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// A crew is the goroutines that a cycle's has started, and waits for.
type crew struct {
	workers []Goroutine
	// searched is the wait for which they were looked for, as far as cursor. It
	// is done once every goroutine has been read.
	searched []insn.Addr
	cursor   int
	done     bool
}

const (
	// scanStep is how many goroutines one look reads, at about 2 µs each.
	scanStep = 1024
	// scanRest is how many times as long as a step took the next has to wait.
	scanRest = 30
	// maxWorkers are remembered, and of those maxSeen are looked at in one look.
	maxWorkers, maxSeen = 256, 4
)

// withWorkers returns what stands for a goroutine: itself or, if it waits for its
// workers, some of those. The ones that run are what the others wait for in turn.
func (w *Watch) withWorkers(v sight, now bpf.Ktime) []sight {
	joins := slices.Contains(v.inner, "sync.(*WaitGroup).Wait")
	if !joins && v.cause != cycle.Channel {
		return []sight{v}
	}
	if !slices.Equal(w.searched, v.stack.calls) {
		w.crew = crew{searched: v.stack.calls}
	}
	had := len(w.workers)
	busy := w.busyWorkers()
	if had > 0 && len(w.workers) == 0 { // the same wait again, for new ones
		w.cursor, w.done = 0, false
	}
	if len(w.workers) == 0 && !w.done && now >= w.nextScan {
		w.scan(&v, joins)
		w.nextScan = now + scanRest*(w.Now()-now)
		busy = w.busyWorkers()
	}
	if len(busy) == 0 {
		busy = w.workers
	}
	var seen []sight
	for _, i := range rand.Perm(len(busy))[:min(len(busy), maxSeen)] {
		if worker, alive := w.look(busy[i]); alive {
			worker.worker = true
			seen = append(seen, worker)
		}
	}
	if len(seen) > 0 {
		return seen
	}
	if joins && !w.done {
		v.cause = cycle.Unknown
	}
	return []sight{v}
}

// busyWorkers forgets those that have ended, and returns those that are on a thread.
func (w *Watch) busyWorkers() (busy []Goroutine) {
	w.workers = slices.DeleteFunc(w.workers, func(g Goroutine) bool {
		s := w.state(g.G)
		if s.ID == g.ID && s.onThread() {
			busy = append(busy, g)
		}
		return s.ID != g.ID || !s.alive()
	})
	return busy
}

// scan looks through some more goroutines. What the cycle's callers have started,
// such as a binding, is no worker. On a channel, anyone might answer, so there the
// waiting code itself must have started it.
func (w *Watch) scan(v *sight, joins bool) {
	gs := w.goroutines(w.cursor, scanStep)
	w.cursor, w.done = w.cursor+len(gs), len(gs) < scanStep
	for _, g := range gs {
		s := w.state(g)
		if s.parent != v.ID || !s.alive() || len(w.workers) == maxWorkers {
			continue
		}
		creator, _ := w.file.FuncAt(insn.Addr(s.createdAt - w.bias))
		if slices.Contains(v.inner, creator.Name) || joins && !slices.Contains(v.outer, creator.Name) {
			w.workers = append(w.workers, s.Goroutine)
		}
	}
}
