package oracle

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// checkCycle checks a cycle that was kept.
func (ck *checker) checkCycle(c *cycle.Cycle) {
	if c.Untimed != nil {
		ck.checkUntimed(c)
		return
	}
	about := label{"cycle", c.Number}
	truth := ck.truth.cycleAt(c.Start.Time)
	if truth == nil {
		ck.wrong("cycle", about, "no cycle began at %v", c.Start)
		return
	}
	if ck.ideal {
		equal(ck.score, "ideal run", about, c.Complete && c.Detail == cycle.TierNode, true)
	}
	if c.Root.Ended == "" {
		equal(ck.score, "cycle", about, c.Duration, c.Root.Duration)
	}
	ck.checkCounters(c, truth)
	for _, p := range c.Placements {
		ck.text("placement", about, p.Request, truth.request)
		ck.text("placement", about, p.Node, truth.node)
	}
	ck.checkTree(c.Root, truth.root, truth.root.start, c.Complete, c.Detail)
}

// checkUntimed checks a cycle of which only the root's return was seen.
func (ck *checker) checkUntimed(c *cycle.Cycle) {
	about := label{"cycle", c.Number}
	end := c.Start.Add(c.Duration)
	truth := ck.truth.cycleEndingAt(end)
	if truth == nil || ck.ideal {
		ck.wrong("untimed cycle", about, "none ended at %v, or its start should have been seen", end)
		return
	}
	length := truth.root.returned.Sub(truth.root.start)
	isBounded := c.Untimed.Shortest <= min(length, c.Duration) && max(length, c.Duration) <= c.Untimed.Longest
	equal(ck.score, "untimed cycle", append(about, "its length lies in its range"), isBounded, true)
	if !c.Root.UnknownResult {
		equal(ck.score, "untimed cycle", append(about, "failed"), c.Root.Failed, truth.root.failed)
	}
	ck.checkCounters(c, truth)
}

func (ck *checker) checkAsync(a *cycle.Async) {
	truth := ck.truth.cycleAt(a.Start.Time)
	if truth == nil || truth.binding == nil {
		ck.wrong("async work", label{"cycle", a.Number}, "it has none")
		return
	}
	ck.checkTree(a.Root, truth.binding, truth.root.start, a.Complete, a.Detail)
}

func (c *trueCycle) counters() map[cycle.Counter]int {
	placed := min(len(c.node), 1)
	return map[cycle.Counter]int{
		cycle.RequestsTried: len(c.tried), cycle.RequestsPlaced: placed, cycle.NodesUsed: placed,
		cycle.NodeTrials: c.trials, cycle.NodesRejected: c.rejected,
	}
}

func (ck *checker) checkCounters(c *cycle.Cycle, truth *trueCycle) {
	counters := truth.counters()
	for _, info := range cycle.CounterTable {
		about := label{"cycle", c.Number, info.Name}
		shown := *info.In(&c.Counters)
		estimated := slices.Contains(c.Estimated, info.Name)
		if ck.ideal {
			equal(ck.score, "ideal run", about, shown.Known && !estimated, true)
		}
		switch {
		case !shown.Known:
		case !estimated:
			equal(ck.score, "counter", about, shown.N, int64(counters[info.Name]))
		case shown.N == 0 && info.Name == cycle.NodeTrials:
			ck.denial("counter", about, counters[info.Name] > 0)
		}
	}
}

// A treeChecker compares one tree of spans with the true calls.
type treeChecker struct {
	*checker
	origin bpf.Ktime
	// calls holds the true calls by their start. Several can begin at once only if no probe saw them.
	calls map[bpf.Ktime][]*call
	// shown counts the calls of each kind, and adds up their time.
	shown            map[kind]*total
	complete, pruned bool
}

// checkTree checks each span, and that the tree has all the calls that it claims to have.
func (ck *checker) checkTree(root *cycle.Span, truth *call, origin bpf.Ktime, complete bool, detail cycle.Tier) {
	t := &treeChecker{
		checker: ck, origin: origin, complete: complete,
		calls: map[bpf.Ktime][]*call{}, shown: map[kind]*total{},
	}
	timed := map[kind]time.Duration{}
	truth.each(func(c *call) {
		t.calls[c.start] = append(t.calls[c.start], c)
		timed[c.kind] += c.end.Sub(c.start)
	})
	t.checkSpan(root, nil)

	all := newPeriod()
	all.add(truth, true)
	for _, k := range ck.header.Kinds {
		key := kind{k.Level, k.Phase}
		about := label{"the tree at", truth.start, k}
		whole := complete && detail >= k.Tier && !k.Partial && !t.pruned
		shown := totalIn(t.shown, key)
		count(ck.score, "calls in a tree", about, int(shown.calls.most), whole, all.total(key, "").calls)
		if whole && k.Tier < cycle.TierNode && key != fnSchedulePod.kind {
			equal(ck.score, "time in a tree", about, time.Duration(shown.time.most), timed[key])
		}
	}
}

// find returns the true call of a span, or nil. For a folded span, it returns the first call.
func (t *treeChecker) find(s *cycle.Span) *call {
	for _, c := range t.calls[after(t.origin, s.Offset)] {
		if c.kind == (kind{s.Level, s.Phase}) {
			return c
		}
	}
	return nil
}

// checkSpan checks a span and its children. enclosing is the call of the nearest span above it that is not folded.
func (t *treeChecker) checkSpan(s *cycle.Span, enclosing *call) {
	about := label{s.Title(), s.Name, "at", after(t.origin, s.Offset)}
	// A check of a node whose return was not seen may be one that the profile leaves out.
	if s.Ended == "" || s.Level != "node" {
		totalIn(t.shown, kind{s.Level, s.Phase}).add(int(s.Count), s.Failed, float64(s.Duration), 0, true)
	}
	t.pruned = t.pruned || s.Pruned
	truth := t.find(s)
	mayBePerNode := s.Level == "node" || s.Level == "plugin"
	switch {
	case truth == nil && mayBePerNode && enclosing != nil:
		t.checkNodeSpan(s, enclosing, about)
	case truth == nil:
		t.wrong("span", about, "the cycle has no such call")
	case s.Count == 1:
		t.checkCall(s, truth, about)
		enclosing = truth
	default:
		t.checkFolded(s, truth, about)
	}
	for _, child := range s.Children {
		t.checkSpan(child, enclosing)
	}
}

func (t *treeChecker) checkCall(s *cycle.Span, truth *call, about label) {
	if s.Name != "" || t.ideal {
		t.text("name", about, s.Name, truth.name)
	}
	length := truth.end.Sub(truth.start)
	// The call that follows a root may be among the events that an incomplete cycle has lost.
	mayLackFollower := !t.complete && truth.returned != truth.end
	whole := s.Ended == "" && !mayLackFollower
	count(t.score, "span length", about, int64(s.Duration), whole, exactly(length))
	if s.Ended == "" {
		t.checkOutcome(s, truth, about)
	}
}

func (t *treeChecker) checkOutcome(s *cycle.Span, truth *call, about label) {
	if s.Result() == cycle.ResultUnknown {
		equal(t.score, "ideal run", about, t.ideal, false)
		return
	}
	equal(t.score, "outcome", about, s.Failed, truth.failed)
	// A root takes its state from the calls inside it, if those were seen.
	if truth.function != fnSchedule {
		equal(t.score, "outcome", about, s.State, truth.state)
	}
	if truth.reason != "" && (s.Info != "" || t.ideal) {
		t.text("reason", about, s.Info, truth.reason)
	}
	if s.Offered != 0 {
		equal(t.score, "nodes on offer", about, s.Offered, int64(truth.walk.offered))
	}
	t.checkRefusals(s.Refusals, truth, about)
}

// checkFolded checks what a folded span says of its first call, and of all its names.
func (t *treeChecker) checkFolded(s *cycle.Span, first *call, about label) {
	if s.Name != "" {
		t.text("name", about, s.Name, first.name)
	}
	for _, name := range s.Names {
		isCalled := func(c *call) bool { return c.outermost() == first.outermost() && c.kind == first.kind }
		if isWhole(name) {
			equal(t.score, "name", about, slices.ContainsFunc(t.all.calls[name], isCalled), true)
		}
	}
	if s.Ended == "" && s.State != "" && s.State != cycle.Unreadable {
		equal(t.score, "outcome", about, s.Failed, first.failed)
	}
	if s.Refusals != nil {
		t.checkRefusals(s.Refusals, first, about)
	}
}

// checkNodeSpan checks the span of a per-node call against the walks inside the enclosing call.
func (t *treeChecker) checkNodeSpan(s *cycle.Span, enclosing *call, about label) {
	if s.Ended != "" || s.Result() == cycle.ResultUnknown || !isWhole(s.Name) {
		return
	}
	var matching truthRange
	enclosing.each(func(c *call) {
		if c.walk.route == nil && c.kind != (kind{s.Level, s.Phase}) {
			return
		}
		matching.add(float64(c.countMatching(s)), true)
	})
	count(t.score, "calls for nodes", about, s.Count, false, matching)
}

// countMatching counts the calls in c's walk that have a span's kind, name and outcome. It returns 1 if c has no walk.
func (c *call) countMatching(s *cycle.Span) int {
	if c.walk.route == nil {
		return 1
	}
	all := c.walk.total(kind{s.Level, s.Phase}, s.Name)
	switch {
	case s.Failed:
		return int(all.failed.most)
	case s.State == "":
		return int(all.calls.most)
	default:
		return int(all.calls.most - all.failed.most)
	}
}

// checkRefusals checks why the nodes are said to have refused a call.
func (ck *checker) checkRefusals(shown []cycle.Refusal, truth *call, about label) {
	r := truth.walk.route
	mustShowNone := r == nil || (ck.ideal && !r.allRefuse())
	if mustShowNone {
		equal(ck.score, "refusals", about, len(shown), 0)
		return
	}
	var counted int64
	allExact := len(shown) > 0
	for _, refusal := range shown {
		figure := refusal.Figure()
		counted += refusal.Nodes.N
		allExact = allExact && figure.Kind == cycle.Exact
		if isWhole(refusal.Reason) {
			ck.figure("refusals", append(about, refusal.Reason), figure, exactly(r.refusals[refusal.Reason]))
		}
	}
	if ck.ideal {
		equal(ck.score, "ideal run", append(about, "has exact refusals"), allExact, true)
		equal(ck.score, "refusals", about, counted, int64(r.offered))
	}
}
