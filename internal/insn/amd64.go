package insn

import (
	"bytes"
	"encoding/binary"
	"errors"

	"golang.org/x/arch/x86/x86asm"
)

// Registers of amd64. IP has no encoding; it takes the next free number.
const (
	ax Reg = iota
	cx
	dx
	bx
	sp
	_ // BP
	si
	di
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	_ // R15
	ip
)

// AMD64 follows cmd/compile/abi-internal.md.
var AMD64 = &Arch{
	Name: "amd64", SP: sp, G: r14, PC: ip, CallPush: 8,
	Args: []Reg{ax, bx, cx, di, si, r8, r9, r10, r11}, FloatArgs: 15,
	regNames: []string{"AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI"},
	decode:   decodeAMD64, prologue: prologueAMD64, scan: scanAMD64, load: loadAMD64,
}

const (
	opPushBP    = 0x55
	opNop       = 0x90
	opCall      = 0xe8
	opJump      = 0xe9
	opShortJump = 0xeb
	opTwoBytes  = 0x0f // The opcode goes on in the next byte.
)

var vzeroupper = []byte{0xc5, 0xf8, 0x77}

func decodeAMD64(code []byte, at Addr) (Inst, error) {
	if bytes.HasPrefix(code, vzeroupper) { // x86asm wrongly counts the next byte as a part of it.
		return Inst{Addr: at, Len: len(vzeroupper), unprobeable: true}, nil
	}
	x, err := x86asm.Decode(code, 64)
	if err != nil {
		return Inst{}, err
	}
	if x.Op == 0 { // x86asm returns this for ENDBR64 and ADCX, with a wrong length of 1.
		return Inst{}, errors.New("unrecognized instruction")
	}
	inst := Inst{Addr: at, Len: x.Len, unprobeable: unprobeableAMD64(x)}
	if !inst.unprobeable || x.Op == x86asm.NOP { // A NOP is passed over, and never probed.
		inst.effect = effectAMD64(x)
	}
	rel, direct := x.Args[0].(x86asm.Rel)
	if direct {
		inst.Target = inst.End() + Addr(int64(rel))
	}
	switch {
	case x.Op == x86asm.RET:
		inst.Flow = Return
	case x.Op == x86asm.CALL && direct:
		inst.Flow = Call
	case x.Op == x86asm.CALL:
		inst.Flow = IndirectCall
	case x.Op == x86asm.JMP && direct:
		inst.Flow = Jump
	case x.Op == x86asm.JMP:
		inst.Flow = IndirectJump
	case direct:
		inst.Flow = Branch
	}
	inst.Emulated = isEmulatedAMD64(code)
	return inst, nil
}

// isEmulatedAMD64 reports whether arch/x86/kernel/uprobes.c emulates the instruction with which
// code begins. With a prefix some kernels refuse these, and longer NOPs are emulated only from Linux 6.16.
func isEmulatedAMD64(code []byte) bool {
	const shortBranches, longBranches = 0x70, 0x80 // The low four bits are the condition.
	switch code[0] {
	case opPushBP, opNop, opCall, opJump, opShortJump:
		return true
	case opTwoBytes:
		return code[1]&0xf0 == longBranches
	default:
		return code[0]&0xf0 == shortBranches
	}
}

// unprobeableAMD64 follows is_prefix_bad and the tables of good opcodes in arch/x86/kernel/uprobes.c.
// That file also goes by the opcode byte alone, and so takes some VEX instructions for
// jumps, and XCHG R8, AX for a NOP.
func unprobeableAMD64(x x86asm.Inst) bool {
	for _, p := range x.Prefix {
		switch p &^ (x86asm.PrefixImplicit | x86asm.PrefixIgnored | x86asm.PrefixInvalid) {
		case x86asm.PrefixLOCK, x86asm.PrefixES, x86asm.PrefixCS, x86asm.PrefixSS, x86asm.PrefixDS,
			x86asm.PrefixVEX2Bytes, x86asm.PrefixVEX3Bytes:
			return true
		}
	}
	switch x.Op {
	case x86asm.XCHG, x86asm.INT, x86asm.UD2, x86asm.HLT, x86asm.SYSCALL:
		return true
	default:
		return false
	}
}

func effectAMD64(x x86asm.Inst) effect {
	dst, dstOK := operand(x, 0)
	if src, ok := stackAddress(x); ok && dstOK && !dst.Stack && dst.Size == 8 {
		return effect{known: true, writes: true, dst: dst, takesAddress: true, src: Piece{Loc: src}}
	}
	switch x.Op {
	case x86asm.NOP:
		return effect{known: true, nop: true}
	case x86asm.TEST, x86asm.CMP, x86asm.BT:
		return effect{known: true}
	case x86asm.MOV, x86asm.MOVZX:
		src, srcOK := operand(x, 1)
		return effect{known: dstOK, writes: true, dst: dst, copies: srcOK, src: src}
	case x86asm.MOVUPS:
		if store, ok := indirectStore(x); ok {
			return store
		}
		// No result is followed into a vector register, so a load of one changes nothing that matters.
		_, isLoad := x.Args[0].(x86asm.Reg)
		return effect{known: dstOK || isLoad, writes: !isLoad, dst: dst}
	case x86asm.POP:
		return effect{known: dstOK && !dst.Stack, writes: true, dst: dst, pop: 8}
	case x86asm.ADD, x86asm.SUB:
		if n, ok := x.Args[1].(x86asm.Imm); ok && x.Args[0] == x86asm.RSP {
			if x.Op == x86asm.SUB { // SUB $-128 is shorter than ADD $128
				n = -n
			}
			return effect{known: n > 0, pop: int(n)}
		}
		return effect{known: dstOK, writes: true, dst: dst}
	case x86asm.LEA, x86asm.XOR, x86asm.AND, x86asm.OR, x86asm.INC, x86asm.DEC, x86asm.NEG, x86asm.NOT,
		x86asm.SHL, x86asm.SHR, x86asm.SAR, x86asm.MOVSX, x86asm.MOVSXD, x86asm.SETE, x86asm.SETNE:
		return effect{known: dstOK, writes: true, dst: dst}
	default:
		return effect{}
	}
}

// stackAddress returns the place on the stack whose address an instruction copies, if it does.
func stackAddress(x x86asm.Inst) (Loc, bool) {
	if x.Op == x86asm.MOV && x.Args[1] == x86asm.RSP {
		return Loc{Stack: true}, true
	}
	m, isMemory := x.Args[1].(x86asm.Mem)
	isOnStack := isMemory && m.Base == x86asm.RSP && m.Index == 0 && m.Segment == 0
	return Loc{Stack: true, Offset: int(int32(m.Disp))}, x.Op == x86asm.LEA && isOnStack
}

// indirectStore returns the effect of a store at a fixed distance from the address in a register other
// than SP. That is how Go 1.26 copies a struct, even within the stack.
func indirectStore(x x86asm.Inst) (effect, bool) {
	m, isMemory := x.Args[0].(x86asm.Mem)
	hasBase := m.Base >= x86asm.RAX && m.Base <= x86asm.R15 && m.Base != x86asm.RSP
	if !isMemory || !hasBase || m.Index != 0 || m.Segment != 0 || x.MemBytes == 0 {
		return effect{}, false
	}
	dst := Piece{Loc{Stack: true, Offset: int(int32(m.Disp))}, x.MemBytes}
	return effect{known: true, writes: true, dst: dst, isIndirect: true, base: Reg(m.Base - x86asm.RAX)}, true
}

// operand returns an argument that is the low bytes of a general register, or
// a fixed place on the stack.
func operand(x x86asm.Inst, i int) (Piece, bool) {
	switch a := x.Args[i].(type) {
	case x86asm.Mem:
		onStack := a.Base == x86asm.RSP && a.Index == 0 && a.Segment == 0
		return Piece{Loc{Stack: true, Offset: int(int32(a.Disp))}, x.MemBytes}, onStack && x.MemBytes > 0
	case x86asm.Reg:
		for _, r := range [...]struct {
			first, last x86asm.Reg
			number      Reg
			size        int
		}{
			{x86asm.AL, x86asm.BL, ax, 1}, {x86asm.SPB, x86asm.R15B, sp, 1},
			{x86asm.AX, x86asm.R15W, ax, 2}, {x86asm.EAX, x86asm.R15L, ax, 4}, {x86asm.RAX, x86asm.R15, ax, 8},
		} {
			if a >= r.first && a <= r.last {
				return Piece{Loc{Reg: r.number + Reg(a-r.first)}, r.size}, true
			}
		}
	}
	return Piece{}, false
}

// prologueAMD64 finds the PUSH BP that follows the stack check. The check
// touches only the scratch registers R12 and R13.
func prologueAMD64(c *Code) (int, bool) {
	for i, inst := range c.Insts {
		e := inst.effect
		switch {
		case i > 0 && c.jumpTargets[inst.Addr]:
			return 0, false
		case inst.Emulated && inst.Flow == Next && !e.known: // Only PUSH BP fits this.
			return i, i > 0 || !c.jumpTargets[inst.Addr]
		case inst.Flow == Branch:
		case !e.known || e.pop != 0:
			return 0, false
		case e.writes && e.dst.Loc != (Loc{Reg: r12}) && e.dst.Loc != (Loc{Reg: r13}):
			return 0, false
		}
	}
	return 0, false
}

// scanAMD64 leaves the search for each opcode to IndexByte, which takes 32 bytes at a time.
func scanAMD64(text []byte, at Addr, found func(Ref)) {
	const opLEA = 0x8d
	for op, flow := range map[byte]Flow{opCall: Call, opJump: Jump, opLEA: Next} {
		for i := 0; ; i++ {
			skip := bytes.IndexByte(text[i:], op)
			if skip < 0 {
				break
			}
			i += skip
			start, end := i, i+5
			if op == opLEA {
				start, end = i-1, i+6
			}
			if start < 0 || end > len(text) {
				continue
			}
			if op != opLEA || isRelativeLEA(text[start:]) {
				distance := int32(binary.LittleEndian.Uint32(text[end-4:]))
				found(Ref{From: at + Addr(start), To: at + Addr(end) + Addr(distance), Flow: flow})
			}
		}
	}
}

// isRelativeLEA reports whether the bytes around an LEA's opcode make it LEAQ d(IP).
func isRelativeLEA(code []byte) bool {
	rex, modRM := code[0], code[2]
	return rex&0xfb == 0x48 && modRM&0xc7 == 0x05
}

func loadAMD64(code []byte, inst Inst, _ load) (l load) {
	x, _ := x86asm.Decode(code[:inst.Len], 64) // what fails to decode has no operands
	for _, arg := range x.Args {
		if m, ok := arg.(x86asm.Mem); ok && m.Base == x86asm.RIP {
			l.data = inst.End() + Addr(int32(m.Disp))
		}
	}
	dst, ok := operand(x, 0)
	l.reg = dst.Reg
	ok = ok && !dst.Stack && dst.Size >= 4
	if n, constant := x.Args[1].(x86asm.Imm); constant && x.Op == x86asm.MOV {
		l.sets, l.value = ok, uint64(n)
	} else if x.Op == x86asm.LEA && l.data != 0 {
		l.sets, l.value = ok, uint64(l.data)
	}
	return l
}
