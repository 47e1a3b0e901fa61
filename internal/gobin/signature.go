package gobin

import (
	"errors"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// A Signature lists a function's parameters, the receiver first, and results.
type Signature struct{ Params, Results []*Type }

func (s Signature) String() string {
	list := func(types []*Type) string {
		var names []string
		for _, t := range types {
			names = append(names, t.Name)
		}
		return "(" + strings.Join(names, ", ") + ")"
	}
	switch len(s.Results) {
	case 0:
		return "func" + list(s.Params)
	case 1:
		return "func" + list(s.Params) + " " + s.Results[0].Name
	default:
		return "func" + list(s.Params) + " " + list(s.Results)
	}
}

// ErrUndescribed means that the binary does not say what a function's types are.
var ErrUndescribed = errors.New("the binary does not give its signature")

// Signature returns what the binary says of a function's types. DWARF has them for
// all but generic functions. Without DWARF, they are known only for the methods
// that an interface or reflect might call.
func (f *File) Signature(fn Func) (Signature, error) {
	if strings.Contains(fn.Name, "[") {
		return Signature{}, ErrUndescribed
	}
	if !f.Stripped() {
		return f.dwarfSignature(fn)
	}
	d, err := f.typeDescriptors()
	if err != nil {
		return Signature{}, err
	}
	receiver, err := d.find(fn.Receiver())
	if err != nil {
		return Signature{}, ErrUndescribed
	}
	// A method is its name, its type, and its code for interfaces and for reflect.
	const methodSize = 16
	uncommon := d.uncommon(receiver)
	first := uncommon + int(uint32At(d.data, uncommon+8))
	for i := 0; uncommon >= 0 && i < int(uint16(uint32At(d.data, uncommon+4))); i++ {
		at := first + i*methodSize
		name, typ := int(uint32At(d.data, at)), int(uint32At(d.data, at+4))
		if d.looksLikeType(typ) && strings.HasSuffix(fn.Name, "."+d.name(name)) {
			return d.signature(receiver, typ)
		}
	}
	return Signature{}, ErrUndescribed
}

// signature reads an abi.FuncType: two counts, and then the types.
func (d *descriptors) signature(receiver, at int) (Signature, error) {
	counts := uint32At(d.data, at+typeSize)
	list := at + typeSize + 8
	params, results := int(uint16(counts)), int(counts>>16&0x7fff) // the top bit marks a variadic one
	if d.uncommon(at) >= 0 {
		list += 16
	}
	types := make([]*Type, 1+params+results)
	for i := range types {
		place := receiver
		if i > 0 {
			place = d.follow(list + 8*(i-1))
		}
		t, err := d.typeAt(place)
		if err != nil {
			return Signature{}, err
		}
		types[i] = t
	}
	return Signature{Params: slices.Clip(types[:1+params]), Results: types[1+params:]}, nil
}

// ConstantMethods returns, for each type that has a method of the given name, the
// string that the method always returns. If it returns no constant, the type's name is used.
func (f *File) ConstantMethods(method string) map[Hash]string {
	answers := map[Hash]string{}
	suffix := "." + method
	for _, fn := range f.Funcs(func(name string) bool { return strings.HasSuffix(name, suffix) }) {
		receiver := fn.Receiver()
		text, constant := f.constantString(fn)
		if !constant {
			text = strings.TrimPrefix(receiver[strings.LastIndex(receiver, "/")+1:], "*")
		}
		// A pointer has the methods of what it points to, perhaps through a wrapper.
		for _, name := range []string{receiver, "*" + receiver} {
			if _, hash, err := f.NamedType(name); err == nil && (constant || answers[hash] == "") {
				answers[hash] = text
			}
		}
	}
	return answers
}

func (f *File) constantString(fn Func) (string, bool) {
	const longest = 64 // A function with more bytes of code does more than return a constant.
	if f.funcs.entry(fn.index+1)-fn.Entry > longest {
		return "", false
	}
	code, err := f.Code(fn)
	if err != nil {
		return "", false
	}
	at, length, ok := code.ConstantString()
	if !ok {
		return "", false
	}
	return f.stringAt(at, length)
}

// stringAt returns a string of the file's own data.
func (f *File) stringAt(at insn.Addr, length uint64) (string, bool) {
	if length > maxName {
		return "", false
	}
	b, err := f.bytesAt(at, length)
	return string(b), err == nil
}
