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
	// reference is the latest that had one.
	reference *Watch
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
		s.reference = w
		return
	}
	w.reference = s.reference
}

func (w *Watch) clockPeriod() time.Duration {
	if w.reference != nil {
		return 0
	}
	return w.period
}

// NeedClock gives a clock to a cycle that has turned out unlike its series.
func (w *Watch) NeedClock() {
	if w.reference != nil {
		w.reference = nil
		w.releaseThreadsExcept(nil)
	}
}

// borrowedTime returns the part of this watch's time on a thread that an entry of its reference stands for.
func (w *Watch) borrowedTime(e *entry) time.Duration {
	ran, waited := w.reference.threadTimesOf(e)
	rescale := func(d, own, ofReference time.Duration) time.Duration {
		return scale(d, float64(own)/float64(max(ofReference, 1)))
	}
	ran = rescale(ran, w.cpu.running(), w.reference.cpu.running())
	waited = rescale(waited, w.cpu.waiting(), w.reference.cpu.waiting())
	return ran + waited
}

// earlierFocus returns the function that had most of the reference's time on a CPU, or "".
func (w *Watch) earlierFocus() string {
	if w.reference == nil {
		return ""
	}
	focus := w.reference.focus(w.reference.longestEntries())
	if focus == nil || 2*focus.Time < w.reference.cpu.running() {
		return ""
	}
	return focus.Function
}
