package gobin

import (
	"go/token"
	"strings"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// Callers says how a function is reached. A probe can stand in its callers only if all are known.
type Callers struct {
	// Calls are the addresses that seem to hold a direct call of it. Decoding
	// the function around each tells which really do.
	Calls []insn.Addr
	// Indirect is set if it may also be reached by a jump, a closure or an
	// interface, from places that cannot be listed.
	Indirect bool
	// Reflected is set if it is an exported method that a method table holds, so
	// that reflect could call it.
	Reflected bool

	exported bool
}

// FindCallers searches the whole file once for uses of the given functions.
func (f *File) FindCallers(funcs []Func) (map[insn.Addr]*Callers, error) {
	found := map[insn.Addr]*Callers{}
	// Nearly every word of the file is looked up, so a bitmap answers first.
	var filter [1 << 12]bool
	slot := func(at insn.Addr) *bool { return &filter[at>>4%insn.Addr(len(filter))] }
	for _, fn := range funcs {
		ownName := fn.Name[strings.LastIndex(fn.Name, ".")+1:]
		found[fn.Entry] = &Callers{exported: token.IsExported(ownName)}
		*slot(fn.Entry) = true
	}
	lookup := func(at insn.Addr) *Callers {
		if !*slot(at) {
			return nil
		}
		return found[at]
	}

	m := f.funcs.module
	err := f.chunks(m.text, uint64(m.etext-m.text), func(b []byte, fresh int, at insn.Addr) {
		f.Arch.Scan(b[:min(len(b), fresh+insn.MaxRefLen)], at, func(ref insn.Ref) {
			c := lookup(ref.To)
			if c == nil || ref.From >= at+insn.Addr(fresh) {
				return
			}
			if ref.Flow == insn.Call {
				c.Calls = append(c.Calls, ref.From)
			} else if !f.isRestart(ref) {
				c.Indirect = true
			}
		})
	})
	if err != nil {
		return nil, err
	}
	return found, f.findInData(lookup)
}

// isRestart reports whether a reference is a function's jump back to its own entry, as after
// growing the stack.
func (f *File) isRestart(ref insn.Ref) bool {
	from, _ := f.FuncAt(ref.From)
	return ref.Flow == insn.Jump && from.Entry == ref.To
}

// findInData looks for pointers to the functions, as closures and itabs hold
// them, and for their entries in method tables.
//
// The runtime builds further itabs from method tables, but only for interfaces
// that the binary describes. A method's entry begins with the offsets of its
// name and type, and so does its entry in such an interface. A second place
// with those 8 bytes therefore means that an interface may call it.
func (f *File) findInData(lookup func(insn.Addr) *Callers) error {
	type method struct {
		at      insn.Addr
		callers *Callers
	}
	text := f.funcs.module.text
	methods := map[uint64][]method{}
	err := f.scanData(0, func(b []byte, at insn.Addr) {
		if c := lookup(insn.Addr(le.Uint64(b))); c != nil && at%8 == 0 {
			c.Indirect = true
		}
		if len(b) < 16 {
			return
		}
		// An entry is {name, type, code for interfaces, code for reflect}. The
		// linker sets the type to -1 where it has proved that neither can call it.
		c := lookup(text + insn.Addr(le.Uint32(b[12:])))
		if c != nil && int32(le.Uint32(b[4:])) != -1 {
			c.Reflected = c.exported
			if le.Uint32(b[8:]) == le.Uint32(b[12:]) {
				methods[le.Uint64(b)] = append(methods[le.Uint64(b)], method{at, c})
			}
		}
	})
	if err != nil || len(methods) == 0 {
		return err
	}
	var filter [1 << 12]bool
	for key := range methods {
		filter[key%uint64(len(filter))] = true
	}
	return f.scanData(0, func(b []byte, at insn.Addr) {
		if !filter[le.Uint64(b)%uint64(len(filter))] {
			return
		}
		for _, m := range methods[le.Uint64(b)] {
			m.callers.Indirect = m.callers.Indirect || at != m.at
		}
	})
}
