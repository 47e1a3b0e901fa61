// Package gobin reads a Go executable: its functions, their callers, their
// types and the registers that hold their arguments. It needs neither symbols nor
// DWARF. The file is untrusted.
package gobin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"go/version"
	"io"
	"regexp"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// FileOffset is a position in the executable file, which is how the kernel
// addresses a uprobe.
type FileOffset uint64

// OldestGo is the first release whose tables and register ABI are understood.
const OldestGo = "go1.21"

// maxTable bounds any table that is held in memory. kube-scheduler's largest,
// its function table, is about 30 MB.
const maxTable = 128 << 20

// ErrNotGo means that the file is no Go executable at all.
var ErrNotGo = errors.New("not a Go executable")

var le = binary.LittleEndian

// A File is an open Go executable. It is for one goroutine until Trim. After that, any
// number of them may look up what lies at an address.
type File struct {
	Arch      *insn.Arch
	GoVersion string

	image
	funcs     *funcTable
	gofunc    insn.Addr
	gofuncErr error
	indexes
}

// indexes are made on first use.
type indexes struct {
	byName      map[string][]int32
	inlined     map[string][]int32
	descriptors *descriptors
	dwarf       *dwarfInfo
}

// Trim frees everything but what is needed to name the function and the line at an address.
func (f *File) Trim() {
	_, _ = f.funcDataBase() // This needs the descriptors, so it comes first. Its error is kept for later.
	f.indexes = indexes{}
}

// Stripped reports whether the file lacks DWARF.
func (f *File) Stripped() bool { return f.elf.Section(".debug_info") == nil }

// PIE reports whether the file may be loaded at any address.
func (f *File) PIE() bool { return f.elf.Type == elf.ET_DYN }

// Entry is the address at which the program starts.
func (f *File) Entry() insn.Addr { return insn.Addr(f.elf.Entry) }

// Open reads the executable's headers and function table. r must stay open.
func Open(r io.ReaderAt) (*File, error) {
	f, err := open(r)
	switch {
	case errors.Is(err, ErrNotGo):
		const fix = "choose the scheduler itself, unpacked, and not a shell or a wrapper that starts it"
		return nil, diag.WithFix(err, fix)
	case err != nil:
		return nil, diag.WithFix(err, "give a complete amd64 or arm64 executable, built with "+OldestGo+" or later")
	default:
		return f, nil
	}
}

func open(r io.ReaderAt) (*File, error) {
	e, err := readELF(r)
	if err != nil {
		return nil, err
	}
	f := &File{image: image{elf: e}}
	f.GoVersion, err = goVersion(e)
	if err != nil {
		return nil, err
	}
	if err := checkImage(e); err != nil {
		return nil, err
	}
	f.Arch, err = insn.ForMachine(e.Machine)
	if err != nil {
		return nil, err
	}
	if err := f.loadRelocations(); err != nil {
		return nil, err
	}
	f.funcs, err = f.readFuncTable()
	if err != nil {
		return nil, fmt.Errorf("read the function table: %w", err)
	}
	return f, nil
}

var release = regexp.MustCompile(`go1\.[0-9]+(\.[0-9]+)?`)

// goVersion reads the section itself, because debug/buildinfo gives up on a
// file whose segments patchelf has reordered.
func goVersion(e *elf.File) (string, error) {
	s := e.Section(".go.buildinfo")
	if s == nil && len(e.Sections) == 0 {
		return "", fmt.Errorf("%w, or a packed one: it has no sections", ErrNotGo)
	}
	if s == nil {
		return "", ErrNotGo
	}
	// A 32-byte header, then the version's length and text: see debug/buildinfo.
	const header, flags, inline = 32, 15, 2
	head, err := io.ReadAll(io.LimitReader(s.Open(), header+128))
	if err != nil || len(head) < header || !bytes.HasPrefix(head, []byte("\xff Go buildinf:")) {
		return "", errors.New("its Go build information is truncated or damaged")
	}
	if head[flags]&inline == 0 {
		return "", fmt.Errorf("it was built before Go 1.18, and %s is the oldest supported", OldestGo)
	}
	size, n := binary.Uvarint(head[header:])
	text := head[header+max(n, 0):]
	v := string(release.Find(text[:min(size, uint64(len(text)))]))
	if v == "" {
		return "", errors.New("its Go version is unreadable")
	}
	if version.Compare(v, OldestGo) < 0 {
		return "", fmt.Errorf("it was built with %s, and %s is the oldest supported", v, OldestGo)
	}
	return v, nil
}
