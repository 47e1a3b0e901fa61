package plan

import (
	"slices"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// maxTailCalls bounds how far a result is followed through callers that return it.
const maxTailCalls = 4

// exitsInCallers finds a place after each call where the results can still be
// read. It is all or nothing, since the function's own returns would fire for
// every caller.
func (b *builder) exitsInCallers(h *Hook, calls []call) ([]probe, bool) {
	if b.file.Arch.CallPush == 0 { // its own returns are emulated
		return nil, false
	}
	results := h.results()
	var probes []probe
	for _, c := range calls {
		found, ok := b.emulatedExits(h, c, insn.NewWalk(results), maxTailCalls)
		if !ok {
			// A stepped probe here costs what one on a RET would, but only
			// this caller pays it.
			w := insn.NewWalk(results)
			at, plain := w.First(c.code, c.index+1)
			found, ok = b.exitAt(h, c, at, w)
			if !ok || !plain {
				return nil, false
			}
		}
		probes = append(probes, found...)
	}
	return probes, true
}

// emulatedExits follows the results to the first emulated instruction after a
// call or, where the caller returns at once, after each call of the caller.
func (b *builder) emulatedExits(h *Hook, c call, w *insn.ResultTracker, tails int) ([]probe, bool) {
	at, ok := w.Advance(c.code, c.index+1)
	if !ok {
		return nil, false
	}
	if at.Flow != insn.Return {
		return b.exitAt(h, c, at, w)
	}
	outer, known := b.allCalls(c.caller)
	if !known || tails == 0 {
		return nil, false
	}
	if !b.guards(c, h) || !b.endsThereToo(c.caller, outer, tails-1) {
		return nil, false
	}
	w.Popped += b.file.Arch.CallPush
	w.Joined, w.InOuterCaller = false, true
	var probes []probe
	for _, c := range outer {
		found, ok := b.emulatedExits(h, c, w.Clone(), tails-1)
		if !ok {
			return nil, false
		}
		probes = append(probes, found...)
	}
	return probes, true
}

// endsThereToo reports whether the span of fn, like the one that it returns the
// result of, ends at emulated sites after its calls. Were it to end any sooner,
// the inner span would still be open and would be taken for unwound.
func (b *builder) endsThereToo(fn gobin.Func, calls []call, tails int) bool {
	for _, pr := range b.probed {
		if pr.fn.Entry != fn.Entry || !pr.hook.Waits {
			continue
		}
		for _, c := range calls {
			if _, ok := b.emulatedExits(pr.hook, c, insn.NewWalk(pr.hook.results()), tails); !ok {
				return false
			}
		}
	}
	return true
}

// results lists what must survive from a return to its exit site.
func (h *Hook) results() (pieces []insn.Piece) {
	for _, v := range h.values {
		if v.result && v.formula == "" {
			pieces = append(pieces, v.pieces()...)
		}
	}
	return pieces
}

func (b *builder) exitAt(h *Hook, c call, at insn.Inst, w *insn.ResultTracker) ([]probe, bool) {
	p, ok := b.probe(at, AfterCall, h, w.Popped+b.file.Arch.CallPush, w.Find)
	p.shared = w.Joined || w.InOuterCaller
	return []probe{p}, ok && (!w.Joined || b.guards(c, h))
}

// guards reports whether an exit of h in this caller may be a place that other
// paths reach too. Such a hit is harmless unless a panic has left the span open.
// But then the caller is entered anew first, and if that is seen, it closes the span.
func (b *builder) guards(c call, h *Hook) bool {
	tier, entered := b.entered[c.caller.Entry]
	return entered && tier <= h.Tier
}

// markEnds lets the root's exits count the cycles, if each hit of them is the return of a cycle.
func (b *builder) markEnds() {
	var exits []insn.Addr
	for _, p := range b.rootProbes {
		isExit := p.verb == AfterCall || p.verb == AtRet
		if isExit {
			exits = append(exits, p.at.Addr)
		}
		takesSomeCallers := p.callers != nil && !p.exhaustive || p.verb == Enter && len(p.hook.Span.From) > 0
		if p.shared || takesSomeCallers {
			return
		}
	}
	enters := func(a Action) bool { return a.Verb != AfterCall && a.Verb != AtRet }
	if slices.ContainsFunc(exits, func(at insn.Addr) bool { return slices.ContainsFunc(b.sites[at].Actions, enters) }) {
		return
	}
	for _, at := range exits {
		site := b.sites[at]
		site.Ends = true
		b.sites[at] = site
	}
	b.plan.CountsByExits = len(exits) > 0
}
