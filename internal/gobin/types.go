package gobin

import (
	"fmt"
	"reflect"
	"sync"
)

// A Type is a Go type. What it is made of is read only when asked for, since
// one struct can lead to most of a program's types.
type Type struct {
	Name string
	Kind reflect.Kind
	Size int
	// Len is the length of an array.
	Len int

	parts func() ([]Field, error)
}

// A Field is a part of a struct.
type Field struct {
	Name   string
	Offset int
	Type   *Type
}

func lazily(parts func() ([]Field, error)) func() ([]Field, error) { return sync.OnceValues(parts) }

// Fields returns the fields of a struct.
func (t *Type) Fields() ([]Field, error) {
	if t.Kind != reflect.Struct {
		return nil, fmt.Errorf("%s is no struct", t.Name)
	}
	return t.parts()
}

// Field returns the named field of a struct.
func (t *Type) Field(name string) (Field, error) {
	fields, err := t.Fields()
	if err != nil {
		return Field{}, err
	}
	for _, f := range fields {
		if f.Name == name {
			return f, nil
		}
	}
	return Field{}, fmt.Errorf("%s has no field %s", t.Name, name)
}

// Elem returns what a pointer points to, or an array holds.
func (t *Type) Elem() (*Type, error) {
	if t.Kind != reflect.Pointer && t.Kind != reflect.Array {
		return nil, fmt.Errorf("%s is no pointer", t.Name)
	}
	parts, err := t.parts()
	if err != nil {
		return nil, err
	}
	return parts[0].Type, nil
}

// A Signature lists a function's parameters, the receiver first, and results.
type Signature struct {
	Params, Results []*Type
	// Inlined is set if the compiler also copied the function into a caller,
	// where no probe on the function sees it.
	Inlined bool
}

// GLayout is where runtime.g keeps what identifies a call.
type GLayout struct {
	GoID    int
	StackHi int
}

// GLayout reads the layout from the binary, since it changes between releases.
func (f *File) GLayout() (GLayout, error) {
	g, err := f.goroutineType()
	if err != nil {
		return GLayout{}, err
	}
	goid, err := g.Field("goid")
	if err != nil {
		return GLayout{}, err
	}
	stack, err := g.Field("stack")
	if err != nil {
		return GLayout{}, err
	}
	hi, err := stack.Type.Field("hi")
	return GLayout{GoID: goid.Offset, StackHi: stack.Offset + hi.Offset}, err
}
