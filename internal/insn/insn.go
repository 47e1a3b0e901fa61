// Package insn reads machine code: where instructions begin, which of them
// the kernel emulates under a uprobe, and where they move a value.
package insn

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
)

// Addr is an address as the executable file gives it, before any load bias.
type Addr uint64

// Reg is a general register, by the number that instructions encode it with.
type Reg uint8

// Flow says where control goes after an instruction.
type Flow uint8

// The kinds of control flow.
const (
	Next         Flow = iota
	Call              // to Target
	Jump              // to Target
	Branch            // to Target, or on
	IndirectCall      // through a register or memory
	IndirectJump
	Return
)

// An Inst is one machine instruction, and how the kernel would treat a probe on it.
type Inst struct {
	Addr   Addr
	Len    int
	Flow   Flow
	Target Addr
	// Emulated is set if every supported kernel carries the instruction out
	// itself under a uprobe. Any other is single-stepped, at a second trap.
	Emulated bool
	// StackCheck is set for an entry's site that is the BLS of arm64's stack check. Where
	// that is taken, the function starts again, so such a hit is no entry.
	StackCheck bool
	// unprobeable is set if some kernel refuses to probe it, or carries it out wrongly.
	unprobeable bool
	effect      effect
}

// End is the address of the next instruction.
func (i Inst) End() Addr { return i.Addr + Addr(i.Len) }

// jumps reports whether control may go to Target other than by a call.
func (i Inst) jumps() bool { return i.Flow == Jump || i.Flow == Branch }

// An Arch is an instruction set, and the Go compiler's conventions on it.
type Arch struct {
	Name string
	// SP, G and PC hold the stack pointer, the goroutine and the probe's address.
	SP, G, PC Reg
	// Args carry integer arguments and results, in order; FloatArgs says how
	// many registers carry floats.
	Args      []Reg
	FloatArgs int
	// CallPush is what a call pushes on the stack. If that is nothing, the
	// return address is in Link.
	CallPush int
	Link     Reg

	regNames []string // A register that is not listed is named R and its number.
	decode   func(code []byte, at Addr) (Inst, error)
	prologue func(*Code) (site int, ok bool)
	scan     func(text []byte, at Addr, found func(Ref))
	load     func(code []byte, inst Inst, previous load) load
}

// RegName returns a register's name in Go's assembly.
func (a *Arch) RegName(r Reg) string {
	switch {
	case r == a.SP:
		return "SP"
	case int(r) < len(a.regNames):
		return a.regNames[r]
	default:
		return fmt.Sprint("R", uint8(r))
	}
}

// ForMachine returns the architecture of an ELF file.
func ForMachine(m elf.Machine) (*Arch, error) {
	switch m {
	case elf.EM_X86_64:
		return AMD64, nil
	case elf.EM_AARCH64:
		return ARM64, nil
	default:
		return nil, fmt.Errorf("it is built for %v, and only amd64 and arm64 are supported", m)
	}
}

// A Ref is a place in the code that seems to name an address.
type Ref struct {
	From, To Addr
	// Flow is Call or Jump, or Next where the address is only loaded.
	Flow Flow
}

// MaxRefLen is the most bytes that Scan needs to see of one reference.
const MaxRefLen = 8

// Scan reports everything in text that looks like a call of, a jump to or a
// load of an address. It does not know where instructions begin, so it misses
// none but may invent some: confirm each with Decode.
func (a *Arch) Scan(text []byte, at Addr, found func(Ref)) { a.scan(text, at, found) }

// Code is a function whose instruction boundaries have been checked.
type Code struct {
	Insts []Inst

	arch  *Arch
	bytes []byte
	// jumpTargets holds the addresses to which the function jumps within itself.
	jumpTargets map[Addr]bool
	// hasIndirectJump is set if it has a jump whose targets are not known, as through a jump table.
	hasIndirectJump bool
}

// Decode splits a function into instructions. known lists addresses at which another source
// says that instructions begin. A probe in the middle of an instruction kills the target, so
// Decode fails unless each of those, and each target of a jump in the function, is a boundary.
func (a *Arch) Decode(code []byte, start Addr, known []Addr) (*Code, error) {
	c := &Code{arch: a, bytes: code, jumpTargets: map[Addr]bool{}}
	end := start + Addr(len(code))
	for at := start; at < end; {
		inst, err := a.decode(code[at-start:], at)
		if err != nil {
			return nil, fmt.Errorf("decode the instruction at %#x: %w", at, err)
		}
		c.Insts = append(c.Insts, inst)
		if inst.jumps() && inst.Target >= start && inst.Target < end {
			c.jumpTargets[inst.Target] = true
		}
		c.hasIndirectJump = c.hasIndirectJump || inst.Flow == IndirectJump
		at = inst.End()
	}
	if len(c.Insts) == 0 {
		return nil, fmt.Errorf("the function at %#x is empty", start)
	}
	for _, at := range slices.AppendSeq(slices.Clone(known), maps.Keys(c.jumpTargets)) {
		if _, ok := c.Index(at); !ok && at != end {
			return nil, fmt.Errorf("an instruction should begin at %#x, but decoding finds none there", at)
		}
	}
	return c, nil
}

// Index returns the position of the instruction that begins at an address.
func (c *Code) Index(at Addr) (int, bool) {
	return slices.BinarySearchFunc(c.Insts, at, func(i Inst, at Addr) int { return int(int64(i.Addr - at)) })
}

// Joins reports whether instruction i may be reached other than from the one
// before it.
func (c *Code) Joins(i int) bool { return c.hasIndirectJump || c.jumpTargets[c.Insts[i].Addr] }
