package oracle

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// checkCycle checks one that was kept.
func (j *judge) checkCycle(c *cycle.Cycle) {
	if c.Untimed != nil {
		j.checkUntimed(c)
		return
	}
	about := label{"cycle", c.Number}
	truth := j.truth.cycleAt(c.Start.Time)
	if truth == nil {
		j.wrong("cycle", about, "no cycle began at %v", c.Start)
		return
	}
	if j.ideal {
		equal(j.score, "ideal run", about, c.Complete && c.Detail == cycle.TierNode, true)
	}
	if c.Root.Ended == "" {
		equal(j.score, "cycle", about, c.Duration, c.Root.Duration)
	}
	j.checkCounters(c, truth)
	for _, p := range c.Placements {
		j.text("placement", about, p.Request, truth.request)
		j.text("placement", about, p.Node, truth.node)
	}
	j.checkTree(c.Root, truth.root, truth.root.start, c.Complete, c.Detail)
}

// checkUntimed checks a cycle of which only the root's return was seen.
func (j *judge) checkUntimed(c *cycle.Cycle) {
	about, truth := label{"cycle", c.Number}, j.truth.cycleEndingAt(c.Start.Add(c.Duration))
	if truth == nil || j.ideal {
		j.wrong("untimed cycle", about, "none ended at %v, or its start should have been seen", c.Start.Add(c.Duration))
		return
	}
	length := truth.root.returned.Sub(truth.root.start)
	isBounded := c.Untimed.Shortest <= min(length, c.Duration) && max(length, c.Duration) <= c.Untimed.Longest
	equal(j.score, "untimed cycle", append(about, "its length lies in its range"), isBounded, true)
	if !c.Root.UnknownResult {
		equal(j.score, "untimed cycle", append(about, "failed"), c.Root.Failed, truth.root.failed)
	}
	j.checkCounters(c, truth)
}

func (j *judge) checkAsync(a *cycle.Async) {
	truth := j.truth.cycleAt(a.Start.Time)
	if truth == nil || truth.binding == nil {
		j.wrong("async work", label{"cycle", a.Number}, "it has none")
		return
	}
	j.checkTree(a.Root, truth.binding, truth.root.start, a.Complete, a.Detail)
}

func (c *trueCycle) counters() map[cycle.Counter]int {
	placed := min(len(c.node), 1)
	return map[cycle.Counter]int{
		cycle.RequestsTried: len(c.tried), cycle.RequestsPlaced: placed, cycle.NodesUsed: placed,
		cycle.NodeTrials: c.trials, cycle.NodesRejected: c.rejected,
	}
}

func (j *judge) checkCounters(c *cycle.Cycle, truth *trueCycle) {
	counters := truth.counters()
	for _, info := range cycle.CounterTable {
		about := label{"cycle", c.Number, info.Name}
		shown, estimated := *info.In(&c.Counters), slices.Contains(c.Estimated, info.Name)
		if j.ideal {
			equal(j.score, "ideal run", about, shown.Known && !estimated, true)
		}
		switch {
		case !shown.Known:
		case !estimated:
			equal(j.score, "counter", about, shown.N, int64(counters[info.Name]))
		case shown.N == 0 && info.Name == cycle.NodeTrials:
			j.denial("counter", about, counters[info.Name] > 0)
		}
	}
}

// A tree is one that was shown, beside its truth.
type tree struct {
	*judge
	origin bpf.Ktime
	// calls holds the true ones by their start. Several can begin at once only if no probe saw them.
	calls map[bpf.Ktime][]*call
	// shown counts the calls of each kind, and adds up their time.
	shown            map[kind]*total
	complete, pruned bool
}

// checkTree checks each span, and that the tree has all the calls that it claims to have.
func (j *judge) checkTree(root *cycle.Span, truth *call, origin bpf.Ktime, complete bool, detail cycle.Tier) {
	t := &tree{judge: j, origin: origin, complete: complete, calls: map[bpf.Ktime][]*call{}, shown: map[kind]*total{}}
	timed := map[kind]time.Duration{}
	truth.each(func(c *call) {
		t.calls[c.start] = append(t.calls[c.start], c)
		timed[c.kind] += c.end.Sub(c.start)
	})
	t.checkSpan(root, nil)

	all := newPeriod()
	all.add(truth, true)
	for _, k := range j.header.Kinds {
		key, about := kind{k.Level, k.Phase}, label{"the tree at", truth.start, k}
		whole := complete && detail >= k.Tier && !k.Partial && !t.pruned
		shown := totalIn(t.shown, key)
		count(j.score, "calls in a tree", about, int(shown.calls.most), whole, all.total(key, "").calls)
		if whole && k.Tier < cycle.TierNode && key != fnSchedulePod.kind {
			equal(j.score, "time in a tree", about, time.Duration(shown.time.most), timed[key])
		}
	}
}

// find returns the (first) call of a span, or nil.
func (t *tree) find(s *cycle.Span) *call {
	for _, c := range t.calls[after(t.origin, s.Offset)] {
		if c.kind == (kind{s.Level, s.Phase}) {
			return c
		}
	}
	return nil
}

// checkSpan is given the call of the nearest span around this one that is not folded.
func (t *tree) checkSpan(s *cycle.Span, around *call) {
	about := label{s.Title(), s.Name, "at", after(t.origin, s.Offset)}
	// A check of a node whose return was not seen may be one that the profile leaves out.
	if s.Ended == "" || s.Level != "node" {
		totalIn(t.shown, kind{s.Level, s.Phase}).add(int(s.Count), s.Failed, float64(s.Duration), 0, true)
	}
	t.pruned = t.pruned || s.Pruned
	truth := t.find(s)
	switch {
	case truth == nil && (s.Level == "node" || s.Level == "plugin") && around != nil:
		t.checkNodeSpan(s, around, about)
	case truth == nil:
		t.wrong("span", about, "the cycle has no such call")
	case s.Count == 1:
		t.checkCall(s, truth, about)
		around = truth
	default:
		t.checkFolded(s, truth, about)
	}
	for _, child := range s.Children {
		t.checkSpan(child, around)
	}
}

func (t *tree) checkCall(s *cycle.Span, truth *call, about label) {
	if s.Name != "" || t.ideal {
		t.text("name", about, s.Name, truth.name)
	}
	length := truth.end.Sub(truth.start)
	// The call that follows a root may be among the events that an incomplete cycle has lost.
	mayLackFollower := !t.complete && truth.returned != truth.end
	count(t.score, "span length", about, int64(s.Duration), s.Ended == "" && !mayLackFollower, exactly(length))
	if s.Ended == "" {
		t.checkOutcome(s, truth, about)
	}
}

func (t *tree) checkOutcome(s *cycle.Span, truth *call, about label) {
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
func (t *tree) checkFolded(s *cycle.Span, first *call, about label) {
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

// checkNodeSpan checks one of those that are made for each node, against the walks below a call.
func (t *tree) checkNodeSpan(s *cycle.Span, around *call, about label) {
	if s.Ended != "" || s.Result() == cycle.ResultUnknown || !isWhole(s.Name) {
		return
	}
	var alike truthRange
	around.each(func(c *call) {
		if c.walk.route == nil && c.kind != (kind{s.Level, s.Phase}) {
			return
		}
		alike.add(float64(c.alike(s)), true)
	})
	count(t.score, "calls for nodes", about, s.Count, false, alike)
}

// alike counts the calls in a walk, or else the call itself, that have a span's kind, name and outcome.
func (c *call) alike(s *cycle.Span) int {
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
func (j *judge) checkRefusals(shown []cycle.Refusal, truth *call, about label) {
	r := truth.walk.route
	if r == nil || j.ideal && !r.fruitless() {
		equal(j.score, "refusals", about, len(shown), 0)
		return
	}
	var counted int64
	allExact := len(shown) > 0
	for _, refusal := range shown {
		figure := refusal.Figure()
		counted += refusal.Nodes.N
		allExact = allExact && figure.Kind == cycle.Exact
		if isWhole(refusal.Reason) {
			j.figure("refusals", append(about, refusal.Reason), figure, exactly(r.refusals[refusal.Reason]))
		}
	}
	if j.ideal {
		equal(j.score, "ideal run", append(about, "has exact refusals"), allExact, true)
		equal(j.score, "refusals", about, counted, int64(r.offered))
	}
}
