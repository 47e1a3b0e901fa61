package plan

import (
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
}

// scope is what a function's expressions can name.
type scope struct {
	frame  gobin.Frame
	method bool
	// err, if set, is why the frame is not known.
	err error
}

func (s scope) operand(e *profile.Expr) (gobin.Value, error) {
	values, i := s.frame.Params, e.Index
	switch {
	case s.err != nil:
		return gobin.Value{}, s.err
	case e.Source == profile.Result:
		values = s.frame.Results
	case e.Source == profile.Receiver && !s.method:
		return gobin.Value{}, errors.New("the function is no method")
	case e.Source == profile.Arg && s.method:
		i++
	}
	if i >= len(values) {
		return gobin.Value{}, errors.New("the function has no such argument or result")
	}
	return values[i], nil
}

// resolve turns an expression into text of up to capacity bytes or, if that is
// 0, a number.
func (s scope) resolve(e *profile.Expr, capacity int) (value, error) {
	operand, err := s.operand(e)
	if err != nil {
		return value{}, err
	}
	// offsets[0] is within the operand; each later one follows a pointer.
	t, offsets := operand.Type, []int{0}
	for _, name := range e.Fields {
		if t.Kind == reflect.Pointer {
			if t, err = t.Elem(); err != nil {
				return value{}, err
			}
			offsets = append(offsets, 0)
		}
		field, err := t.Field(name)
		if err != nil {
			return value{}, err
		}
		t = field.Type
		offsets[len(offsets)-1] += field.Offset
	}

	v := value{result: e.Source == profile.Result, capacity: capacity}
	within, err := v.takeType(t, e.Len)
	if err != nil {
		return value{}, err
	}
	offsets[len(offsets)-1] += within
	if len(offsets) > MaxHops { // one hop is kept for a load from the stack
		return value{}, fmt.Errorf("it follows more than %d pointers", MaxHops-1)
	}
	for _, offset := range offsets[1:] {
		if offset < 0 || offset > math.MaxInt32 {
			return value{}, errors.New("a field's offset is out of range")
		}
		v.path[v.hops] = int32(offset)
		v.hops++
	}
	size := v.size
	if v.hops > 0 || capacity > 0 {
		size = 8
	}
	if v.start, err = operand.Piece(offsets[0], size); err == nil && v.hops == 0 && capacity > 0 {
		v.length, err = operand.Piece(offsets[0]+8, 8)
	}
	return v, err
}

// takeType checks that a type is what the value needs, notes its width, and
// returns where in the type the wanted word is.
func (v *value) takeType(t *gobin.Type, length bool) (within int, err error) {
	switch k := t.Kind; {
	case v.capacity > 0 && (k != reflect.String || length):
		return 0, fmt.Errorf("it is %s where a string is needed", t.Name)
	case v.capacity > 0:
	case length && k != reflect.String && k != reflect.Slice:
		return 0, fmt.Errorf("len needs a string or a slice, not %s", t.Name)
	case length:
		v.size = 8
		return 8, nil
	case k >= reflect.Bool && k <= reflect.Uintptr && t.Size > 0 && t.Size <= 8:
		v.size, v.signed = t.Size, k >= reflect.Int && k <= reflect.Int64
	case k >= reflect.Chan && k <= reflect.Slice, k == reflect.UnsafePointer:
		v.size = 8 // the first word says whether it is nil
	default:
		return 0, fmt.Errorf("it is %s where an integer, a bool or a pointer is needed", t.Name)
	}
	return 0, nil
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
