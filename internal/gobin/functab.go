package gobin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// The layout below is that of pcHeader and _func in Go's runtime, unchanged
// since Go 1.20.
const (
	funcTableMagic = 0xfffffff1
	funcHeaderSize = 72
	funcRecordSize = 44
	funcFlagAsm    = 1 << 2
)

// funcTable is the runtime's own table of functions, which stripping keeps.
type funcTable struct {
	module  module
	count   int
	quantum insn.Addr // the unit of program counters in pc-value tables
	names   []byte
	values  []byte // pc-value tables
	records []byte // count+1 pairs of entry and record offset, then the records
}

func isFuncTable(s *elf.Section) bool { return strings.HasSuffix(s.Name, ".gopclntab") }

func (f *File) readFuncTable() (*funcTable, error) {
	i := slices.IndexFunc(f.elf.Sections, isFuncTable)
	if i < 0 {
		return nil, errors.New("it has no section .gopclntab")
	}
	data, err := sectionData(f.elf.Sections[i])
	if err != nil {
		return nil, err
	}
	if len(data) < funcHeaderSize || le.Uint32(data) != funcTableMagic || data[7] != 8 {
		return nil, fmt.Errorf("its format is unknown: it is obfuscated, or %s needs a newer probe", f.GoVersion)
	}
	word := func(i int) uint64 { return le.Uint64(data[8+8*i:]) }
	count, names, values, records, size := word(0), word(3), word(6), word(7), uint64(len(data))
	if names > size || values > size || records > size || count == 0 || count >= (size-records)/8 {
		return nil, errors.New("its header is damaged")
	}
	t := &funcTable{count: int(count), quantum: insn.Addr(data[6]), names: data[names:], values: data[values:], records: data[records:]}
	for i := range t.count {
		if t.entry(i) > t.entry(i+1) || uint64(le.Uint32(t.records[8*i+4:]))+funcRecordSize > uint64(len(t.records)) {
			return nil, fmt.Errorf("its entry %d is damaged", i)
		}
	}
	table := insn.Addr(f.elf.Sections[i].Addr)
	t.module, err = f.findModule(table, table+insn.Addr(names))
	return t, err
}

func (t *funcTable) entry(i int) insn.Addr {
	return t.module.text + insn.Addr(le.Uint32(t.records[8*i:]))
}

func (t *funcTable) record(i int) []byte { return t.records[le.Uint32(t.records[8*i+4:]):] }

// maxName bounds the search for a name's end. Generic names reach a few KB.
const maxName = 16 << 10

func (t *funcTable) nameAt(offset uint32) []byte {
	name := t.names[min(int(offset), len(t.names)):]
	name, _, _ = bytes.Cut(name[:min(len(name), maxName)], []byte{0})
	return name
}

func (t *funcTable) name(i int) []byte { return t.nameAt(le.Uint32(t.record(i)[4:])) }

// A Func is a function that has code of its own.
type Func struct {
	Name  string
	Entry insn.Addr
	// ArgSize is the stack space that a caller reserves for arguments, results
	// and spilled registers.
	ArgSize int
	// Assembly functions need not follow the register ABI.
	Assembly bool

	index int
}

func (t *funcTable) function(i int) Func {
	r := t.record(i)
	return Func{Name: string(t.name(i)), Entry: t.entry(i), ArgSize: int(int32(le.Uint32(r[8:]))), Assembly: r[41]&funcFlagAsm != 0, index: i}
}

// Funcs returns the functions whose name is accepted, in order of address.
func (f *File) Funcs(accept func(name []byte) bool) []Func {
	var funcs []Func
	for i := range f.funcs.count {
		if accept(f.funcs.name(i)) {
			funcs = append(funcs, f.funcs.function(i))
		}
	}
	return funcs
}

// Lookup returns the function of a name. Where an ABI wrapper shares the name,
// it returns the body, which is the one that does not call the other.
func (f *File) Lookup(name string) (Func, bool) {
	funcs := f.Funcs(func(n []byte) bool { return string(n) == name })
	if len(funcs) == 2 {
		for i, wrapper := range funcs {
			body := funcs[1-i]
			code, err := f.Code(wrapper)
			if err == nil && slices.ContainsFunc(code.Insts, func(i insn.Inst) bool { return i.Target == body.Entry }) {
				return body, true
			}
		}
	}
	if len(funcs) != 1 {
		return Func{}, false
	}
	return funcs[0], true
}

// FuncAt returns the function that holds an address.
func (f *File) FuncAt(at insn.Addr) (Func, bool) {
	t := f.funcs
	i := sort.Search(t.count+1, func(i int) bool { return t.entry(i) > at }) - 1
	if i < 0 || i >= t.count {
		return Func{}, false
	}
	return t.function(i), true
}

// maxFuncSize is far above what the compiler makes of hand-written code.
const maxFuncSize = 4 << 20

// Code decodes a function, and checks its instruction boundaries against the
// places where the compiler's tables say that the line or the frame size changes.
func (f *File) Code(fn Func) (*insn.Code, error) {
	const pcsp, pcln = 16, 24
	t, r := f.funcs, f.funcs.record(fn.index)
	var known []insn.Addr
	end := fn.Entry
	for _, table := range []int{pcsp, pcln} {
		for _, run := range t.pcValues(le.Uint32(r[table:]), fn) {
			known, end = append(known, run.end), max(end, run.end)
		}
	}
	if end > t.entry(fn.index+1) || end-fn.Entry > maxFuncSize {
		return nil, errors.New("its tables are damaged, or it is over 4 MiB long")
	}
	code := make([]byte, end-fn.Entry)
	if err := f.read(code, fn.Entry); err != nil {
		return nil, err
	}
	return f.Arch.Decode(code, fn.Entry, known)
}

// A pcRun is a value that holds from the end of the previous run to end.
type pcRun struct {
	value int32
	end   insn.Addr
}

// pcValues decodes a table as runtime.step does: pairs of a zig-zag change of
// value and a distance, ended by a change of 0.
func (t *funcTable) pcValues(offset uint32, fn Func) []pcRun {
	if offset == 0 || int(offset) >= len(t.values) {
		return nil
	}
	var runs []pcRun
	run := pcRun{value: -1, end: fn.Entry}
	for p := t.values[offset:]; len(runs) < maxFuncSize; {
		change, n := binary.Varint(p)
		if n <= 0 || change == 0 && len(runs) > 0 {
			break
		}
		distance, m := binary.Uvarint(p[n:])
		if m <= 0 {
			break
		}
		p = p[n+m:]
		run = pcRun{run.value + int32(change), run.end + insn.Addr(uint32(distance))*t.quantum}
		runs = append(runs, run)
	}
	return runs
}
