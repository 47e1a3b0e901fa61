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
	// entries names the functions with which workers were seen to begin, in any wait.
	entries []string
}

func (s *workerSearch) noteEntry(function string) {
	const most = 16
	if function != "" && len(s.entries) < most && !slices.Contains(s.entries, function) {
		s.entries = append(s.entries, function)
	}
}

// entryOf returns the outermost function of a stack, or "" if that is not known.
func (s *Sampler) entryOf(stack memory.Stack) string {
	if !stack.Whole() {
		return ""
	}
	return s.FuncOf(stack.Calls[len(stack.Calls)-1]).Name
}

// A workerFilter tells the goroutines that one waits for from the others that it has ever started.
type workerFilter struct {
	*Sampler
	waiter *observation
	// inWaitGroup is set if it waits for a sync.WaitGroup. The semaphore is that group's, or 0 if it could not be read.
	inWaitGroup bool
	semaphore   uint64
	// groupConfirmed is set once a goroutine has been found to know that group.
	groupConfirmed bool
}

func (s *Sampler) newWorkerFilter(waiter *observation) *workerFilter {
	f := &workerFilter{Sampler: s, waiter: waiter, inWaitGroup: slices.Contains(waiter.inner, waitForGroup)}
	if f.inWaitGroup {
		f.semaphore = s.semaphoreOf(waiter)
	}
	return f
}

// knowsGroup reports whether a goroutine has the address of the wait group, or of a small struct around
// it, near the start of its stack. It keeps that for its call of Done.
func (f *workerFilter) knowsGroup(g *memory.State) bool {
	const outermostBytes, semaphoreOffset = 2048, 8
	start := f.semaphore - semaphoreOffset
	// An errgroup.Group has one word before it. Two words would reach the wait group next to it in the heap.
	group := memory.AddressRange{First: start - 8, Last: start}
	return f.semaphore != 0 && f.PointsInto(g, outermostBytes, group)
}

// has reports whether a goroutine is a worker. One that was started by the code that now waits need
// not know the group: it may not have begun, or the group may be a global variable, or the wait on a channel.
func (f *workerFilter) has(g *memory.State) bool {
	switch {
	case g.Parent != f.waiter.ID || !g.Alive():
		return false
	case f.knowsGroup(g):
		f.groupConfirmed = true
		return true
	default:
		return !f.rulesOut(g) && slices.Contains(f.waiter.inner, f.Creator(g).Name)
	}
}

// rulesOut reports whether a goroutine is parked without knowing the group, which others do know.
func (f *workerFilter) rulesOut(g *memory.State) bool {
	return f.groupConfirmed && g.Status == memory.Waiting && !f.knowsGroup(g)
}

// onThreads returns the workers that are on a thread.
func (f *workerFilter) onThreads() (workers []memory.Goroutine) {
	for _, g := range f.OnThreads() {
		if f.has(&g) {
			workers = append(workers, g.Goroutine)
		}
	}
	return workers
}

const (
	// scanStep is how many goroutines one look reads, at about 2 µs each.
	scanStep = 1024
	// scanPause sets the pause after a step, as a multiple of the time that the step took.
	scanPause = 30
	// maxWorkers are remembered, and of those maxSeen are looked at in one look.
	maxWorkers, maxSeen = 256, 4
)

const waitForGroup = "sync.(*WaitGroup).Wait"

// withWorkers returns what stands for a goroutine: itself or, if it waits for its
// workers, some of those. The ones that run are what the others wait for in turn.
func (w *Watch) withWorkers(subject observation, now bpf.Ktime) []observation {
	filter := w.newWorkerFilter(&subject)
	if !filter.inWaitGroup && subject.cause != cycle.Channel {
		return []observation{subject}
	}
	if seen := w.observeSome(filter.onThreads()); len(seen) > 0 {
		return seen
	}
	// Its workers have just finished, or it has started others.
	if w.State(subject.G) != subject.State {
		if again, alive := w.observe(subject.Goroutine); alive && !again.awaitsWaker() {
			return []observation{again}
		}
	}
	search := &w.workers
	if !slices.Equal(search.wait, subject.stack.Calls) {
		*search = workerSearch{wait: subject.stack.Calls, entries: search.entries}
	}
	hadWorkers := len(search.found) > 0
	w.forgetEndedWorkers()
	if hadWorkers && len(search.found) == 0 { // It is in the same wait again, for new workers.
		search.cursor, search.done = 0, false
	}
	if len(search.found) == 0 && !search.done && now >= w.nextScan {
		w.scanForWorkers(filter)
		w.nextScan = now + scanPause*(w.Now()-now)
	}
	if seen := w.observeSome(search.found); len(seen) > 0 {
		return seen
	}
	if filter.inWaitGroup && (!search.done || w.State(subject.G) != subject.State) {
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

func (w *Watch) forgetEndedWorkers() {
	w.workers.found = slices.DeleteFunc(w.workers.found, func(g memory.Goroutine) bool {
		s := w.State(g.G)
		return s.ID != g.ID || !s.Alive()
	})
}

// scanForWorkers looks through some more goroutines.
func (w *Watch) scanForWorkers(filter *workerFilter) {
	search := &w.workers
	gs := w.Goroutines(search.cursor, scanStep)
	search.cursor += len(gs)
	search.done = len(gs) < scanStep
	var found []memory.State
	for _, g := range gs {
		if s := w.State(g); len(found) < maxWorkers && filter.has(&s) {
			found = append(found, s)
		}
	}
	for _, s := range found {
		if !filter.rulesOut(&s) {
			search.found = append(search.found, s.Goroutine)
		}
	}
}
