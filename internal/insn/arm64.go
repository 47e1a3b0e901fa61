package insn

import (
	"encoding/binary"
	"errors"

	"golang.org/x/arch/arm64/arm64asm"
)

// ARM64 follows cmd/compile/abi-internal.md. SP and PC take the places that
// they have in the kernel's user_pt_regs.
var ARM64 = &Arch{
	Name: "arm64", SP: 31, G: 28, PC: 32, Link: 30,
	Args: []Reg{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, FloatArgs: 16,
	decode: decodeARM64, prologue: prologueARM64, scan: scanARM64, load: loadARM64,
}

// decodeARM64 knows the branches, all of which the kernel emulates, RET among
// them. So a function's own returns are its cheapest exit sites, and no value
// needs to be followed into a caller.
func decodeARM64(code []byte, at Addr) (Inst, error) {
	if len(code) < 4 || at%4 != 0 {
		return Inst{}, errors.New("not a whole, aligned word")
	}
	w := binary.LittleEndian.Uint32(code)
	inst := Inst{Addr: at, Len: 4}
	relative := func(flow Flow, low, bits int) {
		inst.Flow, inst.Target = flow, at+Addr(signed(w, low, bits)*4)
	}
	switch {
	case w&0xfc000000 == 0x94000000: // BL
		relative(Call, 0, 26)
	case w&0xfc000000 == 0x14000000: // B
		relative(Jump, 0, 26)
	case w&0xff000010 == 0x54000000, w&0x7e000000 == 0x34000000: // B.cond; CBZ, CBNZ
		relative(Branch, 5, 19)
	case w&0x7e000000 == 0x36000000: // TBZ, TBNZ
		relative(Branch, 5, 14)
	case w&0xfffffc1f == 0xd63f0000: // BLR
		inst.Flow = IndirectCall
	case w&0xfffffc1f == 0xd61f0000: // BR
		inst.Flow = IndirectJump
	case w&0xfffffc1f == 0xd65f0000: // RET
		inst.Flow = Return
	case w == 0xf9400b90: // MOVD 16(g), R16: the stack guard
		inst.effect = effect{known: true}
	}
	inst.Emulated = inst.Flow != Next
	inst.unprobeable = w == 0 || unprobeableARM64(w)
	return inst, nil
}

// unprobeableARM64 follows arch/arm64/kernel/probes/decode-insn.c.
func unprobeableARM64(w uint32) bool {
	const nop = 0xd503201f
	exclusiveAccess := w&0x3f000000 == 0x08000000
	literalLoad := w&0x3b000000 == 0x18000000
	exceptionOrSystem := w>>25 == 0xd4>>1 && w != nop
	return exclusiveAccess || literalLoad || exceptionOrSystem
}

// signed returns the signed number in some bits of an instruction.
func signed(w uint32, low, bits int) int64 {
	return int64(int32(w<<(32-low-bits)) >> (32 - bits))
}

// prologueARM64 finds the BLS that ends the stack check, which begins by loading
// the guard and touches only the scratch registers R16, R17 and R27. The check of a huge
// frame has a BLO before that; see stacksplit in cmd/internal/obj/arm64/obj7.go.
func prologueARM64(c *Code) (int, bool) {
	const bls, blo = 0x54000009, 0x54000003
	if !c.Insts[0].effect.known {
		return 0, false
	}
	for i, inst := range c.Insts[:min(len(c.Insts), 8)] {
		w := binary.LittleEndian.Uint32(c.bytes[4*i:]) & 0xff00001f
		if inst.Flow != Next && w != blo {
			return i, w == bls
		}
	}
	return 0, false
}

func scanARM64(text []byte, at Addr, found func(Ref)) {
	for i := 0; i+4 <= len(text); i += 4 {
		from, w := at+Addr(i), binary.LittleEndian.Uint32(text[i:])
		if inst, _ := decodeARM64(text[i:], from); inst.Flow == Call || inst.Flow == Jump {
			found(Ref{From: from, To: inst.Target, Flow: inst.Flow})
		} else if page, ok := adrp(w, from); ok && i+8 <= len(text) {
			if add := binary.LittleEndian.Uint32(text[i+4:]); isAdd(add) {
				found(Ref{From: from, To: page + Addr(add>>10&0xfff)})
			}
		}
	}
}

// adrp returns the page that an ADRP names. The next instruction adds the rest.
func adrp(w uint32, at Addr) (page Addr, ok bool) {
	return at&^0xfff + Addr((signed(w, 5, 19)<<2|int64(w>>29&3))<<12), w&0x9f000000 == 0x90000000
}

func isAdd(w uint32) bool { return w&0xffc00000 == 0x91000000 }

func loadARM64(code []byte, inst Inst, previous load) load {
	w := binary.LittleEndian.Uint32(code)
	l := load{sets: true, reg: Reg(w & 31)}
	low := uint64(w >> 10 & 0xfff)
	based := previous.sets && Reg(w>>5&31) == previous.reg
	page, isPage := adrp(w, inst.Addr)
	switch {
	case isPage:
		l.value = uint64(page)
	case based && isAdd(w):
		l.value = previous.value + low
		l.data = Addr(l.value)
	case based && w&0x3f000000 == 0x39000000: // LDR or STR, whose offset counts in its own width
		return load{data: Addr(previous.value + low<<(w>>30))}
	case w&0xffe00000 == 0xd2800000: // MOVZ
		l.value = uint64(w >> 5 & 0xffff)
	case w&0xff8003e0 == 0xb20003e0: // ORR of zero with a mask
		x, _ := arm64asm.Decode(code)
		for _, arg := range x.Args {
			if mask, ok := arg.(arm64asm.Imm64); ok {
				l.value = mask.Imm
			}
		}
	default:
		return load{}
	}
	return l
}
