package bpf

import (
	"path/filepath"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// frameOf returns the deepest byte of the stack that a program names. The compiler
// reaches the stack at a constant from R10, or through a copy of it plus a constant.
func frameOf(t *testing.T, program asm.Instructions) (depth int64) {
	t.Helper()
	for i, ins := range program {
		class := ins.OpCode.Class()
		switch {
		case class.IsLoad() && ins.Src == asm.RFP, class.IsStore() && ins.Dst == asm.RFP:
			depth = max(depth, -int64(ins.Offset))
		case ins.Src == asm.RFP:
			add := program[i+1]
			if add.OpCode != asm.Add.Op(asm.ImmSource) || add.Dst != ins.Dst {
				t.Fatalf("instruction %d takes the stack's address, and no constant follows", i)
			}
			depth = max(depth, -add.Constant)
		}
	}
	return depth
}

func TestEveryFrameIsSmall(t *testing.T) {
	objects, _ := filepath.Glob("*.o")
	if len(objects) < 4 {
		t.Errorf("the objects are only %q", objects)
	}
	for _, object := range objects {
		spec, err := ebpf.LoadCollectionSpec(object)
		if err != nil {
			t.Fatal(err)
		}
		for name, program := range spec.Programs {
			if depth := frameOf(t, program.Instructions); depth > MaxFrame {
				t.Errorf("%s of %s has a frame of %d bytes", name, object, depth)
			}
			for _, ins := range program.Instructions {
				if fn := asm.BuiltinFunc(ins.Constant); ins.IsBuiltinCall() && !allowed[fn] {
					t.Errorf("%s of %s calls %v", name, object, fn)
				}
			}
		}
		for name, m := range spec.Maps {
			if m.Type != ebpf.Array && m.Type != ebpf.RingBuf {
				t.Errorf("the map %s of %s is a %v: nothing may be per CPU", name, object, m.Type)
			}
		}
	}
}

// None of these writes to the target, reads the kernel or walks a stack.
var allowed = map[asm.BuiltinFunc]bool{
	asm.FnGetAttachCookie: true, asm.FnMapLookupElem: true, asm.FnKtimeGetNs: true, asm.FnProbeReadUser: true,
	asm.FnRingbufReserve: true, asm.FnRingbufSubmit: true, asm.FnRingbufDiscard: true, asm.FnRingbufQuery: true,
	asm.FnRingbufOutput: true,
}

func TestLargeFrameIsSeen(t *testing.T) {
	for _, program := range []asm.Instructions{
		{asm.StoreImm(asm.RFP, -56, 0, asm.Word)},
		{asm.LoadMem(asm.R1, asm.RFP, -56, asm.DWord)},
		{asm.Mov.Reg(asm.R1, asm.RFP), asm.Add.Imm(asm.R1, -56)},
	} {
		if depth := frameOf(t, program); depth != 56 {
			t.Errorf("%v has a frame of %d bytes, want 56", program, depth)
		}
	}
}

func TestCheckFrames(t *testing.T) {
	for log, safe := range map[string]bool{
		"verification time 9 usec\nstack depth 48\n": true,
		"stack depth 24+8+48\n":                      true,
		"stack depth max 32\n":                       true,
		"stack depth 56\n":                           false,
		"stack depth 8+416\n":                        false,
		"stack depth max 64\n":                       false,
		"processed 9 insns\n":                        false,
	} {
		if err := CheckFrames(log); (err == nil) != safe {
			t.Errorf("CheckFrames(%q) = %v", log, err)
		}
	}
}

func TestGateWraps(t *testing.T) {
	var g Gate
	for i := range 5000 {
		a, before := cycle.Arming(i*7%5), g
		g = g.With(a)
		var h ProbeHeader
		g.Stamp(&h)
		if g.Arming() != a || GateOf(&h) != g {
			t.Fatalf("turn %d: %d groups are armed, want %d", i, GateOf(&h).Arming(), a)
		}
		for _, group := range Groups {
			changed := g.Cookie(1, group) != before.Cookie(1, group)
			if toggled := g.Opens(group) != before.Opens(group); changed != toggled {
				t.Fatalf("turn %d: the cookie of group %d changed: %t", i, group, changed)
			}
		}
	}
}
