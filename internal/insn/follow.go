package insn

import (
	"maps"
	"slices"
)

// A Loc is a register, or the stack at Offset from the stack pointer.
type Loc struct {
	Stack  bool
	Reg    Reg
	Offset int
}

// A Piece is up to one word of a value, and where it is.
type Piece struct {
	Loc
	Size int
}

// An effect is what an instruction does to registers and the stack. The zero
// effect is unknown, which ends a walk.
type effect struct {
	known  bool
	nop    bool
	writes bool
	dst    Piece
	copies bool // dst gets the low bytes of src
	src    Piece
	pop    int // added to the stack pointer, after the write
	// takesAddress is set if dst gets the address of src, which is on the stack.
	takesAddress bool
	// If isIndirect is set, the offset of dst counts from the address in the register base.
	isIndirect bool
	base       Reg
}

func (e effect) writesTo(r Reg) bool { return e.writes && !e.dst.Stack && e.dst.Reg == r }

// A ResultTracker follows a call's results through the instructions after the call, so that a probe
// on one of those can still read them.
type ResultTracker struct {
	// Popped is how far the stack pointer has risen since the walk began.
	Popped int
	// Joined is set once the walk has passed a place that other paths reach.
	Joined bool
	// InOuterCaller is for the tracker's user to set, when it follows the results past the caller's own return.
	InOuterCaller bool

	copies map[Piece][]Loc // Stack offsets count from where the stack pointer was at the start.
	// addresses holds the registers that are known to point into the stack, each with its offset.
	addresses map[Reg]int
}

// NewResultTracker starts to follow the given pieces from where they are now.
func NewResultTracker(pieces []Piece) *ResultTracker {
	w := &ResultTracker{copies: map[Piece][]Loc{}, addresses: map[Reg]int{}}
	for _, p := range pieces {
		w.copies[p] = []Loc{p.Loc}
	}
	return w
}

// Clone returns a walk that can go on without changing w.
func (w *ResultTracker) Clone() *ResultTracker {
	c := &ResultTracker{Popped: w.Popped, Joined: w.Joined, InOuterCaller: w.InOuterCaller, copies: map[Piece][]Loc{}}
	c.addresses = maps.Clone(w.addresses)
	for p, locs := range w.copies {
		c.copies[p] = slices.Clone(locs)
	}
	return c
}

// Find returns where a piece is now, a register if there is one.
func (w *ResultTracker) Find(p Piece) (Loc, bool) {
	locs := w.copies[p]
	if i := slices.IndexFunc(locs, func(l Loc) bool { return !l.Stack }); i >= 0 {
		return locs[i], true
	}
	for _, l := range locs {
		if l.Offset >= w.Popped { // below the stack pointer nothing is safe
			l.Offset -= w.Popped
			return l, true
		}
	}
	return Loc{}, false
}

// maxWalk bounds the instructions between a return and its exit site, since
// their time counts toward the span.
const maxWalk = 40

// Advance walks from instruction i to the first one that the kernel emulates
// or that returns. It fails at an instruction whose effect is not known: one
// that stores to the heap, say, may change what a result points to.
func (w *ResultTracker) Advance(c *Code, i int) (Inst, bool) {
	for end := min(i+maxWalk, len(c.Insts)); i < end; i++ {
		inst := c.Insts[i]
		w.Joined = w.Joined || c.Joins(i)
		if inst.Emulated || inst.Flow == Return {
			return inst, true
		}
		e := w.resolve(inst.effect)
		if !e.known || e.writesTo(c.arch.G) || e.writesTo(c.arch.SP) {
			break
		}
		if e.writes {
			w.write(e)
		}
		w.Popped += e.pop
	}
	return Inst{}, false
}

// First returns the first instruction from i on that is not a NOP, and reports whether it is
// of a plain kind that the kernel single-steps safely. No result has moved by then.
func (w *ResultTracker) First(c *Code, i int) (Inst, bool) {
	for ; i < len(c.Insts); i++ {
		w.Joined = w.Joined || c.Joins(i)
		if inst := c.Insts[i]; !inst.effect.nop {
			return inst, inst.effect.known
		}
	}
	return Inst{}, false
}

// resolve turns a store through a register into one to the stack. Its effect
// is unknown unless the register is known to point there.
func (w *ResultTracker) resolve(e effect) effect {
	if !e.isIndirect {
		return e
	}
	offset, isOnStack := w.addresses[e.base]
	if !isOnStack {
		return effect{}
	}
	e.dst.Offset += offset - w.Popped
	return e
}

func (w *ResultTracker) write(e effect) {
	for _, p := range []*Piece{&e.dst, &e.src} {
		if p.Stack {
			p.Offset += w.Popped
		}
	}
	switch {
	case e.takesAddress:
		w.addresses[e.dst.Reg] = e.src.Offset
	case !e.dst.Stack:
		delete(w.addresses, e.dst.Reg)
	}
	for p, locs := range w.copies {
		copied := e.copies && min(e.src.Size, e.dst.Size) >= p.Size && slices.Contains(locs, e.src.Loc)
		locs = slices.DeleteFunc(locs, func(l Loc) bool {
			if l.Stack && e.dst.Stack {
				return l.Offset < e.dst.Offset+e.dst.Size && e.dst.Offset < l.Offset+p.Size
			}
			return l == e.dst.Loc
		})
		if copied {
			locs = append(locs, e.dst.Loc)
		}
		w.copies[p] = locs
	}
}
