package oracle

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

var rootKind = fnSchedule.kind

// checkSummary checks the final one.
func (j *judge) checkSummary(s *cycle.Summary) {
	cycles := j.all.total(rootKind, "").calls
	count(j.score, "cycles", nil, s.Cycles, s.CycleGaps() == 0, cycles)
	equal(j.score, "cycles", label{"kept"}, s.Kept, uint64(len(j.cycles)))
	for tier := range cycle.NumTiers {
		j.checkCoverage(s, tier)
	}
	for i := range s.Operations {
		j.checkOperation(&s.Operations[i])
	}
	for name, total := range s.Counters {
		if total.Sum.Known && !total.Estimated {
			whole := total.Cycles == s.Cycles && s.CycleGaps() == 0
			count(j.score, "counter total", label{name}, total.Sum.N, whole, j.all.counter(name))
		}
	}
}

func (p *period) counter(name cycle.Counter) (sum truthRange) {
	for _, c := range p.cycles {
		sum.add(float64(c.counters()[name]), p.certain[c.root])
	}
	return sum
}

// slowCycles counts those that took longer than a threshold, as probes would time them, and ended by some time.
func (p *period) slowCycles(threshold time.Duration, by bpf.Ktime) (n truthRange) {
	for _, c := range p.cycles {
		if c.root.end.Sub(c.root.start) > threshold && c.root.end <= by {
			n.add(1, p.certain[c.root])
		}
	}
	return n
}

// checkCoverage checks that no more is said to be seen than the gate let through.
func (j *judge) checkCoverage(s *cycle.Summary, tier cycle.Tier) {
	about, coverage := label{"tier", tier}, s.Coverage(tier)
	var armedThroughout truthRange
	missed := false
	for _, c := range j.all.cycles {
		if j.truth.armedThroughout(c.root) > tier {
			armedThroughout.add(1, true)
		} else if j.all.certain[c.root] {
			missed = true
		}
	}
	count(j.score, "coverage", about, coverage.Traced, false, armedThroughout)
	if coverage.Gaps == 0 {
		j.denial("coverage", append(about, "has no gap"), missed)
	}
	if j.ideal {
		equal(j.score, "ideal run", about, coverage.Gaps, 0)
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

func (j *judge) checkOperation(op *cycle.Operation) {
	about, truth := label{op.Title()}, j.all.total(kind{op.Level, op.Phase}, "")
	if j.ideal {
		equal(j.score, "ideal run", about, op.Sampled, false)
	}
	count(j.score, "operation", about, op.Calls(), !op.Sampled, truth.calls)
	count(j.score, "operation", append(about, "failures"), op.Failures, !op.Sampled && op.Unknown == 0, truth.failed)
	succeeded := truthRange{most: truth.calls.most - truth.failed.most}
	count(j.score, "operation", append(about, "successes"), op.Successes, false, succeeded)
}

// checkedConsumers is how many of a ranking are checked, but for their calls.
const checkedConsumers = 12

// countedWithin is how long after its end a cycle is counted: when its records have been
// read, and no call can follow it any more.
const countedWithin = 500 * time.Millisecond

// forBreakdown returns a judge with the truth of the time that a breakdown covers.
func (j *judge) forBreakdown(b *cycle.Breakdown) *judge {
	narrowed := *j
	if b.Since > 0 {
		start := after(attachAt, b.Since)
		narrowed.all = j.truth.since(after(start, -countedWithin), start)
	}
	narrowed.timed = narrowed.all.timed()
	return &narrowed
}

// checkBreakdown checks one against all that happened, and its shares against the cycles that were timed.
func (j *judge) checkBreakdown(b *cycle.Breakdown) {
	whole := j.timed.total(rootKind, "").time
	for _, k := range b.Kinds {
		key := kind{k.Level, k.Phase}
		j.figure("share of a kind", label{key}, k.Share, j.timed.outermostTime(key).over(whole))
	}
	for i := range b.Rankings {
		j.checkRanking(&b.Rankings[i])
	}
	for i := range b.Reasons {
		j.checkReason(&b.Reasons[i])
	}
	for _, r := range b.Repeats {
		j.checkRepeat(&r)
	}
	if failed := b.FailedBindings; failed != nil {
		j.figure("failed bindings", nil, failed.Count, j.all.total(fnBinding.kind, "").failed)
		j.text("failed bindings", nil, failed.Error, reasonDenied)
	} else if j.ideal {
		j.denial("failed bindings", nil, j.all.total(fnBinding.kind, "").failed.most > 0)
	}
}

// outermostTime is that of a kind's calls, without those that lie inside another of the kind.
func (p *period) outermostTime(k kind) truthRange {
	t := p.total(k, "")
	if k.level == "queue" {
		return t.own
	}
	return t.time
}

// kindsOf lists the kinds whose calls a ranking holds.
func (j *judge) kindsOf(r *cycle.Ranking) (kinds []kind) {
	for _, k := range j.header.Kinds {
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

func (j *judge) checkRanking(r *cycle.Ranking) {
	about, kinds := label{r.Level, r.Scope}, j.kindsOf(r)
	if j.ideal {
		equal(j.score, "ideal run", about, r.Gaps, 0)
	}
	if r.Scope == cycle.InCycles && r.Gaps == 0 && r.NameGaps == 0 && !j.isRequestLevel(r.Level) {
		count(j.score, "names", about, r.Names, true, j.all.names(kinds))
	}
	for i := range r.Consumers {
		c := &r.Consumers[i]
		about := append(about, c.Name)
		if !isWhole(c.Name) || i >= checkedConsumers && r.Level == "node" {
			continue
		}
		j.checkCalls(r, c, about)
		if c.Latest != nil {
			j.checkAttempt(c.Name, c.Latest, about)
		}
		if i >= checkedConsumers {
			continue
		}
		j.checkTimes(r, c, about)
		hasAll := j.ideal && (r.Above || j.isRequestLevel(r.Level))
		count(j.score, "placements", about, c.Placed, hasAll, j.all.placed(c.Name))
		if c.Reason != "" && r.Gaps == 0 {
			j.checkBlame(c, about)
		}
	}
}

func (j *judge) isRequestLevel(level string) bool { return level == j.header.Levels.Request }

// names counts the distinct ones of some kinds.
func (p *period) names(kinds []kind) (n truthRange) {
	certain := map[string]bool{}
	for key, t := range p.byName {
		if slices.Contains(kinds, key.kind) {
			certain[key.name] = certain[key.name] || t.calls.least > 0
		}
	}
	for _, is := range certain {
		n.add(1, is)
	}
	return n
}

// placed counts the placements of a request, on a node, or below an application, a queue or a partition.
func (p *period) placed(name string) (n truthRange) {
	for _, c := range p.cycles {
		if c.node == "" {
			continue
		}
		is := c.node == name || asRead(c.request) == name
		c.root.each(func(inner *call) {
			is = is || inner.level != "plugin" && inner.level != "node" && !inner.failed && asRead(inner.name) == name
		})
		if is {
			n.add(1, p.certain[c.root])
		}
	}
	return n
}

func (j *judge) checkCalls(r *cycle.Ranking, c *cycle.Consumer, about label) {
	truth := j.all.total(kind{r.Level, c.Phase}, c.Name)
	if c.Seen == 0 && c.Phase == "" {
		// It was only placed, or seen in a cycle that does not count.
		for _, k := range j.kindsOf(r) {
			truth.calls = truth.calls.plus(j.all.total(k, c.Name).calls)
		}
	}
	j.figure("calls of a name", about, c.Calls, truth.calls)
	count(j.score, "calls of a name", append(about, "seen"), c.Seen, false, truth.calls)
	if j.ideal && c.Seen > 0 && !r.NameGaps.Has(cycle.Folded) {
		equal(j.score, "ideal run", about, c.Calls.Kind, cycle.Exact)
	}
	// A request's failures include those of its binding.
	if r.Level == rootKind.level {
		truth.failed = truth.failed.plus(j.all.total(fnBinding.kind, c.Name).failed)
	}
	count(j.score, "failures of a name", about, c.Failed, j.ideal && c.Calls.Kind == cycle.Exact, truth.failed)
}

func (j *judge) checkTimes(r *cycle.Ranking, c *cycle.Consumer, about label) {
	main := j.all.total(kind{r.Level, c.Phase}, c.Name)
	j.figure("time of a call", about, c.Each, main.time.over(main.calls))

	var own, whole truthRange
	if r.Scope == cycle.InCycles {
		for _, k := range j.kindsOf(r) {
			own = own.plus(j.timed.total(k, c.Name).own)
		}
		j.figure("share of a name", about, c.Share, own.over(j.timed.total(rootKind, "").time))
		return
	}
	// These shares are of the calls that were seen, which are known only if all were.
	if r.Gaps == 0 && r.NameGaps == 0 {
		for _, k := range j.kindsOf(r) {
			own, whole = own.plus(j.all.total(k, c.Name).time), whole.plus(j.all.total(k, "").time)
		}
		j.figure("share on nodes or after cycles", about, c.Share, own.over(whole))
	}
}
