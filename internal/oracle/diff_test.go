package oracle

import (
	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/view"
)

// checkDiff runs the scenario again, as it is or with some slower calls, and compares the two.
func (j *judge) checkDiff(p *plan.Plan, slower bool) error {
	again := newScenario(j.seed)
	again.chance = ^j.seed
	if slower {
		again.scheduler.slowDown()
	}
	second, err := trace(again, p)
	if err != nil {
		return err
	}
	a, err := j.assess()
	if err != nil {
		return err
	}
	b, err := second.assess()
	if err != nil || !a.Comparable() || !b.Comparable() {
		return err
	}
	d := analyze.Compare(a, b, analyze.DefaultFactor)
	j.shown = append(j.shown, view.Screen{}.Diff(a, b, d))

	before, after := j.all, second.truth.whileAttached()
	for i := range d.Changes {
		j.checkChange(&d.Changes[i], before, after)
	}
	if len(d.Changes) == 0 && !d.Unsure && d.Gaps == 0 {
		// The probes' cost is in the times that are compared, and softens a change.
		const sure = 1.2 * analyze.DefaultFactor
		for _, k := range []kind{rootKind, fnBinding.kind} {
			x, y := before.mean(k, ""), after.mean(k, "")
			traced := j.flaw.old != fnBinding.name || k == rootKind
			changed := min(x.least, y.least) > 0 && (y.least > sure*x.most || x.least > sure*y.most)
			j.denial("diff", label{"no change in", k, x, y}, traced && changed)
		}
	}
	return nil
}

func (p *period) mean(k kind, name string) truthRange {
	t := p.total(k, name)
	return t.time.over(t.calls)
}

// checkChange checks the direction of a change.
func (j *judge) checkChange(c *analyze.Comparison, before, after *period) {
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
			equal(j.score, "diff", about, y.most > x.least, true)
		case analyze.Faster, analyze.Fewer:
			equal(j.score, "diff", about, y.least < x.most, true)
		}
	}
	rate := func(p *period) truthRange { return p.total(k, c.Name).calls.over(p.total(unit, "").calls) }
	check(c.Time, before.mean(k, c.Name), after.mean(k, c.Name))
	check(c.Calls, rate(before), rate(after))
}
