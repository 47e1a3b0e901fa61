package totals

import (
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Kept adds up the trees of kept cycles. It serves where no summary has a breakdown of just
// those cycles: for older recordings, and for cycles that a filter has chosen.
type Kept struct {
	breakdown *breakdown
	// latest is the number of the cycle that was added last.
	latest uint64
}

const (
	// foldedNames stands for the name of folded calls that had several.
	foldedNames = "\x00folded"
	// maxKinds bounds the levels and phases that a recording may have beyond its header's.
	maxKinds = 1024
	// neighbours is how far apart the numbers of two cycles may be for them to count as one sample.
	neighbours = 16
)

// NewKept returns empty totals for the cycles of one attachment.
func NewKept(header *cycle.Header) *Kept {
	limited := *header
	limited.Kinds = header.Kinds[:min(len(header.Kinds), maxKinds)]
	return &Kept{breakdown: newBreakdown(&limited)}
}

// AddCycle takes a cycle.
func (k *Kept) AddCycle(c *cycle.Cycle) {
	stats := cycle.Stats{
		Number: c.Number, Start: c.Start.Time, Duration: c.Duration, Overhead: c.Root.Overhead, Detail: c.Detail,
		Complete: c.Complete, LostEvents: c.LostEvents, Returned: c.Root.Ended == "", Failed: c.Root.Failed,
		Placements: c.Placements, Untimed: c.Untimed,
	}
	for s := range c.Root.All() {
		stats.Complete = stats.Complete && !s.Pruned
	}
	if max(c.Number, k.latest)-min(c.Number, k.latest) > neighbours {
		for tier := range k.breakdown.samples {
			k.breakdown.samples[tier].CloseWindow()
		}
	}
	k.latest = c.Number
	k.addSpan(c.Root, cycle.Call{Cycle: c.Number}, false)
	k.breakdown.addCycle(&stats)
}

// AddAsync takes the async work of a cycle that was added before.
func (k *Kept) AddAsync(a *cycle.Async) {
	call := cycle.Call{Cycle: a.Number, Async: true}
	if a.Complete {
		call.Traced = a.Detail
	}
	k.addSpan(a.Root, call, false)
}

// Breakdown returns the totals so far, with every name.
func (k *Kept) Breakdown() *cycle.Breakdown {
	b := k.breakdown.report(2*maxNames, missed{})
	b.OfKept = true
	return b
}

// addSpan replays a span as a call, after those below it. The call comes with its cycle and
// its parent. It reports whether any of them gave a reason.
func (k *Kept) addSpan(s *cycle.Span, call cycle.Call, inRequest bool) (explained bool) {
	kind, known := k.kindOf(s, call.Parent == nil)
	if !known {
		return false
	}
	b := k.breakdown
	call.Kind, call.Name = kind, s.Name
	if s.Name == "" && len(s.Names) > 0 {
		call.Name = foldedNames
	}
	isRequest := b.kinds[kind].isRequest
	for _, child := range s.Children {
		inner := cycle.Call{Cycle: call.Cycle, Async: call.Async, Parent: &call}
		explained = k.addSpan(child, inner, inRequest || isRequest) || explained
	}
	call.State, call.Info, call.Result, call.Walk = s.State, s.Info, s.Result(), walkOf(s)
	call.Duration, call.Overhead, call.Count, call.Parallel = s.Duration, s.Overhead, max(s.Count, 1), s.Parallel
	mayExplain := isRequest || !inRequest && !explained
	call.Explains = mayExplain && isRefusal(&call) && s.Info != "" && b.kinds[kind].Tier < cycle.TierNode
	b.addCall(&call)
	for _, name := range s.Names {
		b.addCall(&cycle.Call{Kind: kind, Name: name, Stray: true})
	}
	return explained || call.Explains
}

func (k *Kept) kindOf(s *cycle.Span, isRoot bool) (cycle.KindID, bool) {
	b := k.breakdown
	i := slices.IndexFunc(b.kinds, func(known *kind) bool { return known.Level == s.Level && known.Phase == s.Phase })
	if i >= 0 || len(b.kinds) >= maxKinds {
		return cycle.KindID(i), i >= 0
	}
	added := cycle.Kind{Level: s.Level, Phase: s.Phase}
	if !isRoot {
		added.Tier = b.header.TierOf(s.Level, s.Phase)
	}
	b.addKind(added)
	return cycle.KindID(len(b.kinds) - 1), true
}

func walkOf(s *cycle.Span) *cycle.FailedWalk {
	if s.Offered == 0 && len(s.Refusals) == 0 {
		return nil
	}
	w := &cycle.FailedWalk{Offered: cycle.Count{N: s.Offered, Known: s.Offered > 0}, Refusals: s.Refusals}
	switch {
	case len(s.Refusals) == 0:
		w.Evidence = cycle.NoEvidence
	case !s.Refusals[0].Nodes.Known:
		w.Evidence = cycle.FewNodes
	case s.Refusals[0].Estimated:
		w.Evidence = cycle.RecentWalk
	default:
		w.Evidence = cycle.ThisWalk
	}
	return w
}
