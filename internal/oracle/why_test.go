package oracle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view"
)

// checkWhy asks about a name as a user would type it.
func (j *judge) checkWhy(typed string) error {
	why := analyze.NewWhy(typed)
	if err := j.replay(why); err != nil {
		return err
	}
	a := why.Answer()
	text := view.Screen{}.Why(a, nil)
	j.shown = append(j.shown, text)

	name := j.knownAs(typed)
	about, tried := label{"why", asRead(typed), a.Gaps.Names()}, j.all.tried(name)
	isNode := strings.HasPrefix(name, "node-")
	if j.ideal && !isNode && len(j.all.calls) < 10_000 {
		equal(j.score, "ideal run", about, a.Outcome == analyze.NotSeen, false)
	}
	switch a.Outcome {
	case analyze.NeverTried:
		count(j.score, "why", append(about, "examined"), a.Examined, true, j.all.total(rootKind, "").calls)
		if !isNode || !a.MayBeNode {
			j.denial("why", about, tried.least > 0)
		}
	case analyze.NotSeen:
		equal(j.score, "why", append(about, "has a cause"), a.Gaps != 0, true)
	case analyze.Tried:
		count(j.score, "why", append(about, "tried"), a.Tried, a.Gaps == 0, tried)
		count(j.score, "why", append(about, "placed"), a.Placed, a.Gaps == 0, j.all.placed(name))
		for i := range a.Requests {
			j.checkRequest(a, &a.Requests[i], text)
		}
	}
	return j.checkLookUp(asRead(typed))
}

// directoryOutput gives a Directory what a page gives it.
type directoryOutput struct {
	analyze.Report
	directory analyze.Directory
}

func (o *directoryOutput) Stuck(s *cycle.Stuck) error {
	o.directory.Stuck(s)
	return o.Report.Stuck(s)
}

// checkLookUp checks what a page's search says of a name, if it has that.
func (j *judge) checkLookUp(name string) error {
	var o directoryOutput
	if err := j.replay(&o); err != nil {
		return err
	}
	_, answers := o.directory.Answers(o.Assess())
	for a := range answers {
		if a.Name == name && a.Outcome == analyze.Tried {
			about := label{name, a.Gaps.Names()}
			count(j.score, "page's search", append(about, "tried"), a.Tried, a.Gaps == 0, j.all.tried(name))
			count(j.score, "page's search", append(about, "placed"), a.Placed, a.Gaps == 0, j.all.placed(name))
		}
	}
	return nil
}

// checkCutRecording checks that the first half of a recording makes no claim about what it lacks.
func (j *judge) checkCutRecording() error {
	half := results{writes: j.writes[:(len(j.writes)+1)/2]}
	typed := j.asked[0]
	why, report := analyze.NewWhy(typed), &analyze.Report{}
	if err := half.replay(cycle.Join(why, report)); err != nil {
		return err
	}
	a := why.Answer()
	equal(j.score, "cut recording", label{"why has a gap"}, a.Gaps != 0 && a.Outcome != analyze.NeverTried, true)
	count(j.score, "cut recording", label{"why", typed}, a.Tried, false, j.all.tried(j.knownAs(typed)))
	assessment := report.Assess()
	for _, f := range assessment.Findings {
		if f.Slow == nil {
			continue
		}
		truth := j.all.slowCycles(f.Slow.Threshold, never)
		if f.Slow.Count == cycle.Seen(0, 0) {
			// A denial names the period of the latest summary.
			truth = j.all.slowCycles(f.Slow.Threshold, after(attachAt, assessment.Summary.Elapsed-countedWithin))
		}
		j.figure("cut recording", label{"slow cycles"}, f.Slow.Count, truth)
	}
	return nil
}

// knownAs returns the name by which the scheduler knows a subject, which may be a UID.
func (j *judge) knownAs(typed string) string { return asRead(cmp.Or(j.workload.aliases[typed], typed)) }

// tried counts the cycles that had a name.
func (p *period) tried(name string) (n truthRange) {
	named := map[*call]bool{}
	for _, c := range p.calls[name] {
		named[c.outermost()] = true
	}
	node := slices.Index(nodeNames[:], name)
	for _, c := range p.cycles {
		has := named[c.root] || asRead(c.request) == name
		c.root.each(func(inner *call) {
			has = has || node >= 0 && inner.walk.route != nil && node < len(inner.walk.visits)
		})
		if has {
			n.add(1, p.certain[c.root])
		}
	}
	return n
}

func (j *judge) checkRequest(a *analyze.Answer, r *analyze.Request, text string) {
	if !isWhole(r.Name) || !j.isRequestLevel(r.Level) {
		return
	}
	about := label{"why", a.Name, "request", r.Name}
	j.checkAttempt(r.Name, &cycle.Attempt{At: r.At, Node: r.Node, Binding: r.Binding, Refusals: r.Refusals}, about)
	truth := j.truth.cycleAt(r.At.Time)
	if truth == nil {
		return
	}
	if len(a.Requests) <= checkedConsumers {
		count(j.score, "why", append(about, "attempts"), r.Attempts, a.Gaps == 0, j.all.tried(r.Name))
	}
	if b := truth.binding; b != nil && b.failed && len(a.Requests) == 1 {
		equal(j.score, "why", append(about, "says placed"), strings.Contains(text, "placed on"), false)
		if j.ideal {
			equal(j.score, "ideal run", about, r.BindingError, reasonDenied)
		}
	}
}
