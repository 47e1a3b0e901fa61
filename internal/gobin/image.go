package gobin

import (
	"bufio"
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// image is the executable as it would lie in memory with no load bias.
type image struct {
	elf *elf.File
	// relocations are the pointers of a PIE, which some linkers leave out of
	// the data itself. They are sorted by place.
	relocations []relocation
	// skipped is the start and the end of the function table, which is not Go data.
	skipped [2]insn.Addr
}

// A relocation is a pointer that the loader writes at some place.
type relocation struct {
	at    insn.Addr
	value uint64
}

func (m *image) loadRelocations() error {
	const size = 24 // of an Elf64_Rela
	for _, s := range m.elf.Sections {
		if s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		if uint64(len(m.relocations))*size+s.Size > maxTable || s.Size > maxTable {
			return fmt.Errorf("its relocations take over %d MiB", maxTable>>20)
		}
		m.relocations = slices.Grow(m.relocations, int(s.Size/size))
		table := bufio.NewReaderSize(s.Open(), 64<<10)
		entry := make([]byte, size)
		for range s.Size / size {
			if _, err := io.ReadFull(table, entry); err != nil {
				return fmt.Errorf("section %q is truncated or damaged: %w", s.Name, err)
			}
			kind := le.Uint32(entry[8:])
			if kind == uint32(elf.R_X86_64_RELATIVE) || kind == uint32(elf.R_AARCH64_RELATIVE) {
				m.relocations = append(m.relocations, relocation{insn.Addr(le.Uint64(entry)), le.Uint64(entry[16:])})
			}
		}
	}
	slices.SortFunc(m.relocations, func(a, b relocation) int { return cmp.Compare(a.at, b.at) })
	return nil
}

func sectionData(s *elf.Section) ([]byte, error) {
	if s.Size > maxTable {
		return nil, fmt.Errorf("section %q takes %d MiB, and the limit is %d", s.Name, s.Size>>20, maxTable>>20)
	}
	data := make([]byte, s.Size)
	if _, err := io.ReadFull(s.Open(), data); err != nil {
		return nil, fmt.Errorf("section %q is truncated or damaged: %w", s.Name, err)
	}
	return data, nil
}

// segment returns the loaded segment whose bytes in the file hold n bytes at an address.
func (m *image) segment(at insn.Addr, n int) (*elf.Prog, error) {
	for _, p := range m.elf.Progs {
		if p.Type != elf.PT_LOAD || uint64(at) < p.Vaddr {
			continue
		}
		if off := uint64(at) - p.Vaddr; off < p.Filesz && uint64(n) <= p.Filesz-off {
			return p, nil
		}
	}
	return nil, fmt.Errorf("the file holds nothing at %#x", at)
}

// Offset returns where the instruction at an address lies in the file.
func (m *image) Offset(at insn.Addr) (FileOffset, error) {
	p, err := m.segment(at, 1)
	if err != nil {
		return 0, err
	}
	if p.Flags&elf.PF_X == 0 {
		return 0, fmt.Errorf("%#x is not in an executable segment", at)
	}
	return FileOffset(uint64(at) - p.Vaddr + p.Off), nil
}

// read fills b from an address, with pointers relocated.
func (m *image) read(b []byte, at insn.Addr) error {
	p, err := m.segment(at, len(b))
	if err != nil {
		return err
	}
	if _, err := p.ReadAt(b, int64(uint64(at)-p.Vaddr)); err != nil {
		return fmt.Errorf("the file is truncated: %w", err)
	}
	byPlace := func(r relocation, at insn.Addr) int { return cmp.Compare(r.at, at) }
	i, _ := slices.BinarySearchFunc(m.relocations, at, byPlace)
	for _, r := range m.relocations[i:] {
		if len(b) < 8 || uint64(r.at-at) > uint64(len(b)-8) {
			break
		}
		le.PutUint64(b[r.at-at:], r.value)
	}
	return nil
}

// bytesAt returns n bytes from an address.
func (m *image) bytesAt(at insn.Addr, n uint64) ([]byte, error) {
	if _, err := m.segment(at, int(min(n, maxTable))); err != nil || n > maxTable {
		return nil, fmt.Errorf("a table of %d bytes at %#x is not in the file, or is over the limit of %d MiB",
			n, at, maxTable>>20)
	}
	b := make([]byte, n)
	return b, m.read(b, at)
}

// chunkOverlap is the most that a scan may look past a position.
const chunkOverlap = 16

// chunks passes a range to visit in pieces, so that a scan's memory does not
// grow with the file. Each piece repeats the last chunkOverlap bytes of the one
// before; fresh is how many of its bytes the next will not repeat.
func (m *image) chunks(start insn.Addr, size uint64, visit func(b []byte, fresh int, at insn.Addr)) error {
	const step = 256 << 10
	buf := make([]byte, min(size, step+chunkOverlap))
	for done := uint64(0); done < size; done += step {
		b := buf[:min(size-done, step+chunkOverlap)]
		at := start + insn.Addr(done)
		if err := m.read(b, at); err != nil {
			return err
		}
		visit(b, min(len(b), step), at)
	}
	return nil
}

// scanData visits every 4-byte position of the sections that hold Go data and
// have all of the given flags. b holds at least 8 bytes from that position.
func (m *image) scanData(flags elf.SectionFlag, visit func(b []byte, at insn.Addr)) error {
	flags |= elf.SHF_ALLOC
	for _, s := range m.elf.Sections {
		isData := s.Type == elf.SHT_PROGBITS && s.Flags&(flags|elf.SHF_EXECINSTR|elf.SHF_TLS) == flags
		if !isData || strings.HasSuffix(s.Name, ".gopclntab") || s.Addr%4 != 0 {
			continue
		}
		err := m.chunks(insn.Addr(s.Addr), s.Size, func(b []byte, fresh int, at insn.Addr) {
			for i := 0; i < fresh && i+8 <= len(b); i += 4 {
				if place := at + insn.Addr(i); place < m.skipped[0] || place >= m.skipped[1] {
					visit(b[i:], place)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
