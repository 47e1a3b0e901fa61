package gobin

import (
	"bytes"
	"debug/elf"
	"io"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/insn"
)

func mustOpen(t *testing.T, r io.ReaderAt) *File {
	t.Helper()
	f, err := Open(r)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func lookup(t *testing.T, f *File, name string) Func {
	t.Helper()
	fn, ok := f.Lookup(name)
	if !ok {
		t.Fatalf("there is no %s", name)
	}
	return fn
}

// The symbol table, which is never read, is the independent witness.
func TestFunctionsAgreeWithSymbols(t *testing.T) {
	for _, build := range []string{"amd64", "amd64 -buildmode=pie", "arm64"} {
		t.Run(build, func(t *testing.T) {
			words := strings.Fields(build)
			exe := bintest.Build(t, words[0], words[1:]...)
			f := mustOpen(t, exe)
			symbols, err := f.elf.Symbols()
			if err != nil {
				t.Fatal(err)
			}
			checked := 0
			for _, s := range symbols {
				wanted := strings.HasPrefix(s.Name, "main.") || strings.HasPrefix(s.Name, "runtime.new")
				if elf.ST_TYPE(s.Info) != elf.STT_FUNC || !wanted || strings.HasSuffix(s.Name, ".abi0") {
					continue
				}
				fn, ok := f.FuncAt(insn.Addr(s.Value + s.Size/2))
				if !ok || fn.Name != s.Name || fn.Entry != insn.Addr(s.Value) {
					t.Errorf("%s at %#x is %+v", s.Name, s.Value, fn)
				}
				if _, err := f.Code(fn); err != nil {
					t.Errorf("%s: %v", s.Name, err)
				}
				checked++
			}
			if checked < 20 {
				t.Errorf("only %d symbols were checked", checked)
			}
		})
	}
}

func TestCallers(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		f := mustOpen(t, bintest.Build(t, arch))
		for name, indirect := range map[string]bool{
			"main.walk": false, "main.(*app).try": false, "main.asValue": true, "main.(*first).run": true,
		} {
			fn := lookup(t, f, name)
			found, err := f.FindCallers([]Func{fn})
			if err != nil {
				t.Fatal(err)
			}
			if c := found[fn.Entry]; c.Indirect != indirect || !indirect && len(c.Calls) != 1 {
				t.Errorf("%s: %s has the callers %+v", arch, name, c)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	whole, err := io.ReadAll(bintest.Build(t, "amd64"))
	if err != nil {
		t.Fatal(err)
	}
	version := []byte(mustOpen(t, bytes.NewReader(whole)).GoVersion)
	older := append([]byte("go1.20"), bytes.Repeat([]byte{' '}, len(version)-len("go1.20"))...)
	sectionless := bytes.Clone(whole)
	clear(sectionless[0x28:0x30]) // e_shoff
	clear(sectionless[0x3c:0x40]) // e_shnum and e_shstrndx
	foreign := bytes.ReplaceAll(whole, []byte(".go.buildinfo"), []byte(".cc.buildinfo"))
	refused := map[string]io.ReaderAt{
		"not an ELF file":      strings.NewReader("#!/bin/sh\n"),
		"truncated":            bytes.NewReader(whole[:len(whole)/2]),
		"packed":               bytes.NewReader(sectionless),
		"32-bit":               bintest.Build(t, "386"),
		"go1.21 is the oldest": bytes.NewReader(bytes.ReplaceAll(whole, version, older)),
		"not a Go executable":  bytes.NewReader(foreign),
	}
	refused[bintest.OldBuildInfo.Refusal] = bytes.NewReader(bintest.OldBuildInfo.Apply(t, whole))
	for _, forgery := range bintest.Forgeries {
		refused[forgery.Refusal] = bytes.NewReader(forgery.Apply(t, whole))
	}
	for cause, r := range refused {
		_, err := Open(r)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
		if diag.FixOf(err) == "" {
			t.Errorf("%v has no fix", err)
		}
	}
}
