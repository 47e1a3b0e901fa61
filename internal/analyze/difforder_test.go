package analyze

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestDeepestChangeThatExplainsTheCycleComesFirst(t *testing.T) {
	header := &cycle.Header{Kinds: []cycle.Kind{
		{Level: "root", Tier: cycle.TierCycle},
		{Level: "request", Tier: cycle.TierObject},
		{Level: "node", Tier: cycle.TierNode},
	}}
	wholes := map[bool]whole{false: {2 * time.Millisecond, 6 * time.Millisecond}}
	change := func(level string, calls Change, factor float64, added time.Duration) Comparison {
		return Comparison{
			Tags: cycle.Tags{Level: level}, Time: Slower, Calls: calls, factor: factor, roughlyAdded: added,
		}
	}
	for name, c := range map[string]struct {
		requestCalls Change
		nodesAdd     time.Duration
		want         string
	}{
		"slower nodes, whose sample has the smallest factor": {"", 3 * time.Millisecond, "node"},
		"slower nodes that add little":                       {"", time.Millisecond, "request"},
		"more requests, each with its nodes":                 {More, 3 * time.Millisecond, "request"},
	} {
		changes := []Comparison{
			change("node", "", 1.8, c.nodesAdd),
			change("request", c.requestCalls, 2.9, 4*time.Millisecond),
			change("root", "", 3, 4*time.Millisecond),
		}
		orderChanges(changes, wholes, header)
		if got := changes[0].Level; got != c.want {
			t.Errorf("%s: %s comes first, want %s", name, got, c.want)
		}
	}
}

func TestFewCallsAreEvidenceOnlyOfAFarChange(t *testing.T) {
	calls := func(n uint64, each time.Duration) *cycle.Operation {
		op := &cycle.Operation{Successes: n, Mean: each}
		op.P50, op.P75, op.P90, op.P95, op.P99 = each, each, each, each, each
		return op
	}
	for _, c := range []struct {
		before, after *cycle.Operation
		want          bool
	}{
		{calls(5, 4*time.Millisecond), calls(200, 10*time.Second), true},
		{calls(200, 10*time.Second), calls(5, 4*time.Millisecond), true},
		{calls(5, 4*time.Millisecond), calls(200, 40*time.Millisecond), false},
		{calls(2, 4*time.Millisecond), calls(200, 10*time.Second), false},
	} {
		if got := quantilesMoved(c.before, c.after, DefaultFactor); got != c.want {
			t.Errorf("from %d calls of %v to %v: %t", c.before.Calls(), c.before.Mean, c.after.Mean, got)
		}
	}
}
