package stall

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// splitLength gives each cause its part of a cycle's length. What was not seen is unknown.
func (w *Watch) splitLength(length time.Duration) map[cycle.Cause]time.Duration {
	t := &w.timeTable
	sampled := cmp.Or(w.reference, w)
	var inGC time.Duration
	if sampled.samples > 0 {
		inGC = scale(t.cpu.running(), sampled.gcSamples/sampled.samples)
	}
	onThread := map[cycle.Cause]time.Duration{
		cycle.Running: t.cpu.running() - inGC,
		cycle.GC:      inGC,
		cycle.CPUWait: t.cpu.waiting(),
	}
	causes := map[cycle.Cause]time.Duration{}
	rest := length
	for _, cause := range cycle.Causes {
		if cause != cycle.Unknown {
			causes[cause] = min(t.causes[cause]+onThread[cause], rest)
			rest -= causes[cause]
		}
	}
	causes[cycle.Unknown] = rest
	return causes
}

// timeOf returns all the time that an entry stands for.
func (w *Watch) timeOf(e *entry) time.Duration {
	ran, waited := w.threadTimesOf(e)
	return e.time + ran + waited
}

// threadTimesOf returns the time on a CPU, and that without one, for which an entry's samples stand.
func (w *Watch) threadTimesOf(e *entry) (ran, waited time.Duration) {
	if e.samples > 0 {
		// No sample is taken in the kernel, so a few must not answer for all the time on a CPU.
		perSample := min(float64(w.cpu.running())/w.samples, float64(2*w.period))
		ran = time.Duration(e.samples * perSample)
	}
	if e.waited > 0 {
		waited = scale(e.waited, min(float64(w.cpu.waiting())/float64(w.waited), 1))
	}
	return ran, waited
}

func (w *Watch) describe(e *entry) cycle.Stack {
	s := w.describeStack(e.stack, e.cause, e.reason)
	s.Time = w.timeOf(e)
	s.Worker = e.worker
	s.HeldBy = w.holdersOf(e)
	slices.SortStableFunc(s.HeldBy, func(a, b cycle.Holder) int { return cmp.Compare(b.Time, a.Time) })
	s.HeldBy = s.HeldBy[:min(len(s.HeldBy), maxShown)]
	if !w.ended {
		w.addCandidates(e, &s)
	}
	if len(e.wokenBy.Calls) > 0 {
		s.WokenBy = new(w.trace(e.wokenBy, e.cause))
	}
	return s
}

// Latest returns where the goroutine was seen last, or nil.
func (w *Watch) Latest() *cycle.Stack {
	if w.latest == nil {
		return nil
	}
	return new(w.describe(w.latest))
}

// Unwatched returns the diagnosis of a cycle that ended before it could be sampled.
func Unwatched(length time.Duration) cycle.Diagnosis { return (&Watch{}).Diagnose(length) }

// longestEntries returns those that have any time, the longest first.
func (w *Watch) longestEntries() (entries []*entry) {
	for _, e := range w.entries {
		if w.timeOf(e) > 0 {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(w.timeOf(b), w.timeOf(a)), strings.Compare(a.calls, b.calls))
	})
	return entries
}

// focus returns that of the running stacks among some entries, or nil.
func (w *Watch) focus(entries []*entry) *cycle.Focus {
	var running callTree
	for _, e := range entries {
		if e.cause == cycle.Running {
			running.add(w.pathOf(e.stack, e.worker), weight{watched: w.timeOf(e)})
		}
	}
	return w.focusOf(&running, 0)
}

// Diagnose returns the causes so far, of a cycle of some length. It leaves the verdict empty.
func (w *Watch) Diagnose(length time.Duration) cycle.Diagnosis {
	entries := w.longestEntries()
	d := cycle.Diagnosis{Causes: w.splitLength(length)}
	for _, e := range entries[:min(len(entries), maxDescribed)] {
		s := w.describe(e)
		d.Hotspots = addHotspot(d.Hotspots, s)
		d.Stacks = addStack(d.Stacks, s)
	}
	if w.Sampler != nil {
		d.Focus = w.focus(entries)
		d.EarlierFocus = w.earlierFocus()
	}
	d.Stacks = leading(d.Stacks, func(s cycle.Stack) (cycle.Cause, time.Duration) { return s.Cause, s.Time })
	d.Hotspots = leading(d.Hotspots, func(h cycle.Hotspot) (cycle.Cause, time.Duration) { return h.Cause, h.Time })
	return d
}

// addHotspot adds a stack's time to the function that it blames.
func addHotspot(hotspots []cycle.Hotspot, s cycle.Stack) []cycle.Hotspot {
	for i, h := range hotspots {
		if h.Cause == s.Cause && h.Function == s.Function && h.RateLimited == s.RateLimited {
			hotspots[i].Time += s.Time
			return hotspots
		}
	}
	return append(hotspots, cycle.Hotspot{
		Cause: s.Cause, Function: s.Function, Time: s.Time, RateLimited: s.RateLimited,
	})
}

// addStack merges a stack into an earlier one that differs only in its lines. One
// that has a waker or holders stays apart.
func addStack(stacks []cycle.Stack, s cycle.Stack) []cycle.Stack {
	i := slices.IndexFunc(stacks, func(earlier cycle.Stack) bool { return alike(earlier, s) })
	if i < 0 || s.WokenBy != nil || len(s.HeldBy) > 0 {
		return append(stacks, s)
	}
	stacks[i].Time += s.Time
	return stacks
}

func alike(a, b cycle.Stack) bool {
	if a.Cause != b.Cause || a.Reason != b.Reason || a.Worker != b.Worker {
		return false
	}
	return sameCalls(&a.Trace, &b.Trace)
}

// sameCalls reports whether two traces differ at most in their lines.
func sameCalls(a, b *cycle.Trace) bool {
	return slices.EqualFunc(a.Frames, b.Frames, func(f, g cycle.Frame) bool { return f.Function == g.Function })
}

// leading returns the longest few of each cause, the longest first.
func leading[T any](all []T, of func(T) (cycle.Cause, time.Duration)) []T {
	slices.SortStableFunc(all, func(a, b T) int {
		_, first := of(a)
		_, second := of(b)
		return cmp.Compare(second, first)
	})
	counts := map[cycle.Cause]int{}
	return slices.DeleteFunc(all, func(item T) bool {
		cause, _ := of(item)
		counts[cause]++
		return counts[cause] > maxShown
	})
}
