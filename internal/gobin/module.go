package gobin

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// module holds what is needed of runtime.firstmoduledata.
type module struct {
	// text is what function entries count from. The table's own header has it
	// only before Go 1.26, and external linking moves it off the section's start.
	text, etext insn.Addr
	// start is its own address, and types that of the type descriptors.
	start, types insn.Addr
	// The function table has no section of its own in an externally linked PIE.
	table, etable insn.Addr
}

// findModule finds the module data by its first two words, which point to the
// function table and to the names that follow the table's header.
func (f *File) findModule() (module, error) {
	const maxTries = 1 << 16 // Each try reads the file.
	var start insn.Addr
	header := make([]byte, funcHeaderSize)
	tries := 0
	err := f.scanData(elf.SHF_WRITE, func(b []byte, at insn.Addr) {
		finished := start != 0 || tries == maxTries
		if finished || len(b) < 16 || at%8 != 0 {
			return
		}
		table, names := le.Uint64(b), le.Uint64(b[8:])-le.Uint64(b)
		aligned := names%8 == 0 && table%8 == 0
		if names < funcHeaderSize || names > 128 || !aligned {
			return
		}
		tries++
		if err := f.read(header, insn.Addr(table)); err == nil && isFuncHeader(header, names) {
			start = at
		}
	})
	if err != nil {
		return module{}, err
	}
	if start == 0 {
		return module{}, fmt.Errorf("it was not found: the file is obfuscated, or %s needs a newer probe", f.GoVersion)
	}
	// After the table's address come six slices, of which the fifth ends it, then findfunctab, minpc,
	// maxpc, text and etext. What follows types differs between releases.
	const records, minpc, text, etext, types = 13, 20, 22, 23, 37
	var words [(types + 1) * 8]byte
	if err := f.read(words[:], start); err != nil {
		return module{}, err
	}
	word := func(i int) insn.Addr { return insn.Addr(le.Uint64(words[8*i:])) }
	m := module{
		text: word(text), etext: word(etext), start: start, types: word(types),
		table: word(0), etable: word(records) + word(records+1),
	}
	headerEnd := m.table + funcHeaderSize
	textFits := m.text <= word(minpc) && word(minpc) < m.etext
	tableFits := m.table <= headerEnd && headerEnd <= m.etable
	if _, err := f.Offset(m.text); err != nil || !textFits || !tableFits {
		return module{}, errors.New("the layout of its module data is unknown")
	}
	return m, nil
}

// isFuncHeader reports whether some bytes are the header of a function table for 8-byte
// pointers, whose names lie at the given offset.
func isFuncHeader(header []byte, names uint64) bool {
	return le.Uint32(header) == funcTableMagic && header[7] == 8 && le.Uint64(header[32:]) == names
}

// funcDataBase returns the address that functions' data count from. The module
// data's own type descriptor says which of its fields that is.
func (f *File) funcDataBase() (insn.Addr, error) {
	if f.gofunc == 0 && f.gofuncErr == nil {
		f.gofunc, f.gofuncErr = f.findFuncDataBase()
	}
	return f.gofunc, f.gofuncErr
}

func (f *File) findFuncDataBase() (insn.Addr, error) {
	offset, err := f.FieldOffset("runtime.moduledata", "gofunc")
	if err != nil {
		return 0, err
	}
	var pointer [8]byte
	err = f.read(pointer[:], f.funcs.module.start+insn.Addr(offset))
	return insn.Addr(le.Uint64(pointer[:])), err
}
