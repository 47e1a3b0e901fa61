package stall

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A lock is a sync.Mutex or a sync.RWMutex of the target. The zero lock is none.
type lock struct{ start, bytes uint64 }

// The sizes of the two, and the places of their semaphores. An RWMutex begins with a Mutex, for its writers.
const (
	mutexBytes, rwMutexBytes                         = 8, 24
	mutexSemaphore, writerSemaphore, readerSemaphore = 4, 8, 12
)

const readLockReason = "sync.RWMutex.RLock"

// lockOf returns the lock that a goroutine waits for.
func (s *Sampler) lockOf(o *observation) lock {
	l := lock{bytes: rwMutexBytes}
	offset := uint64(mutexSemaphore)
	switch o.waitReason {
	case readLockReason:
		offset = readerSemaphore
	case "sync.RWMutex.Lock":
		offset = writerSemaphore
	case "sync.Mutex.Lock":
		if !slices.Contains(o.inner, "sync.(*RWMutex).Lock") {
			l.bytes = mutexBytes
		}
	default:
		return lock{}
	}
	semaphore := s.semaphoreOf(o)
	if semaphore == 0 {
		return lock{}
	}
	l.start = semaphore - offset
	return l
}

// semaphoreOf returns the address of the semaphore on which a goroutine is parked, or 0.
func (s *Sampler) semaphoreOf(o *observation) uint64 {
	call, _ := s.OpenCall(&o.State, []insn.Addr{s.Acquire})
	if call == nil {
		return 0
	}
	return call.Pointer(0)
}

// itself is the lock's own bytes.
func (l lock) itself() memory.AddressRange {
	return memory.AddressRange{First: l.start, Last: l.start + l.bytes - 1}
}

// around also takes in the start of any struct of a usual size that has the lock for a field.
func (l lock) around() memory.AddressRange {
	const usualStruct = 512
	return memory.AddressRange{First: l.start - min(l.start, usualStruct), Last: l.start}
}

// holdersOf describes the stacks that released the lock of a wait.
func (s *Sampler) holdersOf(e *entry) (holders []cycle.Holder) {
	for _, release := range e.releases {
		holder := cycle.Holder{Time: release.time}
		holder.Trace = s.trace(release.stack, cycle.Lock)
		holder.Function = deferrerOf(&holder.Trace)
		holders = addHolder(holders, holder)
	}
	return holders
}

// deferrerOf returns the function to blame for a release. If that is a closure which unlocks for the
// function around it, it is that one. Go 1.21 makes such a closure for every deferred unlock.
func deferrerOf(t *cycle.Trace) string {
	outer, isClosure := strings.CutSuffix(strings.TrimRight(t.Function, "0123456789"), ".func")
	i := slices.IndexFunc(t.Frames, func(f cycle.Frame) bool { return f.Function == t.Function })
	if !isClosure || i < 0 {
		return t.Function
	}
	for _, caller := range t.Frames[i+1:] {
		if caller.Function == outer {
			return outer
		}
		if owner(caller.Function) != "runtime" {
			break
		}
	}
	return t.Function
}

// addHolder merges a holder into an earlier one that differs only in its lines.
func addHolder(holders []cycle.Holder, h cycle.Holder) []cycle.Holder {
	i := slices.IndexFunc(holders, func(earlier cycle.Holder) bool { return sameCalls(&earlier.Trace, &h.Trace) })
	if i < 0 {
		return append(holders, h)
	}
	holders[i].Time += h.Time
	return holders
}
