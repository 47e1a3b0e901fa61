package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

// healthyRun is ten seconds of quick cycles in a process that lacks nothing, as changed by a function.
func healthyRun(change func(*cycle.Summary, *cycle.ProcessLoad)) *analyze.Assessment {
	const length = 10 * time.Second
	run := pods(1000, func(n int) sim.Turn { return sim.PodTurn(fmt.Sprint("web-", n), "", 10*ms) })
	run.Finish = func(s *cycle.Summary) {
		s.Samples = &cycle.Samples{Time: length, Looks: 100, Causes: causes{cycle.Running: length}}
		s.Load = loadOf(cycle.UseRunning)
		s.Load.Process = &cycle.ProcessLoad{
			Whole: cycle.ProcessUse{
				Duration: length, CPU: length, Collector: length / 10, Program: length * 9 / 10, HostWanted: length,
			},
			Heap: &cycle.Heap{Live: 90 << 20, Percent: 100},
		}
		change(s, s.Load.Process)
	}
	return assess(run)
}

func TestProcessIsBlamedOnlyWhereItExplainsALoss(t *testing.T) {
	const second = time.Second
	crowd := func(first, now int) *cycle.Goroutines {
		creators := []cycle.Creator{{Function: "main.watch", Count: now - 50}}
		return &cycle.Goroutines{First: cycle.Seen(first, 0), Count: cycle.Seen(now, 0), Creators: creators}
	}
	healthy := healthyRun(func(*cycle.Summary, *cycle.ProcessLoad) {})
	var text strings.Builder
	for _, c := range []struct {
		name   string
		change func(*cycle.Summary, *cycle.ProcessLoad)
	}{
		{"a busy collector, with no limit", func(_ *cycle.Summary, p *cycle.ProcessLoad) {
			p.Whole.Collector, p.Whole.Program = 3*second, 7*second
		}},
		{"the same, near the limit", func(_ *cycle.Summary, p *cycle.ProcessLoad) {
			p.Whole.Collector, p.Whole.Program, p.Heap.Limit = 3*second, 7*second, 100<<20
		}},
		{"the same, while the cycles wait for another goroutine", func(s *cycle.Summary, p *cycle.ProcessLoad) {
			p.Whole.Collector, p.Whole.Program, p.Heap.Limit = 3*second, 7*second, 100<<20
			s.Load.Split.Uses = loadOf(cycle.UseBlocked).Split.Uses
			s.Load.Split.Blocker = &cycle.Hotspot{Cause: cycle.Channel, Function: "main.notify"}
		}},
		{"a quota that is enough", func(_ *cycle.Summary, p *cycle.ProcessLoad) {
			p.Quota, p.Whole.Periods, p.Whole.ThrottledPeriods, p.Whole.Throttled = 2, 100, 1, 10*ms
		}},
		{"a quota that is not", func(_ *cycle.Summary, p *cycle.ProcessLoad) {
			p.Quota, p.Whole.Periods, p.Whole.ThrottledPeriods, p.Whole.Throttled = 0.5, 100, 98, 5*second
		}},
		{"steal that others suffer", func(_ *cycle.Summary, p *cycle.ProcessLoad) { p.Whole.Stolen = 4 * second }},
		{"steal that it suffers", func(s *cycle.Summary, p *cycle.ProcessLoad) {
			p.Whole.Stolen, s.Load.Split.Uses = 4*second, loadOf(cycle.UseCPUWait).Split.Uses
		}},
		{"many goroutines", func(_ *cycle.Summary, p *cycle.ProcessLoad) { p.Goroutines = crowd(20_000, 20_100) }},
		{"more and more", func(_ *cycle.Summary, p *cycle.ProcessLoad) { p.Goroutines = crowd(20_000, 30_000) }},
		{"quick cycles that mostly wait for a lock", func(s *cycle.Summary, _ *cycle.ProcessLoad) {
			s.Samples.Causes = causes{cycle.Lock: 7 * second, cycle.Running: 3 * second}
			s.Samples.Hotspots = []cycle.Hotspot{{Cause: cycle.Lock, Function: "main.read", Time: 7 * second}}
		}},
	} {
		a := healthyRun(c.change)
		state, _, _ := strings.Cut(openingLine(a), ". ")
		fmt.Fprintf(&text, "%s\n  %s\n", c.name, state)
		for i := range a.Findings {
			if f := &a.Findings[i]; f.Slow == nil && f.Step == nil {
				fmt.Fprintf(&text, "  %s: %s\n", f.Kind, Screen{}.finding(a, f).paragraph())
			}
		}
		diff := terminal(200).Diff(healthy, a, analyze.Compare(healthy, a, analyze.DefaultFactor))
		opening, _, _ := strings.Cut(diff, "\n")
		fmt.Fprintln(&text, "  diff:", opening)
	}
	cycletest.Golden(t, "process.txt", text.String())
}
