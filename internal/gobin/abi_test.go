package gobin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/bintest"
)

// places says where the first byte of each value is.
func places(values []Value) string {
	var words []string
	for _, v := range values {
		p, err := v.Piece(0, 1)
		switch {
		case err != nil:
			words = append(words, "float")
		case p.Stack:
			words = append(words, fmt.Sprint("sp+", p.Offset))
		default:
			words = append(words, fmt.Sprint("r", p.Reg))
		}
	}
	return strings.Join(words, " ")
}

// The places are worked out from cmd/compile/abi-internal.md.
func TestFrames(t *testing.T) {
	for arch, frames := range map[string]map[string]string{
		"amd64": {
			"main.mixed":   "r0 sp+0 float r3 → sp+16 r0 float",
			"main.crowded": "r0 r7 r9 sp+0 sp+24 sp+40 sp+56 sp+72 → r0",
		},
		"arm64": {
			"main.mixed":   "r0 sp+8 float r1 → sp+24 r0 float",
			"main.crowded": "r0 r3 r6 r9 r12 r14 sp+8 sp+24 → r0",
		},
	} {
		f := mustOpen(t, bintest.Build(t, arch))
		for name, want := range frames {
			fn := lookup(t, f, name)
			sig, err := f.Signature(fn)
			if err != nil {
				t.Fatal(err)
			}
			frame, err := f.Frame(fn, sig)
			if got := places(frame.Params) + " → " + places(frame.Results); err != nil || got != want {
				t.Errorf("%s: %s is %s, want %s: %v", arch, name, got, want, err)
			}
			stub := fn
			stub.Name = "main._Cfunc_free"
			if frameFits(f, stub, sig) {
				t.Errorf("%s: a stub of cgo was given registers", arch)
			}
			sig.Params = sig.Params[:len(sig.Params)-1]
			if frameFits(f, fn, sig) {
				t.Errorf("%s: %s was given a signature that lacks a parameter", arch, name)
			}
		}
	}
}

func frameFits(f *File, fn Func, sig Signature) bool {
	_, err := f.Frame(fn, sig)
	return err == nil
}
