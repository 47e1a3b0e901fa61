package gobin

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// A Value is an argument or a result, and where a call keeps it.
type Value struct {
	Type *Type

	onStack bool
	regs    []assignment // These hold the value unless it is on the stack.
	// offset is its place, or that of its spill slot, among the stack arguments.
	// They begin at base from the stack pointer, as the caller has it.
	offset, base int
}

// An assignment is the register that holds one word of a value.
type assignment struct {
	offset int // within the value
	reg    insn.Reg
	float  bool
}

// Piece returns where size bytes at an offset within the value are, as the
// caller sees them just before the call or just after it.
func (v Value) Piece(offset, size int) (insn.Piece, error) {
	if v.onStack {
		return insn.Piece{Loc: insn.Loc{Stack: true, Offset: v.base + v.offset + offset}, Size: size}, nil
	}
	for _, a := range v.regs {
		if a.offset == offset && !a.float {
			return insn.Piece{Loc: insn.Loc{Reg: a.reg}, Size: size}, nil
		}
	}
	return insn.Piece{}, errors.New("it is in a floating-point register, which a probe cannot read")
}

// Home returns the value's place among the arguments on the stack, and whether the caller has
// put it there. If not, the function stores there only those of its words that it needs later.
func (v Value) Home() (offset int, passedThere bool) { return v.offset, v.onStack }

// A Frame is the arguments, the receiver first, and the results of a call.
type Frame struct {
	Params, Results []Value
}

// cgoStub matches the functions that cgo keeps to the stack ABI. No table marks them.
var cgoStub = regexp.MustCompile(`\._(C2?func|cgo)_`)

// Frame assigns a signature to registers and the stack, by the algorithm in
// cmd/compile/abi-internal.md. It fails unless that gives the size and the layout
// of arguments that the function table has: the signature is then not the function's.
func (f *File) Frame(fn Func, sig Signature) (Frame, error) {
	if fn.Assembly {
		return Frame{}, errors.New("it is written in assembly")
	}
	if cgoStub.MatchString(fn.Name) {
		return Frame{}, errors.New("it is a cgo stub, whose arguments are not in registers")
	}
	a := assigner{arch: f.Arch}
	frame := Frame{Params: a.assignAll(sig.Params), Results: a.assignAll(sig.Results)}
	for i, p := range frame.Params {
		if !p.onStack {
			frame.Params[i].offset = a.push(p.Type)
		}
	}
	if a.err != nil {
		return Frame{}, a.err
	}
	if size := alignUp(a.stack, 8); size != fn.ArgSize {
		return Frame{}, fmt.Errorf("its arguments take %d bytes, but the signature needs %d", fn.ArgSize, size)
	}
	if err := f.checkLayout(fn, frame.Params); err != nil {
		return Frame{}, err
	}
	return frame, nil
}

// wordsOf returns the size in words of the kinds that are made of pointers.
func wordsOf(k reflect.Kind) int {
	switch k {
	case reflect.Pointer, reflect.UnsafePointer, reflect.Map, reflect.Chan, reflect.Func:
		return 1
	case reflect.String, reflect.Interface:
		return 2
	case reflect.Slice:
		return 3
	default:
		return 0
	}
}

func alignUp(n, to int) int { return (n + to - 1) / to * to }

// maxTypeSteps bounds the work on one signature, whose types may be hostile.
const maxTypeSteps = 1 << 14

// An assigner hands out registers and stack space to the values of a call, in order.
type assigner struct {
	arch         *insn.Arch
	ints, floats int
	stack        int
	steps        int
	err          error
}

func (a *assigner) assignAll(types []*Type) []Value {
	a.ints, a.floats = 0, 0
	values := make([]Value, len(types))
	for i, t := range types {
		v := Value{Type: t}
		ints, floats := a.ints, a.floats
		if t.Size == 0 || !a.toRegisters(&v, t, 0) {
			a.ints, a.floats = ints, floats
			// On arm64 the caller's link register is saved at the stack pointer.
			v = Value{Type: t, onStack: true, offset: a.push(t), base: 8 - a.arch.CallPush}
		}
		values[i] = v
	}
	a.stack = alignUp(a.stack, 8)
	return values
}

func (a *assigner) push(t *Type) (offset int) {
	if t.Kind == reflect.Invalid && a.err == nil {
		_, a.err = t.parts()
	}
	offset = alignUp(a.stack, a.alignment(t))
	a.stack = offset + t.Size
	return offset
}

// components returns the fields of a struct, or the element of an array.
func (a *assigner) components(t *Type) []Field {
	a.steps++
	if a.steps > maxTypeSteps {
		a.err = fmt.Errorf("the type %s is nested too deeply", t.Name)
	}
	if a.err != nil {
		return nil
	}
	var fields []Field
	fields, a.err = t.parts()
	return fields
}

func (a *assigner) alignment(t *Type) int {
	switch t.Kind {
	case reflect.Struct, reflect.Array:
		align := 1
		for _, f := range a.components(t) {
			align = max(align, a.alignment(f.Type))
		}
		return align
	case reflect.Complex64:
		return 4
	default:
		return min(max(t.Size, 1), 8)
	}
}

func (a *assigner) toRegisters(v *Value, t *Type, offset int) bool {
	switch t.Kind {
	case reflect.Struct, reflect.Array:
		if t.Kind == reflect.Array && t.Len != 1 {
			return t.Len == 0
		}
		for _, f := range a.components(t) {
			if !a.toRegisters(v, f.Type, offset+f.Offset) {
				return false
			}
		}
		return true
	case reflect.Complex64, reflect.Complex128:
		a.floats++
		fallthrough
	case reflect.Float32, reflect.Float64:
		a.floats++
		v.regs = append(v.regs, assignment{offset: offset, float: true})
		return a.floats <= a.arch.FloatArgs
	default:
		for word := range max(wordsOf(t.Kind), 1) {
			if a.ints == len(a.arch.Args) {
				return false
			}
			v.regs = append(v.regs, assignment{offset: offset + 8*word, reg: a.arch.Args[a.ints]})
			a.ints++
		}
		return true
	}
}
