package oracle

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

var rootKind = fnSchedule.kind

// checkSummary checks the final summary.
func (ck *checker) checkSummary(s *cycle.Summary) {
	cycles := ck.all.total(rootKind, "").calls
	count(ck.score, "cycles", nil, s.Cycles, s.CycleGaps() == 0, cycles)
	equal(ck.score, "cycles", label{"kept"}, s.Kept, uint64(len(ck.cycles)))
	for tier := range cycle.NumTiers {
		ck.checkCoverage(s, tier)
	}
	for i := range s.Operations {
		ck.checkOperation(&s.Operations[i])
	}
	for name, total := range s.Counters {
		if total.Sum.Known && !total.Estimated {
			whole := total.Cycles == s.Cycles && s.CycleGaps() == 0
			count(ck.score, "counter total", label{name}, total.Sum.N, whole, ck.all.counter(name))
		}
	}
}

func (p *period) counter(name cycle.Counter) (sum truthRange) {
	for _, c := range p.cycles {
		sum.add(float64(c.counters()[name]), p.certain[c.root])
	}
	return sum
}

// slowCycles counts the cycles that had ended at endedBy and took longer than threshold, with the probes' cost.
func (p *period) slowCycles(threshold time.Duration, endedBy bpf.Ktime) (n truthRange) {
	for _, c := range p.cycles {
		if c.root.end.Sub(c.root.start) > threshold && c.root.end <= endedBy {
			n.add(1, p.certain[c.root])
		}
	}
	return n
}

// checkCoverage checks that no more is said to be seen than the gate let through.
func (ck *checker) checkCoverage(s *cycle.Summary, tier cycle.Tier) {
	about := label{"tier", tier}
	coverage := s.Coverage(tier)
	var armedThroughout truthRange
	missed := false
	for _, c := range ck.all.cycles {
		if ck.truth.armedThroughout(c.root) > tier {
			armedThroughout.add(1, true)
		} else if ck.all.certain[c.root] {
			missed = true
		}
	}
	count(ck.score, "coverage", about, coverage.Traced, false, armedThroughout)
	if coverage.Gaps == 0 {
		ck.denial("coverage", append(about, "has no gap"), missed)
	}
	if ck.ideal {
		equal(ck.score, "ideal run", about, coverage.Gaps, 0)
	}
}

// armedThroughout returns how many tiers were armed for all of a root's own call.
func (t *truth) armedThroughout(root *call) (tiers cycle.Tier) {
	for _, a := range t.armings {
		switch {
		case a.at < root.start:
			tiers = a.tiers
		case a.at < root.returned:
			tiers = min(tiers, a.tiers)
		}
	}
	return tiers
}

func (ck *checker) checkOperation(op *cycle.Operation) {
	about := label{op.Title()}
	truth := ck.all.total(kind{op.Level, op.Phase}, "")
	if ck.ideal {
		equal(ck.score, "ideal run", about, op.Sampled, false)
	}
	count(ck.score, "operation", about, op.Calls(), !op.Sampled, truth.calls)
	allResultsKnown := !op.Sampled && op.Unknown == 0
	count(ck.score, "operation", append(about, "failures"), op.Failures, allResultsKnown, truth.failed)
	succeeded := truthRange{most: truth.calls.most - truth.failed.most}
	count(ck.score, "operation", append(about, "successes"), op.Successes, false, succeeded)
}

// checkedConsumers is how many of a ranking's first names are checked in full.
// Of the later names, checkRanking checks at most the calls and the latest attempt.
const checkedConsumers = 12

// countedWithin is the longest time from a cycle's end until it is counted. It is counted
// once its records have been read, and no call can follow it any more.
const countedWithin = 500 * time.Millisecond

// forBreakdown returns a checker with the truth of the time that a breakdown covers.
func (ck *checker) forBreakdown(b *cycle.Breakdown) *checker {
	narrowed := *ck
	if b.Since > 0 {
		start := after(attachAt, b.Since)
		narrowed.all = ck.truth.since(after(start, -countedWithin), start)
	}
	narrowed.timed = narrowed.all.timed()
	return &narrowed
}

// checkBreakdown checks a breakdown's counts against all that happened, and its shares against the timed cycles.
func (ck *checker) checkBreakdown(b *cycle.Breakdown) {
	whole := ck.timed.total(rootKind, "").time
	for _, k := range b.Kinds {
		key := kind{k.Level, k.Phase}
		ck.figure("share of a kind", label{key}, k.Share, ck.timed.outermostTime(key).dividedBy(whole))
	}
	for i := range b.Rankings {
		ck.checkRanking(&b.Rankings[i])
	}
	for i := range b.Reasons {
		ck.checkReason(&b.Reasons[i])
	}
	for _, r := range b.Repeats {
		ck.checkRepeat(&r)
	}
	if failed := b.FailedBindings; failed != nil {
		ck.figure("failed bindings", nil, failed.Count, ck.all.total(fnBinding.kind, "").failed)
		ck.text("failed bindings", nil, failed.Error, reasonDenied)
	} else if ck.ideal {
		ck.denial("failed bindings", nil, ck.all.total(fnBinding.kind, "").failed.most > 0)
	}
}

// outermostTime returns the time of a kind's calls. A call inside another of the same kind is not counted again.
func (p *period) outermostTime(k kind) truthRange {
	t := p.total(k, "")
	if k.level == "queue" {
		return t.own
	}
	return t.time
}

// kindsOf lists the kinds whose calls a ranking holds.
func (ck *checker) kindsOf(r *cycle.Ranking) (kinds []kind) {
	for _, k := range ck.header.Kinds {
		key := kind{k.Level, k.Phase}
		hasNames := k.Level != "pod" || key == fnBinding.kind
		if k.Level == r.Level && scopeOf(key) == r.Scope && hasNames {
			kinds = append(kinds, key)
		}
	}
	return kinds
}

func scopeOf(k kind) cycle.Scope {
	isPerNode := func(f *function) bool { return f.kind == k && f.tier == cycle.TierNode }
	switch {
	case slices.Contains([]string{"binding", "preBind", "bind"}, k.phase):
		return cycle.AfterCycles
	case slices.ContainsFunc(functions, isPerNode):
		return cycle.OnNodes
	default:
		return cycle.InCycles
	}
}

func (ck *checker) checkRanking(r *cycle.Ranking) {
	about := label{r.Level, r.Scope}
	kinds := ck.kindsOf(r)
	if ck.ideal {
		equal(ck.score, "ideal run", about, r.Gaps, 0)
	}
	hasNoGaps := r.Gaps == 0 && r.NameGaps == 0
	if r.Scope == cycle.InCycles && hasNoGaps && !ck.isRequestLevel(r.Level) {
		count(ck.score, "names", about, r.Names, true, ck.all.names(kinds))
	}
	for i := range r.Consumers {
		c := &r.Consumers[i]
		about := append(about, c.Name)
		ranksLow := i >= checkedConsumers
		if !isWhole(c.Name) || (ranksLow && r.Level == "node") {
			continue
		}
		ck.checkCalls(r, c, about)
		if c.Latest != nil {
			ck.checkAttempt(c.Name, c.Latest, about)
		}
		if ranksLow {
			continue
		}
		ck.checkTimes(r, c, about)
		hasAll := ck.ideal && (r.Above || ck.isRequestLevel(r.Level))
		count(ck.score, "placements", about, c.Placed, hasAll, ck.all.placed(c.Name))
		if c.Reason != "" && r.Gaps == 0 {
			ck.checkConsumerReason(c, about)
		}
	}
}

func (ck *checker) isRequestLevel(level string) bool { return level == ck.header.Levels.Request }

// names counts the distinct names of the calls of the given kinds.
func (p *period) names(kinds []kind) (n truthRange) {
	certain := map[string]bool{}
	for key, t := range p.byName {
		if slices.Contains(kinds, key.kind) {
			certain[key.name] = certain[key.name] || t.calls.least > 0
		}
	}
	for _, isCertain := range certain {
		n.add(1, isCertain)
	}
	return n
}

// placed counts the placements of a request, on a node, or below an application, a queue or a partition.
func (p *period) placed(name string) (n truthRange) {
	for _, c := range p.cycles {
		if c.node == "" {
			continue
		}
		matches := c.node == name || asShown(c.request) == name
		c.root.each(func(inner *call) {
			mayOwnPlacement := inner.level != "plugin" && inner.level != "node" && !inner.failed
			matches = matches || (mayOwnPlacement && asShown(inner.name) == name)
		})
		if matches {
			n.add(1, p.certain[c.root])
		}
	}
	return n
}

func (ck *checker) checkCalls(r *cycle.Ranking, c *cycle.Consumer, about label) {
	truth := ck.all.total(kind{r.Level, c.Phase}, c.Name)
	if c.Seen == 0 && c.Phase == "" {
		// The name was seen only in a placement, or in a cycle that does not count.
		for _, k := range ck.kindsOf(r) {
			truth.calls = truth.calls.plus(ck.all.total(k, c.Name).calls)
		}
	}
	ck.figure("calls of a name", about, c.Calls, truth.calls)
	count(ck.score, "calls of a name", append(about, "seen"), c.Seen, false, truth.calls)
	if ck.ideal && c.Seen > 0 && !r.NameGaps.Has(cycle.Folded) {
		equal(ck.score, "ideal run", about, c.Calls.Kind, cycle.Exact)
	}
	// A request's failures include those of its binding.
	if r.Level == rootKind.level {
		truth.failed = truth.failed.plus(ck.all.total(fnBinding.kind, c.Name).failed)
	}
	whole := ck.ideal && c.Calls.Kind == cycle.Exact
	count(ck.score, "failures of a name", about, c.Failed, whole, truth.failed)
}

func (ck *checker) checkTimes(r *cycle.Ranking, c *cycle.Consumer, about label) {
	truth := ck.all.total(kind{r.Level, c.Phase}, c.Name)
	ck.figure("time of a call", about, c.Each, truth.time.dividedBy(truth.calls))

	var own, whole truthRange
	if r.Scope == cycle.InCycles {
		for _, k := range ck.kindsOf(r) {
			own = own.plus(ck.timed.total(k, c.Name).own)
		}
		ck.figure("share of a name", about, c.Share, own.dividedBy(ck.timed.total(rootKind, "").time))
		return
	}
	// The other scopes' shares are of the calls that were seen, so they can be checked only if every call was seen.
	if r.Gaps == 0 && r.NameGaps == 0 {
		for _, k := range ck.kindsOf(r) {
			own = own.plus(ck.all.total(k, c.Name).time)
			whole = whole.plus(ck.all.total(k, "").time)
		}
		ck.figure("share on nodes or after cycles", about, c.Share, own.dividedBy(whole))
	}
}
