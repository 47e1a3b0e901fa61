package stall

import (
	"math"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A Watch follows the goroutine of one overdue cycle. Its caller calls Look every few
// milliseconds and End once, and may call Diagnose at any time. What a look finds
// stands for the interval until the next.
type Watch struct {
	*Sampler
	subject      memory.Goroutine
	subjectStack memory.AddressRange
	timeTable
	spentBefore time.Duration
	// reference, unless it is nil, is an earlier watch whose samples stand in for this one's (see series.go).
	reference *Watch

	// lookedAt is when the latest look began, and seen is what it found: the goroutine
	// itself, or its workers.
	lookedAt bpf.Ktime
	seen     []observation
	// onSameThread sums the intervals in which a goroutine kept its thread.
	onSameThread cpuTime
	// awakeInSyscalls sums the intervals that began in a system call whose thread was not asleep.
	// waitedInSyscalls is the part of them that has gone to cycle.CPUWait.
	awakeInSyscalls  cpuTime
	waitedInSyscalls time.Duration
	// unplacedWait is time without a CPU that has no stack yet. It goes to the next sample.
	unplacedWait time.Duration
	// leftCycle is set once the goroutine's stack has been seen outside any cycle.
	leftCycle bool
	// inCycleAt is the first time at which it was seen inside one, or 0.
	inCycleAt bpf.Ktime

	workers     workerSearch
	waker       wakerProbe
	currentWait currentWait
	// activeSearch is the search for a lock's holders that is under way, and lastSearch the latest that is done.
	// Each may be nil.
	activeSearch, lastSearch *holderSearch
	ended                    bool
}

// maxInterval is the most that one look may stand for. Past it, probe was held up itself.
const maxInterval = 150 * time.Millisecond

// Watch begins to follow a goroutine. The previous watch must have been ended.
func (s *Sampler) Watch(g memory.Goroutine) *Watch {
	s.takeTicks()
	s.wakes = nil
	return &Watch{Sampler: s, subject: g, timeTable: newTimeTable(), spentBefore: s.Spent()}
}

// Look accounts for the time since the previous look, and takes another. It reports
// whether the goroutine may still be in a cycle.
func (w *Watch) Look() bool {
	now := w.Now()
	w.account(now, now, w.takeSamples(math.MaxInt64))
	w.lookedAt = now
	w.seen = nil
	subject, alive := w.observe(w.subject)
	if alive {
		w.subjectStack = memory.AddressRange{First: subject.Low, Last: subject.High}
		w.seen = w.withWorkers(subject, now)
		w.leftCycle = w.leftCycle || subject.stack.Whole() && !subject.inCycle
		if subject.inCycle && w.inCycleAt == 0 {
			w.inCycleAt = w.Now()
		}
	}
	for i := range w.seen {
		o := &w.seen[i]
		w.follow(o, now, w.clockPeriod())
		w.readAwakeThread(o, now)
		if len(o.stack.Calls) > 0 {
			w.latest = w.entry(o, o.cause, o.stack)
		}
	}
	w.releaseThreadsExcept(w.seen)
	w.trackThrottledWait()
	// A wait for work needs no waker, and comes too often for the budget to pay for its probes.
	if !w.leftCycle {
		w.awaitWaker()
	}
	if w.activeSearch != nil {
		w.stepHolderSearch()
	}
	return alive && !w.leftCycle
}

// End accounts for the time until the cycle ended, and stops all sampling.
func (w *Watch) End(at bpf.Ktime) {
	w.account(at, w.Now(), w.takeSamples(at))
	w.seen = nil
	w.activeSearch, w.lastSearch = nil, nil
	w.ended = true
	w.trackThrottledWait()
	w.releaseThreadsExcept(nil)
	w.stopWaker(0)
	if last := w.latest; last != nil && (last.cause == cycle.Running || last.cause == cycle.CPUWait) {
		w.entry(&observation{worker: last.worker}, cycle.CPUWait, last.stack).waited += w.unplacedWait
	}
}

// Cost estimates what the watch has taken from the target.
func (w *Watch) Cost() time.Duration { return w.Spent() - w.spentBefore }

// takeSamples returns, for each goroutine of the latest look, its samples up to a moment.
func (w *Watch) takeSamples(until bpf.Ktime) [][]sample {
	samples := make([][]sample, len(w.seen))
	for _, tick := range w.takeTicks() {
		if i := w.placeTick(&tick); i >= 0 && tick.at <= until {
			samples[i] = append(samples[i], tick)
			w.noteInCycle(&tick)
		}
	}
	w.takeWakes(until)
	return samples
}

// placeTick returns which goroutine of the latest look a tick counts for, or -1. The thread may
// have gone on to another goroutine. Workers come and go between two looks, so a tick on any of them, or
// on the goroutine that starts them, counts for the first that was running.
func (w *Watch) placeTick(tick *sample) int {
	if i := slices.IndexFunc(w.seen, func(o observation) bool { return o.owns(tick.stack) }); i >= 0 {
		tick.onWorker = w.seen[i].worker
		if tick.onWorker {
			w.workers.noteEntry(w.entryOf(tick.stack))
		}
		return i
	}
	tick.onWorker = slices.Contains(w.workers.entries, w.entryOf(tick.stack))
	if !tick.onWorker && !w.subjectStack.Has(tick.stack.Top) {
		return -1
	}
	return slices.IndexFunc(w.seen, func(o observation) bool { return o.cause == cycle.Running })
}

func (w *Watch) noteInCycle(tick *sample) {
	if w.inCycleAt != 0 || tick.onWorker {
		return
	}
	if _, _, inCycle := w.split(w.functions(tick.stack.Calls)); inCycle {
		w.inCycleAt = tick.at
	}
}

// InCycleAt returns the first time at which the goroutine is known to have been in a cycle, or 0.
func (w *Watch) InCycleAt() bpf.Ktime { return w.inCycleAt }
