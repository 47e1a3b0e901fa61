package memory

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// A Call is an open call on a goroutine that is on no CPU.
type Call struct {
	Goroutine
	Stack Stack
	Func  gobin.Func
	// Args is a copy of the place of its arguments on the stack. Live has a bit for each word
	// of that which holds a pointer that is still in use. No other word may be followed.
	Args []byte
	Live uint64
}

// Pointer returns a word of the arguments, or 0 if that is no pointer which is still in use.
func (c *Call) Pointer(word int) uint64 {
	if len(c.Args) < 8*(word+1) || c.Live>>word&1 == 0 {
		return 0
	}
	return le.Uint64(c.Args[8*word:])
}

// OpenCall returns a goroutine's outermost call of one of some functions, which are given by
// their entries. It is nil if there is none. If the stack could not be read, known is false.
func (p *Process) OpenCall(s *State, functions []insn.Addr) (_ *Call, known bool) {
	stack, ok := p.ParkedStack(s)
	if !ok {
		return nil, false
	}
	for i, at := range slices.Backward(stack.Calls) {
		fn := p.FuncOf(at)
		if !slices.Contains(functions, fn.Entry) {
			continue
		}
		// On arm64 the caller's link register lies at its stack pointer, below the arguments.
		args := stack.callers[i] + uint64(8-p.file.Arch.CallPush)
		copied := slices.Clone(p.Bytes(args, min(max(fn.ArgSize, 0), 8*gobin.MaxArgWords)))
		if copied == nil || p.State(s.G) != *s {
			return nil, false
		}
		return &Call{Goroutine: s.Goroutine, Stack: stack, Func: fn, Args: copied, Live: p.liveArgs(at)}, true
	}
	return nil, stack.Whole()
}

func (u *unwinder) liveArgs(call insn.Addr) uint64 {
	p := u.placeOf(call)
	if !p.hasLiveArgs {
		p.liveArgs = u.file.LiveArgs(p.fn, call)
		p.hasLiveArgs = true
		u.places.Add(call, p)
	}
	return p.liveArgs
}

// Scan calls visit with each goroutine that is alive, until that returns false. A state may be
// a little old. Scan reports whether the list of goroutines was found, and the deadline kept.
func (p *Process) Scan(deadline time.Time, visit func(*State) bool) bool {
	const step = 4096
	p.gs.Renew(deadline)
	cached := NewReader(p.gs)
	var s State
	for from := 0; ; from += step {
		gs := p.Goroutines(from, step)
		for _, g := range gs {
			s = p.stateIn(cached, g)
			if s.Alive() && !visit(&s) {
				return true
			}
			if time.Now().After(deadline) {
				return false
			}
		}
		if len(gs) < step {
			return from+len(gs) > 0
		}
	}
}
