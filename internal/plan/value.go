package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/profile"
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

// A need is what an expression must give: text of up to capacity bytes, or a number.
type need struct {
	kind     profile.Kind
	capacity int
}

var (
	needName    = need{profile.String, NameBytes}
	needMessage = need{profile.String, MessageBytes}
	needInteger = need{kind: profile.Integer}
	// needIdentity is whatever tells one thing from another.
	needIdentity = need{capacity: NameBytes}
)

func kindOf(t *gobin.Type) profile.Kind {
	k := t.Kind
	isInteger := k >= reflect.Int && k <= reflect.Uintptr
	switch {
	case k == reflect.String:
		return profile.String
	case k == reflect.Bool && t.Size == 1:
		return profile.Bool
	case isInteger && t.Size > 0 && t.Size <= 8:
		return profile.Integer
	case k >= reflect.Chan && k <= reflect.Slice, k == reflect.UnsafePointer:
		return profile.Nilable
	default:
		return ""
	}
}

func isSigned(k reflect.Kind) bool { return k >= reflect.Int && k <= reflect.Int64 }

// value returns how to read what a path leads to.
func (p path) value(n need) (v value, err error) {
	v = value{result: p.result}
	t := p.to
	kind := kindOf(t)
	switch {
	case t.Kind == reflect.Invalid:
		return v, checkKnown(t)
	case n.kind == profile.Integer && (t.Kind == reflect.Slice || t.Kind == reflect.Map):
		return v, fmt.Errorf("%w: put len() around it", wrongType(t, profile.Integer))
	case kind == "" || n.kind != "" && n.kind != kind:
		return v, wrongType(t, cmp.Or(n.kind, "a pointer, a number or a string"))
	case kind == profile.String:
		v.capacity = n.capacity
	case kind == profile.Nilable:
		v.size = 8 // The first word says whether it is nil.
	default:
		v.size = t.Size
		v.signed = isSigned(t.Kind)
	}
	if len(p.offsets) > MaxHops { // One hop is kept for a load from the stack.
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
	if v.hops > 0 || v.capacity > 0 {
		size = 8
	}
	v.start, err = p.operand.Piece(p.offsets[0], size)
	if err == nil && v.hops == 0 && v.capacity > 0 {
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
		r.Reg = arch.SP
		r.Path[0] = int32(start.Offset)
		r.Hops = 1
	}
	r.Hops += copy(r.Path[r.Hops:], v.path[:v.hops])
	if v.length.Size > 0 {
		length, ok := find(v.length)
		if !ok || length.Stack != start.Stack {
			return Read{}, false
		}
		if start.Stack && length.Offset != start.Offset+8 { // A string header is read in one piece.
			return Read{}, false
		}
		r.LenReg = length.Reg
	}
	return r, true
}
