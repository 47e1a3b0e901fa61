package cycletest

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const us = time.Microsecond

var start = cycle.Time{Time: time.Date(2030, 1, 2, 3, 4, 5, 60_000, time.UTC)}

// Span returns one call that spends self on its own, and then makes its children's
// calls one after another. It has failed if its state is "skip".
func Span(tags cycle.Tags, self time.Duration, children ...*cycle.Span) *cycle.Span {
	s := &cycle.Span{
		Tags: tags, Function: "pkg." + tags.Level, Duration: self, Self: &self, Count: 1,
		Failed: tags.State == "skip", Children: []*cycle.Span{},
	}
	for _, child := range children {
		for below := range child.All() {
			below.Offset += s.Duration
			if below.Count > 1 {
				below.EndOffset += s.Duration
			}
		}
		s.Duration += child.Duration
		s.Children = append(s.Children, child)
		if child.Sampled {
			s.Self = nil
		}
	}
	return s
}

// Example returns a cycle with a fixed clock, in which one application is slow and
// another is placed. It has folded, sampled and unended spans, and a hostile name.
func Example() *cycle.Cycle {
	try := func(level, name, state, info string) cycle.Tags {
		return cycle.Tags{Level: level, Phase: "tryAllocate", Name: name, State: state, Info: info}
	}
	const why = "failed plugin: 'NodeAffinity'\nnode(s) didn't match Pod's node affinity/selector"
	nodes := Span(try("node", "", "skip", why), 900*us)
	nodes.Count, nodes.Max, nodes.EndOffset = 600, 9*us, 900*us
	nodes.Sampled, nodes.Names = true, []string{"node-1", "node-2", "node-3"}
	cutOff := Span(try("node", "node-601", "", ""), 0)
	cutOff.Sampled, cutOff.Ended = true, cycle.Disarmed
	const large = "too large for any of 5,000 nodes"
	root := Span(cycle.Tags{Level: "root", State: "Allocated"}, 5*us,
		Span(try("partition", "default", "Allocated", ""), 3*us,
			Span(try("queue", "root", "Allocated", ""), 4*us,
				Span(cycle.Tags{Level: "queue", Phase: "sortApps", Name: "root"}, 12*us),
				Span(try("app", "etl-7", "skip", ""), 20*us,
					Span(try("request", "etl-7-1", "skip", large), 5100*us),
					Span(try("request", "etl-7-2", "skip", large), 4900*us),
					Span(try("request", "etl-7-3", "skip", large), 5000*us),
					Span(try("request", "etl-7-4", "skip", large), 52_000*us),
					Span(try("request", "\x1b[2J名前\u202e", "skip", why), 4000*us, nodes, cutOff)),
				Span(try("app", "job-2", "Allocated", ""), 9*us,
					Span(try("request", "job-2-1", "Allocated", ""), 80*us)))),
		Span(cycle.Tags{Level: "partition", Phase: "notify"}, 31*us))
	n := cycle.Counted
	return &cycle.Cycle{
		Number: 1803, TraceID: cycle.TraceID{0: 0xab, 15: 1}, Start: start, Duration: root.Duration, Rest: new(40 * us),
		Detail: cycle.TierObject, Complete: true, Overhead: 1900 * us, Root: root,
		Counters: cycle.Counters{
			RequestsTried: n(6), RequestsPlaced: n(1), NodesUsed: n(1), NodeTrials: n(25_001), NodesRejected: n(25_000),
		},
		Estimated:  []cycle.Counter{cycle.NodeTrials, cycle.NodesRejected},
		Placements: []cycle.Placement{{Scope: "default", Request: "job-2-1", Node: "node-412"}},
	}
}

// Damaged returns a cycle that lost events, and so measured nothing.
func Damaged() *cycle.Cycle {
	root := Span(cycle.Tags{Level: "root"}, 70*us)
	root.Ended, root.Self = cycle.Lost, nil
	return &cycle.Cycle{
		Number: 1804, TraceID: cycle.TraceID{15: 2}, Start: start, Duration: root.Duration,
		LostEvents: 1200, Estimated: []cycle.Counter{}, Root: root,
	}
}

// Summary returns a final summary with an estimate, a sample and losses in it.
func Summary() *cycle.Summary {
	ops := []cycle.Operation{
		{
			Level: "root", Successes: 1200, Failures: 34, Cycles: 1234,
			Mean: 140 * us, P50: 80 * us, P75: 95 * us, P90: 120 * us, P95: 900 * us, P99: 72_000 * us,
		},
		{
			Level: "partition", Phase: "tryPlaceholderAllocate", Failures: 600, Cycles: 600, Sampled: true,
			Mean: 900, P50: 800, P75: 950, P90: 1200, P95: 1400, P99: 9 * us,
		},
	}
	total := func(n int64, estimated bool) cycle.Total {
		return cycle.Total{Sum: cycle.Counted(n), Cycles: 600, Estimated: estimated}
	}
	armed := map[cycle.Tier]time.Duration{
		cycle.TierCycle: 10 * time.Second, cycle.TierObject: 5 * time.Second, cycle.TierNode: 20_000 * us,
	}
	return &cycle.Summary{
		Time: start, Elapsed: 10 * time.Second, Final: true,
		Cycles: 1234, Kept: 5, Incomplete: 1, Missed: 2, Dropped: 3, Examined: new(uint64(600)),
		Traced: map[cycle.Tier]uint64{cycle.TierCycle: 1234, cycle.TierObject: 600},
		Events: 20_000, LostEvents: 1200,
		Operations: ops, Interval: cycle.Interval{Duration: 10 * time.Second, Operations: ops[:1]},
		Cost: cycle.Cost{Hits: 21_200, HitCost: 1200, Overhead: 26_000 * us, Busy: time.Second, Armed: armed},
		Counters: map[cycle.Counter]cycle.Total{
			cycle.RequestsTried: total(900, false), cycle.RequestsPlaced: total(580, false),
			cycle.NodesUsed:  total(580, false),
			cycle.NodeTrials: total(1_600_580, true), cycle.NodesRejected: total(1_600_000, true),
		},
	}
}
