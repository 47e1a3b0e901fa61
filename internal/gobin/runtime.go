package gobin

import (
	"errors"
	"slices"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// A GLayout has the offsets in runtime.g, the runtime's record of a goroutine, of the fields
// that identify a call: the goroutine's number, that of its parent, and the top of its stack.
type GLayout struct{ GoID, ParentGoID, StackHi int }

// A fieldFinder looks up the offsets of several fields, and keeps the first error.
type fieldFinder struct {
	file *File
	err  error
}

func (ff *fieldFinder) offset(typeName string, path ...string) int {
	offset, err := ff.file.FieldOffset(typeName, path...)
	if ff.err == nil {
		ff.err = err
	}
	return offset
}

// GLayout reads the layout from the binary, since it changes between releases.
func (f *File) GLayout() (GLayout, error) {
	ff := fieldFinder{file: f}
	g := GLayout{
		GoID:       ff.offset("runtime.g", "goid"),
		ParentGoID: ff.offset("runtime.g", "parentGoid"),
		StackHi:    ff.offset("runtime.g", "stack", "hi"),
	}
	return g, ff.err
}

// A Runtime has the offsets of fields and the addresses of variables in the Go runtime that
// are needed to read, from another process, what its goroutines are doing.
type Runtime struct {
	G struct {
		GLayout
		StackLo, M, Status, WaitReason, GoPC int
		SP, PC, FP, LR, SyscallSP, SyscallPC int
		// Bytes is how much of a g holds all of these.
		Bytes int
	}
	// ThreadID and CurrentG are in an m, and the others in a p.
	ThreadID, CurrentG, PStatus, PMarkMode, PM int
	// WaitReasons are by number, which changes between releases.
	WaitReasons []string
	// AllGs and AllPs hold some addresses, among which is that of the runtime's
	// slice. Without symbols, only a running process can tell which.
	AllGs, AllPs []insn.Addr
	// Pacer and CPUStats do the same for the garbage collector's settings and its times.
	Pacer, CPUStats []insn.Addr
}

// maxGBytes is several times the size of any g so far.
const maxGBytes = 4096

// Runtime reads the layouts from type descriptors, and finds variables by the code
// that uses them.
func (f *File) Runtime() (*Runtime, error) {
	r := &Runtime{}
	ff := fieldFinder{file: f}
	g := &r.G
	g.GLayout, ff.err = f.GLayout()
	in := func(path ...string) int {
		offset := ff.offset("runtime.g", path...)
		g.Bytes = max(g.Bytes, offset+8)
		return offset
	}
	g.StackLo = in("stack", "lo")
	g.M = in("m")
	g.GoPC = in("gopc")
	g.Status = in("atomicstatus")
	g.WaitReason = in("waitreason")
	g.SP, g.PC, g.FP, g.LR = in("sched", "sp"), in("sched", "pc"), in("sched", "bp"), in("sched", "lr")
	g.SyscallSP, g.SyscallPC = in("syscallsp"), in("syscallpc")
	g.Bytes = max(g.Bytes, g.GoID+8, g.ParentGoID+8, g.StackHi+8)
	if g.Bytes > maxGBytes {
		return nil, errors.New("its type runtime.g is larger than in any known release of Go")
	}
	r.ThreadID = ff.offset("runtime.m", "procid")
	r.CurrentG = ff.offset("runtime.m", "curg")
	r.PM = ff.offset("runtime.p", "m")
	r.PStatus = ff.offset("runtime.p", "status")
	r.PMarkMode = ff.offset("runtime.p", "gcMarkWorkerMode")
	r.Pacer = f.dataRefs("runtime.gcinit")
	r.CPUStats = f.dataRefs("runtime.gcMarkTermination")
	r.AllGs = f.dataRefs("runtime.allgadd")
	r.AllPs = f.dataRefs("runtime.preemptall")
	for _, at := range f.dataRefs("runtime.waitReason.String", "runtime.goroutineheader") {
		if names := f.stringArray(at); areWaitReasons(names) {
			r.WaitReasons = names
			break
		}
	}
	return r, ff.err
}

// areWaitReasons reports whether an array of strings is the runtime's, from its first element on.
func areWaitReasons(names []string) bool {
	if !slices.Contains(names, "chan receive") || !slices.Contains(names, "select") {
		return false
	}
	return names[0] == "" && names[1] != ""
}

// dataRefs returns the addresses of the data that some functions use, if they exist.
func (f *File) dataRefs(functions ...string) (refs []insn.Addr) {
	const most = 256
	for _, name := range functions {
		if fn, ok := f.Lookup(name); ok {
			if code, err := f.Code(fn); err == nil {
				refs = append(refs, code.DataRefs()...)
			}
		}
	}
	slices.Sort(refs)
	refs = slices.Compact(refs)
	return refs[:min(len(refs), most)]
}

// stringArray reads what may be an array of strings, as far as it looks like one.
func (f *File) stringArray(at insn.Addr) (all []string) {
	for header := make([]byte, 16); len(all) < 256 && f.read(header, at) == nil; at += 16 {
		text, ok := f.stringAt(insn.Addr(le.Uint64(header)), le.Uint64(header[8:]))
		if !ok && le.Uint64(header[8:]) != 0 {
			break
		}
		all = append(all, text)
	}
	return all
}
