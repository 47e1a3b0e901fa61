package analyze_test

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// mostlyIdle returns the summary of one second with ten looks. One of them found the loop running, and
// the probes measured 1 ms in cycles.
func mostlyIdle() *cycle.Summary {
	uses := map[cycle.Use]time.Duration{cycle.UseIdle: 900 * ms, cycle.UseRunning: 100 * ms}
	return &cycle.Summary{
		Elapsed: time.Second, Cycles: 10, Pauses: new(uint64(0)), Cost: cycle.Cost{Busy: ms},
		Load: &cycle.Load{Split: cycle.Split{Duration: time.Second, Looks: 10, Uses: uses}},
	}
}

func TestFewLooksAtEmptyCyclesDoNotHideIdleness(t *testing.T) {
	looksFound := func(use cycle.Use, length time.Duration) func(*cycle.Summary) {
		return func(s *cycle.Summary) {
			s.Load.Split.Uses = map[cycle.Use]time.Duration{cycle.UseIdle: time.Second - length, use: length}
		}
	}
	for name, c := range map[string]struct {
		change func(*cycle.Summary)
		want   analyze.LoadState
	}{
		"one look found it running":         {looksFound(cycle.UseRunning, 100*ms), analyze.Idle},
		"one look found it without a CPU":   {looksFound(cycle.UseCPUWait, 100*ms), analyze.Idle},
		"one look found it blocked":         {looksFound(cycle.UseBlocked, 100*ms), analyze.KeepingUp},
		"just within the allowance":         {looksFound(cycle.UseRunning, 190*ms), analyze.Idle},
		"just past the allowance":           {looksFound(cycle.UseRunning, 210*ms), analyze.KeepingUp},
		"the probes measured 2% of work":    {func(s *cycle.Summary) { s.Cost.Busy = 20 * ms }, analyze.KeepingUp},
		"a cycle has been open for 2%":      {func(s *cycle.Summary) { s.Open = 20 * ms }, analyze.KeepingUp},
		"the probes saw no cycle":           {func(s *cycle.Summary) { s.Cycles = 0 }, analyze.KeepingUp},
		"the probes missed a cycle":         {func(s *cycle.Summary) { s.Missed = 1 }, analyze.KeepingUp},
		"the probes were removed for a bit": {func(s *cycle.Summary) { *s.Pauses = 1 }, analyze.KeepingUp},
		"the probes saw a request": {
			func(s *cycle.Summary) { s.Load.Worked.Time = time.Unix(1, 0) }, analyze.KeepingUp,
		},
	} {
		s := mostlyIdle()
		c.change(s)
		if got := analyze.OverviewOf(s, false).State; got != c.want {
			t.Errorf("%s: the state is %s, want %s", name, got, c.want)
		}
	}
}
