package stall

import (
	"encoding/binary"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A timeTable holds a cycle's time by cause and by stack.
type timeTable struct {
	// causes holds the time that is not in cpu.
	causes  map[cycle.Cause]time.Duration
	entries map[entryKey]*entry
	// latest is where the goroutine was seen last.
	latest *entry

	// cpu is the time on a thread. The samples share its running part.
	cpu cpuTime
	// samples counts them, and gcSamples those in the garbage collector. A sample of
	// one of several workers counts as a fraction.
	samples, gcSamples float64
	// waited sums each interval's wait for a CPU, taken alone. That is rough, so it only
	// says how the stacks share the waiting part of cpu.
	waited time.Duration
}

type entryKey struct {
	cause  cycle.Cause
	reason string
	worker bool
	calls  string
}

// An entry is one stack with one cause.
type entry struct {
	entryKey
	stack, wokenBy memory.Stack
	releases       []release
	// These are its parts of the timeTable's causes, samples and waited.
	time    time.Duration
	samples float64
	waited  time.Duration
}

const (
	// maxEntries bounds the stacks of a cycle. Time in any further one has only its cause.
	maxEntries = 2048
	// maxDescribed is how many of them, the longest first, are given their source.
	maxDescribed = 256
	// maxShown is how many stacks and hotspots a diagnosis has for each cause.
	maxShown = 3
)

func newTimeTable() timeTable {
	return timeTable{causes: map[cycle.Cause]time.Duration{}, entries: map[entryKey]*entry{}}
}

// entry finds or makes the entry of a stack and a cause. Past maxEntries, a new entry is not kept.
func (t *timeTable) entry(o *observation, cause cycle.Cause, calls memory.Stack) *entry {
	var text []byte
	for _, at := range calls.Calls {
		text = binary.LittleEndian.AppendUint32(text, uint32(at))
	}
	key := entryKey{cause, o.waitReason, o.worker, string(text)}
	if e, ok := t.entries[key]; ok {
		return e
	}
	e := &entry{entryKey: key, stack: calls}
	if len(t.entries) < maxEntries {
		t.entries[key] = e
	}
	return e
}

// credit gives time to a cause, and to a stack if that has any calls.
func (t *timeTable) credit(o *observation, cause cycle.Cause, calls memory.Stack, d time.Duration) {
	t.causes[cause] += d
	if len(calls.Calls) > 0 {
		t.entry(o, cause, calls).time += d
	}
}
