package gobin

import (
	"fmt"
	"reflect"
	"slices"
)

// A Type is a Go type. What it is made of is read only when asked for, since
// one struct can lead to most of a program's types.
type Type struct {
	// Name has the whole import path of a named type, and of a pointer to one.
	Name string
	// Kind is Invalid for a type of which only the name is known.
	Kind reflect.Kind
	Size int
	// Len is the length of an array.
	Len int
	// HasMethods is set for an interface whose first word is an itab, not a type.
	HasMethods bool

	parts func() ([]Field, error)
	// group gives the type of a map's groups or buckets. Only a descriptor has it.
	group func() (*Type, error)
}

// A Field is a field of a struct. Its offset is in bytes.
type Field struct {
	Name     string
	Offset   int
	Type     *Type
	Embedded bool
}

// Fields returns the fields of a struct.
func (t *Type) Fields() ([]Field, error) {
	if t.Kind != reflect.Struct && t.Kind != reflect.Invalid {
		return nil, fmt.Errorf("%s is not a struct", t.Name)
	}
	return t.parts()
}

// Elem returns what a pointer points to, or an array or a slice holds.
func (t *Type) Elem() (*Type, error) {
	if t.Kind != reflect.Pointer && t.Kind != reflect.Array && t.Kind != reflect.Slice {
		return nil, fmt.Errorf("%s is not a pointer, an array or a slice", t.Name)
	}
	parts, err := t.parts()
	if err != nil {
		return nil, err
	}
	return parts[0].Type, nil
}

// A NoFieldError lists the fields that a struct has instead of the one that was wanted.
type NoFieldError struct {
	Type, Field string
	Has         []string
}

func (e *NoFieldError) Error() string { return e.Type + " has no field " + e.Field }

// maxEmbedded bounds the structs that one search for a field looks into.
const maxEmbedded = 256

// Select returns the fields that lead to a name in a struct: one, or more if it
// is promoted from an embedded struct. As in Go, the shallowest field of that name
// wins, and it is an error if there are several at that depth.
func (t *Type) Select(name string) ([]Field, error) {
	missing := &NoFieldError{Type: t.Name, Field: name}
	var found []Field
	queue := [][]Field{nil}
	for i := 0; i < min(len(queue), maxEmbedded); i++ {
		if found != nil && len(queue[i]) >= len(found) {
			break // The remaining fields are all deeper than the one that was found.
		}
		fields, err := fieldsAt(t, queue[i])
		if err != nil && i == 0 {
			return nil, err
		}
		for _, f := range fields {
			path := append(slices.Clip(queue[i]), f)
			missing.Has = append(missing.Has, f.Name)
			switch {
			case f.Name == name && found != nil:
				return nil, fmt.Errorf("%s has several fields named %s", t.Name, name)
			case f.Name == name:
				found = path
			case f.Embedded:
				queue = append(queue, path)
			}
		}
	}
	if found == nil {
		return nil, missing
	}
	return found, nil
}

func fieldsAt(t *Type, path []Field) (_ []Field, err error) {
	if len(path) > 0 {
		t = path[len(path)-1].Type
	}
	if t.Kind == reflect.Pointer && len(path) > 0 {
		t, err = t.Elem()
		if err != nil {
			return nil, err
		}
	}
	return t.Fields()
}

// Plain returns a type that is known by its kind alone, or by a size too.
func Plain(name string, kind reflect.Kind, size int) *Type {
	return &Type{Name: name, Kind: kind, Size: max(size, 8*wordsOf(kind))}
}

// Unknown returns a type that the binary does not describe. Asking for its fields returns why.
func Unknown(name string, why error) *Type {
	return &Type{Name: name, parts: func() ([]Field, error) { return nil, why }}
}

func withElem(t, elem *Type) *Type {
	t.parts = func() ([]Field, error) { return []Field{{Type: elem}}, nil }
	return t
}

// PointerTo returns the type *t.
func PointerTo(t *Type) *Type { return withElem(Plain("*"+t.Name, reflect.Pointer, 0), t) }

// SliceOf returns the type []t.
func SliceOf(t *Type) *Type { return withElem(Plain("[]"+t.Name, reflect.Slice, 0), t) }

// ArrayOf returns the type [n]t.
func ArrayOf(n int, t *Type) *Type {
	return withElem(&Type{Name: fmt.Sprintf("[%d]%s", n, t.Name), Kind: reflect.Array, Size: n * t.Size, Len: n}, t)
}

// StructOf lays fields out as the compiler does.
func StructOf(name string, fields []Field) (*Type, error) {
	t := &Type{Name: name, Kind: reflect.Struct, parts: func() ([]Field, error) { return fields, nil }}
	var a assigner
	for i := range fields {
		fields[i].Offset = a.push(fields[i].Type)
	}
	if n := len(fields); n > 0 && a.stack > 0 && fields[n-1].Type.Size == 0 {
		a.stack++ // so that the last field's address is within the struct
	}
	t.Size = alignUp(a.stack, a.alignment(t))
	return t, a.err
}
