package stall

import (
	"math/rand/v2"
	"time"
)

// A thread's clock interrupts it at each tick, and several times to start and to stop. In a virtual
// machine that can cost a cycle which waits for memory several times the interrupts' own length. So
// where long cycles follow one another, only some get a clock. The others still have their waits
// and their thread's times, and only lack the stacks of their running time.

// A Series chooses which of the long cycles in a row get a clock.
type Series struct {
	length int
	// model is the latest that had one.
	model *Watch
}

const (
	// The first cycles of a series all get a clock, and of the others one in so many.
	firstClocked, oneClockedIn = 3, 12
	// From this share on, the budget pays for a clock in every cycle.
	ampleShare = 0.03
)

// Add takes the watch of the next cycle, before its first look.
func (s *Series) Add(w *Watch) {
	s.length++
	if s.length <= firstClocked || w.Share >= ampleShare || rand.IntN(oneClockedIn) == 0 {
		s.model = w
		return
	}
	w.model = s.model
}

func (w *Watch) clockPeriod() time.Duration {
	if w.model != nil {
		return 0
	}
	return w.period
}

// NeedClock gives a clock to a cycle that has turned out unlike its series.
func (w *Watch) NeedClock() {
	if w.model != nil {
		w.model = nil
		w.releaseThreadsExcept(nil)
	}
}

// borrowedTime returns the part of this watch's time on a thread that an entry of its model stands for.
func (w *Watch) borrowedTime(e *entry) time.Duration {
	ran, waited := w.model.threadTimesOf(e)
	part := func(d, own, models time.Duration) time.Duration {
		return scale(d, float64(own)/float64(max(models, 1)))
	}
	return part(ran, w.cpu.running(), w.model.cpu.running()) + part(waited, w.cpu.waiting(), w.model.cpu.waiting())
}
