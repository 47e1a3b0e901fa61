package interpret

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// computeStats works out the stats of a cycle whose root has ended.
func (t *tree) computeStats() {
	root, task := t.root, t.task
	t.stats = cycle.Stats{
		Number: task.Number, Start: t.in.wallTime(root.start), Duration: root.total,
		Cost: task.Cost(), Overhead: root.overhead, Detail: task.Detail, LostEvents: task.LostEvents,
		Complete: t.isComplete(), Returned: root.ended == "", Failed: root.result == cycle.Failed,
		UnreadablePlacement: t.unknown.placed, Matched: t.matched, Untimed: task.Untimed,
	}
	s := &t.stats
	if s.Complete && s.Untimed == nil {
		s.Counters, s.Estimated = t.counters(s.Detail)
	}
	s.Placements = t.placements
	for i := range t.in.options.Matches {
		m := &t.in.options.Matches[i]
		for j := range s.Placements {
			s.Matched = s.Matched || m.SelectsPlacement(&s.Placements[j])
		}
	}
}

// Stats implements cycle.Ended.
func (t *tree) Stats() *cycle.Stats { return &t.stats }

// Build implements cycle.Ended. The cycle shares no memory that will change.
func (t *tree) Build() *cycle.Cycle {
	s := &t.stats
	c := &cycle.Cycle{
		Number: s.Number, TraceID: traceID(t.in.options.Seed, s.Number), Start: cycle.Time{Time: s.Start},
		Duration: s.Duration, Detail: s.Detail, Complete: s.Complete, LostEvents: s.LostEvents, Overhead: s.Cost,
		Counters: s.Counters, Estimated: append([]cycle.Counter{}, s.Estimated...), Root: t.buildRoot(),
	}
	if s.Untimed != nil {
		c.Untimed = new(*s.Untimed)
		c.Root.Untimed, c.Root.Self = true, nil
	}
	if t.task.Rest >= 0 {
		c.Rest = new(t.task.Rest)
	}
	for _, p := range s.Placements {
		c.Placements = append(c.Placements, cycle.Placement{
			Scope: strings.Clone(p.Scope), Request: strings.Clone(p.Request), Node: strings.Clone(p.Node),
		})
	}
	return c
}

// asyncWork is the tree of async work that has ended.
type asyncWork tree

// Number implements cycle.EndedAsync.
func (w *asyncWork) Number() uint64 { return w.task.Number }

// Build implements cycle.EndedAsync.
func (w *asyncWork) Build() *cycle.Async {
	t := (*tree)(w)
	return &cycle.Async{
		Number: t.task.Number, TraceID: traceID(t.in.options.Seed, t.task.Number), Detail: t.task.Detail,
		Complete: t.isComplete(), LostEvents: t.task.LostEvents, Root: t.buildRoot(),
	}
}

// traceID is a function of the number, so that work which outlives its cycle can join its trace.
func traceID(seed, number uint64) cycle.TraceID { return cycle.NewTraceID(rand.NewPCG(seed, number)) }

func (t *tree) buildRoot() *cycle.Span {
	pinned := map[*cycle.Span]bool{}
	return cycle.Shrink(t.span(t.root, pinned), cycle.MaxSpans, pinned)
}

func (t *tree) span(n *node, pinned map[*cycle.Span]bool) *cycle.Span {
	origin := t.task.Origin
	s := &cycle.Span{
		Tags:     cycle.Tags{Level: n.hook.Level, Phase: n.hook.Phase, State: n.state, Info: n.info},
		Function: n.hook.Function, Offset: n.start.Sub(origin), Duration: n.total, Overhead: min(n.overhead, n.total),
		Count: n.count, Sampled: n.hook.Tier > t.task.Detail, Parallel: n.parallel, Ended: n.ended,
		Failed: n.result == cycle.Failed, UnknownResult: n.result == cycle.ResultUnknown,
		Offered: n.offered, Refusals: append([]cycle.Refusal(nil), n.refusals...), Children: []*cycle.Span{},
	}
	if n.pinned {
		pinned[s] = true
	}
	if n.count > 1 {
		s.Max, s.EndOffset = n.longest, n.end.Sub(origin)
	}
	if n.named == 1 && !n.unnamed {
		s.Name = string(n.names[0].text)
	} else {
		s.Names = n.longestNames()
	}
	self, known := n.total, !n.noSelfTime
	for child := n.children.first; child != nil; child = child.next {
		below := t.span(child, pinned)
		s.Children = append(s.Children, below)
		self -= below.Duration
		known = known && !below.Sampled
	}
	if known {
		s.Self = new(max(self, 0))
	}
	return s
}

func (n *node) longestNames() (names []string) {
	timed := slices.Clone(n.names[:n.named])
	slices.SortStableFunc(timed, func(a, b timedName) int { return cmp.Compare(b.time, a.time) })
	for _, name := range timed {
		names = append(names, string(name.text))
	}
	return names
}

// Stuck returns the spans that are open in the oldest cycle. With no such cycle it
// returns one that began unseen, some time before since.
func (in *Interpreter) Stuck(now, since bpf.Ktime) *cycle.Stuck {
	stuck := &cycle.Stuck{TraceID: traceID(^in.options.Seed, uint64(since))}
	root := in.plan.Hooks[0]
	stuck.Root = &cycle.Span{
		Tags: cycle.Tags{Level: root.Level, Phase: root.Phase}, Function: root.Function,
		Duration: max(now.Sub(since), 0), Count: 1, Ended: cycle.StillOpen, Children: []*cycle.Span{},
	}
	if task := in.OldestTask(); task != nil {
		since = task.Origin
		stuck.Number, stuck.TraceID = new(task.Number), traceID(in.options.Seed, task.Number)
		stuck.Root = treeOf(task).openSpans(now)
	}
	stuck.Start, stuck.Age = cycle.Time{Time: in.options.Wall(since)}, stuck.Root.Duration
	return stuck
}

func (t *tree) openSpans(now bpf.Ktime) *cycle.Span {
	below := []*cycle.Span{}
	for _, f := range slices.Backward(t.frames) {
		if f.Hook.Shape == profile.Note {
			continue
		}
		below = []*cycle.Span{{
			Tags:     cycle.Tags{Level: f.Hook.Level, Phase: f.Hook.Phase, Name: strings.Clone(f.name())},
			Function: f.Hook.Function, Offset: f.Start.Sub(t.task.Origin), Duration: max(now.Sub(f.Start), 0),
			Count: 1, Ended: cycle.StillOpen, Children: below,
		}}
	}
	return below[0]
}
