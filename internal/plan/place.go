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
	// shared is set on an exit that paths without a call reach too.
	shared bool
}

// probe returns an action with its reads, unless a value is lost at that place.
func (b *builder) probe(at insn.Inst, verb Verb, h *Hook, depth int, find locator) (probe, bool) {
	p := probe{at: at, verb: verb, hook: h, depth: depth, reads: map[Slot]Read{}, arch: b.file.Arch}
	for slot, v := range h.values {
		if v.result == (verb == Enter) || v.formula != "" {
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

// place chooses the probes of one span.
func (b *builder) place(pr probed) (probes []probe, err error) {
	split := b.split(pr.fn)
	calls, known := b.allCalls(pr.fn)
	if split {
		calls, err = b.ownCalls(pr)
		if err != nil {
			return nil, err
		}
		known = true
	}

	inCallers := false
	if pr.hook.Waits {
		if known && !b.Plain {
			probes, inCallers = b.exitsInCallers(pr.hook, calls)
		}
		if !inCallers {
			probes, err = b.exitsAtReturns(pr)
			if err != nil {
				return nil, err
			}
		}
	}

	if pr.span.After != "" {
		entries, err := b.entriesAfterWait(pr)
		return append(probes, entries...), err
	}
	// The CALL itself is emulated, and other callers then pay nothing.
	if split && !b.Plain {
		for _, c := range calls {
			probes = append(probes, b.inPlace(c.inst(), Enter, pr.hook, 0))
		}
		return probes, nil
	}
	entry, err := b.entry(pr.fn)
	if err != nil {
		return nil, err
	}
	enter := b.inPlace(entry.Site, Enter, pr.hook, b.file.Arch.CallPush)
	if split || inCallers && b.callers[pr.fn.Entry].Reflected {
		enter.callers, enter.exhaustive = calls, !split
	}
	probes = append(probes, enter)
	for _, at := range entry.Retries {
		probes = append(probes, probe{at: at, verb: Retry, hook: pr.hook})
	}
	return probes, nil
}

func (b *builder) exitsAtReturns(pr probed) ([]probe, error) {
	code, err := b.decode(pr.fn)
	if err != nil {
		return nil, err
	}
	returns, err := code.Returns()
	if err == nil && len(returns) == 0 {
		err = errors.New("it never returns")
	}
	var probes []probe
	for _, at := range returns {
		probes = append(probes, b.inPlace(at, AtRet, pr.hook, b.file.Arch.CallPush))
	}
	return probes, err
}

// entriesAfterWait returns the probes at which a root begins that first waits for work.
func (b *builder) entriesAfterWait(pr probed) (probes []probe, _ error) {
	code, err := b.decode(pr.fn)
	if err != nil {
		return nil, err
	}
	waits := b.file.Match(b.pattern(pr.span.After))
	for i, inst := range code.Insts {
		isWait := func(fn gobin.Func) bool { return fn.Entry == inst.Target }
		if inst.Flow != insn.Call || !slices.ContainsFunc(waits, isWait) {
			continue
		}
		at, ok := code.AfterCall(i)
		if !ok {
			return nil, fmt.Errorf("no place after its call of %s is safe to probe", pr.span.After)
		}
		pushed := b.file.Arch.CallPush + b.file.FrameSize(pr.fn, at.Addr)
		probes = append(probes, b.inPlace(at, Enter, pr.hook, pushed))
	}
	if len(probes) == 0 {
		return nil, fmt.Errorf("it has no direct call of %s, after which it should begin", pr.span.After)
	}
	return probes, nil
}
