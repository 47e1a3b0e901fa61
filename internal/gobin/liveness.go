package gobin

import "github.com/schedprobe/schedprobe/internal/insn"

// MaxArgWords bounds the arguments of a call that are read from its stack.
const MaxArgWords = 64

// LiveArgs returns a bit for each word of a function's arguments that holds a live pointer
// while the call at an address is open. The garbage collector goes by the same table; see
// getStackMap in the runtime. Any other word may hold a stale pointer, or another variable's.
func (f *File) LiveArgs(fn Func, call insn.Addr) uint64 {
	base, err := f.funcDataBase()
	offset, ok := f.funcs.data(fn.index, argPointers)
	index := f.funcs.valueAt(fn.index, stackMapIndexes, call)
	if err != nil || !ok || index < 0 {
		return 0
	}
	// The table is the number of its bitmaps, the number of bits in each, and then the bitmaps.
	var header, bitmap [8]byte
	table := base + insn.Addr(offset)
	if f.read(header[:], table) != nil || uint32(index) >= le.Uint32(header[:]) {
		return 0
	}
	bitmapBytes := (int(le.Uint32(header[4:])) + 7) / 8
	at := table + insn.Addr(len(header)+index*bitmapBytes)
	if f.read(bitmap[:min(bitmapBytes, len(bitmap))], at) != nil {
		return 0
	}
	return le.Uint64(bitmap[:])
}
