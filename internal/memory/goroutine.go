package memory

import (
	"io"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// A Status is a goroutine's scheduling status. The runtime never gives a number a new meaning; see runtime2.go.
type Status uint32

// The statuses.
const (
	Runnable  Status = 1
	Running   Status = 2
	InSyscall Status = 3
	Waiting   Status = 4
	copying   Status = 8 // its stack
	Preempted Status = 9
	leaked    Status = 10 // a wait that the collector has proved endless, from Go 1.26
	scanning  Status = 0x1000
)

// A Goroutine identifies a goroutine of the target.
type Goroutine struct {
	// G is the address of the runtime's record of it, which is used again once it has ended.
	G uint64
	// ID is its goid, which is never used again.
	ID uint64
}

// A State is a g as it was read at one moment.
type State struct {
	Goroutine
	Status Status
	// Reason is the number of its wait, if it waits.
	Reason uint8
	// Parent is the id of the goroutine that started it, with the instruction at CreatedAt.
	Parent, CreatedAt uint64
	// M is the runtime's record of its thread, if it has one.
	M uint64
	// Low and High are the ends of its stack.
	Low, High uint64
	saved     registers
}

// Alive reports whether the g is in use.
func (s *State) Alive() bool {
	return slices.Contains([]Status{Runnable, Running, InSyscall, Waiting, copying, Preempted}, s.Status)
}

// OnThread reports whether it runs, as far as the runtime knows. Its stack cannot be read then.
func (s *State) OnThread() bool { return s.Status == Running || s.Status == copying }

// A Process reads the runtime's structures out of a running Go program. It is for one goroutine.
type Process struct {
	Reader
	unwinder
	runtime *gobin.Runtime
	// gs is for a scan. The runtime allocates its gs side by side.
	gs *Cache
	// allGs and allPs are the addresses of those slices, once they are known.
	allGs, allPs uint64
	// pacer and cpuStats are the same for the garbage collector.
	pacer, cpuStats uint64
}

// NewProcess returns the reader of a process that runs a file, and was entered at some address.
func NewProcess(from io.ReaderAt, entry uint64, file *gobin.File, runtime *gobin.Runtime) *Process {
	return &Process{
		Reader: Reader{from: from}, runtime: runtime, gs: NewCache(from, 256<<10, time.Time{}),
		unwinder: newUnwinder(file, entry),
	}
}

// State reads a g. If that fails, it returns a state that is not alive.
func (p *Process) State(g uint64) State { return p.stateIn(&p.Reader, g) }

func (p *Process) stateIn(from *Reader, g uint64) State {
	l := &p.runtime.G
	b := from.Bytes(g, l.Bytes)
	if b == nil {
		return State{}
	}
	word := func(offset int) uint64 { return le.Uint64(b[offset:]) }
	s := State{
		Goroutine: Goroutine{G: g, ID: word(l.GoID)},
		Status:    Status(le.Uint32(b[l.Status:])) &^ scanning,
		Reason:    b[l.WaitReason],
		Parent:    word(l.ParentGoID),
		CreatedAt: word(l.GoPC),
		M:         word(l.M),
		Low:       word(l.StackLo),
		High:      word(l.StackHi),
		saved:     registers{pc: word(l.PC), sp: word(l.SP), fp: word(l.FP), lr: word(l.LR)},
	}
	if s.Status == leaked {
		s.Status = Waiting
	}
	if s.Status == InSyscall {
		s.saved = registers{pc: word(l.SyscallPC), sp: word(l.SyscallSP)}
	}
	return s
}

// WaitReason returns the runtime's own word for a wait, or "".
func (p *Process) WaitReason(s *State) string {
	if s.Status != Waiting || int(s.Reason) >= len(p.runtime.WaitReasons) {
		return ""
	}
	return p.runtime.WaitReasons[s.Reason]
}

// maxStackBytes is how much of a stack is read. The rest is left out.
const maxStackBytes = 128 << 10

// ParkedStack returns the calls of a goroutine that is on no CPU. It may wake at any
// moment, so a stack counts only if it and the g read the same twice.
func (p *Process) ParkedStack(s *State) (Stack, bool) {
	sp := s.saved.sp
	if s.OnThread() || sp < s.Low || sp >= s.High {
		return Stack{}, false
	}
	read := func() (Stack, bool) {
		b := p.Bytes(sp, int(min(s.High-sp, maxStackBytes)))
		calls, ok := p.unwind(s.saved, false, func(at uint64) (uint64, presence) {
			switch {
			case at < sp || at >= s.High || b == nil || at%8 != 0:
				return 0, absent
			case at-sp+8 > uint64(len(b)):
				return 0, beyond
			default:
				return le.Uint64(b[at-sp:]), present
			}
		})
		// The outermost call leaves only a few words above it.
		reachesTop := calls.Truncated || s.High-calls.Top <= 64
		return calls, ok && reachesTop && p.State(s.G) == *s
	}
	first, ok := read()
	if !ok {
		return Stack{}, false
	}
	second, ok := read()
	return first, ok && slices.Equal(first.Calls, second.Calls)
}

// maxGoroutines bounds the search among them.
const maxGoroutines = 1 << 20

// A slice is a slice of pointers in the target.
type slice struct {
	array  uint64
	length int
}

// sliceAt returns the zero slice if the memory cannot be that of a slice with elements.
func (p *Process) sliceAt(at uint64) slice {
	b := p.Bytes(at, 24)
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
func (p *Process) findSlice(known *uint64, candidates []insn.Addr, accept func(first uint64) bool) slice {
	if *known != 0 {
		return p.sliceAt(*known)
	}
	for _, candidate := range candidates {
		at := p.Loaded(candidate)
		if s := p.sliceAt(at); s.length > 0 && accept(p.Word(s.array)) {
			*known = at
			return s
		}
	}
	return slice{}
}

// Goroutines returns up to count gs from a position in the runtime's list. The
// runtime only appends to it.
func (p *Process) Goroutines(from, count int) (gs []uint64) {
	isMain := func(g uint64) bool { return p.State(g).ID == 1 }
	all := p.findSlice(&p.allGs, p.runtime.AllGs, isMain)
	count = max(min(count, all.length-from), 0)
	for word := range slices.Chunk(p.Bytes(all.array+8*uint64(from), 8*count), 8) {
		gs = append(gs, le.Uint64(word))
	}
	return gs
}

// The status of a P that the runtime has stopped, and the highest that any has.
const stoppedP, lastPStatus = 3, 4

func (p *Process) statusOfP(at uint64) uint32 { return uint32(p.Word(at + uint64(p.runtime.PStatus))) }

// processors returns the addresses of the first few Ps, the runtime's processors, each of which runs one
// goroutine at a time.
func (p *Process) processors(most int) (ps []uint64) {
	isP := func(at uint64) bool { return p.Bytes(at, 8) != nil && p.statusOfP(at) <= lastPStatus }
	all := p.findSlice(&p.allPs, p.runtime.AllPs, isP)
	for word := range slices.Chunk(p.Bytes(all.array, 8*min(all.length, most)), 8) {
		ps = append(ps, le.Uint64(word))
	}
	return ps
}

// OnThreads returns some of the goroutines that are on a thread. It takes far less than a Scan.
func (p *Process) OnThreads() (all []State) {
	const mostRead = 64
	for _, at := range p.processors(mostRead) {
		m := p.Word(at + uint64(p.runtime.PM))
		if m == 0 {
			continue
		}
		if s := p.State(p.Word(m + uint64(p.runtime.CurrentG))); s.OnThread() {
			all = append(all, s)
		}
	}
	return all
}

// Collecting reports whether the runtime keeps a runnable goroutine off the CPUs: it
// has stopped the world, or the garbage collector's workers have every P.
func (p *Process) Collecting() bool {
	const mostRead = 16
	ps := p.processors(mostRead)
	marking := 0
	for _, at := range ps {
		if p.statusOfP(at) == stoppedP {
			return true
		}
		if mode := p.Word(at + uint64(p.runtime.PMarkMode)); mode != 0 {
			marking++
		}
	}
	return len(ps) > 0 && marking == len(ps)
}

// An AddressRange is the addresses from First to Last.
type AddressRange struct{ First, Last uint64 }

// Has reports whether an address lies in it.
func (r AddressRange) Has(at uint64) bool { return r.First <= at && at <= r.Last }

// PointsInto reports whether the outermost bytes of a goroutine's stack hold an address in some range.
// That may be one which is no longer in use.
func (p *Process) PointsInto(s *State, bytes uint64, r AddressRange) bool {
	from := s.Low
	if !s.OnThread() {
		from = max(from, s.saved.sp)
	}
	if from >= s.High {
		return false
	}
	bytes = min(bytes, s.High-from, maxStackBytes) &^ 7
	for word := range slices.Chunk(p.Bytes(s.High-bytes, int(bytes)), 8) {
		if r.Has(le.Uint64(word)) {
			return true
		}
	}
	return false
}

// Loaded returns where an address of the file lies in the process.
func (p *Process) Loaded(at insn.Addr) uint64 { return uint64(at) + p.bias }
