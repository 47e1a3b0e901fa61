package interpret

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decodetest"
)

// shiftOf is a cycle whose nodes all refuse, on workers whose calls interleave at
// random. A follower and async work come after it.
func shiftOf(t *rapid.T, key, nodes int) string {
	queues := make([][]string, 3)
	for n := range nodes {
		w := n % len(queues)
		queues[w] = append(queues[w],
			fmt.Sprintf("> weigh parent(g)=1 n.name=n%d", n), fmt.Sprintf(" > ask plugin=p%d", n%2),
			" < ask ok=0", "< weigh ok=0")
	}
	var b strings.Builder
	fmt.Fprintf(&b, "go 1\n> shift t=%d\n > survey\n  > filter len(all)=%d\n", key, nodes)
	for left := 4 * nodes; left > 0; left-- {
		w := rapid.IntRange(0, len(queues)-1).Draw(t, "worker")
		for len(queues[w]) == 0 {
			w = (w + 1) % len(queues)
		}
		fmt.Fprintf(&b, "go %d\n%s\n", 2+w, queues[w][0])
		queues[w] = queues[w][1:]
	}
	fmt.Fprintf(&b, "go 1\n  < filter fit=0\n < survey fit=0 refused=%d\n< shift ok=0\n", nodes)
	fmt.Fprintf(&b, "> complain why=k%d\n< complain\n", key)
	fmt.Fprintf(&b, "go 6\n> deliver t=%d\n > ask plugin=k%[1]d\n < ask ok=1\n< deliver ok=1\n", key)
	return b.String()
}

func TestWorkersAreRightOrMarkedWhateverHappens(t *testing.T) {
	p := decodetest.ParallelPlan(t)
	const nodes = 6
	rapid.Check(t, func(t *rapid.T) {
		o := play(t, p, damaged(t, shiftOf(t, 1, nodes)+shiftOf(t, 2, nodes))+shiftOf(t, 3, nodes))
		infos := map[uint64]string{}
		for _, c := range o.cycles {
			if n := c.Counters; n.NodeTrials.Known && (n.NodeTrials.N != nodes || n.NodesRejected.N != nodes) {
				t.Fatalf("cycle %d has wrong counters:\n%s", c.Number, &o.text)
			}
			infos[c.Number] = c.Root.Info
		}
		for _, a := range o.async {
			info, reported := infos[a.Number]
			if !reported || info != "" && len(a.Root.Children) > 0 && a.Root.Children[0].Name != info {
				t.Fatalf("async work has joined the wrong cycle:\n%s", &o.text)
			}
		}
		last, byPlugin := o.cycles[len(o.cycles)-1], map[string]int64{}
		for s := range last.Root.All() {
			if s.Level == cycle.PluginLevel {
				byPlugin[s.Name] += s.Count
			}
		}
		isWhole := last.Complete && len(last.Estimated) == 0 && byPlugin["p0"] == nodes/2 && byPlugin["p1"] == nodes/2
		if !isWhole || o.async[len(o.async)-1].Number != last.Number || o.nodes.live > 0 {
			t.Fatalf("the last cycle is not clean, or %d nodes are left:\n%s", o.nodes.live, &o.text)
		}
	})
}

func TestAsyncCallsPastTheLimitAreCounted(t *testing.T) {
	p := decodetest.ParallelPlan(t)
	dec := interpreterFor(p, func(cycle.Ended) {}, nil)
	k := decodetest.NewKernel(p, dec.Decoder)
	k.Play("> shift t=1")
	const limit = 64 + 4096 // This many cycles and other tasks may be open.
	for k.Slots, k.GoID = 1<<20, 2; k.GoID <= limit+10; k.GoID++ {
		k.Play("> deliver t=1")
	}
	if dec.MissedAsync != 10 {
		t.Errorf("%d calls were missed, want 10", dec.MissedAsync)
	}
}

func TestSpanInsideANoteOutlivesTheLossOfBoth(t *testing.T) {
	o := play(t, decodetest.ParallelPlan(t),
		"> shift t=1\n > survey\n  > filter len(all)=1\n!   < filter fit=0\n!  < survey fit=0\n< shift ok=0")
	below := o.cycles[0].Root.Children
	if len(below) != 1 || below[0].Phase != "filter" || below[0].Ended != cycle.Lost {
		t.Errorf("the cycle is:\n%s", &o.text)
	}
}

func TestLossShowsWhenTheNextGoroutineHasTheSameG(t *testing.T) {
	o := play(t, decodetest.ParallelPlan(t), "go 2\n> shift t=1\n! < shift ok=1\ngo 12\n> shift t=2\n< shift ok=1")
	if cut, next := o.cycles[0], o.cycles[1]; cut.Complete || cut.Root.Ended != cycle.Lost || !next.Complete {
		t.Errorf("the cycles are:\n%s", &o.text)
	}
}
