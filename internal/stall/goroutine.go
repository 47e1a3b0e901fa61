package stall

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
)

var le = binary.LittleEndian

// A status is a goroutine's. The runtime never gives a number a new meaning; see runtime2.go.
type status uint32

const (
	runnable  status = 1
	running   status = 2
	inSyscall status = 3
	waiting   status = 4
	copying   status = 8 // its stack
	preempted status = 9
	leaked    status = 10 // a wait that the collector has proved endless, from Go 1.26
	scanning  status = 0x1000
)

// A Goroutine identifies a goroutine of the target.
type Goroutine struct {
	// G is the address of the runtime's record of it, which is used again once it has ended.
	G uint64
	// ID is its goid, which is never used again.
	ID uint64
}

// A state is a g as it was read at one moment.
type state struct {
	Goroutine
	status            status
	reason            uint8
	parent, createdAt uint64
	m                 uint64
	low, high         uint64 // of its stack
	saved             registers
}

func (s *state) alive() bool {
	return slices.Contains([]status{runnable, running, inSyscall, waiting, copying, preempted}, s.status)
}

func (s *state) onThread() bool { return s.status == running || s.status == copying }

// A reader reads the runtime's structures out of a process that does not stand still.
type reader struct {
	memory  io.ReaderAt
	runtime *gobin.Runtime
	unwinder
	buffer []byte
	// allGs and allPs are the addresses of those slices, once they are known.
	allGs, allPs uint64
}

// bytes returns memory that is valid until the next call, or nil.
func (r *reader) bytes(at uint64, n int) []byte {
	r.buffer = slices.Grow(r.buffer[:0], n)[:n]
	if _, err := r.memory.ReadAt(r.buffer, int64(at)); err != nil {
		return nil
	}
	return r.buffer
}

// word returns 0 for what cannot be read.
func (r *reader) word(at uint64) uint64 {
	if b := r.bytes(at, 8); b != nil {
		return le.Uint64(b)
	}
	return 0
}

// state returns one that is not alive if the g cannot be read.
func (r *reader) state(g uint64) state {
	l := &r.runtime.G
	b := r.bytes(g, l.Bytes)
	if b == nil {
		return state{}
	}
	word := func(offset int) uint64 { return le.Uint64(b[offset:]) }
	s := state{
		Goroutine: Goroutine{G: g, ID: word(l.GoID)},
		status:    status(le.Uint32(b[l.Status:])) &^ scanning,
		reason:    b[l.WaitReason],
		parent:    word(l.ParentGoID),
		createdAt: word(l.GoPC),
		m:         word(l.M),
		low:       word(l.StackLo),
		high:      word(l.StackHi),
		saved:     registers{pc: word(l.PC), sp: word(l.SP), fp: word(l.FP), lr: word(l.LR)},
	}
	if s.status == leaked {
		s.status = waiting
	}
	if s.status == inSyscall {
		s.saved = registers{pc: word(l.SyscallPC), sp: word(l.SyscallSP)}
	}
	return s
}

// reason returns the runtime's own word for a wait, or "".
func (r *reader) reason(s *state) string {
	if s.status != waiting || int(s.reason) >= len(r.runtime.WaitReasons) {
		return ""
	}
	return r.runtime.WaitReasons[s.reason]
}

// maxStackBytes is how much of a stack is read. The rest is left out.
const maxStackBytes = 128 << 10

// parkedStack returns the calls of a goroutine that is on no CPU. It may wake at any
// moment, so a stack counts only if it and the g read the same twice.
func (r *reader) parkedStack(s *state) (stack, bool) {
	sp := s.saved.sp
	if s.onThread() || sp < s.low || sp >= s.high {
		return stack{}, false
	}
	read := func() (stack, bool) {
		b := r.bytes(sp, int(min(s.high-sp, maxStackBytes)))
		calls, ok := r.unwind(s.saved, false, func(at uint64) (uint64, presence) {
			switch {
			case at < sp || at >= s.high || b == nil || at%8 != 0:
				return 0, absent
			case at-sp+8 > uint64(len(b)):
				return 0, beyond
			default:
				return le.Uint64(b[at-sp:]), present
			}
		})
		// The outermost call leaves only a few words above it.
		reachesTop := calls.truncated || s.high-calls.top <= 64
		return calls, ok && reachesTop && r.state(s.G) == *s
	}
	first, ok := read()
	if !ok {
		return stack{}, false
	}
	second, ok := read()
	return first, ok && slices.Equal(first.calls, second.calls)
}

// maxGoroutines bounds the search among them.
const maxGoroutines = 1 << 20

// A slice is a slice of pointers in the target.
type slice struct {
	array  uint64
	length int
}

// sliceAt returns the zero slice if the memory cannot be that of a slice with elements.
func (r *reader) sliceAt(at uint64) slice {
	b := r.bytes(at, 24)
	if b == nil {
		return slice{}
	}
	length, capacity := le.Uint64(b[8:]), le.Uint64(b[16:])
	if length == 0 || length > capacity || capacity > 1<<32 {
		return slice{}
	}
	return slice{array: le.Uint64(b), length: int(min(length, maxGoroutines))}
}

// findSlice returns the slice at the first of some addresses that has one whose first
// element is accepted. It keeps that address in known, and looks only there from then on.
func (r *reader) findSlice(known *uint64, candidates []insn.Addr, accept func(first uint64) bool) slice {
	if *known != 0 {
		return r.sliceAt(*known)
	}
	for _, candidate := range candidates {
		at := uint64(candidate) + r.bias
		if s := r.sliceAt(at); s.length > 0 && accept(r.word(s.array)) {
			*known = at
			return s
		}
	}
	return slice{}
}

// goroutines returns up to count gs from a position in the runtime's list. The
// runtime only appends to it.
func (r *reader) goroutines(from, count int) (gs []uint64) {
	isMain := func(g uint64) bool { return r.state(g).ID == 1 }
	all := r.findSlice(&r.allGs, r.runtime.AllGs, isMain)
	count = max(min(count, all.length-from), 0)
	for word := range slices.Chunk(r.bytes(all.array+8*uint64(from), 8*count), 8) {
		gs = append(gs, le.Uint64(word))
	}
	return gs
}

// collecting reports whether the runtime keeps a runnable goroutine off the CPUs: it
// has stopped the world, or the garbage collector's workers have every P.
func (r *reader) collecting() bool {
	const stopped, lastStatus, mostRead = 3, 4, 16
	status := func(p uint64) uint32 { return uint32(r.word(p + uint64(r.runtime.PStatus))) }
	isP := func(p uint64) bool { return r.bytes(p, 8) != nil && status(p) <= lastStatus }
	all := r.findSlice(&r.allPs, r.runtime.AllPs, isP)
	read := min(all.length, mostRead)
	marking := 0
	for i := range read {
		p := r.word(all.array + 8*uint64(i))
		if status(p) == stopped {
			return true
		}
		if mode := r.word(p + uint64(r.runtime.PMarkMode)); mode != 0 {
			marking++
		}
	}
	return read > 0 && marking == read
}
