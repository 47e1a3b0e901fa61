package bintest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"
)

// A Forgery changes what an executable's headers and tables claim, so that reading
// it would take unbounded time or memory. The kernel does not use those parts, and still runs it.
type Forgery struct {
	// Refusal is what the error must say.
	Refusal string
	change  func(*forge)
}

// Forgeries holds the forgeries that break a limit, by the name of the part that is too large.
var Forgeries = map[string]Forgery{
	"sections": {"over 512 sections", func(f *forge) {
		f.sections = append(f.sections, make([]elf.Section64, 60_000)...)
	}},
	"section names": {"names of its sections", func(f *forge) {
		f.replace(".shstrtab", append(bytes.Repeat([]byte{'x'}, 4<<20), 0))
	}},
	"data": {"code and data take over 512 MiB", func(f *forge) {
		f.section(".noptrdata").Size = 1 << 40
	}},
}

// DWARFForgery is within the limit of every table. Each unit has its own table of abbreviations,
// which is the one before without its first bytes, and debug/dwarf parses each anew.
var DWARFForgery = Forgery{"384 MiB of memory", func(f *forge) {
	const units = 100_000
	var info []byte
	for i := range uint32(units) {
		info = append(binary.LittleEndian.AppendUint32(append(info, 8, 0, 0, 0, 4, 0), 2*i), 8, 0)
	}
	f.replace(".debug_info", info)
	f.replace(".debug_abbrev", append(bytes.Repeat([]byte{1}, 2*units+3), 0, 0, 0))
}}

// OldBuildInfo imitates an old executable: linkers before Go 1.18 wrote only this header.
var OldBuildInfo = Forgery{"before Go 1.18", func(f *forge) {
	header := make([]byte, 32)
	copy(header, "\xff Go buildinf:\x08")
	f.replace(".go.buildinfo", header)
}}

// A forge is an executable that is being changed.
type forge struct {
	image    []byte
	file     *elf.File
	sections []elf.Section64
}

func (f *forge) section(name string) *elf.Section64 {
	return &f.sections[slices.Index(f.file.Sections, f.file.Section(name))]
}

func (f *forge) replace(name string, data []byte) {
	s := f.section(name)
	s.Off, s.Size, s.Flags = uint64(len(f.image)), uint64(len(data)), 0
	f.image = append(f.image, data...)
}

// Apply returns a forged copy of an executable that has DWARF.
func (g Forgery) Apply(t testing.TB, image []byte) []byte {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		t.Fatal(err)
	}
	f := forge{bytes.Clone(image), file, make([]elf.Section64, len(file.Sections))}
	var h elf.Header64
	// These cannot fail, since debug/elf has read the same.
	_, _ = binary.Decode(image, binary.LittleEndian, &h)
	_, _ = binary.Decode(image[h.Shoff:], binary.LittleEndian, f.sections)
	g.change(&f)
	h.Shoff, h.Shnum = uint64(len(f.image)), uint16(len(f.sections))
	_, _ = binary.Encode(f.image, binary.LittleEndian, h)
	forged, _ := binary.Append(f.image, binary.LittleEndian, f.sections)
	return forged
}
