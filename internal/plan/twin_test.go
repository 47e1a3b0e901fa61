package plan

import (
	"debug/dwarf"
	"debug/elf"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
)

var toolchains = flag.String("go", "", "test these toolchains, with every way to link; needs gcc and patchelf")

// A linking is one way to make an executable.
type linking struct {
	name, arch, mode, ldflags string
	patched                   bool
}

func (l linking) build(t *testing.T, root bintest.Toolchain, ldflags string) *os.File {
	env := []string{"GOARCH=" + l.arch}
	if l.ldflags != "" {
		env = append(env, "CGO_ENABLED=1", "CC=gcc")
	}
	exe := root.Build(t, env, "-buildmode="+l.mode, "-ldflags="+l.ldflags+ldflags)
	if l.patched && ldflags != "" {
		patchelf := exec.Command("patchelf", "--force-rpath", "--set-rpath", "/opt/lib", exe.Name())
		if said, err := patchelf.CombinedOutput(); err != nil {
			t.Fatalf("patchelf: %v\n%s", err, said)
		}
	}
	return exe
}

// What is found in a stripped binary must equal what its twin's DWARF gives.
func TestStrippedEqualsItsTwin(t *testing.T) {
	roots := []string{""}
	linkings := []linking{
		{name: "static", arch: "amd64", mode: "exe"},
		{name: "PIE", arch: "amd64", mode: "pie"},
		{name: "arm64", arch: "arm64", mode: "exe"},
	}
	if *toolchains != "" {
		roots = strings.Fields(*toolchains)
		linkings = append(linkings,
			linking{name: "arm64 PIE", arch: "arm64", mode: "pie"},
			linking{name: "patchelf", arch: "amd64", mode: "pie", patched: true},
			linking{name: "external", arch: "amd64", mode: "exe", ldflags: "-linkmode=external"},
			linking{name: "external PIE", arch: "amd64", mode: "pie", ldflags: "-linkmode=external"})
	}
	for _, root := range roots {
		for _, l := range linkings {
			t.Run(filepath.Base(root)+" "+l.name, func(t *testing.T) {
				whole := l.build(t, bintest.Toolchain(root), "")
				twin, stripped := mustOpen(t, whole), mustOpen(t, l.build(t, bintest.Toolchain(root), " -s -w"))
				if twin.Stripped() || !stripped.Stripped() {
					t.Fatal("they are no twins")
				}
				want := sitesOf(t, twin)
				if diff := cmp.Diff(want, sitesOf(t, stripped)); diff != "" {
					t.Errorf("(-DWARF +stripped):\n%s", diff)
				}
				fields := compareFields(t, whole, stripped)
				frames := compareFrames(t, twin, stripped)
				t.Logf("%s: %d sites, %d fields, %d frames", stripped.GoVersion, len(want), fields, frames)
			})
		}
	}
}

func sitesOf(t *testing.T, f *gobin.File) (sites []string) {
	p := planWith(t, f, Options{Detail: cycle.TierNode},
		`func: main.crowded, signature: "func(_, _, _, _ []byte, _, _, s string, n *main.node) int", `+
			`name: s + n.name, tries: result0`,
		`func: main.mixed, signature: "func(_ uint8, a [2]uintptr, _ float64, p struct{n uint8; s string}) `+
			`(w [2]int, s string, _ float32)", name: s, tries: "w[1]", withholds: "a[1]"`,
		`func: main.(*second).run, tries: "arg0.requests[1].size"`,
		`func: "main.(*heap[...]).push", signature: "func(a *main.app, label string)", name: label + a.name`,
		"func: main.closures.func*, calls: main.consider")
	if len(p.Warnings) > 0 {
		t.Errorf("stripped %t: %q", f.Stripped(), p.WarningTexts())
	}
	for _, s := range p.Sites {
		sites = append(sites, fmt.Sprintf("%#x %s %+v %+v", s.Addr, s.Actions[0].Hook.Function, s.Reads, p.G))
	}
	return sites
}

// compareFields checks every struct that has a descriptor against debug/dwarf's reading of it.
func compareFields(t *testing.T, twin *os.File, stripped *gobin.File) (fields int) {
	file, err := elf.NewFile(twin)
	if err != nil {
		t.Fatal(err)
	}
	data, err := file.DWARF()
	for r := data.Reader(); err == nil; {
		var e *dwarf.Entry
		e, err = r.Next()
		if e == nil {
			break
		}
		name, _ := e.Val(dwarf.AttrName).(string)
		found, _, undescribed := stripped.NamedType(name)
		if e.Tag != dwarf.TagStructType || undescribed != nil || found.Kind != reflect.Struct {
			continue
		}
		theirs, _ := data.Type(e.Offset)
		ours, _ := found.Fields()
		same := func(a *dwarf.StructField, b gobin.Field) bool {
			return a.Name == b.Name && a.ByteOffset == int64(b.Offset)
		}
		if !slices.EqualFunc(theirs.(*dwarf.StructType).Field, ours, same) || theirs.Size() != int64(found.Size) {
			t.Errorf("%s is %+v, and DWARF has %s", name, ours, theirs.(*dwarf.StructType).Defn())
		}
		fields += len(ours)
	}
	if err != nil || fields < 500 {
		t.Errorf("only %d fields were compared: %v", fields, err)
	}
	return fields
}

// compareFrames gives each function of the stripped file the signature that DWARF
// has for it. The ABI's layout must then be the one that the compiler recorded.
func compareFrames(t *testing.T, twin, stripped *gobin.File) (frames int) {
	misfits := 0
	for _, fn := range stripped.Funcs(func(string) bool { return true }) {
		other, _ := twin.FuncAt(fn.Entry)
		sig, err := twin.Signature(other)
		if err != nil || fn.Assembly || stripped.IsWrapper(fn) {
			continue
		}
		if _, err := stripped.Frame(fn, sig); err == nil {
			frames++
		} else {
			misfits++
			t.Logf("%s: %v", fn.Name, err)
		}
	}
	// DWARF leaves out some parameters that have no name, and those are rightly refused.
	if frames < 500 || misfits > frames/50 {
		t.Errorf("%d signatures fit, and %d do not", frames, misfits)
	}
	return frames
}
