package stall

import (
	"math/rand/v2"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A Survey looks at ordinary cycles, which no watch follows, at random moments. A look that finds the
// goroutine on no CPU is over at once. One that finds it running samples its thread for a few ticks.
type Survey struct {
	*Profile
	// running is the look that waits for its ticks, or nil.
	running *QuickLook
	// next is when that look ends, or the next begins.
	next bpf.Ktime
}

// A look at a running goroutine lasts for so many of the clock's periods, and one begins about once in so many.
const periodsOfLook, periodsBetweenLooks = 3, 60

// Step does what is due, and returns the time until the next step. The goroutine is the one that runs the cycles.
func (s *Survey) Step(g memory.Goroutine) time.Duration {
	const shortestPause = 100 * time.Millisecond
	now := s.Now()
	if now < s.next {
		return s.next.Sub(now)
	}
	if s.running == nil && s.next != 0 {
		s.look(g)
	} else {
		s.Finish()
	}
	wait := periodsOfLook * s.period
	if s.running == nil {
		pause := max(periodsBetweenLooks*s.period, shortestPause)
		wait = pause/2 + rand.N(pause)
	}
	s.next = s.Now() + bpf.Ktime(wait)
	return wait
}

func (s *Survey) look(g memory.Goroutine) {
	look := s.QuickLook(g)
	switch {
	case look == nil:
	case look.seen.OnThread():
		s.takeTicks()
		s.follow(&look.seen, s.Now(), s.period)
		s.running = look
	case look.seen.inCycle:
		ofCause := weight{looks: 1 - look.CPUWait}
		s.addCause(cycle.CPUWait, weight{looks: look.CPUWait})
		s.addCause(look.Cause, ofCause)
		s.addStack(look.Cause, look.seen.stack, look.seen.worker, ofCause)
	}
}

// Finish ends the look that is under way, if there is one. It must come before a watch or a search.
func (s *Survey) Finish() {
	look := s.running
	if look == nil {
		return
	}
	s.running = nil
	s.next = 0
	s.releaseThreadsExcept(nil)
	o := &look.seen
	var stacks []memory.Stack
	for _, tick := range s.takeTicks() {
		if o.owns(tick.stack) {
			stacks = append(stacks, tick.stack)
		}
	}
	if len(stacks) == 0 {
		stacks = []memory.Stack{{}}
	}
	part := 1 / float64(len(stacks))
	for _, stack := range stacks {
		inner, _, inCycle := s.split(s.functions(stack.Calls))
		if stack.Whole() && !inCycle && !o.worker {
			continue
		}
		cause := cycle.Running
		ran := weight{looks: part * (1 - look.CPUWait)}
		if inCollector(inner) {
			cause = cycle.GC
		}
		s.addCause(cycle.CPUWait, weight{looks: part * look.CPUWait})
		s.addCause(cause, ran)
		s.addStack(cause, stack, o.worker, ran)
	}
}
