package interpret

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decodetest"
)

// zonedWalk is a cycle in which 70 nodes have no room for a request, and then 30 are in the wrong zone.
// The node tier is armed from one node up to another.
func zonedWalk(request, from, to int) string {
	var b strings.Builder
	if from == 0 && to > 0 {
		b.WriteString("arm 3\n")
	}
	fmt.Fprintf(&b, "> cycle\n > try receiver.name=app\n  > walk arg0.name=r%d arg0=%[1]d\n", request)
	b.WriteString("   > list\n   < list len(result0)=100\n")
	for n := range 100 {
		if n == from && from < to {
			b.WriteString("arm 3\n")
		} else if n == to {
			b.WriteString("arm 2\n")
		}
		reason := map[bool]string{true: "no room", false: "wrong zone"}[n < 70]
		fmt.Fprintf(&b, "   > fit arg0.name=n%d\n    > say arg0=%q\n   < fit result0=1\n", n, reason)
	}
	return b.String() + "  < walk result0=0\n < try result0=0\n< cycle result0=0\narm 2\n"
}

func estimated(reason string, nodes, low, high int64) cycle.Refusal {
	return cycle.Refusal{Reason: reason, Nodes: cycle.Counted(nodes), Estimated: true, Low: low, High: high}
}

func TestRefusalsRestOnTheBestEvidence(t *testing.T) {
	whole, unseen := zonedWalk(1, 0, 100), zonedWalk(1, 0, 0)
	for name, test := range map[string]struct {
		script, info string
		refusals     []cycle.Refusal
	}{
		"the whole walk": {
			whole, "70 × no room; 30 × wrong zone",
			[]cycle.Refusal{
				{Reason: "no room", Nodes: cycle.Counted(70)}, {Reason: "wrong zone", Nodes: cycle.Counted(30)},
			},
		},
		"no node": {unseen, "refused by all 100 nodes", nil},
		"a few neighbours": {
			zonedWalk(1, 75, 93), "refused by all 100 nodes; some of them: wrong zone",
			[]cycle.Refusal{{Reason: "wrong zone", Estimated: true, Low: 18, High: 100}},
		},
		"a few, in an earlier attempt": {
			zonedWalk(1, 75, 93) + unseen, "refused by all 100 nodes; some of them: wrong zone",
			[]cycle.Refusal{{Reason: "wrong zone", Estimated: true}},
		},
		"an earlier whole walk": {
			whole + zonedWalk(1, 75, 93), "refused by all 100 nodes; recently sampled: 70% no room; 30% wrong zone",
			[]cycle.Refusal{estimated("no room", 70, 68, 72), estimated("wrong zone", 30, 28, 32)},
		},
		"one that is too old": {whole + "wait 31s\n" + unseen, "refused by all 100 nodes", nil},
		"one that the nodes now contradict": {
			whole + strings.ReplaceAll(zonedWalk(1, 1, 3), "no room", "cordoned"),
			"refused by all 100 nodes; some of them: cordoned",
			[]cycle.Refusal{{Reason: "cordoned", Estimated: true, Low: 2, High: 100}},
		},
		"one sibling": {
			whole + zonedWalk(2, 0, 0),
			"refused by all 100 nodes; for another request of its owner: 70% no room; 30% wrong zone",
			[]cycle.Refusal{estimated("no room", 70, 0, 100), estimated("wrong zone", 30, 0, 100)},
		},
		"two siblings that differ": {
			whole + strings.ReplaceAll(zonedWalk(2, 0, 100), "no room", "too large") + zonedWalk(3, 0, 0),
			"refused by all 100 nodes", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			cycles, _ := cyclesOf(t, decodetest.SerialPlan(t), "arm 2\n"+test.script)
			request := cycles[len(cycles)-1].Root.Children[0].Children[0]
			if request.Info != test.info || request.Offered != 100 {
				t.Errorf("of %d nodes, it says %q", request.Offered, request.Info)
			}
			if diff := cmp.Diff(test.refusals, request.Refusals); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWalkIsWantedUntilItIsSeenWhole(t *testing.T) {
	p := decodetest.SerialPlan(t)
	in := New(p, Options{
		Observer: cycle.Observers{}, Ended: func(cycle.Ended) {}, Wall: wall, Cost: cycle.HitCost{Emulated: 1000},
	})
	k := decodetest.NewKernel(p, in.Decoder)
	k.Play("arm 2\n" + zonedWalk(1, 0, 0))
	const cost = 100 * assumedHits * 1000
	want := cycle.WalkActivity{Cost: cost, Reach: cost, AnyUnseen: true, FirstUnseen: true}
	if diff := cmp.Diff(want, in.Activity(0).Walks); diff != "" {
		t.Error(diff)
	}
	k.Play(zonedWalk(1, 0, 100) + zonedWalk(1, 0, 0))
	if diff := cmp.Diff(cycle.WalkActivity{Counted: 1}, in.Activity(0).Walks); diff != "" {
		t.Error(diff)
	}
}
