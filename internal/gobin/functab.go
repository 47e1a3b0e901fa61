package gobin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"sort"
	"strings"
	"unsafe"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// The layout below is that of pcHeader and _func in Go's runtime, unchanged
// since Go 1.20.
const (
	funcTableMagic  = 0xfffffff1
	funcHeaderSize  = 72
	funcRecordSize  = 44
	funcFlagSPWrite = 1 << 1
	funcFlagAsm     = 1 << 2
)

// A pcTable is the place in a function's record of one of its pc-value tables.
type pcTable int

const (
	frameSizes  pcTable = 16
	fileNumbers pcTable = 20
	lineNumbers pcTable = 24
	// These are the second and the third of the tables that follow the record.
	stackMapIndexes pcTable = funcRecordSize + 1*4
	inlineIndexes   pcTable = funcRecordSize + 2*4
)

// A funcData is the number of a function's datum; see internal/abi/symtab.go.
type funcData int

const (
	argPointers funcData = 0
	inlineTree  funcData = 3
	argInfo     funcData = 5
)

// funcTable is the runtime's own table of functions, which stripping keeps.
type funcTable struct {
	module  module
	count   int
	quantum insn.Addr // the unit of program counters in pc-value tables
	names   string
	units   []byte // for each compilation unit, the offsets of its files' names
	files   string
	values  []byte // pc-value tables
	records []byte // count+1 pairs of entry and record offset, then the records
}

// kube-scheduler has 58,000 functions, whose names take 3.4 MB. Names may overlap, so the table's
// size does not bound them.
const maxFuncs, maxNames = 1 << 20, 64 << 20

func (f *File) readFuncTable() (*funcTable, error) {
	m, err := f.findModule()
	if err != nil {
		return nil, err
	}
	data, err := f.bytesAt(m.table, uint64(m.etable-m.table))
	if err != nil {
		return nil, err
	}
	field := func(i int) uint64 { return le.Uint64(data[8+8*i:]) }
	count := field(0)
	size := uint64(len(data))
	names, units, files, values, records := field(3), field(4), field(5), field(6), field(7)
	fits := max(names, units, files, values, records) <= size && count < (size-records)/8
	if data[6] == 0 || count == 0 || !fits {
		return nil, errors.New("its header is damaged")
	}
	text := unsafe.String(&data[0], len(data)) // data is never written again.
	t := &funcTable{
		module: m, count: int(count), quantum: insn.Addr(data[6]),
		names: text[names:], units: data[units:], files: text[files:], values: data[values:], records: data[records:],
	}
	if count > maxFuncs {
		return nil, fmt.Errorf("it has %d functions, and the limit is %d", count, maxFuncs)
	}
	if err := t.checkEntries(); err != nil {
		return nil, err
	}
	f.skipped = [2]insn.Addr{m.table, m.etable}
	return t, nil
}

// checkEntries makes sure that the functions are in order, and that each record lies within the table.
func (t *funcTable) checkEntries() error {
	nameBytes := 0
	for i := range t.count {
		recordEnd := uint64(le.Uint32(t.records[8*i+4:])) + funcRecordSize
		if t.entry(i) > t.entry(i+1) || recordEnd > uint64(len(t.records)) {
			return fmt.Errorf("its entry %d is damaged", i)
		}
		nameBytes += len(t.name(i))
		if nameBytes > maxNames {
			return fmt.Errorf("its functions' names take over %d MiB", maxNames>>20)
		}
	}
	return nil
}

func (t *funcTable) entry(i int) insn.Addr {
	return t.module.text + insn.Addr(le.Uint32(t.records[8*i:]))
}

func (t *funcTable) record(i int) []byte { return t.records[le.Uint32(t.records[8*i+4:]):] }

// maxName bounds the search for a name's end. Generic names reach a few KB.
const maxName = 16 << 10

// cString returns the text from an offset to the next zero byte.
func cString(table string, offset uint32) string {
	text := table[min(int(offset), len(table)):]
	text, _, _ = strings.Cut(text[:min(len(text), maxName)], "\x00")
	return text
}

func (t *funcTable) name(i int) string { return cString(t.names, le.Uint32(t.record(i)[4:])) }

// uint32At returns 4 bytes of a table, or noValue if they are out of range.
func uint32At(table []byte, at int) uint32 {
	if at < 0 || at+4 > len(table) {
		return noValue
	}
	return le.Uint32(table[at:])
}

const noValue = 1<<32 - 1

// data returns where a function's datum lies, counted from the module's gofunc.
func (t *funcTable) data(i int, which funcData) (offset uint32, ok bool) {
	r := t.record(i)
	offset = uint32At(r, funcRecordSize+4*(int(le.Uint32(r[28:]))+int(which)))
	return offset, int(which) < int(r[43]) && offset != noValue
}

// A Func is a function that has code of its own.
type Func struct {
	Name  string
	Entry insn.Addr
	// ArgSize is the stack space that a caller reserves for arguments, results
	// and spilled registers.
	ArgSize int
	// Assembly functions need not follow the register ABI.
	Assembly bool
	// SwitchesStack is set if it moves the stack pointer in ways that no table follows.
	SwitchesStack bool

	index int
}

func (t *funcTable) function(i int) Func {
	r := t.record(i)
	return Func{
		Name: t.name(i), Entry: t.entry(i), ArgSize: int(int32(le.Uint32(r[8:]))),
		Assembly: r[41]&funcFlagAsm != 0, SwitchesStack: r[41]&funcFlagSPWrite != 0, index: i,
	}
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
	t := f.funcs
	var known []insn.Addr
	end := fn.Entry
	for _, table := range []pcTable{frameSizes, lineNumbers} {
		for run := range t.runs(fn.index, table) {
			known = append(known, run.end)
			end = max(end, run.end)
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

// runs decodes a table as runtime.step does: pairs of a zig-zag change of value
// and a distance, ended by a change of 0. It stops at the function's end.
func (t *funcTable) runs(i int, table pcTable) iter.Seq[pcRun] {
	return func(yield func(pcRun) bool) {
		r := t.record(i)
		offset := uint32At(r, int(table))
		hasTable := int(table) < funcRecordSize+4*int(le.Uint32(r[28:]))
		if !hasTable || offset == 0 || int(offset) >= len(t.values) {
			return
		}
		run := pcRun{value: -1, end: t.entry(i)}
		end := min(t.entry(i+1), t.entry(i)+maxFuncSize+1)
		for p, first := t.values[offset:], true; run.end < end; first = false {
			change, n := binary.Varint(p)
			if n <= 0 || change == 0 && !first {
				return
			}
			distance, m := binary.Uvarint(p[n:])
			if m <= 0 || uint32(distance) == 0 && !first {
				return
			}
			p = p[n+m:]
			run = pcRun{run.value + int32(change), run.end + insn.Addr(uint32(distance))*t.quantum}
			if !yield(run) {
				return
			}
		}
	}
}

// maxRuns bounds the time of one look-up, many of which are made while tracing. A
// function has about as many runs as lines.
const maxRuns = 1 << 16

// valueAt returns what a table says of an instruction, or -1.
func (t *funcTable) valueAt(i int, table pcTable, at insn.Addr) int {
	passed := 0
	for run := range t.runs(i, table) {
		if at < run.end {
			return int(run.value)
		}
		passed++
		if passed == maxRuns {
			break
		}
	}
	return -1
}

// FrameSize returns how far a function has lowered the stack pointer by the time
// that it reaches an instruction, or -1.
func (f *File) FrameSize(fn Func, at insn.Addr) int { return f.funcs.valueAt(fn.index, frameSizes, at) }
