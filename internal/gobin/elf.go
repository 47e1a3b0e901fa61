package gobin

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	// maxHeaders bounds the segments, and the sections. A Go executable has some tens.
	maxHeaders = 512
	// maxSectionNames bounds their table, of which debug/elf may make a copy for each section.
	maxSectionNames = 32 << 10
	// maxImage bounds the code and data. kube-scheduler has 50 MB.
	maxImage = 512 << 20
)

// readELF checks the sizes in the headers first, since debug/elf trusts them.
func readELF(r io.ReaderAt) (*elf.File, error) {
	var h elf.Header64
	var names elf.Section64
	err := binary.Read(io.NewSectionReader(r, 0, int64(binary.Size(h))), le, &h)
	if err != nil || string(h.Ident[:len(elf.ELFMAG)]) != elf.ELFMAG {
		return nil, fmt.Errorf("%w: it is not an ELF file", ErrNotGo)
	}
	if elf.Class(h.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(h.Ident[elf.EI_DATA]) != elf.ELFDATA2LSB {
		return nil, errors.New("it is a 32-bit or big-endian executable, and only amd64 and arm64 are supported")
	}
	hasExtendedCount := h.Shnum == 0 && h.Shoff != 0 // This stands for 65,280 or more sections.
	if max(h.Phnum, h.Shnum) > maxHeaders || hasExtendedCount {
		return nil, fmt.Errorf("it has over %d sections or segments", maxHeaders)
	}
	if h.Shnum > 0 {
		offset := int64(h.Shoff) + int64(h.Shstrndx)*int64(h.Shentsize)
		err = binary.Read(io.NewSectionReader(r, offset, int64(binary.Size(names))), le, &names)
	}
	if names.Size > maxSectionNames || elf.SectionFlag(names.Flags)&elf.SHF_COMPRESSED != 0 {
		return nil, fmt.Errorf("the names of its sections are compressed, or take over %d KiB", maxSectionNames>>10)
	}
	var e *elf.File
	if err == nil {
		e, err = elf.NewFile(r)
	}
	if err != nil {
		return nil, fmt.Errorf("the ELF file is truncated or damaged: %w", err)
	}
	return e, nil
}

// checkImage bounds every scan. Sections may overlap, and a sparse file may be of any size.
func checkImage(e *elf.File) error {
	var segments, sections uint64
	for _, p := range e.Progs {
		if p.Type == elf.PT_LOAD {
			segments += min(p.Filesz, maxImage+1)
		}
	}
	for _, s := range e.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Type != elf.SHT_NOBITS {
			sections += min(s.Size, maxImage+1)
		}
	}
	if max(segments, sections) > maxImage {
		return fmt.Errorf("its code and data take over %d MiB", maxImage>>20)
	}
	return nil
}
