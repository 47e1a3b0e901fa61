package insn

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

const base Addr = 0x1000

func decode(t *testing.T, arch *Arch, text string, known ...Addr) (*Code, error) {
	t.Helper()
	code, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return arch.Decode(code, base, known)
}

func mustDecode(t *testing.T, arch *Arch, text string) *Code {
	t.Helper()
	c, err := decode(t, arch, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDoubtfulCodeIsRefused(t *testing.T) {
	for what, c := range map[string]struct {
		code  string
		known []Addr
	}{
		"ENDBR64":                      {code: "f30f1efa c3"},
		"ADCX":                         {code: "660f38f6c1 c3"},
		"a jump into an instruction":   {code: "eb01 4889c3 c3"},
		"a line that begins in one":    {code: "4889c3 c3", known: []Addr{base + 1}},
		"an instruction cut off short": {code: "c3 e80000"},
		"no code":                      {},
	} {
		if _, err := decode(t, AMD64, c.code, c.known...); err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

func TestReturnAfterVZEROUPPER(t *testing.T) {
	returns, err := mustDecode(t, AMD64, "c5f877 c3").Returns()
	if err != nil || len(returns) != 1 || returns[0].Addr != base+3 {
		t.Errorf("the returns are %v, %v", returns, err)
	}
}

func TestWhatTheKernelEmulates(t *testing.T) {
	for code, want := range map[string]bool{
		"55": true, "90": true, "e800010000": true, "7440": true, "0f8400010000": true, "eb40": true,
		"c3": false, "5d": false, "0f1f440000": false, "6690": false, "667440": false, "ffd0": false, "0f1f00": false,
	} {
		if got := mustDecode(t, AMD64, code).Insts[0].Emulated; got != want {
			t.Errorf("%s is emulated: %t", code, got)
		}
	}
}

func TestEntries(t *testing.T) {
	// CMP SP, 16(R14); JBE; PUSH BP; POP BP; RET; CALL morestack; JMP to the start
	const checked = "493b6610 7603 55 5d c3 e800010000 ebf0"
	// MOVD 16(g), R16; CMP; BLS; RET; BL morestack; B to the start
	const checkedARM = "900b40f9 ff6330eb 49000054 c0035fd6 40000094 fbffff17"
	for _, c := range []struct {
		what    string
		entry   func() (Entry, error)
		site    Addr
		retries int
	}{
		{"after the stack check", mustDecode(t, AMD64, checked).TunedEntry, 6, 0},
		{"plain", mustDecode(t, AMD64, checked).PlainEntry, 0, 1},
		{"a leaf with no frame", mustDecode(t, AMD64, "488b00 c3").TunedEntry, 0, 0},
		{"an argument changes before the PUSH", mustDecode(t, AMD64, "4889d8 55 5d c3").TunedEntry, 0, 0},
		{"arm64", mustDecode(t, ARM64, checkedARM).TunedEntry, 8, 0},
	} {
		e, err := c.entry()
		if err != nil || e.Site.Addr != base+c.site || len(e.Retries) != c.retries {
			t.Errorf("%s: %+v, %v", c.what, e, err)
		}
		if e.Site.StackCheck != (e.Site.Flow == Branch) {
			t.Errorf("%s: StackCheck is %t", c.what, e.Site.StackCheck)
		}
	}
	if _, err := mustDecode(t, AMD64, "48ffc8 75fb c3").TunedEntry(); err == nil {
		t.Error("a loop back to the first instruction was taken for an entry")
	}
	if _, err := mustDecode(t, AMD64, "e900010000").Returns(); err == nil {
		t.Error("a function that ends in a jump was said to return")
	}
}

func TestWalkFollowsAResult(t *testing.T) {
	result := Piece{Loc{Reg: ax}, 8}
	for what, c := range map[string]struct {
		code string
		want *Loc
	}{
		"TEST":                 {"4885c0 7440", &Loc{Reg: ax}},
		"a long NOP":           {"0f1f440000 4885c0 7440", &Loc{Reg: ax}},
		"moved":                {"4889c3 31c0 7440", &Loc{Reg: bx}},
		"spilled":              {"4889442418 31c0 7440", &Loc{Stack: true, Offset: 0x18}},
		"spilled, then popped": {"4889442418 31c0 4883c410 7440", &Loc{Stack: true, Offset: 8}},
		"below the stack":      {"4889442408 31c0 4883c410 7440", nil},
		"half of it moved":     {"89c3 31c0 7440", nil},
		"its spill is spoilt":  {"4889442418 31c0 8844241b 7440", nil},
		"overwritten":          {"31c0 7440", nil},
		"a store to the heap":  {"488918 7440", nil},
		// LEA 0x20(SP), CX, or MOV SP, CX; then MOVUPS X14, 0x10(CX) stores a part of a struct.
		"a struct's copy":             {"488d4c2420 440f117110 7440", &Loc{Reg: ax}},
		"a copy beside its spill":     {"4889442428 31c0 488d4c2420 440f117110 7440", &Loc{Stack: true, Offset: 0x28}},
		"a copy over its spill":       {"4889442438 31c0 488d4c2420 440f117110 7440", nil},
		"the same, from SP itself":    {"4889442418 31c0 4889e1 440f117110 7440", nil},
		"the same, after a pop":       {"4889442438 31c0 488d4c2420 4883c410 440f117110 7440", nil},
		"a copy to the heap":          {"440f117110 7440", nil},
		"the address is replaced":     {"488d4c2420 4889d9 440f117110 7440", nil},
		"the address is moved on":     {"488d4c2420 4883c108 440f117110 7440", nil},
		"half of the address":         {"8d4c2420 440f117110 7440", nil},
		"the address takes its place": {"488d442420 7440", nil},
	} {
		w := NewResultTracker([]Piece{result})
		_, reached := w.Advance(mustDecode(t, AMD64, c.code), 0)
		var got *Loc
		if loc, found := w.Find(result); reached && found {
			got = &loc
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: the result's place differs (-want +got):\n%s", what, diff)
		}
	}
}

func TestAnyBytesAreTiledOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		code := rapid.SliceOfN(rapid.Byte(), 0, 24).Draw(t, "code")
		c, err := rapid.SampledFrom([]*Arch{AMD64, ARM64}).Draw(t, "arch").Decode(code, base, nil)
		if err != nil {
			return
		}
		at := base
		for _, inst := range c.Insts {
			if inst.Addr != at || inst.Len < 1 {
				t.Fatalf("%+v follows %#x", inst, at)
			}
			at = inst.End()
		}
		if at != base+Addr(len(code)) {
			t.Fatalf("the instructions end at %#x", at)
		}
	})
}

func TestEntryThatTheKernelWouldRefuseOrGetWrong(t *testing.T) {
	for what, code := range map[string]*Code{
		"LOCK INC":    mustDecode(t, AMD64, "f048ff00 c3"),
		"XCHG R8, AX": mustDecode(t, AMD64, "4990 c3"),
		"VMOVDQU":     mustDecode(t, AMD64, "c5fe6f00 c3"),
		"LDAXR":       mustDecode(t, ARM64, "00fc5fc8 c0035fd6"),
	} {
		if e, err := code.TunedEntry(); err == nil {
			t.Errorf("%s is chosen: %+v", what, e)
		}
	}
}
