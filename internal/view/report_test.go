package view

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
	"github.com/schedprobe/schedprobe/internal/keep"
)

func batch(turns int, turn func(n int) sim.Turn) sim.Run {
	return sim.Run{Header: sim.BatchHeader(cycle.Keep{}), Turns: turns, Turn: turn}
}

func pods(turns int, turn func(n int) sim.Turn) sim.Run {
	return sim.Run{Header: sim.PodHeader(cycle.Keep{}), Turns: turns, Turn: turn}
}

// slow diagnoses a turn as all of one cause.
func slow(turn sim.Turn, cause cycle.Cause) sim.Turn {
	d := &turn.Diagnosis
	d.Causes = causes{cause: turn.Root.Duration}
	d.Hotspots = []cycle.Hotspot{{Cause: cause, Function: "pkg.(*T).work", Time: turn.Root.Duration}}
	d.Verdict = Verdict(turn.Root, d)
	return turn
}

func oneLargeApplication() sim.Run {
	return batch(45, func(n int) sim.Turn {
		large := sim.App("etl-7", "etl-7-1", "too large for any of 5,000 nodes", 99*ms)
		return slow(sim.BatchTurn(large, sim.App("web", fmt.Sprint("web-", n), "", ms)), cycle.Running)
	})
}

func onePodRefusedWithChangingCounts() sim.Run {
	return pods(200, func(n int) sim.Turn {
		if n%2 == 0 {
			return sim.PodTurn("default/misfit", fmt.Sprintf("0/900 nodes fit: %d full, %d tainted", n, 900-n), 2*ms)
		}
		return sim.PodTurn(fmt.Sprint("default/web-", n), "", ms)
	})
}

func pausedRoot() sim.Run {
	run := batch(1000, func(int) sim.Turn {
		return sim.Turn{Root: sim.Step("root", "", "", 90*us), Untraced: true}
	})
	run.Header.Keep.All, run.Header.Budget, run.Rest = true, "1%", 110*ms
	run.Finish = func(s *cycle.Summary) { *s.Pauses, s.Cost.Armed[cycle.TierCycle] = 3, 90*ms }
	return run
}

func plugins() sim.Run {
	return pods(200, func(n int) sim.Turn {
		trivial, heavy := sim.Step("plugin", "filter", "NodeName", 956), sim.Step("plugin", "filter", "Fit", 20*us)
		trivial.Overhead, heavy.Overhead = 900, 900
		filter := sim.Step("pod", "filter", "", 5*us, trivial, heavy)
		preFilter := sim.Step("plugin", "preFilter", "Ports", 4*us)
		return sim.PodTurn(fmt.Sprint("default/web-", n), "", 10*us, preFilter, filter)
	})
}

func assess(run sim.Run) *analyze.Assessment { return sim.Play(&analyze.Report{}, run).Assess() }

func TestFindings(t *testing.T) {
	idle := pods(0, nil)
	idle.Rest = 10 * time.Second
	var text strings.Builder
	for _, c := range []struct {
		name string
		run  sim.Run
	}{
		{"one application, said once", oneLargeApplication()},
		{"two applications that share the time", batch(2, func(n int) sim.Turn {
			first := sim.App("a", fmt.Sprint("a", n), "", 6*ms)
			return sim.BatchTurn(first, sim.App("b", fmt.Sprint("b", n), "", 4*ms))
		})},
		{"placed after some nodes refused it", batch(28, func(n int) sim.Turn {
			nodes := []*cycle.Span{sim.Try("node", "node-1", "no free room", ms), sim.Try("node", "node-7", "", us)}
			request := sim.Try("request", fmt.Sprint("r", n), "", us, nodes...)
			return sim.BatchTurn(sim.Try("app", "web", "", us, request))
		})},
		{"one pod, in its scheduler's terms", onePodRefusedWithChangingCounts()},
		{"a denied binding", pods(2, func(n int) sim.Turn {
			turn := sim.PodTurn(fmt.Sprint("web-", n), "", ms)
			sim.Fail(turn.Binding, "denied by policy")
			return turn
		})},
		{"a slow plugin, and not the pod that met it", pods(2, func(n int) sim.Turn {
			plugin := sim.Step("plugin", "preFilter", "Volumes", time.Duration(n)*38*ms)
			return sim.PodTurn(fmt.Sprint("web-", n), "", ms, plugin)
		})},
		{"no CPU", pods(10, func(n int) sim.Turn {
			return slow(sim.PodTurn(fmt.Sprint("web-", n), "", 90*ms), cycle.CPUWait)
		})},
		{"a paused root denies nothing, and the advice is the budget", pausedRoot()},
		{"no cycle", idle},
	} {
		fmt.Fprintln(&text, c.name)
		for _, f := range findingsAsJSON(t, c.run) {
			fmt.Fprintf(&text, "  %s %q: %s\n", f.Kind, f.Subject, f.Headline)
			for _, sentence := range f.Evidence {
				fmt.Fprintln(&text, "    evidence:", sentence)
			}
			if f.Advice != "" {
				fmt.Fprintln(&text, "    advice:", f.Advice)
			}
			parts := slices.Concat([]string{f.Headline}, f.Evidence, []string{f.Advice})
			if whole := oneLine(strings.Join(parts, " ")); f.Text != whole {
				t.Errorf("%s: the text %q is not %q", c.name, f.Text, whole)
			}
		}
	}
	cycletest.Golden(t, "findings.txt", text.String())
}

func findingsAsJSON(t *testing.T, run sim.Run) []findingJSON {
	t.Helper()
	var reports Reports
	sim.Play(reports.Attachment(), run)
	var text strings.Builder
	if err := reports.WriteJSON(&text); err != nil {
		t.Fatal(err)
	}
	var parsed struct{ Findings []findingJSON }
	if err := json.Unmarshal([]byte(text.String()), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed.Findings
}

func TestAdviceFitsWhatACycleWaitedFor(t *testing.T) {
	for cause, want := range map[cycle.Cause]string{
		cycle.IO: "Check the other end", cycle.Sleep: "why that function sleeps", cycle.Channel: "on that channel",
	} {
		run := pods(2, func(n int) sim.Turn { return slow(sim.PodTurn(fmt.Sprint("web-", n), "", 90*ms), cause) })
		if first := findingsAsJSON(t, run)[0]; !strings.Contains(first.Advice, want) {
			t.Errorf("for %s, the first finding is %q", cause, first.Text)
		}
	}
}

// squeezed makes the columns of a text one space apart.
func squeezed(text string) string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, oneLine(line))
	}
	return "\n" + strings.Join(lines, "\n")
}

func expectLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(squeezed(text), "\n"+line+"\n") {
			t.Errorf("there is no line %q in:\n%s", line, text)
		}
	}
}

func TestReportHasTheFiguresOfAllCycles(t *testing.T) {
	fivePending := batch(100, func(int) sim.Turn {
		apps := []*cycle.Span{sim.App("large", "large-1", "too large", 140*us)}
		for _, name := range []string{"a", "b", "c", "d"} {
			apps = append(apps, sim.App(name, name+"-1", "no free room", 2463*us))
		}
		return sim.BatchTurn(apps...)
	})
	manyPending := batch(3, func(int) sim.Turn {
		var apps []*cycle.Span
		for i := range 3000 {
			apps = append(apps, sim.App(fmt.Sprintf("app-%04d", i), fmt.Sprint("r", i), "over quota", us))
		}
		return sim.BatchTurn(apps...)
	})
	for name, c := range map[string]struct {
		run   sim.Run
		lines []string
	}{
		"a rare reason":  {fivePending, []string{"1.4% 100 large-1 too large"}},
		"3,000 names":    {manyPending, []string{"0.0% app-0000 try 3 2.00 µs 100% over quota", "and 2,992 more"}},
		"45 slow cycles": {oneLargeApplication(), []string{"1.0% web try 45 1.00 ms 0%"}},
		"changing counts": {
			onePodRefusedWithChangingCounts(),
			[]string{"67% 100 default/misfit 0/900 nodes fit: 198 full, 702 tainted"},
		},
		"plugins": {
			plugins(), []string{"10% Ports preFilter 200 4.00 µs 0%", "<4.9% NodeName filter 200 <956 ns 0%"},
		},
		"a paused root": {pausedRoot(), []string{
			"≥1,000 cycles ran in 200 ms, and this report has 1,000 of them as examples. probe kept all that it saw",
			"Coverage: cycles were timed and counted for only 45% of the time. " +
				"Of those, none was traced step by step, and none was traced node by node",
		}},
	} {
		t.Run(name, func(t *testing.T) { expectLines(t, Screen{}.Report(assess(c.run)), c.lines...) })
	}
}

func TestReportOfChosenCyclesSpeaksOnlyOfThose(t *testing.T) {
	run, report := onePodRefusedWithChangingCounts(), &analyze.Report{}
	run.Header.Keep.All = true
	sim.Play(keep.NewFilter(cycle.Keep{Matches: []cycle.Match{{Name: "web-1"}}}, nil, report), run)
	expectLines(t, Screen{}.Report(report.Assess()),
		"Pod default/web-1 takes 100% of the time in the 1 kept cycle.",
		"The longest kept cycle took 1.00 ms.", "This report has only 1 cycle, so others may have taken longer.",
		"over the 1 kept cycle only, which may not be typical")
}

func TestReportGoldens(t *testing.T) {
	screen := terminal(110)
	cycletest.Golden(t, "report.txt", screen.Report(assess(oneLargeApplication()))+screen.Report(assess(plugins())))
}

func TestDiffGolden(t *testing.T) {
	load := func(bind time.Duration) *analyze.Assessment {
		return assess(pods(200, func(n int) sim.Turn {
			turn := sim.PodTurn(fmt.Sprint("web-", n), "", ms)
			turn.Binding = sim.Binding(turn.Root.Name, bind)
			return turn
		}))
	}
	diff := func(a, b *analyze.Assessment) string {
		return terminal(110).Diff(a, b, analyze.Compare(a, b, analyze.DefaultFactor))
	}
	paused := assess(pausedRoot())
	cycletest.Golden(t, "diff.txt", diff(load(ms), load(50*ms))+diff(load(ms), load(ms))+diff(paused, paused))
}

func TestWhyGolden(t *testing.T) {
	parked := pods(0, nil)
	parked.Rest = 10 * time.Second
	denied := pods(1, func(int) sim.Turn {
		turn := sim.PodTurn("default/web-0", "", ms)
		sim.Fail(turn.Binding, "denied by policy")
		return turn
	})
	walk := batch(45, func(int) sim.Turn {
		nodes := sim.Try("node", "", "wrong zone", 18*us)
		nodes.Count, nodes.Sampled, nodes.Names = 18, true, []string{"node-1", "node-2", "node-3"}
		const uid = "0b5e9c3a-1111-4222-8333-444455556666"
		request := sim.Try("request", uid, "refused by all 1,000 nodes", 20*ms, nodes)
		request.Offered = 1000
		request.Refusals = []cycle.Refusal{
			{Reason: "no free room", Nodes: cycle.Counted(700)}, {Reason: "wrong zone", Nodes: cycle.Counted(300)},
		}
		return sim.BatchTurn(sim.Try("app", "etl", "", us, request))
	})
	var all strings.Builder
	for _, c := range []struct {
		name string
		run  sim.Run
	}{
		{"web-0", parked}, {"web-0", denied}, {"web-1", plugins()}, {"node-7", plugins()}, {"Web-19", plugins()},
		{"etl", walk}, {"etl-exec-1", walk}, {"etl", pausedRoot()},
	} {
		why := analyze.NewWhy(c.name)
		c.run.Header.Keep = cycle.Keep{Matches: []cycle.Match{why.Match()}}
		all.WriteString("$ why " + c.name + "\n" + terminal(110).Why(sim.Play(why, c.run).Answer(), nil))
	}
	cycletest.Golden(t, "why.txt", all.String())
}
