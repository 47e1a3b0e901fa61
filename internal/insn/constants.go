package insn

// A load is what one instruction does with constants and addresses of data.
type load struct {
	// If sets is true, reg now holds value.
	sets  bool
	reg   Reg
	value uint64
	// data, unless 0, is an address that the instruction takes, reads or writes.
	data Addr
}

// loads visits each instruction in order of address, until visit returns false.
func (c *Code) loads(visit func(Inst, load) bool) {
	var previous load
	for _, inst := range c.Insts {
		previous = c.arch.load(c.bytes[inst.Addr-c.Insts[0].Addr:], inst, previous)
		if !visit(inst, previous) {
			return
		}
	}
}

// DataRefs returns the addresses of the variables and constants that a function uses.
func (c *Code) DataRefs() (refs []Addr) {
	c.loads(func(_ Inst, l load) bool {
		if l.data != 0 {
			refs = append(refs, l.data)
		}
		return true
	})
	return refs
}

// ConstantString returns where the string lies that a function returns, if it does
// nothing else.
func (c *Code) ConstantString() (at Addr, length uint64, ok bool) {
	regs := map[Reg]uint64{}
	c.loads(func(inst Inst, l load) bool {
		ok = inst.Flow == Return
		if l.sets {
			regs[l.reg] = l.value
		}
		return l.sets || inst.effect.nop
	})
	at, length = Addr(regs[c.arch.Args[0]]), regs[c.arch.Args[1]]
	return at, length, ok && at != 0 && length != 0
}
