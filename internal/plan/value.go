package plan

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// A value is an expression resolved against a function's frame.
type value struct {
	result bool
	// start holds the value or, if there are hops, the first pointer to follow.
	// For a string that is itself an argument or result, length holds the rest.
	start, length insn.Piece
	path          [MaxHops]int32
	hops          int
	size          int
	capacity      int
	signed        bool
	// formula, if set, names a value that is worked out from others, and not read.
	formula string
}

const aNumber = "an integer, a bool or a pointer"

// value returns how to read what a path leads to, as text of up to capacity bytes
// or, if that is 0, as a number.
func (p path) value(capacity int) (v value, err error) {
	v = value{result: p.result, capacity: capacity}
	switch t, k := p.to, p.to.Kind; {
	case k == reflect.Invalid:
		return v, described(t)
	case capacity > 0 && k != reflect.String:
		return v, fmt.Errorf("it is %s where a string is needed", t.Name)
	case capacity > 0:
	case k >= reflect.Bool && k <= reflect.Uintptr && t.Size > 0 && t.Size <= 8:
		v.size, v.signed = t.Size, k >= reflect.Int && k <= reflect.Int64
	case k >= reflect.Chan && k <= reflect.Slice, k == reflect.UnsafePointer:
		v.size = 8 // the first word says whether it is nil
	default:
		return v, fmt.Errorf("it is %s where %s is needed", t.Name, aNumber)
	}
	if len(p.offsets) > MaxHops { // one hop is kept for a load from the stack
		return v, fmt.Errorf("it follows more than %d pointers", MaxHops-1)
	}
	for _, offset := range p.offsets[1:] {
		if offset < 0 || offset > math.MaxInt32 {
			return v, errors.New("a field's offset is out of range")
		}
		v.path[v.hops] = int32(offset)
		v.hops++
	}
	size := v.size
	if v.hops > 0 || capacity > 0 {
		size = 8
	}
	if v.start, err = p.operand.Piece(p.offsets[0], size); err == nil && v.hops == 0 && capacity > 0 {
		v.length, err = p.operand.Piece(p.offsets[0]+8, 8)
	}
	return v, err
}

// pieces lists what must still exist for the value to be read.
func (v value) pieces() []insn.Piece {
	if v.length.Size > 0 {
		return []insn.Piece{v.start, v.length}
	}
	return []insn.Piece{v.start}
}

// A locator says where a piece of the call's frame is at one site.
type locator func(insn.Piece) (insn.Loc, bool)

// shifted locates pieces that are still where the ABI put them, after the stack
// pointer has gone down by some bytes.
func shifted(by int) locator {
	return func(p insn.Piece) (insn.Loc, bool) {
		if p.Stack {
			p.Offset += by
		}
		return p.Loc, true
	}
}

// read returns how to fetch the value at a site, unless it is lost there.
func (v value) read(arch *insn.Arch, find locator) (Read, bool) {
	start, ok := find(v.start)
	if !ok {
		return Read{}, false
	}
	r := Read{Reg: start.Reg, Size: v.size, Capacity: v.capacity}
	if start.Stack {
		r.Reg, r.Path[0], r.Hops = arch.SP, int32(start.Offset), 1
	}
	r.Hops += copy(r.Path[r.Hops:], v.path[:v.hops])
	if v.length.Size > 0 {
		length, ok := find(v.length)
		if !ok || length.Stack != start.Stack || start.Stack && length.Offset != start.Offset+8 {
			return Read{}, false
		}
		r.LenReg = length.Reg
	}
	return r, true
}
