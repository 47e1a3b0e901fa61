package plan

import (
	"slices"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// maxTailCalls bounds how far a result is followed through callers that return it.
const maxTailCalls = 4

// exitsInCallers finds a place after each call where the results can still be read. It fails
// unless every call has one: a probe on the function's own returns would fire for all
// callers, so the two kinds of exit cannot be mixed.
func (b *builder) exitsInCallers(h *Hook, calls []call) ([]probe, bool) {
	if b.file.Arch.CallPush == 0 { // On arm64 the function's own returns are emulated.
		return nil, false
	}
	results := h.results()
	var probes []probe
	for _, c := range calls {
		found, ok := b.emulatedExits(h, c, insn.NewResultTracker(results), maxTailCalls)
		if !ok {
			// A stepped probe here costs what one on a RET would, but only
			// this caller pays it.
			w := insn.NewResultTracker(results)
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
	if !b.allowsSharedExit(c, h) || !b.endsInCallersToo(c.caller, outer, tails-1) {
		return nil, false
	}
	w.Popped += b.file.Arch.CallPush
	w.Joined = false
	w.InOuterCaller = true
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

// endsInCallersToo reports whether every span of fn ends at emulated sites in the callers of fn.
// An inner span may end there only if they do. If a span of fn ended sooner, the inner
// span would still be open, and would be taken for one that a panic had unwound.
func (b *builder) endsInCallersToo(fn gobin.Func, calls []call, tails int) bool {
	for _, sel := range b.selections {
		if sel.fn.Entry != fn.Entry || !sel.hook.Waits {
			continue
		}
		for _, c := range calls {
			if _, ok := b.emulatedExits(sel.hook, c, insn.NewResultTracker(sel.hook.results()), tails); !ok {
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
	return []probe{p}, ok && (!w.Joined || b.allowsSharedExit(c, h))
}

// allowsSharedExit reports whether an exit of h in this caller may be a place that other
// paths reach too. A hit by another path is harmless unless a panic has left the span open.
// In that case the caller is entered again first, and a probe on its entry closes the span.
func (b *builder) allowsSharedExit(c call, h *Hook) bool {
	tier, entered := b.entryTiers[c.caller.Entry]
	return entered && tier <= h.Tier
}

// markCycleEnds lets the root's exits count the cycles, if each hit of them is the end of a cycle.
func (b *builder) markCycleEnds() {
	var exits []insn.Addr
	for _, p := range b.rootProbes {
		if p.shared || p.takesSomeCallers() {
			return
		}
		if p.verb.isExit() {
			exits = append(exits, p.at.Addr)
		}
	}
	isNotExit := func(a Action) bool { return !a.Verb.isExit() }
	for _, at := range exits {
		if slices.ContainsFunc(b.sites[at].Actions, isNotExit) {
			return
		}
	}
	for _, at := range exits {
		site := b.sites[at]
		site.Ends = true
		b.sites[at] = site
	}
	b.plan.CountsByExits = len(exits) > 0
}

// takesSomeCallers reports whether the probe's span leaves out some calls of its function.
func (p probe) takesSomeCallers() bool {
	checksCaller := p.callers != nil && !p.exhaustive
	hasFrom := p.verb == Enter && len(p.hook.Span.From) > 0
	return checksCaller || hasFrom
}
