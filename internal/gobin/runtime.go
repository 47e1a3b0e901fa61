package gobin

import "errors"

// GLayout is where runtime.g keeps what identifies a call.
type GLayout struct{ GoID, ParentGoID, StackHi int }

// GLayout reads the layout from the binary, since it changes between releases.
func (f *File) GLayout() (g GLayout, err error) {
	if _, err := f.typeDescriptors(); err != nil {
		return g, err
	}
	offset := func(path ...string) int {
		n, missing := f.FieldOffset("runtime.g", path...)
		err = errors.Join(err, missing)
		return n
	}
	g = GLayout{GoID: offset("goid"), ParentGoID: offset("parentGoid"), StackHi: offset("stack", "hi")}
	return g, err
}
