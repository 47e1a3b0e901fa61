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
func (ck *checker) checkWhy(typed string) error {
	why := analyze.NewWhy(typed)
	if err := ck.replay(why); err != nil {
		return err
	}
	a := why.Answer()
	text := view.Screen{}.Why(a, nil)
	ck.shown = append(ck.shown, text)

	name := ck.knownAs(typed)
	about := label{"why", asShown(typed), a.Gaps.Names()}
	tried := ck.all.tried(name)
	isNode := strings.HasPrefix(name, "node-")
	if ck.ideal && !isNode && len(ck.all.calls) < 10_000 {
		equal(ck.score, "ideal run", about, a.Outcome == analyze.NotSeen, false)
	}
	switch a.Outcome {
	case analyze.NeverTried:
		count(ck.score, "why", append(about, "examined"), a.Examined, true, ck.all.total(rootKind, "").calls)
		if !isNode || !a.MayBeNode {
			ck.denial("why", about, tried.least > 0)
		}
	case analyze.NotSeen:
		equal(ck.score, "why", append(about, "has a cause"), a.Gaps != 0, true)
	case analyze.Tried:
		count(ck.score, "why", append(about, "tried"), a.Tried, a.Gaps == 0, tried)
		count(ck.score, "why", append(about, "placed"), a.Placed, a.Gaps == 0, ck.all.placed(name))
		for i := range a.Requests {
			ck.checkRequest(a, &a.Requests[i], text)
		}
	}
	return ck.checkLookUp(asShown(typed))
}

// A directoryOutput feeds a Report and a Directory, as the HTML page does.
type directoryOutput struct {
	analyze.Report
	directory analyze.Directory
}

func (o *directoryOutput) Stuck(s *cycle.Stuck) error {
	o.directory.Stuck(s)
	return o.Report.Stuck(s)
}

// checkLookUp checks the counts that the page's search gives for a name, if it says that the name was tried.
func (ck *checker) checkLookUp(name string) error {
	var o directoryOutput
	if err := ck.replay(&o); err != nil {
		return err
	}
	_, answers := o.directory.Answers(o.Assess())
	for a := range answers {
		if a.Name == name && a.Outcome == analyze.Tried {
			about := label{name, a.Gaps.Names()}
			count(ck.score, "page's search", append(about, "tried"), a.Tried, a.Gaps == 0, ck.all.tried(name))
			count(ck.score, "page's search", append(about, "placed"), a.Placed, a.Gaps == 0, ck.all.placed(name))
		}
	}
	return nil
}

// checkCutRecording checks that the first half of a recording makes no claim about what it lacks.
func (ck *checker) checkCutRecording() error {
	half := results{writes: ck.writes[:(len(ck.writes)+1)/2]}
	typed := ck.asked[0]
	why, report := analyze.NewWhy(typed), &analyze.Report{}
	if err := half.replay(cycle.Join(why, report)); err != nil {
		return err
	}
	a := why.Answer()
	admitsGap := a.Gaps != 0 && a.Outcome != analyze.NeverTried
	equal(ck.score, "cut recording", label{"why has a gap"}, admitsGap, true)
	count(ck.score, "cut recording", label{"why", typed}, a.Tried, false, ck.all.tried(ck.knownAs(typed)))
	assessment := report.Assess()
	for _, f := range assessment.Findings {
		if f.Slow == nil {
			continue
		}
		truth := ck.all.slowCycles(f.Slow.Threshold, never)
		if f.Slow.Count == cycle.Seen(0, 0) {
			// The claim that no cycle was slow covers only the time up to the latest summary.
			truth = ck.all.slowCycles(f.Slow.Threshold, after(attachAt, assessment.Summary.Elapsed-countedWithin))
		}
		ck.figure("cut recording", label{"slow cycles"}, f.Slow.Count, truth)
	}
	return nil
}

// knownAs returns the name by which the scheduler knows a subject, which may be a UID.
func (ck *checker) knownAs(typed string) string {
	return asShown(cmp.Or(ck.workload.aliases[typed], typed))
}

// tried counts the cycles in which a name occurs: in a call, in the placement, or as a node of a walk.
func (p *period) tried(name string) (n truthRange) {
	named := map[*call]bool{}
	for _, c := range p.calls[name] {
		named[c.outermost()] = true
	}
	node := slices.Index(nodeNames[:], name)
	for _, c := range p.cycles {
		has := named[c.root] || asShown(c.request) == name
		c.root.each(func(inner *call) {
			visitsNode := node >= 0 && inner.walk.route != nil && node < len(inner.walk.visits)
			has = has || visitsNode
		})
		if has {
			n.add(1, p.certain[c.root])
		}
	}
	return n
}

func (ck *checker) checkRequest(a *analyze.Answer, r *analyze.Request, text string) {
	if !isWhole(r.Name) || !ck.isRequestLevel(r.Level) {
		return
	}
	about := label{"why", a.Name, "request", r.Name}
	ck.checkAttempt(r.Name, &cycle.Attempt{At: r.At, Node: r.Node, Binding: r.Binding, Refusals: r.Refusals}, about)
	truth := ck.truth.cycleAt(r.At.Time)
	if truth == nil {
		return
	}
	if len(a.Requests) <= checkedConsumers {
		count(ck.score, "why", append(about, "attempts"), r.Attempts, a.Gaps == 0, ck.all.tried(r.Name))
	}
	bindingFailed := truth.binding != nil && truth.binding.failed
	if bindingFailed && len(a.Requests) == 1 {
		equal(ck.score, "why", append(about, "says placed"), strings.Contains(text, "placed on"), false)
		if ck.ideal {
			equal(ck.score, "ideal run", about, r.BindingError, reasonDenied)
		}
	}
}
