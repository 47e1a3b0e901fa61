package memory

import "testing"

// The links are as in ADUFFCOPY of cmd/internal/obj/x86/asm6.go and arm64/obj7.go in Go 1.21.
func TestLinkOfDuffsDeviceIsPassed(t *testing.T) {
	const sp, callersFP = 0x1000, 0x1040
	for arch, c := range map[string]cursor{
		"amd64": {registers: registers{sp: sp, fp: sp - 8}, pushes: true},
		"arm64": {registers: registers{sp: sp, fp: sp - 24}},
	} {
		memory := map[uint64]uint64{c.fp: callersFP}
		c.word = func(at uint64) (uint64, presence) { return memory[at], present }
		c.bySize(0)
		if c.fp != callersFP {
			t.Errorf("%s: the frame pointer is %#x", arch, c.fp)
		}
	}
}
