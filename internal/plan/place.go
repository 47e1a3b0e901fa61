package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// A probe is one action at one instruction, before sites are shared.
type probe struct {
	at    insn.Inst
	verb  Verb
	hook  *Hook
	depth int
	reads map[Slot]Read
	// callers, if any, are the only calls that count.
	callers    []call
	exhaustive bool
	arch       *insn.Arch
	// shared is set on an exit that can also be reached without making the call.
	shared bool
}

// probe returns an action with its reads, unless a value is lost at that place.
func (b *builder) probe(at insn.Inst, verb Verb, h *Hook, depth int, find locator) (probe, bool) {
	p := probe{at: at, verb: verb, hook: h, depth: depth, reads: map[Slot]Read{}, arch: b.file.Arch}
	for slot, v := range h.values {
		// An entry reads the arguments, and an exit the results.
		isReadHere := v.result != (verb == Enter)
		if !isReadHere || v.formula != "" {
			continue
		}
		r, ok := v.read(b.file.Arch, find)
		if !ok {
			return probe{}, false
		}
		p.reads[Slot(slot)] = r
	}
	return p, true
}

// inPlace returns a probe where the call's values lie as the ABI has them, and
// the stack pointer is below the caller's by pushed.
func (b *builder) inPlace(at insn.Inst, verb Verb, h *Hook, pushed int) probe {
	p, _ := b.probe(at, verb, h, b.file.Arch.CallPush-pushed, shifted(pushed))
	return p
}

func (b *builder) entry(fn gobin.Func) (insn.Entry, error) {
	code, err := b.decode(fn)
	if err != nil {
		return insn.Entry{}, err
	}
	if b.Plain {
		return code.PlainEntry()
	}
	return code.TunedEntry()
}

// place chooses the probes of one span in one function.
func (b *builder) place(sel selection) (exits []probe, err error) {
	calls, known := b.allCalls(sel.fn)
	if b.isSplit(sel.fn) {
		calls, err = b.ownCalls(sel)
		if err != nil {
			return nil, err
		}
		known = true
	}

	inCallers := false
	if sel.hook.Waits && known && !b.Plain {
		exits, inCallers = b.exitsInCallers(sel.hook, calls)
	}
	if sel.hook.Waits && !inCallers {
		exits, err = b.exitsAtReturns(sel)
		if err != nil {
			return nil, err
		}
	}
	entries, err := b.entries(sel, calls, inCallers)
	if err != nil {
		return nil, err
	}
	return append(exits, entries...), nil
}

// entries returns the probes that see a span's calls begin.
func (b *builder) entries(sel selection, calls []call, exitsAreInCallers bool) (probes []probe, _ error) {
	if sel.span.After != "" {
		return b.entriesAfterWait(sel)
	}
	split := b.isSplit(sel.fn)
	// The CALL itself is emulated, and other callers then pay nothing.
	if split && !b.Plain {
		for _, c := range calls {
			probes = append(probes, b.inPlace(c.inst(), Enter, sel.hook, 0))
		}
		return probes, nil
	}
	entry, err := b.entry(sel.fn)
	if err != nil {
		return nil, err
	}
	enter := b.inPlace(entry.Site, Enter, sel.hook, b.file.Arch.CallPush)
	// A call by reflect would return to a place that has no exit.
	mayMissExit := exitsAreInCallers && b.callers[sel.fn.Entry].Reflected
	if split || mayMissExit {
		enter.callers = calls
		enter.exhaustive = !split
	}
	probes = append(probes, enter)
	for _, at := range entry.Retries {
		probes = append(probes, probe{at: at, verb: Retry, hook: sel.hook})
	}
	return probes, nil
}

func (b *builder) exitsAtReturns(sel selection) ([]probe, error) {
	code, err := b.decode(sel.fn)
	if err != nil {
		return nil, err
	}
	returns, err := code.Returns()
	if err == nil && len(returns) == 0 {
		err = errors.New("it never returns")
	}
	var probes []probe
	for _, at := range returns {
		probes = append(probes, b.inPlace(at, AtRet, sel.hook, b.file.Arch.CallPush))
	}
	return probes, err
}

// entriesAfterWait returns the entries of a root that first waits for work: one after each such wait.
func (b *builder) entriesAfterWait(sel selection) (probes []probe, _ error) {
	code, err := b.decode(sel.fn)
	if err != nil {
		return nil, err
	}
	waits := b.file.Match(b.pattern(sel.span.After))
	for i, inst := range code.Insts {
		isWait := func(fn gobin.Func) bool { return fn.Entry == inst.Target }
		if inst.Flow != insn.Call || !slices.ContainsFunc(waits, isWait) {
			continue
		}
		at, ok := code.AfterCall(i)
		if !ok {
			return nil, fmt.Errorf("no instruction after its call of %s is safe to probe", sel.span.After)
		}
		pushed := b.file.Arch.CallPush + b.file.FrameSize(sel.fn, at.Addr)
		probes = append(probes, b.inPlace(at, Enter, sel.hook, pushed))
	}
	if len(probes) == 0 {
		return nil, fmt.Errorf("it has no direct call of %s, which its after key names", sel.span.After)
	}
	return probes, nil
}
