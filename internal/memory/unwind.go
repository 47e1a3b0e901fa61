package memory

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// registers are those that unwinding needs. lr is arm64's link register.
type registers struct{ pc, sp, fp, lr uint64 }

// A Stack is calls, the innermost first, each by an address within its instruction.
type Stack struct {
	Calls     []insn.Addr
	Truncated bool
	// Top is the stack pointer of the outermost.
	Top uint64
	// callers holds, for each call, the stack pointer of the one around it.
	callers []uint64
}

// Whole reports whether the stack was read, up to its outermost call.
func (s Stack) Whole() bool { return len(s.Calls) > 0 && !s.Truncated }

// presence says whether a word of a stack is known.
type presence uint8

const (
	present presence = iota
	absent           // it should be there, so the stack is not what it seems
	beyond           // it lies past the part that was taken
)

// MaxCalls bounds a stack. The rest is left out.
const MaxCalls = 128

// An unwinder steps from call to call by the compiler's table of frame sizes, as
// the runtime does. Unlike frame pointers, that finds the caller of a function that
// has no frame, and a wrong step leads nowhere.
type unwinder struct {
	file *gobin.File
	// bias is what the loader has added to the file's addresses.
	bias uint64
	// places remembers the latest addresses, since the tables are slow to search.
	places *simplelru.LRU[insn.Addr, place]
}

// newUnwinder returns the unwinder of a process that runs a file, and was entered at some address.
func newUnwinder(file *gobin.File, entry uint64) unwinder {
	places, _ := simplelru.NewLRU[insn.Addr, place](maxPlaces, nil) // It fails only for a size below 1.
	return unwinder{file: file, bias: entry - uint64(file.Entry()), places: places}
}

// A place is what the tables say of an address.
type place struct {
	fn   gobin.Func
	inGo bool
	// frameSize is -1 if it is not known.
	frameSize int
	// liveArgs is as in a Call, once hasLiveArgs is set.
	liveArgs    uint64
	hasLiveArgs bool
}

// maxPlaces is more than the calls at which a scheduler's goroutines wait.
const maxPlaces = 2048

func (u *unwinder) placeOf(at insn.Addr) place {
	if known, ok := u.places.Get(at); ok {
		return known
	}
	p := place{frameSize: -1}
	p.fn, p.inGo = u.file.FuncAt(at)
	if p.inGo {
		p.frameSize = u.file.FrameSize(p.fn, at)
	}
	u.places.Add(at, p)
	return p
}

// FuncOf returns the function that holds a call of a Stack.
func (u *unwinder) FuncOf(call insn.Addr) gobin.Func { return u.placeOf(call).fn }

// Creator returns the function that started a goroutine.
func (u *unwinder) Creator(s *State) gobin.Func { return u.FuncOf(insn.Addr(s.CreatedAt - u.bias)) }

// A wordReader returns the word at an address of a stack.
type wordReader func(at uint64) (uint64, presence)

// A cursor is at one call of a stack.
type cursor struct {
	registers
	word    wordReader
	missing presence
	// pushes is set where a call pushes its return address, and does not leave it in lr.
	pushes bool
}

func (c *cursor) read(at uint64) uint64 {
	word, p := c.word(at)
	c.missing = max(c.missing, p)
	return word
}

// bySize steps out of a function that has lowered the stack pointer by size.
func (c *cursor) bySize(size uint64) {
	// Up to Go 1.25, a call of Duff's device puts a link of its own below the stack pointer.
	below := c.sp - c.fp
	hasDuffLink := below == 16 || below == 24 || below == 8 && c.pushes
	if hasDuffLink {
		c.fp, _ = c.word(c.fp)
	}
	savedFP := c.sp + size - 8
	if !c.pushes {
		savedFP = c.sp - 8
	}
	if size > 0 && c.fp == savedFP {
		c.fp, _ = c.word(savedFP) // it is needed only to cross to another stack
	}
	switch {
	case c.pushes:
		c.pc, c.sp = c.read(c.sp+size), c.sp+size+8
	case size > 0:
		c.pc, c.sp, c.lr = c.read(c.sp), c.sp+size, 0
	default:
		c.pc, c.lr = c.lr, 0
	}
}

// byPointer steps out of code whose frame no table describes.
func (c *cursor) byPointer() {
	c.pc, c.sp, c.fp, c.lr = c.read(c.fp+8), c.fp+16, c.read(c.fp), 0
	if !c.pushes {
		c.sp = c.fp + 8
	}
}

// unwind fails unless the calls lead to the start of a goroutine, or past the words
// that were taken. interrupted is set if pc is not a return address.
func (u *unwinder) unwind(r registers, interrupted bool, word wordReader) (s Stack, ok bool) {
	c := cursor{registers: r, word: word, pushes: u.file.Arch.CallPush > 0}
	for steps := 0; steps < MaxCalls && c.missing == present; steps++ {
		at := insn.Addr(c.pc - u.bias)
		here := u.placeOf(at)
		fn, inGo, size := here.fn, here.inGo, here.frameSize
		s.Top = c.sp
		switch {
		case fn.Name == "runtime.goexit":
			return s, len(s.Calls) > 0
		case fn.Name == "runtime.mcall", fn.Name == "runtime.morestack":
			// What lies beyond may be running elsewhere.
			return s, false
		case len(s.Calls) == 0 && interrupted && (!inGo || fn.SwitchesStack):
			// The vDSO or the like. Its caller may be passed over, so show no call until the next.
			c.byPointer()
			if _, backInGo := u.file.FuncAt(insn.Addr(c.pc - u.bias)); backInGo {
				interrupted = false
			}
			continue
		case size < 0:
			return s, false
		}
		if !interrupted && at > fn.Entry {
			at--
		}
		s.Calls = append(s.Calls, at)
		if fn.SwitchesStack {
			c.byPointer()
		} else {
			c.bySize(uint64(size))
		}
		s.callers = append(s.callers, c.sp)
		// A signal has made it look as if the interrupted function had called these.
		interrupted = fn.Name == "runtime.asyncPreempt" || fn.Name == "runtime.sigpanic"
		if interrupted && !c.pushes {
			c.lr, c.sp = c.read(c.sp), c.sp+16
		}
	}
	s.Truncated = true
	return s, c.missing != absent && len(s.Calls) > 0
}

// UnwindSample takes the words of the stack from the chain of frame pointers that
// the kernel followed. Both ways of unwinding must then agree.
func (u *unwinder) UnwindSample(s *bpf.SamplerSample) (Stack, bool) {
	links := s.Link[:min(int(s.Links), len(s.Link))]
	return u.unwind(registers{pc: s.Pc, sp: s.Sp, fp: s.Fp, lr: s.Lr}, true, func(at uint64) (uint64, presence) {
		fp := s.Fp
		for _, link := range links {
			switch at {
			case fp:
				return link.Next, present
			case fp + 8:
				return link.Back, present
			}
			fp = link.Next
		}
		switch {
		case at == s.Sp || at == s.Sp+8:
			return s.Top[(at-s.Sp)/8], present
		case len(links) == len(s.Link) && at == fp+8:
			return 0, beyond
		default:
			return 0, absent
		}
	})
}
