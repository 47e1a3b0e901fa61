// Package cycletest helps the tests of whatever makes or shows cycles.
package cycletest

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Validate checks what the output contract says of every cycle.
func Validate(c *cycle.Cycle) error {
	var errs []error
	need := func(holds bool, what string) {
		if !holds {
			errs = append(errs, fmt.Errorf("cycle %d: %s", c.Number, what))
		}
	}
	n := c.Counters
	need(c.Root.Offset == 0 && c.Root.Duration == c.Duration && c.Root.Count == 1, "the root is not the cycle")
	need(c.Root.Size() <= cycle.MaxSpans, "too many spans")
	need(c.TraceID != cycle.TraceID{}, "no trace id")
	need(c.LostEvents == 0 || !c.Complete, "complete, though events were lost")
	need(c.Complete || n == cycle.Counters{}, "counters of an incomplete cycle")
	need(atMost(n.NodesUsed, n.RequestsPlaced), "more nodes used than requests placed")
	need(atMost(n.NodesRejected, n.NodeTrials), "more nodes rejected than tried")
	var explained time.Duration
	for _, t := range c.Causes {
		need(t >= 0, "a cause has negative time")
		explained += t
	}
	need((c.Causes == nil) == (c.Verdict == ""), "causes with no verdict, or a verdict with no causes")
	need(c.Causes == nil || explained == c.Duration, "its causes do not add up to it")
	return errors.Join(append(errs, ValidateTree(c.Root))...)
}

func atMost(a, b cycle.Count) bool { return !a.Known || !b.Known || a.N <= b.N }

// ValidateTree checks what the output contract says of every span.
func ValidateTree(root *cycle.Span) error {
	var errs []error
	for s := range root.All() {
		need := func(holds bool, what string) {
			if !holds {
				errs = append(errs, fmt.Errorf("%s %s: %s", s.Title(), s.Name, what))
			}
		}
		need(utf8.ValidString(s.Name+s.State+s.Info), "not UTF-8")
		need(s.Count >= 1, "no call")
		need(s.Longest() <= s.Duration, "one call is longer than all")
		need(s.Parallel || s.Duration <= s.End()-s.Offset, "longer than from its start to its end")
		need(s.Ended == "" || s.State == "", "a state, but no return")
		var below, serial time.Duration
		for _, child := range s.Children {
			below += child.Duration
			if !child.Parallel {
				serial += child.Duration
			}
			need(child.Offset >= s.Offset && child.End() <= s.End(), "a child lies outside it")
			allSeenHere := !child.Sampled && child.Parallel == s.Parallel
			need(allSeenHere || s.Self == nil, "self time, though a child is sampled or on a worker")
		}
		need(serial <= s.Duration, "shorter than its children")
		need(s.Self == nil || *s.Self == s.Duration-below, "wrong self time")
	}
	return errors.Join(errs...)
}
