package interpret

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A reasonCount is how many nodes were seen to refuse a request for one reason.
type reasonCount struct {
	reason string
	nodes  int64
}

func (f *frame) addReason(reason string, nodes int64) {
	reason = cmp.Or(reason, words.NoReason)
	for i := range f.reasons {
		if f.reasons[i].reason == reason {
			f.reasons[i].nodes += nodes
			return
		}
	}
	if strings.Contains(reason, cycle.Unreadable) {
		f.unreadTrials = true
		return
	}
	if len(f.reasons) >= maxReasons && reason != cycle.OtherReasons {
		f.addReason(cycle.OtherReasons, nodes)
		return
	}
	f.reasons = append(f.reasons, reasonCount{reason, nodes})
}

// explainWalk says why every node refused a request. It takes the best evidence there is:
// this attempt if all of it was seen, else an earlier one of the same request, or else one
// of another request of its owner. A few nodes give only lower bounds.
func (t *tree) explainWalk(f *frame) *cycle.FailedWalk {
	in := t.in
	w := &in.walk
	*w = cycle.FailedWalk{Offered: cycle.Count{N: f.offer.count, Known: f.offer.by != nil}, Refusals: w.Refusals[:0]}
	if f.Traced >= in.needs.trials && !f.unreadTrials && !f.offer.unreadable {
		f.describeWholeWalk(w)
	} else {
		f.describePartOfWalk(w)
	}

	own := in.memos.of(f.request)
	wasWanted := own.isWanted(f.Start)
	if w.Evidence >= cycle.RecentWalk {
		own.remember(w, f.Start)
		in.memos.of(f.ownerID(in.plan.Kinds)).rememberSibling(w, f.Start, f.request)
		in.wanted.countWalk(f, wasWanted)
		return w
	}
	own.emptyIfStale(w, f.Start)
	recalled := own.recall(w, f.Start)
	if !recalled {
		own.rememberPartial(w, f.Start)
	}
	in.wanted.missWalk(f, own, &t.main.walks)
	if recalled {
		return w
	}
	sibling := in.memos.find(f.ownerID(in.plan.Kinds))
	if sibling == nil || !sibling.recallSibling(w, f.Start) {
		own.recallPartial(w)
	}
	return w
}

func (f *frame) describeWholeWalk(w *cycle.FailedWalk) {
	if by := f.offer.by; by != nil && by.Rest != "" && f.offer.count > f.trials.all {
		f.addReason(by.Rest, f.offer.count-f.trials.all)
	}
	for _, r := range f.reasons {
		w.Refusals = append(w.Refusals, cycle.Refusal{Reason: r.reason, Nodes: cycle.Counted(r.nodes)})
	}
	w.Evidence = cycle.ThisWalk
	sortRefusals(w.Refusals)
}

func (f *frame) describePartOfWalk(w *cycle.FailedWalk) {
	var seen int64
	for _, r := range f.reasons {
		seen += r.nodes
	}
	for _, r := range f.reasons {
		w.Refusals = append(w.Refusals, estimate.Refused(r.reason, r.nodes, seen, w.Offered.N))
	}
	switch {
	case estimate.IsNearlyAll(seen, w.Offered.N):
		w.Evidence = cycle.RecentWalk
	case seen > 0:
		w.Evidence = cycle.FewNodes
	}
	sortRefusals(w.Refusals)
}

// sortRefusals puts the commonest first.
func sortRefusals(refusals []cycle.Refusal) {
	slices.SortStableFunc(refusals, func(a, b cycle.Refusal) int {
		return cmp.Compare(max(b.Nodes.N, b.Low), max(a.Nodes.N, a.Low))
	})
}
