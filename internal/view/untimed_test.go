package view

import (
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

func TestUntimedCyclesAreMarked(t *testing.T) {
	const ms = time.Millisecond
	root := cycletest.Span(cycle.Tags{Level: "root", State: "placed"}, 61*ms)
	root.Untimed, root.Self = true, nil
	stall := &cycle.Cycle{
		Number: 81204, TraceID: cycle.TraceID{1},
		Start: cycletest.Example().Start, Duration: root.Duration, Complete: true, Root: root,
		Untimed: &cycle.LengthRange{Shortest: 38 * ms, Longest: 61 * ms},
	}
	text := draw(t, Screen{}, stall)

	for _, slow := range []cycle.SlowCycles{
		{Longest: 3 * ms}, {Longest: 3 * ms, Undecided: 1}, {Longest: 61 * ms, Cycles: 1, Doubtful: 1},
	} {
		slow.Threshold = cycle.DefaultSlow
		sum := &cycle.Summary{
			Elapsed: 10 * time.Second, Final: true, Cycles: 100_000, Untimed: 80_000, Pauses: new(uint64(0)),
			TimingPauses: 50, Traced: map[cycle.Tier]uint64{cycle.TierCycle: 20_000, cycle.TierObject: 300},
			Slow: &slow, Breakdown: &cycle.Breakdown{},
			Operations: []cycle.Operation{{
				Level: "root", Successes: 100_000, Untimed: 80_000, Cycles: 20_000,
				Mean: ms / 10, P50: ms / 10, P75: ms / 9, P90: ms / 8, P95: ms / 7, P99: ms / 4,
			}},
		}
		report := &analyze.Report{}
		_, _ = report.Header(analyzetest.BatchHeader(cycle.Keep{})), report.Summary(sum)
		a := report.Assess()
		for _, f := range a.Findings {
			if f.Slow != nil {
				text += Screen{}.finding(a, &f).paragraph() + "\n"
			}
		}
		if slow.Cycles > 0 {
			text += "\n" + coverageLine(sum) + "\n\n" + Screen{}.Summary(sum)
		}
	}
	cycletest.Golden(t, "untimed.txt", text)
}

func TestLossesOfAStarvedProbeAreNotPutDownToItsBuffer(t *testing.T) {
	const want = "Give probe more CPU: it could not run for 2.00 s"
	if got := (Screen{}).lossAdvice(&cycle.Summary{LostEvents: 9, HeldUp: 2 * time.Second}); got != want {
		t.Errorf("the advice is %q", got)
	}
}

func TestCostIsNotGivenAsAShareOfNextToNothing(t *testing.T) {
	for want, cost := range map[string]cycle.Cost{
		"990 µs a second. The budget always allows 1 ms a second": {Overhead: 9900 * us, Busy: 20 * ms},
		"7.00 ms a second, or more than the cycles' own work":     {Overhead: 70 * ms, Busy: 71 * ms},
		"2.00 ms a second, or 2.0% of the time in cycles":         {Overhead: 20 * ms, Busy: 1020 * ms},
	} {
		sum := &cycle.Summary{Elapsed: 10 * time.Second, Cost: cost, Pauses: new(uint64)}
		if got := costLine(sum); !strings.HasSuffix(got, want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestCostIsNotGivenAsAShareOfOnlyTheCountedCycles(t *testing.T) {
	pauses := uint64(1)
	for counted, want := range map[time.Duration]string{
		time.Second: "2.00 ms a second. Traced only part of the time: cycles 10%",
		9990 * ms:   "2.00 ms a second, or 7.1% of the time in cycles",
	} {
		armed := map[cycle.Tier]time.Duration{cycle.TierCycle: counted}
		cost := cycle.Cost{Overhead: 20 * ms, Busy: 300 * ms, Armed: armed}
		sum := &cycle.Summary{Elapsed: 10 * time.Second, Cost: cost, Pauses: &pauses}
		if got := costLine(sum); !strings.HasSuffix(got, want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
