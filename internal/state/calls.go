package state

import (
	"maps"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// maxGoroutines bounds those that are remembered. A scheduler has hundreds, and one for each open binding.
const maxGoroutines = 50_000

// A callFinder finds the open calls of some functions. It does not read the stack of a
// goroutine again while that stays parked in one place.
type callFinder struct {
	process   *memory.Process
	functions []insn.Addr
	causes    []plan.Cause
	// known holds what was last found on each goroutine, by its id.
	known map[uint64]*goroutineRecord
	round uint64
	// lastScan is when the latest complete scan began.
	lastScan time.Time
}

// A goroutineRecord is what was last found on one goroutine.
type goroutineRecord struct {
	state memory.State
	// call is nil if the goroutine had none.
	call  *openCall
	round uint64
}

// An openCall is what is kept of a memory.Call.
type openCall struct {
	memory.Goroutine
	entry     insn.Addr
	arguments variable
	cause     cycle.BindingCause
	// notBefore is a time at which the call had not begun, or zero.
	notBefore time.Time
	// request and since are set once they have been read.
	request string
	since   time.Time
}

// scan returns the open calls, and reports whether it could look at every goroutine. With
// fresh, each call's arguments are read anew, and a call is left out if they cannot be.
func (f *callFinder) scan(deadline time.Time, fresh bool) (calls []*openCall, complete bool) {
	start := time.Now()
	overflowed := false
	f.round++
	complete = f.process.Scan(deadline, func(s *memory.State) bool {
		seen := f.known[s.ID]
		if seen == nil && len(f.known) >= maxGoroutines {
			overflowed = true
			return true
		}
		if seen == nil {
			seen = &goroutineRecord{}
			f.known[s.ID] = seen
		}
		seen.round = f.round
		mustReread := seen.state != *s || fresh && seen.call != nil
		isCurrent := !mustReread || f.look(seen, s.Goroutine)
		if seen.call != nil && (isCurrent || !fresh) {
			calls = append(calls, seen.call)
		}
		return true
	})
	if complete {
		maps.DeleteFunc(f.known, func(_ uint64, seen *goroutineRecord) bool { return seen.round != f.round })
		f.lastScan = start
	}
	return calls, complete && !overflowed
}

// look reads a goroutine's stack, and reports whether that was possible.
func (f *callFinder) look(seen *goroutineRecord, g memory.Goroutine) bool {
	s := f.process.State(g.G)
	if s.ID != g.ID || !s.Alive() {
		seen.call = nil
		return true
	}
	call, known := f.process.OpenCall(&s, f.functions)
	if !known {
		return false
	}
	seen.state = s
	if call == nil {
		seen.call = nil
		return true
	}
	if seen.call == nil || seen.call.entry != call.Func.Entry {
		seen.call = &openCall{Goroutine: g, entry: call.Func.Entry, notBefore: f.lastScan}
	}
	seen.call.arguments = variable{bytes: call.Args, dead: ^call.Live}
	seen.call.cause = f.causeOf(call.Stack)
	return true
}

// isUnmoved reports whether a call's goroutine is still parked where it was found.
func (f *callFinder) isUnmoved(call *openCall) bool {
	seen := f.known[call.ID]
	return seen != nil && seen.state == f.process.State(call.G)
}

func (f *callFinder) causeOf(stack memory.Stack) cycle.BindingCause {
	for _, c := range f.causes {
		means := func(at insn.Addr) bool { return c.Functions[f.process.FuncOf(at).Entry] }
		if slices.ContainsFunc(stack.Calls, means) {
			return c.Cause
		}
	}
	return cycle.OtherBindingCause
}
