package interpret

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decodetest"
)

func TestRootFailsOrNotAtEveryTier(t *testing.T) {
	// The application succeeds, as one does that only reserves a node, and the root returns false.
	const reserves = "> cycle\n > try receiver.name=a\n < try result0=1\n< cycle result0=0\n"
	cycles, _ := cyclesOf(t, decodetest.SerialPlan(t), reserves+"arm 1\n"+reserves)
	for _, c := range cycles {
		if !c.Root.Failed {
			t.Errorf("with detail %s, the cycle did not fail", c.Detail)
		}
	}
}

func TestWhatIsUnreadableIsUnknown(t *testing.T) {
	known := cycle.Counted
	whole := fruitless(1, 2)
	for name, test := range map[string]struct {
		old, new string
		want     cycle.Counters
	}{
		"a trial": {"< fit result0=1", "< fit result0=?", cycle.Counters{
			RequestsTried: known(1), RequestsPlaced: known(0), NodesUsed: known(0), NodeTrials: known(2),
		}},
		"a request": {"arg0=1", "arg0=?", cycle.Counters{
			RequestsPlaced: known(0), NodesUsed: known(0), NodeTrials: known(2), NodesRejected: known(2),
		}},
		"a placement": {"< walk result0=0", "< walk result0=? result0.node.name=? result0.request.name=?",
			cycle.Counters{
				RequestsTried: known(1), NodeTrials: known(2), NodesRejected: known(2),
			}},
	} {
		cycles, _ := cyclesOf(t, decodetest.SerialPlan(t), strings.Replace(whole, test.old, test.new, 1))
		if diff := cmp.Diff(test.want, cycles[0].Counters); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestOutcomeThatThePlanLostIsUnknown(t *testing.T) {
	p := decodetest.SerialPlan(t)
	p.Hooks[0].Outcomes, p.Hooks[0].OutcomeLost = nil, true
	cycles, _ := cyclesOf(t, p, "> cycle\n< cycle")
	if got := cycles[0].Root.Result(); got != cycle.ResultUnknown {
		t.Errorf("the result is %v", got)
	}
}

func TestTrialsAreNotEstimatedWithoutAnOffer(t *testing.T) {
	inlined := decodetest.SerialPlan(t)
	inlined.Measures.Offers = false
	cycles, _ := cyclesOf(t, inlined, "arm 2\n"+fruitless(1, 5))
	unreadable, _ := cyclesOf(t, decodetest.SerialPlan(t), "arm 2\n"+strings.Replace(fruitless(1, 5), ")=5", ")=?", 1))
	for _, c := range append(cycles, unreadable...) {
		if c.Counters.NodeTrials.Known || c.Counters.NodesRejected.Known {
			t.Errorf("the counters are %+v", c.Counters)
		}
	}
}

func TestFoldedSpanBearsItsLargestNames(t *testing.T) {
	script := strings.Replace(fruitless(1, 50), "> fit arg0.name=n40\n", "> fit arg0.name=n40\nwait 50us\n", 1)
	cycles, _ := cyclesOf(t, decodetest.SerialPlan(t), script)
	if nodes := cycles[0].Root.Children[0].Children[0].Children[0]; nodes.Count != 50 || nodes.Names[0] != "n40" {
		t.Errorf("%d calls are named %v", nodes.Count, nodes.Names)
	}
}

func TestNameThatWasAskedForIsNeverFolded(t *testing.T) {
	p := decodetest.SerialPlan(t)
	for _, name := range []string{"r2500", "n1"} {
		var found bool
		ended := func(e cycle.Ended) {
			for s := range e.Build().Root.All() {
				found = found || s.Name == name && s.Count == 1
			}
		}
		matches := []cycle.Match{{Name: name}}
		in := New(p, Options{Observer: cycle.Observers{}, Ended: ended, Wall: wall, Matches: matches})
		script := map[string]string{"r2500": fruitless(5000, 0), "n1": fruitless(1, 50)}[name]
		decodetest.NewKernel(p, in.Decoder).Play(script)
		if !found {
			t.Errorf("%s is not in the tree", name)
		}
	}
}
