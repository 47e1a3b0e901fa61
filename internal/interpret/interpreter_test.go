package interpret

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
	"github.com/schedprobe/schedprobe/internal/decodetest"
	"github.com/schedprobe/schedprobe/internal/plan"
)

func interpreterFor(p *plan.Plan, ended func(cycle.Ended), async func(cycle.EndedAsync)) *Interpreter {
	return New(p, Options{Observer: cycle.Observers{}, Ended: ended, EndedAsync: async, Wall: wall})
}

func wall(t bpf.Ktime) time.Time { return time.Unix(0, int64(t)) }

// played is what a script gave.
type played struct {
	*Interpreter
	cycles []*cycle.Cycle
	async  []*cycle.Async
	text   strings.Builder
}

// play runs a script to its end, and validates what it gives.
func play(t rapid.TB, p *plan.Plan, script string) *played {
	o := &played{}
	must := func(err error) {
		if err != nil {
			t.Fatalf("%v\n%s", err, &o.text)
		}
	}
	o.Interpreter = interpreterFor(p, func(e cycle.Ended) {
		c := e.Build()
		describe(&o.text, c)
		o.cycles = append(o.cycles, c)
		must(cycletest.Validate(c))
	}, func(e cycle.EndedAsync) {
		a := e.Build()
		fmt.Fprintf(&o.text, "after cycle %d, complete %t", a.Number, a.Complete)
		describeSpan(&o.text, a.Root, "\n  ")
		o.text.WriteString("\n")
		o.async = append(o.async, a)
		must(cycletest.ValidateTree(a.Root))
	})
	decodetest.NewKernel(p, o.Decoder).Play(script + "\nwait 1s\nsync")
	return o
}

func cyclesOf(t rapid.TB, p *plan.Plan, script string) ([]*cycle.Cycle, *Interpreter) {
	o := play(t, p, script)
	return o.cycles, o.Interpreter
}

// Each file holds a script and, after a line of dashes, the cycles that it gives.
func TestScripts(t *testing.T) {
	plans := map[bool]*plan.Plan{false: decodetest.SerialPlan(t), true: decodetest.ParallelPlan(t)}
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("there are no scripts", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			script, _, _ := strings.Cut(string(text), "----\n")
			o := play(t, plans[strings.Contains(path, "crew-")], script)
			got := fmt.Sprintf("%s----\n%s%d lost, %d missed\n", script, &o.text, o.Lost, o.Missed)
			cycletest.Golden(t, filepath.Base(path), got)
		})
	}
}

// fruitless is a cycle in which each application's one request fits no node.
func fruitless(apps, nodes int) string {
	var b strings.Builder
	b.WriteString("> cycle\n")
	for a := range apps {
		fmt.Fprintf(&b, " > consider arg0.name=a%d\n > try receiver.name=a%[1]d\n", a)
		fmt.Fprintf(&b, "  > walk arg0.name=r%d arg0=%d\n   > list\n   < list len(result0)=%d\n", a, a+1, nodes)
		for n := range nodes {
			fmt.Fprintf(&b, "   > fit arg0.name=n%d\n    > say arg0=\"no room\"\n   < fit result0=1\n", n)
		}
		b.WriteString("  < walk result0=0\n < try result0=0\n")
	}
	return b.String() + "< cycle result0=0\n"
}

// damaged returns a script with some losses and changes of arming, and with all tiers armed at its end.
func damaged(t *rapid.T, script string) string {
	lines := strings.Split(strings.TrimSpace(script), "\n")
	for range rapid.IntRange(1, 6).Draw(t, "faults") {
		i := rapid.IntRange(0, len(lines)-1).Draw(t, "line")
		if fault := rapid.IntRange(0, 7).Draw(t, "fault"); fault < 4 {
			lines = slices.Insert(lines, i, fmt.Sprint("arm ", fault))
		} else if fault == 4 {
			lines = slices.Insert(lines, i, "sync")
		} else if first := strings.Fields(lines[i])[0]; first == "<" || first == ">" {
			lines[i] = "! " + lines[i]
		}
	}
	return strings.Join(lines, "\n") + "\narm 3\n"
}

// Whatever is lost or disarmed, a counter is right, or an estimate, or absent, and
// the next whole cycle is clean.
func TestDamageIsNeverShownAsRight(t *testing.T) {
	p := decodetest.SerialPlan(t)
	const apps, nodes = 3, 4
	whole := fruitless(apps, nodes)
	clean, _ := cyclesOf(t, p, whole)
	rapid.Check(t, func(t *rapid.T) {
		cycles, _ := cyclesOf(t, p, damaged(t, strings.Repeat(whole, 3))+whole)
		for _, c := range cycles {
			for _, counter := range cycle.CounterTable {
				n := *counter.In(&c.Counters)
				if n.Known && !c.IsEstimate(counter.Name) && n != *counter.In(&clean[0].Counters) {
					t.Fatalf("cycle %d says that %s is exactly %d", c.Number, counter.Name, n.N)
				}
			}
			for s := range c.Root.All() {
				if s.Ended == cycle.Unwound {
					t.Fatalf("cycle %d blames a panic", c.Number)
				}
			}
		}
		last := cycles[len(cycles)-1]
		if !last.Complete || last.Counters != clean[0].Counters || last.Duration != clean[0].Duration {
			t.Fatalf("the last cycle is %+v", last)
		}
	})
}

func TestCycleThatIsNotKeptAllocatesNothing(t *testing.T) {
	p, ended := decodetest.SerialPlan(t), 0
	dec := interpreterFor(p, func(cycle.Ended) { ended++ }, nil)
	var records [][]byte
	k := decodetest.NewKernel(p, dec.Decoder)
	k.Record = func(r []byte) { records = append(records, r) }
	k.Play(fruitless(10, 100))
	replay := func() {
		for _, r := range records {
			dec.Record(r)
		}
	}
	for range 100 { // Each spare node grows its buffers the first time that it needs them.
		replay()
	}
	if allocations := testing.AllocsPerRun(10, replay); allocations > 0 || ended != 111 {
		t.Errorf("%v allocations in each of %d cycles", allocations, ended)
	}
}

func TestMemoryDoesNotGrowWithTheCluster(t *testing.T) {
	p := decodetest.SerialPlan(t)
	room := func(nodes int) int {
		cycles, dec := cyclesOf(t, p, fruitless(2, nodes))
		if got := cycles[0].Counters.NodeTrials; got != cycle.Counted(2*int64(nodes)) {
			t.Errorf("%v trials of %d nodes", got, nodes)
		}
		return len(dec.nodes.spare)
	}
	if small, large := room(50), room(5000); large > 2*small {
		t.Errorf("it took %d nodes for 50 nodes, and %d for 5,000", small, large)
	}
}

func TestLargeCycleFoldsAndKeepsItsTotals(t *testing.T) {
	const apps = 3000
	cycles, _ := cyclesOf(t, decodetest.SerialPlan(t), fruitless(apps, 1))
	var calls int64
	for s := range cycles[0].Root.All() {
		calls += s.Count
	}
	if c := cycles[0]; !c.Complete || calls != 1+3*apps || c.Counters.RequestsTried != cycle.Counted(apps) {
		t.Errorf("%d calls in %+v", calls, c)
	}
}
