package analyze

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

var kinds = []cycle.Kind{{Level: "root"}, {Level: "app", Tier: cycle.TierObject}}

func TestPercentilesAgreeWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.Int64Range(100, 1e11), 1, 300).Draw(t, "lengths")
		totals := NewTotals(kinds, nil)
		for i, d := range lengths {
			if totals.ObserveCall(0, time.Duration(d), false); i%50 == 0 {
				totals.Summarize(0)
			}
		}
		op := totals.Summarize(0).Operations[0]
		slices.Sort(lengths)
		for p, got := range map[int]time.Duration{50: op.P50, 75: op.P75, 90: op.P90, 95: op.P95, 99: op.P99} {
			want := float64(lengths[int(math.Ceil(float64(p*len(lengths))/100))-1])
			if math.Abs(float64(got)-want) > want*accuracy+1 {
				t.Fatalf("p%d is %d, want %.0f", p, got, want)
			}
		}
	})
}

func TestTotalsSayWhatTheyCover(t *testing.T) {
	totals := NewTotals(kinds, new(cycle.TierObject))
	totals.ObserveCall(1, time.Second, true)
	totals.ObserveCycle(&cycle.Figures{
		Complete: true, Returned: true, Detail: cycle.TierObject, Estimated: true,
		Counters: cycle.Counters{RequestsTried: cycle.Counted(3), NodeTrials: cycle.Counted(9)},
	})
	if op := totals.Summarize(SummaryEvery).Window.Operations[0]; op.Sampled || op.Failures != 1 || op.Mean != time.Second {
		t.Errorf("the first window has %+v", op)
	}
	totals.ObserveCycle(&cycle.Figures{Complete: true, Returned: true})
	totals.ObserveCycle(&cycle.Figures{Detail: cycle.TierNode})
	s := totals.Summarize(2 * SummaryEvery)
	if op := s.Operations[0]; !op.Sampled || op.Cycles != 1 || len(s.Window.Operations) > 0 || s.Cycles != 3 || s.Incomplete != 1 || *s.Examined != 1 {
		t.Errorf("the summary is %+v", s)
	}
	for name, want := range map[cycle.Counter]cycle.Total{
		cycle.RequestsTried: {Sum: cycle.Counted(3), Cycles: 1}, cycle.NodeTrials: {Sum: cycle.Counted(9), Cycles: 1, Estimated: true}, cycle.NodesUsed: {},
	} {
		if got := s.Counters[name]; got != want {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
}
