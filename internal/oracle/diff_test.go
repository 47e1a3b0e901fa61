package oracle

import (
	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/view"
)

// checkDiff runs the scenario again, as it is or with some slower calls, and compares the two.
func (ck *checker) checkDiff(p *plan.Plan, slower bool) error {
	again := newScenario(ck.seed)
	again.runSeed = ^ck.seed
	if slower {
		again.scheduler.slowDown()
	}
	second, err := trace(again, p)
	if err != nil {
		return err
	}
	a, err := ck.assess()
	if err != nil {
		return err
	}
	b, err := second.assess()
	if err != nil || !a.Comparable() || !b.Comparable() {
		return err
	}
	d := analyze.Compare(a, b, analyze.DefaultFactor)
	ck.shown = append(ck.shown, view.Screen{}.Diff(a, b, d))

	before := ck.all
	after := second.truth.whileAttached()
	for i := range d.Changes {
		ck.checkChange(&d.Changes[i], before, after)
	}
	if len(d.Changes) == 0 && !d.Unsure && d.Gaps == 0 {
		// The times that diff compares include the probes' cost, which makes a change look smaller.
		const clearFactor = 1.2 * analyze.DefaultFactor
		for _, k := range []kind{rootKind, fnBinding.kind} {
			x, y := before.mean(k, ""), after.mean(k, "")
			traced := ck.flaw.old != fnBinding.name || k == rootKind
			inBothRuns := min(x.least, y.least) > 0
			changed := inBothRuns && (y.least > clearFactor*x.most || x.least > clearFactor*y.most)
			ck.denial("diff", label{"no change in", k, x, y}, traced && changed)
		}
	}
	return nil
}

func (p *period) mean(k kind, name string) truthRange {
	t := p.total(k, name)
	return t.time.dividedBy(t.calls)
}

// checkChange checks the direction of a change.
func (ck *checker) checkChange(c *analyze.Comparison, before, after *period) {
	if !isWhole(c.Name) {
		return
	}
	k, unit := kind{c.Level, c.Phase}, rootKind
	if c.Async {
		unit = fnBinding.kind
	}
	check := func(change analyze.Change, x, y truthRange) {
		about := label{k, c.Name, change, x, y}
		switch change {
		case analyze.Slower, analyze.More:
			equal(ck.score, "diff", about, y.most > x.least, true)
		case analyze.Faster, analyze.Fewer:
			equal(ck.score, "diff", about, y.least < x.most, true)
		}
	}
	rate := func(p *period) truthRange { return p.total(k, c.Name).calls.dividedBy(p.total(unit, "").calls) }
	check(c.Time, before.mean(k, c.Name), after.mean(k, c.Name))
	check(c.Calls, rate(before), rate(after))
}
