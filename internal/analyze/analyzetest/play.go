// Package analyzetest plays made-up cycles through the real totals and keep rules, for
// the tests of whatever draws conclusions from them.
package analyzetest

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/keep"
	"github.com/schedprobe/schedprobe/internal/totals"
)

// A Turn is one cycle, with its async work.
type Turn struct {
	// Root is the whole tree. Untraced hides all but its root, as the budget does.
	Root       *cycle.Span
	Untraced   bool
	Placements []cycle.Placement
	Diagnosis  cycle.Diagnosis
	// Binding is the tree of its async work, or nil.
	Binding *cycle.Span
}

// A Run is an attachment in which turns follow one another with no pause.
type Run struct {
	Header *cycle.Header
	Turns  int
	Turn   func(n int) Turn
	// Rest is the time from the last turn to the end.
	Rest time.Duration
	// Finish, unless it is nil, may change the final summary before the totals are written into it.
	Finish func(*cycle.Summary)
}

// Play gives a run to an output that does not fail, and returns that.
func Play[O cycle.Output](to O, run Run) O {
	h := run.Header
	_ = to.Header(h)
	p := player{header: h, totals: totals.New(h, totals.Options{})}
	keeper := keep.NewKeeper(h.Keep, 0, destination{to}, 1)
	var now time.Duration
	for n := range run.Turns {
		turn := run.Turn(n)
		c := p.cycleOf(turn, uint64(n), h.Start.Add(now))
		p.observe(c.Root, cycle.Call{Cycle: c.Number})
		p.totals.ObserveCycle(ended{c, h}.Stats())
		keeper.Offer(ended{c, h})
		if turn.Binding != nil {
			p.observe(turn.Binding, cycle.Call{Cycle: c.Number, Async: true, Traced: cycle.TierNode})
			keeper.OfferAsync(endedAsync{c.Number, turn.Binding})
		}
		now += c.Duration
		keeper.Tick(now)
	}
	keeper.Flush()
	elapsed := now + run.Rest
	s := &cycle.Summary{
		Time: cycle.Time{Time: h.Start.Add(elapsed)}, Elapsed: elapsed, Final: true, Kept: keeper.Kept,
		Pauses: new(uint64(0)),
		Cost:   cycle.Cost{Busy: now, Armed: map[cycle.Tier]time.Duration{cycle.TierCycle: elapsed}},
	}
	if run.Finish != nil {
		run.Finish(s)
	}
	p.totals.Summarize(s)
	_ = to.Summary(s)
	return to
}

type player struct {
	header *cycle.Header
	totals *totals.Totals
}

func (p *player) cycleOf(turn Turn, number uint64, start time.Time) *cycle.Cycle {
	c := &cycle.Cycle{
		Number: number, Start: cycle.Time{Time: start}, Duration: turn.Root.Duration, Complete: true,
		Root: turn.Root, Diagnosis: turn.Diagnosis,
	}
	if turn.Untraced {
		c.Root = new(*turn.Root)
		c.Root.Children = nil
		return c
	}
	c.Detail, c.Placements = p.header.Detail, turn.Placements
	c.Counters.RequestsPlaced = cycle.Counted(int64(len(turn.Placements)))
	return c
}

// observe reports a span as a call, after those below it. The call comes with its cycle and its parent.
func (p *player) observe(s *cycle.Span, call cycle.Call) {
	isItsKind := func(k cycle.Kind) bool { return k.Level == s.Level && k.Phase == s.Phase }
	call.Kind, call.Name = cycle.KindID(slices.IndexFunc(p.header.Kinds, isItsKind)), s.Name
	for _, child := range s.Children {
		p.observe(child, cycle.Call{Cycle: call.Cycle, Async: call.Async, Parent: &call})
	}
	call.State, call.Info, call.Result = s.State, s.Info, s.Result()
	call.Duration, call.Overhead, call.Count = s.Duration, s.Overhead, s.Count
	call.Explains = s.Failed && s.Info != "" && s.Level != p.header.Levels.Node
	if s.Offered > 0 {
		call.Walk = &cycle.FailedWalk{Offered: cycle.Counted(s.Offered), Refusals: s.Refusals, Evidence: cycle.ThisWalk}
	}
	p.totals.ObserveCall(&call)
}

type ended struct {
	cycle  *cycle.Cycle
	header *cycle.Header
}

func (e ended) Build() *cycle.Cycle { return e.cycle }

func (e ended) Stats() *cycle.Stats {
	c := e.cycle
	stats := &cycle.Stats{
		Number: c.Number, Start: c.Start.Time, Duration: c.Duration, Overhead: c.Root.Overhead, Detail: c.Detail,
		Complete: true, Returned: true, Failed: c.Root.Failed, Counters: c.Counters, Placements: c.Placements,
	}
	for _, m := range e.header.Keep.Matches {
		for s := range c.Root.All() {
			stats.Matched = stats.Matched || m.Selects(&s.Tags)
		}
		for _, p := range c.Placements {
			stats.Matched = stats.Matched || m.SelectsPlacement(&p)
		}
	}
	return stats
}

type endedAsync struct {
	number uint64
	root   *cycle.Span
}

func (e endedAsync) Number() uint64 { return e.number }

func (e endedAsync) Build() *cycle.Async {
	return &cycle.Async{Number: e.number, Detail: cycle.TierNode, Complete: true, Root: e.root}
}

type destination struct{ to cycle.Output }

func (d destination) Cycle(c *cycle.Cycle) { _ = d.to.Cycle(c) }
func (d destination) Async(a *cycle.Async) { _ = d.to.Async(a) }
