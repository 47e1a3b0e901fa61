package gobin

import (
	"debug/elf"
	"errors"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// module holds what is needed of runtime.firstmoduledata.
type module struct {
	// text is what function entries count from. The table's own header has it
	// only before Go 1.26, and external linking moves it off the section's start.
	text, etext insn.Addr
	// start is its own address, and types that of the type descriptors.
	start, types insn.Addr
}

// findModule finds the module data by its first two words, which point to the
// function table and to the names in it.
func (f *File) findModule(table, names insn.Addr) (module, error) {
	var start insn.Addr
	err := f.scanData(elf.SHF_WRITE, func(b []byte, at insn.Addr) {
		if le.Uint64(b) == uint64(table) && len(b) >= 16 && le.Uint64(b[8:]) == uint64(names) {
			start = at
		}
	})
	if err != nil {
		return module{}, err
	}
	if start == 0 {
		return module{}, errors.New("no module data refers to it")
	}
	// After the header's address come six slices, then findfunctab, minpc,
	// maxpc, text and etext. What follows types differs between releases.
	const minpc, text, etext, types = 20, 22, 23, 37
	var words [(types + 1) * 8]byte
	if err := f.read(words[:], start); err != nil {
		return module{}, err
	}
	word := func(i int) insn.Addr { return insn.Addr(le.Uint64(words[8*i:])) }
	m := module{text: word(text), etext: word(etext), start: start, types: word(types)}
	if _, err := f.Offset(m.text); err != nil || word(minpc) < m.text || word(minpc) >= m.etext {
		return module{}, errors.New("the layout of its module data is unknown")
	}
	return m, nil
}

// funcDataBase returns the address that functions' data count from. The module
// data's own type descriptor says which of its fields that is.
func (f *File) funcDataBase() (insn.Addr, error) {
	if f.gofunc != 0 {
		return f.gofunc, nil
	}
	offset, err := f.FieldOffset("runtime.moduledata", "gofunc")
	if err != nil {
		return 0, err
	}
	var pointer [8]byte
	err = f.read(pointer[:], f.funcs.module.start+insn.Addr(offset))
	f.gofunc = insn.Addr(le.Uint64(pointer[:]))
	return f.gofunc, err
}
