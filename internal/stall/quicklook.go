package stall

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A QuickLook is what one look at a goroutine has found, with no probe and no perf event.
type QuickLook struct {
	// Cause is cycle.Running for one that is on a thread. Nothing is known of its stack then.
	Cause cycle.Cause
	// AwaitsWork is set if it is the scheduling loop, and waits for work.
	AwaitsWork bool
	// CPUWait is the share of its recent time for which its thread wanted a CPU, and had none.
	// It is 0 unless the goroutine runs, or is in a system call whose thread is awake.
	CPUWait float64

	sampler *Sampler
	seen    observation
}

// Stack returns where the goroutine was, or nil.
func (g *QuickLook) Stack() *cycle.Stack {
	if len(g.seen.stack.Calls) == 0 {
		return nil
	}
	return new(g.sampler.stackOf(&g.seen))
}

// Hotspot returns the cause, and the function to blame for it if that is known.
func (g *QuickLook) Hotspot() cycle.Hotspot {
	h := cycle.Hotspot{Cause: g.Cause}
	if stack := g.Stack(); stack != nil {
		h.Function, h.RateLimited = stack.Function, stack.RateLimited
	}
	return h
}

// QuickLook looks at a goroutine once. It returns nil if that has ended.
func (s *Sampler) QuickLook(g memory.Goroutine) *QuickLook {
	o, alive := s.observe(g)
	if !alive {
		return nil
	}
	// A cycle that waits for its workers is as busy as they are.
	if o.inCycle && slices.Contains(o.inner, waitForGroup) {
		o = s.busyWorker(o)
	}
	look := &QuickLook{Cause: o.cause, AwaitsWork: s.awaitsWork(&o), sampler: s, seen: o}
	if o.OnThread() || s.readAwakeThread(&o, s.Now()) {
		look.CPUWait = s.cpuWaitOf(&o)
	}
	return look
}

// busyWorker returns what stands for a goroutine that waits for a group: one of its workers
// that is on a thread, or else any of them, or else itself.
func (s *Sampler) busyWorker(waiter observation) observation {
	const mostTime = 5 * time.Millisecond
	filter := s.newWorkerFilter(&waiter)
	var worker memory.Goroutine
	if running := filter.onThreads(); len(running) > 0 {
		worker = running[rand.N(len(running))]
	} else {
		s.Scan(time.Now().Add(mostTime), func(g *memory.State) bool {
			wasConfirmed := filter.groupConfirmed
			isWorker := filter.has(g)
			isFirstConfirmed := filter.groupConfirmed && !wasConfirmed
			if isWorker && (worker.ID == 0 || isFirstConfirmed) {
				worker = g.Goroutine
			}
			return !filter.groupConfirmed
		})
	}
	o, alive := s.observe(worker)
	switch {
	case alive:
		o.inCycle, o.worker = true, true
		return o
	case s.State(waiter.G) != waiter.State: // Its workers have just finished.
		return observation{cause: cycle.Running, inCycle: true}
	default:
		return waiter
	}
}

// maxLastReadings bounds the threads whose latest readings are kept.
const maxLastReadings = 256

// cpuWaitOf compares a thread's times with those of the previous quick look at it. Without
// one that is recent, it repeats the latest share.
func (s *Sampler) cpuWaitOf(o *observation) float64 {
	const recent, unit = 5 * time.Second, time.Second
	ownID := s.threadOf(o)
	if ownID == 0 {
		return s.lastCPUWait
	}
	now, ok := s.readThread(ownID, s.Now())
	if !ok {
		return s.lastCPUWait
	}
	before, _ := s.lastReadings.Get(ownID)
	s.lastReadings.Add(ownID, now)
	if before.CPU != now.CPU { // Steal is counted for each CPU.
		before.steal = now.steal
	}
	if cpu, ok := measureCPU(before, now, unit); ok && now.at.Sub(before.at) < recent {
		s.lastCPUWait = cpu.waiting().Seconds() / unit.Seconds()
	}
	return s.lastCPUWait
}

// FindParked returns a goroutine that is on no CPU, and in a call of one of some functions.
func (s *Sampler) FindParked(functions []string, deadline time.Time) (found memory.Goroutine, ok bool) {
	s.Scan(deadline, func(g *memory.State) bool {
		stack, _ := s.ParkedStack(g)
		isWanted := func(name string) bool { return slices.Contains(functions, name) }
		found, ok = g.Goroutine, slices.ContainsFunc(s.functions(stack.Calls), isWanted)
		return !ok
	})
	return found, ok
}
