package plan_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/stall"
)

// regionsOf returns the parts of a file that are worth damaging: its headers, its tables,
// the ends of those, where the toy's own functions are, and what lies around its names.
func regionsOf(f *testing.F, image []byte) (regions [][]byte) {
	e, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		f.Fatal(err)
	}
	regions = append(regions, image[:2048], image[len(image)-2048:])
	for _, s := range e.Sections {
		if s.Type == elf.SHT_NOBITS || s.Size < 64 {
			continue
		}
		data := image[s.Offset:][:s.Size]
		regions = append(regions, data, data[:min(len(data), 512)], data[max(len(data)-4096, 0):])
		for i := 4; s.Name == ".gopclntab" && i <= 7; i++ { // each table ends where the next begins
			end := binary.LittleEndian.Uint64(data[8+8*i:])
			regions = append(regions, data[end-min(end, 2048):end])
		}
	}
	return regions
}

// FuzzBinary takes six bytes for each byte that it damages: a region, a place in it and a value.
func FuzzBinary(f *testing.F) {
	image, err := io.ReadAll(bintest.Build(f, "amd64", bintest.Strip))
	if err != nil {
		f.Fatal(err)
	}
	p, err := profile.Load(bintest.Path("crew.yaml"))
	if err != nil {
		f.Fatal(err)
	}
	regions := regionsOf(f, image)
	for i := range regions {
		f.Add([]byte{byte(i), 8, 0, 0, 0, 0xff, byte(i), 99, 1, 0, 0, 0x80})
	}
	f.Fuzz(func(t *testing.T, damage []byte) {
		for patch := range slices.Chunk(damage[:len(damage)/6*6], 6) {
			region := regions[int(patch[0])%len(regions)]
			at := &region[int(binary.LittleEndian.Uint32(patch[1:]))%len(region)]
			defer func(was byte) { *at = was }(*at)
			*at = patch[5]
		}
		file, err := gobin.Open(bytes.NewReader(image))
		if err != nil {
			return
		}
		_, _ = stall.ReadProgram(file)
		checkPlan(t, file, p)
	})
}

// checkPlan wants a refusal, or a plan that the BPF program can carry out.
func checkPlan(t *testing.T, file *gobin.File, p *profile.Profile) {
	made, err := plan.Build(file, p, plan.Options{Detail: cycle.TierNode})
	if err != nil {
		return
	}
	for _, s := range made.Sites {
		if len(s.Reads) > plan.MaxReads || s.Bytes > plan.MaxRecord || len(made.Sites) > plan.MaxSites {
			t.Fatalf("the site at %#x has %d reads, in %d bytes", s.Addr, len(s.Reads), s.Bytes)
		}
		fn, _ := file.FuncAt(s.Addr)
		_, _ = file.Source(fn, s.Addr)
	}
}

// FuzzProfile reaches the parsers of expressions and signatures, and their compiler.
func FuzzProfile(f *testing.F) {
	file, err := gobin.Open(bintest.Build(f, "amd64", bintest.Strip))
	if err != nil {
		f.Fatal(err)
	}
	for _, name := range []string{"profile.yaml", "crew.yaml"} {
		text, err := os.ReadFile(bintest.Path(name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if p, err := profile.Parse("fuzz.yaml", text); err == nil {
			checkPlan(t, file, p)
		}
	})
}
