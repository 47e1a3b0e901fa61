package stall

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A ledger holds a cycle's time by cause and by stack.
type ledger struct {
	causes  map[cycle.Cause]time.Duration
	entries map[entryKey]*entry
	// blind is time on a CPU in which no sample came. It is taken to be the
	// collector's in the same proportion as the samples that did.
	blind                      time.Duration
	samples, collectingSamples int
	// latest is where the goroutine was seen last.
	latest *entry
}

type entryKey struct {
	cause  cycle.Cause
	reason string
	worker bool
	calls  string
}

type entry struct {
	entryKey
	stack, wokenBy stack
	time           time.Duration
}

const (
	// maxEntries bounds the stacks of a cycle. Time in any further one has only its cause.
	maxEntries = 2048
	// shown is how many stacks and hotspots a cause has, and named how many of
	// a cycle's stacks are given their source to find those.
	shown, named = 3, 256
)

func newLedger() ledger {
	return ledger{causes: map[cycle.Cause]time.Duration{}, entries: map[entryKey]*entry{}}
}

func (l *ledger) entry(v *sight, cause cycle.Cause, calls stack) *entry {
	var text []byte
	for _, at := range calls.calls {
		text = binary.LittleEndian.AppendUint32(text, uint32(at))
	}
	key := entryKey{cause, v.why, v.worker, string(text)}
	e := l.entries[key]
	if e == nil {
		if e = (&entry{entryKey: key, stack: calls}); len(l.entries) < maxEntries {
			l.entries[key] = e
		}
	}
	return e
}

func (l *ledger) credit(v *sight, cause cycle.Cause, calls stack, d time.Duration) {
	if l.causes[cause] += d; len(calls.calls) > 0 {
		l.entry(v, cause, calls).time += d
	}
}

func (w *Watch) describe(e *entry) cycle.Stack {
	s := cycle.Stack{Cause: e.cause, Reason: text(e.reason), Time: e.time, Worker: e.worker, Trace: w.trace(e.stack, e.cause)}
	if len(e.wokenBy.calls) > 0 {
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

// Unwatched is the diagnosis of a cycle that ended before it could be sampled.
func Unwatched(length time.Duration) cycle.Diagnosis { return (&Watch{}).Diagnose(length) }

// Diagnose returns the causes so far, of a cycle of some length. It has no verdict.
func (w *Watch) Diagnose(length time.Duration) cycle.Diagnosis {
	d := cycle.Diagnosis{Causes: map[cycle.Cause]time.Duration{}}
	collecting := time.Duration(float64(w.blind) * float64(w.collectingSamples) / float64(max(w.samples, 1)))
	blind := map[cycle.Cause]time.Duration{cycle.GC: collecting, cycle.Running: w.blind - collecting}
	for _, cause := range cycle.Causes { // the last is Unknown, which gets the rest
		if d.Causes[cause] = min(w.causes[cause]+blind[cause], length); cause == cycle.Unknown {
			d.Causes[cause] = length
		}
		length -= d.Causes[cause]
	}
	entries := slices.SortedFunc(maps.Values(w.entries), func(a, b *entry) int { return cmp.Or(cmp.Compare(b.time, a.time), strings.Compare(a.calls, b.calls)) })
	for _, e := range entries[:min(len(entries), named)] {
		if e.time > 0 {
			addStack(&d, w.describe(e))
		}
	}
	d.Stacks = leading(d.Stacks, func(s cycle.Stack) (cycle.Cause, time.Duration) { return s.Cause, s.Time })
	d.Hotspots = leading(d.Hotspots, func(h cycle.Hotspot) (cycle.Cause, time.Duration) { return h.Cause, h.Time })
	return d
}

// addStack merges stacks that differ only in their lines, and keeps those of the longest.
func addStack(d *cycle.Diagnosis, s cycle.Stack) {
	i := slices.IndexFunc(d.Hotspots, func(h cycle.Hotspot) bool { return h.Cause == s.Cause && h.Function == s.Function })
	if i < 0 {
		i, d.Hotspots = len(d.Hotspots), append(d.Hotspots, cycle.Hotspot{Cause: s.Cause, Function: s.Function})
	}
	d.Hotspots[i].Time += s.Time
	i = slices.IndexFunc(d.Stacks, func(o cycle.Stack) bool {
		return o.Cause == s.Cause && o.Reason == s.Reason && o.Worker == s.Worker && s.WokenBy == nil &&
			slices.EqualFunc(o.Frames, s.Frames, func(a, b cycle.Frame) bool { return a.Function == b.Function })
	})
	if i < 0 {
		d.Stacks = append(d.Stacks, s)
	} else {
		d.Stacks[i].Time += s.Time
	}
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
		return counts[cause] > shown
	})
}
