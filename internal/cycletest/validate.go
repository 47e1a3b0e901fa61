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
	need(c.Complete || n == cycle.Counters{} || c.Root.Size() == cycle.MaxSpans, "counters of an incomplete cycle")
	need(n.NodesUsed.N <= n.RequestsPlaced.N && n.NodesRejected.N <= n.NodeTrials.N, "the counters contradict each other")
	var explained time.Duration
	for _, t := range c.Causes {
		need(t >= 0, "a cause has negative time")
		explained += t
	}
	need((c.Causes == nil) == (c.Verdict == "") && (c.Causes == nil || explained == c.Duration), "its causes do not add up to it, or have no verdict")
	return errors.Join(append(errs, ValidateTree(c.Root))...)
}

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
		need(s.Count >= 1 && s.Longest() <= s.Duration && (s.Parallel || s.Duration <= s.End()-s.Offset), "its times contradict each other")
		need(s.Ended == "" || s.State == "", "a state, but no return")
		var below, serial time.Duration
		for _, child := range s.Children {
			if below += child.Duration; !child.Parallel {
				serial += child.Duration
			}
			need(child.Offset >= s.Offset && child.End() <= s.End(), "a child lies outside it")
			need(!child.Sampled && child.Parallel == s.Parallel || s.Self == nil, "self time, though a child is sampled or on a worker")
		}
		need(serial <= s.Duration, "shorter than its children")
		need(s.Self == nil || *s.Self == s.Duration-below, "wrong self time")
	}
	return errors.Join(errs...)
}
