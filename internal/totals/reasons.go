package totals

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

const (
	// maxReasons bounds the reasons that are told apart, and maxTexts the wordings of them that are remembered.
	maxReasons = 2_000
	maxTexts   = 4_096
	// listedReasons is how many a summary holds.
	listedReasons = 50
)

// reasons holds the calls that ended in a refusal, by its reason.
type reasons struct {
	byKey  map[string]*reason
	byText map[string]*reason
	// forgot is set if some refusals are in no sum.
	forgot bool
}

// A reason is the refusals whose texts differ only in their numbers.
type reason struct {
	key string
	// text is the latest wording, and example is who got it.
	text    string
	example *entry
	// unreadable is set if some of the text could not be read.
	unreadable bool
	// walk says how well the reasons of a failed walk are known.
	walk walkKnowledge
	// ofNodes lists the reasons that the nodes of that walk gave.
	ofNodes []string
	// sum holds the calls that were seen to have this reason. inferred holds the walks that were
	// not seen whole, and whose requests cannot be told by their names.
	sum, inferred sum
}

// mayBePartOf reports whether walks with this reason may have had another, of which some nodes went unseen.
func (r *reason) mayBePartOf(other *reason) bool {
	isMissing := func(text string) bool { return !slices.Contains(other.ofNodes, text) }
	return r != other && !slices.ContainsFunc(r.ofNodes, isMissing)
}

// addsTo reports whether this reason of a walk rests on some nodes, and is not just a part of an earlier one.
func (r *reason) addsTo(earlier *reason) bool { return r.walk > noNodeSeen && !r.mayBePartOf(earlier) }

// walkKnowledge is how much a reason says of why the nodes refused a request.
type walkKnowledge uint8

const (
	notAWalk walkKnowledge = iota
	noNodeSeen
	someNodesSeen
	allNodesSeen
)

func knowledgeOf(w *cycle.FailedWalk) walkKnowledge {
	switch {
	case w == nil:
		return notAWalk
	case w.Evidence == cycle.NoEvidence:
		return noNodeSeen
	case w.Evidence == cycle.FewNodes:
		return someNodesSeen
	default:
		return allNodesSeen
	}
}

// of returns the reason for which a call was refused. It is nil if the call gives none, or there is no room.
func (all *reasons) of(c *cycle.Call) *reason {
	if !c.Explains {
		return nil
	}
	if r := all.byText[c.Info]; r != nil {
		return r
	}
	key := keyOf(c)
	r := all.byKey[key]
	if r == nil && len(all.byKey) >= maxReasons {
		all.forgot = true
		return nil
	}
	if all.byKey == nil {
		all.byKey = map[string]*reason{}
	}
	if all.byText == nil || len(all.byText) >= maxTexts {
		all.byText = map[string]*reason{}
	}
	if r == nil {
		r = &reason{key: key, walk: knowledgeOf(c.Walk), ofNodes: reasonsOfNodes(c.Walk)}
		r.unreadable = strings.Contains(c.Info, cycle.Unreadable)
		all.byKey[key] = r
	}
	all.byText[c.Info] = r
	return r
}

// keyOf goes by the refusals of a walk, since its text also depends on how those were learnt.
func keyOf(c *cycle.Call) string {
	if c.Walk == nil || len(c.Walk.Refusals) == 0 {
		return ReasonKey(c.Info)
	}
	return string('0'+rune(knowledgeOf(c.Walk))) + ReasonKey(strings.Join(reasonsOfNodes(c.Walk), "; "))
}

func reasonsOfNodes(w *cycle.FailedWalk) (texts []string) {
	if w == nil {
		return nil
	}
	for _, r := range w.Refusals {
		texts = append(texts, r.Reason)
	}
	return texts
}

// addRefusal adds a call to its reason, and to the refusal times of the names above it.
func (b *breakdown) addRefusal(p *pendingCycle, own *entry, k *kind, c *cycle.Call) {
	r := b.reasons.of(c)
	unexplained := c.Result == cycle.ResultUnknown || c.Result == cycle.Failed && c.Info == ""
	mayHaveAnyReason := k.isRequest && unexplained || r != nil && r.unreadable
	if mayHaveAnyReason {
		p.partOf(&b.unreadable, b.reasonTier()).amount.Add(amountOf(c))
	}
	if r == nil {
		if own != nil {
			own.refusalTimes.endCall(c)
		}
		return
	}
	// What is said of a request from its sibling is the weakest wording of a reason.
	if r.text == "" || c.Walk == nil || c.Walk.Evidence != cycle.SiblingWalk {
		r.text = c.Info
	}
	if own != nil && own.name != "" {
		r.example = own
	}
	p.partOf(b.sumFor(r, own, k, c), b.reasonTier()).amount.Add(amountOf(c))

	if own != nil {
		own.refusalTimes.add(r, c, k.isMain)
		own.refusalTimes.endCall(c)
	}
	previous := own
	for outer := c.Parent; outer != nil; outer = outer.Parent {
		if e := b.entryOf(b.kinds[outer.Kind].table, outer); e != nil && e != previous {
			e.refusalTimes.add(r, c, k.isMain)
			previous = e
		}
	}
}

// reasonTier is the tier that shows every refusal: that of the requests.
func (b *breakdown) reasonTier() cycle.Tier {
	if b.requests == nil {
		return cycle.TierObject
	}
	return b.requests.tier
}

// sumFor returns the sum to which a refusal belongs. A request is seen to walk far more often than
// its walk is seen whole. So those walks stay with the request, and count under the reasons that
// are known of it in the end.
func (b *breakdown) sumFor(why *reason, own *entry, k *kind, c *cycle.Call) *sum {
	if c.Walk == nil {
		return &why.sum
	}
	whole := c.Walk.Evidence == cycle.ThisWalk
	e := b.requestOf(own, k, c)
	// Requests whose names were cut or could not be read share an entry.
	hasOwnEntry := e != nil && e.name != "" && !strings.HasSuffix(e.name, cycle.Cut)
	if hasOwnEntry {
		e.asRequest().learnReason(why, whole)
	}
	switch {
	case whole:
		return &why.sum
	case !hasOwnEntry:
		return &why.inferred
	case e.request.walks == nil:
		e.request.walks = &sum{}
	}
	return e.request.walks
}

// learnReason takes the reason of a walk, unless that says less than an earlier one did.
func (r *request) learnReason(why *reason, whole bool) {
	if r.walkReason == nil || whole || why.addsTo(r.walkReason) {
		r.walkReason = why
	}
}

// inferredWalks returns the walks that were not seen whole, by the reason that is taken to be theirs.
func (b *breakdown) inferredWalks() map[*reason][]*estimate.Series {
	inferred := map[*reason][]*estimate.Series{}
	for _, r := range b.reasons.byKey {
		if r.inferred.series.Seen().Count > 0 {
			inferred[r] = append(inferred[r], &r.inferred.series)
		}
	}
	if b.requests == nil {
		return inferred
	}
	for _, entry := range b.requests.heaviest() {
		if r := entry.request; r != nil && r.walks != nil {
			inferred[r.walkReason] = append(inferred[r.walkReason], &r.walks.series)
		}
	}
	return inferred
}

// ambiguousWalks returns those of other reasons that may really have had this one.
func (r *reason) ambiguousWalks(inferred map[*reason][]*estimate.Series) (ambiguous []*estimate.Series) {
	if r.walk != allNodesSeen {
		return nil
	}
	var others []*reason
	for other := range inferred {
		neverWhole := other.sum.series.Seen().Count == 0
		if other.walk == noNodeSeen || neverWhole && other.mayBePartOf(r) {
			others = append(others, other)
		}
	}
	// The order of a sum decides its last digits.
	slices.SortFunc(others, func(a, b *reason) int { return cmp.Compare(a.key, b.key) })
	for _, other := range others {
		ambiguous = append(ambiguous, inferred[other]...)
	}
	return ambiguous
}

// reasonShares lists the reasons by the time of the calls that ended in them.
func (b *breakdown) reasonShares(e *estimators) []cycle.ReasonShare {
	inferred := b.inferredWalks()
	list := []cycle.ReasonShare{}
	values := map[string]float64{}
	for _, r := range b.reasons.byKey {
		estimator := e.of(b.reasonTier())
		direct := &r.sum.series
		all := append([]*estimate.Series{direct}, inferred[r]...)
		share, calls := estimator.Share(all...), estimator.Calls(all...)
		if calls.Value() == 0 {
			continue
		}
		if r.walk == allNodesSeen && len(all) > 1 {
			share = share.Assumed(estimator.Share(direct), cycle.NotArmed)
			calls = calls.Assumed(estimator.Calls(direct), cycle.NotArmed)
		}
		if ambiguous := r.ambiguousWalks(inferred); len(ambiguous) > 0 {
			share = share.OrMore(estimator.Share(ambiguous...), cycle.NotArmed)
			calls = calls.OrMore(estimator.Calls(ambiguous...), cycle.NotArmed)
		}
		gaps := cycle.Folded.If(b.reasons.forgot) | cycle.NotPlanned.If(b.requests != nil && b.requests.partial)
		if unreadable := &b.unreadable.series; unreadable.Seen().Count > 0 {
			share = share.OrMore(estimator.Share(unreadable), cycle.NotReadable)
			calls = calls.OrMore(estimator.Calls(unreadable), cycle.NotReadable)
		}
		share, calls = share.Missing(gaps), calls.Missing(gaps|e.uncounted)
		row := cycle.ReasonShare{Reason: r.text, Share: share.Figure(), Calls: calls.Figure()}
		if r.example != nil {
			row.Example = r.example.name
		}
		values[r.text] = share.Value()
		list = append(list, row)
	}
	slices.SortFunc(list, func(a, b cycle.ReasonShare) int {
		byShare := cmp.Compare(values[b.Reason], values[a.Reason])
		return cmp.Or(byShare, cmp.Compare(b.Calls.Value, a.Calls.Value), cmp.Compare(a.Reason, b.Reason))
	})
	return slices.Clone(list[:min(len(list), listedReasons)])
}
