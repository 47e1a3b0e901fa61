package gobin

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// Go's own attributes; see cmd/internal/dwarf.
const (
	attrGoKind     dwarf.Attr = 0x2900
	attrGoElem     dwarf.Attr = 0x2902
	attrGoEmbedded dwarf.Attr = 0x2903
)

// maxEntries bounds the fields of a struct and the locals of a function.
const maxEntries = 1 << 16

// dwarfInfo is a file's DWARF, and what has been looked up in it so far.
type dwarfInfo struct {
	data     *dwarf.Data
	types    map[dwarf.Offset]*Type
	funcs    map[insn.Addr]dwarf.Offset
	packages map[string]bool // The functions of these packages are in funcs.
}

// debugInfo loads the sections that describe types, and leaves the much larger
// line and location tables alone.
func (f *File) debugInfo() (*dwarfInfo, error) {
	if f.dwarf != nil {
		return f.dwarf, nil
	}
	sections := map[string][]byte{}
	for _, name := range []string{"abbrev", "info", "str", "addr", "line_str", "str_offsets"} {
		if s := f.elf.Section(".debug_" + name); s != nil {
			data, err := sectionData(s)
			if err != nil {
				return nil, err
			}
			sections[name] = data
		}
	}
	data, err := dwarf.New(sections["abbrev"], nil, nil, sections["info"], nil, nil, nil, sections["str"])
	for _, name := range []string{"addr", "line_str", "str_offsets"} {
		if err == nil {
			err = data.AddSection(".debug_"+name, sections[name])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read DWARF: %w", err)
	}
	f.dwarf = &dwarfInfo{
		data: data, types: map[dwarf.Offset]*Type{}, funcs: map[insn.Addr]dwarf.Offset{}, packages: map[string]bool{},
	}
	return f.dwarf, nil
}

// indexPackage notes the functions of the compilation units of one package.
func (d *dwarfInfo) indexPackage(path string) error {
	if d.packages[path] {
		return nil
	}
	d.packages[path] = true
	for r := d.data.Reader(); ; {
		e, err := r.Next()
		if e == nil {
			return err
		}
		if e.Tag == dwarf.TagCompileUnit && e.Val(dwarf.AttrName) == path {
			continue
		}
		if pc, ok := e.Val(dwarf.AttrLowpc).(uint64); ok && e.Tag == dwarf.TagSubprogram {
			d.funcs[insn.Addr(pc)] = e.Offset
		}
		r.SkipChildren()
	}
}

// entry returns the entry at an offset and those directly below it.
func (d *dwarfInfo) entry(at dwarf.Offset) (e *dwarf.Entry, children []*dwarf.Entry, err error) {
	r := d.data.Reader()
	r.Seek(at)
	e, err = r.Next()
	if e == nil {
		return nil, nil, errors.Join(err, fmt.Errorf("DWARF has no entry at %#x", at))
	}
	for e.Children && len(children) < maxEntries {
		child, err := r.Next()
		if child == nil || child.Tag == 0 {
			return e, children, err
		}
		children = append(children, child)
		r.SkipChildren()
	}
	return e, children, nil
}

// dwarfSignature takes only types from DWARF, which leaves out the places of results.
func (f *File) dwarfSignature(fn Func) (Signature, error) {
	d, err := f.debugInfo()
	if err != nil {
		return Signature{}, err
	}
	if err := d.indexPackage(fn.Package()); err != nil {
		return Signature{}, fmt.Errorf("read DWARF: %w", err)
	}
	at, ok := d.funcs[fn.Entry]
	if !ok {
		return Signature{}, ErrUndescribed
	}
	_, children, err := d.entry(at)
	if err != nil {
		return Signature{}, err
	}
	var sig Signature
	seen := map[string]bool{}
	for _, p := range children {
		if p.Tag != dwarf.TagFormalParameter {
			continue
		}
		if origin, ok := p.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
			p, _, err = d.entry(origin)
			if err != nil {
				return Signature{}, err
			}
		}
		name, _ := p.Val(dwarf.AttrName).(string)
		if seen[name] && name != "_" { // Some results are listed twice.
			continue
		}
		seen[name] = true
		t, err := d.typeOf(p)
		if err != nil {
			return Signature{}, err
		}
		if p.Val(dwarf.AttrVarParam) == true {
			sig.Results = append(sig.Results, t)
		} else {
			sig.Params = append(sig.Params, t)
		}
	}
	return sig, nil
}

// typeOf returns the type that an entry refers to, which for a slice is its element.
func (d *dwarfInfo) typeOf(user *dwarf.Entry) (*Type, error) {
	at, ok := user.Val(dwarf.AttrType).(dwarf.Offset)
	if !ok {
		at, _ = user.Val(attrGoElem).(dwarf.Offset)
	}
	if t := d.types[at]; t != nil {
		return t, nil
	}
	// A named type is a typedef, or a short chain of them, before its layout.
	t := &Type{}
	for next, hops := at, 0; hops < 8; hops++ {
		e, children, err := d.entry(next)
		if err != nil {
			return nil, err
		}
		if t.Name == "" {
			name, _ := e.Val(dwarf.AttrName).(string)
			t.Name = unescape(name)
		}
		kind, _ := e.Val(attrGoKind).(int64)
		t.Kind = reflect.Kind(kind)
		if t.Kind == reflect.Invalid && e.Tag == dwarf.TagTypedef {
			next, _ = e.Val(dwarf.AttrType).(dwarf.Offset)
			continue
		}
		d.describe(t, e, children)
		d.types[at] = t
		return t, nil
	}
	return nil, fmt.Errorf("DWARF's type %s refers to itself", t.Name)
}

func (d *dwarfInfo) describe(t *Type, e *dwarf.Entry, children []*dwarf.Entry) {
	size, _ := e.Val(dwarf.AttrByteSize).(int64)
	t.Size = int(size)
	if e.Tag == dwarf.TagPointerType { // the linker gives some of these no kind
		t.Kind = reflect.Pointer
		if e.Val(dwarf.AttrType) == nil {
			t.Kind = reflect.UnsafePointer
		}
	}
	if words := wordsOf(t.Kind); words > 0 {
		t.Size = 8 * words
	}
	members := []*dwarf.Entry{e}
	switch {
	case t.Kind == reflect.Struct:
		members = children
	case t.Kind == reflect.Interface:
		at, _ := e.Val(dwarf.AttrType).(dwarf.Offset)
		layout, _, err := d.entry(at)
		t.HasMethods = err == nil && layout.Val(dwarf.AttrName) == "runtime.iface"
	case t.Kind == reflect.Array && len(children) > 0:
		n, _ := children[0].Val(dwarf.AttrCount).(int64)
		t.Len = int(n)
	}
	t.parts = sync.OnceValues(func() ([]Field, error) {
		fields := make([]Field, len(members))
		for i, m := range members {
			ft, err := d.typeOf(m)
			if err != nil {
				return nil, err
			}
			name, _ := m.Val(dwarf.AttrName).(string)
			offset, _ := m.Val(dwarf.AttrDataMemberLoc).(int64)
			fields[i] = Field{Name: name, Offset: int(offset), Type: ft, Embedded: m.Val(attrGoEmbedded) == true}
		}
		return fields, nil
	})
}
