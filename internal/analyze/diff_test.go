package analyze_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

func assess(run sim.Run) *analyze.Assessment { return sim.Play(&analyze.Report{}, run).Assess() }

// changes lists a diff's, each like "[app]try etl more slower".
func changes(a, b *analyze.Assessment) (all []string) {
	for _, c := range analyze.Compare(a, b, analyze.DefaultFactor).Changes {
		parts := strings.Fields(fmt.Sprintln(c.Title(), c.Name, c.Calls, c.Time))
		all = append(all, strings.Join(parts, " "))
	}
	return all
}

func TestDiffTellsMoreFromSlowerFromNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	load := func(calls int, each time.Duration) *analyze.Assessment {
		return assess(sim.Run{Header: sim.BatchHeader(cycle.Keep{}), Turns: 400, Turn: func(n int) sim.Turn {
			app, calls, each := "varying", calls, each
			if n%2 == 1 {
				app, calls, each = "steady", 4, 100*us
			}
			each += time.Duration(random.NormFloat64() * float64(each) / 8)
			if random.IntN(200) == 0 {
				each += 20 * ms // It was preempted.
			}
			var requests []*cycle.Span
			for range calls {
				requests = append(requests, sim.Try("request", "r", "too large", each))
			}
			return sim.BatchTurn(sim.Try("app", app, "", us, requests...))
		}})
	}
	for range 20 {
		if got := changes(load(4, ms), load(4, ms)); len(got) > 0 {
			t.Fatalf("noise is taken for %q", got)
		}
	}
	more := changes(load(4, ms), load(40, ms))
	for change, want := range map[string]bool{
		"[app]try varying slower": true, "[app]try steady slower": false, "[request]try more": true,
	} {
		if slices.Contains(more, change) != want {
			t.Errorf("%q should be %t among %q", change, want, more)
		}
	}
	if faster := changes(load(4, 10*ms), load(4, ms)); !slices.Contains(faster, "[request]try faster") {
		t.Errorf("faster calls are %q", faster)
	}
}

func TestRateLimitedBindsAreAsManyAndSlower(t *testing.T) {
	load := func(refusals int, bind time.Duration) *analyze.Assessment {
		return assess(sim.Run{Header: sim.PodHeader(cycle.Keep{}), Turns: 200 + refusals, Turn: func(n int) sim.Turn {
			if n >= 200 {
				return sim.PodTurn("misfit", "no room", ms)
			}
			turn := sim.PodTurn(fmt.Sprint("web-", n), "", ms)
			turn.Binding = sim.Binding(turn.Root.Name, bind)
			return turn
		}})
	}
	want := []string{"[pod]bind slower", "[pod]binding slower"}
	if got := changes(load(0, ms), load(340, 50*ms)); !slices.Equal(got, want) {
		t.Errorf("the changes are %q, want %q", got, want)
	}
}

func TestSameCallsInFewerCyclesAreNotMore(t *testing.T) {
	load := func(placements, idle int) *analyze.Assessment {
		turns := placements + idle
		return assess(sim.Run{Header: sim.BatchHeader(cycle.Keep{}), Turns: turns, Turn: func(n int) sim.Turn {
			if n >= placements {
				return sim.BatchTurn()
			}
			return sim.BatchTurn(sim.App("etl", fmt.Sprint("r", n), "", ms))
		}})
	}
	for _, change := range changes(load(202, 600), load(211, 10)) {
		if strings.Contains(change, "more") {
			t.Errorf("it says %q", change)
		}
	}
}

func TestDiffHidesNoLargeChange(t *testing.T) {
	stall := 500 * ms
	load := func(cycles, stallEvery int) *analyze.Assessment {
		return assess(sim.Run{Header: sim.BatchHeader(cycle.Keep{}), Turns: cycles, Turn: func(n int) sim.Turn {
			length := ms
			if n%stallEvery == stallEvery-1 {
				length = stall
			}
			return sim.Turn{Root: sim.Step("root", "", "", length), Untraced: true}
		}})
	}
	if got := changes(load(5000, 9999), load(5000, 40)); !slices.Equal(got, []string{"[root] slower"}) {
		t.Errorf("rare stalls are %q", got)
	}
	if got := changes(load(8, 9), load(8, 1)); !slices.Equal(got, []string{"[root] slower"}) {
		t.Errorf("a few cycles that are far slower are %q", got)
	}
	stall = 20 * ms
	if d := analyze.Compare(load(8, 9), load(8, 1), analyze.DefaultFactor); !d.Unsure {
		t.Errorf("a few slow cycles are %+v", d)
	}
}

func TestRunWhoseRootNeverReturnedIsNotComparable(t *testing.T) {
	hung := &analyze.Report{}
	_ = hung.Header(&cycle.Header{})
	_ = hung.Summary(&cycle.Summary{Cycles: 1, Operations: []cycle.Operation{{Level: "app", Successes: 1}}})
	if hung.Assess().Comparable() {
		t.Error("a span is taken for the root")
	}
}

// bindingPods returns an assessment of 100 cycles that each bind a pod, with no gap.
func bindingPods() *analyze.Assessment {
	header := sim.PodHeader(cycle.Keep{})
	for i, k := range header.Kinds {
		header.Kinds[i].Async = k.Phase == "binding" || k.Phase == "bind"
	}
	turn := func(n int) sim.Turn { return sim.PodTurn(fmt.Sprint("web-", n), "", ms) }
	return assess(sim.Run{Header: header, Turns: 100, Turn: turn})
}

// checkDiffGaps compares an assessment with one that has no gap, in both orders.
func checkDiffGaps(t *testing.T, a *analyze.Assessment, want cycle.Gaps) {
	t.Helper()
	if got := analyze.Compare(a, bindingPods(), analyze.DefaultFactor).Gaps; got != want {
		t.Errorf("as the first of the two, its gaps are %q, want %q", got.Names(), want.Names())
	}
	if got := analyze.Compare(bindingPods(), a, analyze.DefaultFactor).Gaps; got != want {
		t.Errorf("as the second of the two, its gaps are %q, want %q", got.Names(), want.Names())
	}
}

func TestDiffHasAGapIfUntimedCyclesMayMakeUpTheMean(t *testing.T) {
	for name, c := range map[string]struct {
		untimed uint64
		mean    time.Duration
		want    cycle.Gaps
	}{
		"untimed cycles, and a mean far above p90": {5, 1600 * us, cycle.NotArmed},
		"untimed cycles, and a mean near p90":      {5, 1400 * us, 0},
		"every cycle was timed":                    {0, 1600 * us, 0},
	} {
		t.Run(name, func(t *testing.T) {
			a := bindingPods()
			root := a.Summary.Root()
			root.Untimed, root.Mean, root.P90 = c.untimed, c.mean, ms
			checkDiffGaps(t, a, c.want)
		})
	}
}

func TestDiffHasAGapIfNoBindingWasSeenToEnd(t *testing.T) {
	for name, c := range map[string]struct {
		sampled, sawEnd bool
		want            cycle.Gaps
	}{
		"windows saw only steps of bindings": {sampled: true, want: cycle.NotArmed},
		"windows saw whole bindings":         {sampled: true, sawEnd: true},
		"every call was seen":                {},
	} {
		t.Run(name, func(t *testing.T) {
			a := bindingPods()
			s := a.Summary
			for i := range s.Operations {
				s.Operations[i].Sampled = c.sampled && s.Operations[i].Async
			}
			if !c.sawEnd {
				isBinding := func(op cycle.Operation) bool { return op.Phase == "binding" }
				s.Operations = slices.DeleteFunc(s.Operations, isBinding)
			}
			checkDiffGaps(t, a, c.want)
		})
	}
}
