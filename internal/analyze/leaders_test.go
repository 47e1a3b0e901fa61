package analyze_test

import (
	"slices"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestOnlyQueueIsBlamedOnlyForRealWork(t *testing.T) {
	for name, c := range map[string]struct {
		// Each cycle takes 10 ms, of which this much is in the queue.
		inQueue time.Duration
		reason  string
		rest    time.Duration
		blamed  bool
	}{
		"a little of an idle scheduler's time": {inQueue: 3 * ms, rest: time.Hour},
		"most of an idle scheduler's time":     {inQueue: 9 * ms, rest: time.Hour},
		"a little of a busy scheduler's time":  {inQueue: 3 * ms},
		"most of a busy scheduler's time":      {inQueue: 9 * ms, blamed: true},
		"refusals":                             {inQueue: 3 * ms, reason: "over quota", rest: time.Hour, blamed: true},
	} {
		turn := func(int) sim.Turn {
			root := sim.Try("root", "", "", 10*ms-c.inQueue, sim.Try("queue", "root", c.reason, c.inQueue))
			root.Phase = ""
			return sim.Turn{Root: root}
		}
		a := assess(sim.Run{Header: sim.BatchHeader(cycle.Keep{}), Turns: 100, Turn: turn, Rest: c.rest})
		blamed := slices.ContainsFunc(a.Findings, func(f analyze.Finding) bool { return f.Leaders != nil })
		if blamed != c.blamed {
			t.Errorf("%s: the queue is blamed: %t, want %t", name, blamed, c.blamed)
		}
	}
}
