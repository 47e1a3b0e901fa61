package gobin

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// The layout of abi.Type, which has not changed since Go 1.21.
const (
	typePtrBytes   = 8
	typeFlags      = 20
	typeAlign      = 21
	typeFieldAlign = 22
	typeKind       = 23
	typeString     = 40
	typePointerTo  = 44
	typeSize       = 48

	flagUncommon  = 1 << 0
	flagExtraStar = 1 << 1
	flagNamed     = 1 << 2
	kindMask      = 1<<5 - 1
	nameEmbedded  = 1 << 3
)

// Where an itab has its type, and a type its Hash.
const (
	ItabType = 8
	TypeHash = 16
)

// A Hash tells a type from all others in a running program, wherever that is loaded.
type Hash uint32

// descriptors are the types that the runtime itself needs, which stripping keeps.
// Offsets count from the module's types.
type descriptors struct {
	data  []byte
	base  insn.Addr
	named map[string]int // -1 for a name that several types have
	types map[int]*Type
}

// typeDescriptors finds the named types by their shape, since the linker lists
// only some of them, and from Go 1.27 none.
func (f *File) typeDescriptors() (*descriptors, error) {
	if f.descriptors != nil {
		return f.descriptors, nil
	}
	d := &descriptors{base: f.funcs.module.types, named: map[string]int{}, types: map[int]*Type{}}
	for _, s := range f.elf.Sections {
		start := uint64(d.base)
		holdsStart := s.Addr != 0 && s.Addr <= start && start-s.Addr < s.Size
		if holdsStart {
			size := s.Addr + s.Size - start
			if table := f.funcs.module.table; table > d.base {
				size = min(size, uint64(table-d.base))
			}
			data, err := f.bytesAt(d.base, size)
			if err != nil {
				return nil, fmt.Errorf("read its type descriptors: %w", err)
			}
			d.data = data
		}
	}
	for at := 0; at+typeSize <= len(d.data); at += 8 {
		if d.data[at+typeFlags]&(flagNamed|flagUncommon) != flagNamed|flagUncommon || !d.looksLikeType(at) {
			continue
		}
		name := d.fullName(at)
		if _, twice := d.named[name]; twice {
			d.named[name] = -1
		} else if name != "" {
			d.named[name] = at
		}
	}
	if d.named["runtime.g"] <= 0 {
		return nil, fmt.Errorf("its type descriptors were not found: it is obfuscated, or %s needs a newer probe",
			f.GoVersion)
	}
	f.descriptors = d
	return d, nil
}

// uint64At returns the 8 bytes at an offset.
func (d *descriptors) uint64At(at int) uint64 {
	return uint64(uint32At(d.data, at+4))<<32 | uint64(uint32At(d.data, at))
}

// follow returns the offset that a pointer leads to, or -1.
func (d *descriptors) follow(at int) int {
	if to := d.uint64At(at) - uint64(d.base); to < uint64(len(d.data)) {
		return int(to)
	}
	return -1
}

func (d *descriptors) kind(at int) reflect.Kind { return reflect.Kind(d.data[at+typeKind] & kindMask) }

// looksLikeType reports whether the bytes at an offset could be an abi.Type.
func (d *descriptors) looksLikeType(at int) bool {
	if at <= 0 || at+typeSize > len(d.data) {
		return false
	}
	kind, align, size := d.kind(at), d.data[at+typeAlign], d.uint64At(at)
	if kind == reflect.Invalid || kind > reflect.UnsafePointer {
		return false
	}
	if align != d.data[at+typeFieldAlign] || align == 0 || 8%align != 0 {
		return false
	}
	return size < 1<<40 && size%uint64(align) == 0 && d.uint64At(at+typePtrBytes) <= size
}

// name reads an abi.Name: a byte of flags, a length, and the text.
func (d *descriptors) name(at int) string {
	if at <= 0 || at >= len(d.data) {
		return ""
	}
	length, n := binary.Uvarint(d.data[at+1:])
	text := d.data[at+1+max(n, 0):]
	if n > 0 && length <= min(maxName, uint64(len(text))) {
		return string(text[:length])
	}
	return ""
}

func (d *descriptors) shortName(at int) string {
	name := d.name(int(uint32At(d.data, at+typeString)))
	if d.data[at+typeFlags]&flagExtraStar != 0 {
		return strings.TrimPrefix(name, "*")
	}
	return name
}

// uncommon returns the place of a type's import path and methods, which follow
// the part that its kind has, or -1.
func (d *descriptors) uncommon(at int) int {
	if d.data[at+typeFlags]&flagUncommon == 0 {
		return -1
	}
	kind := d.kind(at)
	at += typeSize
	switch kind {
	case reflect.Pointer, reflect.Slice, reflect.Func:
		return at + 8
	case reflect.Chan:
		return at + 16
	case reflect.Array:
		return at + 24
	case reflect.Struct, reflect.Interface:
		return at + 32
	case reflect.Map: // A map's part grows with most releases, so the place is searched for.
		for place := at + 40; place < at+256; place += 8 {
			if d.uint64At(place+8) == 16 && isImportPath(d.name(int(uint32At(d.data, place)))) {
				return place
			}
		}
		return -1
	default:
		return at
	}
}

// isImportPath reports whether some text could be an import path. Other numbers in a descriptor,
// such as the size of a slot, lead to arbitrary bytes if they are taken for the offset of a name.
func isImportPath(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

// fullName returns the name of a named type with its import path, or "".
func (d *descriptors) fullName(at int) string {
	_, name, _ := strings.Cut(d.shortName(at), ".")
	path := d.name(int(uint32At(d.data, d.uncommon(at))))
	if name == "" || path == "" {
		return ""
	}
	return path + "." + name
}

func (d *descriptors) typeAt(at int) (*Type, error) {
	if t := d.types[at]; t != nil {
		return t, nil
	}
	if !d.looksLikeType(at) {
		return nil, errors.New("a type descriptor is damaged")
	}
	t := &Type{Name: d.displayName(at, 4), Kind: d.kind(at), Size: int(d.uint64At(at))}
	t.parts = sync.OnceValues(func() ([]Field, error) { return d.parts(at) })
	switch t.Kind {
	case reflect.Array:
		t.Len = int(d.uint64At(at + typeSize + 16))
	case reflect.Interface:
		t.HasMethods = d.uint64At(at+typeSize+16) > 0
	case reflect.Map: // Its key's type and its value's come first.
		t.group = func() (*Type, error) { return d.typeAt(d.follow(at + typeSize + 16)) }
	default:
	}
	d.types[at] = t
	return t, nil
}

// displayName gives import paths down to some depth of pointers and slices.
func (d *descriptors) displayName(at, depth int) string {
	if d.data[at+typeFlags]&flagNamed != 0 {
		return cmp.Or(d.fullName(at), d.shortName(at))
	}
	prefix := map[reflect.Kind]string{reflect.Pointer: "*", reflect.Slice: "[]"}[d.kind(at)]
	elem := d.follow(at + typeSize)
	if prefix != "" && depth > 0 && d.looksLikeType(elem) {
		return prefix + d.displayName(elem, depth-1)
	}
	return d.shortName(at)
}

func (d *descriptors) parts(at int) ([]Field, error) {
	if d.kind(at) != reflect.Struct {
		elem, err := d.typeAt(d.follow(at + typeSize))
		return []Field{{Type: elem}}, err
	}
	const fieldSize = 24 // its name, type and offset
	first, count := d.follow(at+typeSize+8), d.uint64At(at+typeSize+16)
	if count > maxEntries {
		return nil, fmt.Errorf("a struct has over %d fields", maxEntries)
	}
	fields := make([]Field, count)
	for i := range fields {
		place := first + i*fieldSize
		t, err := d.typeAt(d.follow(place + 8))
		name, offset := d.follow(place), d.uint64At(place+16)
		if err != nil || name < 0 || offset > d.uint64At(at) {
			return nil, errors.New("a struct's descriptor is damaged")
		}
		fields[i] = Field{Name: d.name(name), Offset: int(offset), Type: t, Embedded: d.data[name]&nameEmbedded != 0}
	}
	return fields, nil
}

// find returns the descriptor of a named type, or of a pointer to one.
func (d *descriptors) find(name string) (int, error) {
	elem, pointer := strings.CutPrefix(name, "*")
	at, ok := d.named[elem]
	if at > 0 && pointer {
		at = int(uint32At(d.data, at+typePointerTo))
	}
	switch {
	case at < 0:
		return 0, fmt.Errorf("the binary has several types named %s", elem)
	case !ok || !d.looksLikeType(at):
		return 0, &NoTypeError{name}
	default:
		return at, nil
	}
}

// A NoTypeError says that a type has no descriptor. The linker keeps those of the
// types that are allocated or put in an interface, and of their parts.
type NoTypeError struct{ Name string }

func (e *NoTypeError) Error() string { return "the binary describes no type " + e.Name }

// NamedType returns a named type, or a pointer to one, and its hash.
func (f *File) NamedType(name string) (*Type, Hash, error) {
	d, err := f.typeDescriptors()
	if err != nil {
		return nil, 0, err
	}
	at, err := d.find(name)
	if err != nil {
		return nil, 0, err
	}
	t, err := d.typeAt(at)
	return t, Hash(uint32At(d.data, at+TypeHash)), err
}

// TypeNames lists the named types that have a descriptor, in order.
func (f *File) TypeNames() ([]string, error) {
	d, err := f.typeDescriptors()
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(d.named)), nil
}

// FieldOffset returns where a field lies in a named struct. A path of several
// names leads through structs within it.
func (f *File) FieldOffset(typeName string, path ...string) (offset int, err error) {
	t, _, err := f.NamedType(typeName)
	for _, name := range path {
		var fields []Field
		if err == nil {
			fields, err = t.Select(name)
		}
		for _, field := range fields {
			offset += field.Offset
			t = field.Type
		}
	}
	return offset, err
}
