package stall

import (
	"math/rand/v2"
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A workerSearch finds the workers of a cycle: the goroutines that its own has
// started, and waits for.
type workerSearch struct {
	found []memory.Goroutine
	// wait is the stack of the wait for which they are looked for.
	wait []insn.Addr
	// cursor is the next place in the runtime's list of goroutines, and done is set at its end.
	cursor int
	done   bool
}

const (
	// scanStep is how many goroutines one look reads, at about 2 µs each.
	scanStep = 1024
	// scanPause is how many times as long as a step took the next has to wait.
	scanPause = 30
	// maxWorkers are remembered, and of those maxSeen are looked at in one look.
	maxWorkers, maxSeen = 256, 4
)

const waitForGroup = "sync.(*WaitGroup).Wait"

// withWorkers returns what stands for a goroutine: itself or, if it waits for its
// workers, some of those. The ones that run are what the others wait for in turn.
func (w *Watch) withWorkers(subject observation, now bpf.Ktime) []observation {
	inWaitGroup := slices.Contains(subject.inner, waitForGroup)
	if !inWaitGroup && subject.cause != cycle.Channel {
		return []observation{subject}
	}
	search := &w.workers
	if !slices.Equal(search.wait, subject.stack.Calls) {
		*search = workerSearch{wait: subject.stack.Calls}
	}
	hadWorkers := len(search.found) > 0
	busy := w.busyWorkers()
	if hadWorkers && len(search.found) == 0 { // it is in the same wait again, for new ones
		search.cursor, search.done = 0, false
	}
	if len(search.found) == 0 && !search.done && now >= w.nextScan {
		w.scanForWorkers(&subject, inWaitGroup)
		w.nextScan = now + scanPause*(w.Now()-now)
		busy = w.busyWorkers()
	}
	if len(busy) == 0 {
		busy = search.found
	}
	if seen := w.observeSome(busy); len(seen) > 0 {
		return seen
	}
	if inWaitGroup && !search.done {
		subject.cause = cycle.Unknown
	}
	return []observation{subject}
}

// observeSome looks at a few workers, chosen at random.
func (w *Watch) observeSome(workers []memory.Goroutine) (seen []observation) {
	for _, i := range rand.Perm(len(workers))[:min(len(workers), maxSeen)] {
		if o, alive := w.observe(workers[i]); alive {
			o.worker = true
			seen = append(seen, o)
		}
	}
	return seen
}

// busyWorkers forgets those that have ended, and returns those that are on a thread.
func (w *Watch) busyWorkers() (busy []memory.Goroutine) {
	w.workers.found = slices.DeleteFunc(w.workers.found, func(g memory.Goroutine) bool {
		s := w.State(g.G)
		if s.ID == g.ID && s.OnThread() {
			busy = append(busy, g)
		}
		return s.ID != g.ID || !s.Alive()
	})
	return busy
}

// scanForWorkers looks through some more goroutines. What the cycle's callers have
// started, such as a binding, is no worker. On a channel, anyone might answer, so
// there the waiting code itself must have started it.
func (w *Watch) scanForWorkers(subject *observation, inWaitGroup bool) {
	search := &w.workers
	gs := w.Goroutines(search.cursor, scanStep)
	search.cursor += len(gs)
	search.done = len(gs) < scanStep
	for _, g := range gs {
		s := w.State(g)
		if s.Parent != subject.ID || !s.Alive() || len(search.found) == maxWorkers {
			continue
		}
		creator := w.Creator(&s)
		byWaitingCode := slices.Contains(subject.inner, creator.Name)
		byCaller := slices.Contains(subject.outer, creator.Name)
		if byWaitingCode || inWaitGroup && !byCaller {
			search.found = append(search.found, s.Goroutine)
		}
	}
}
