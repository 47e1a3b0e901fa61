package analyze_test

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestBoardHoldsTheLatestCyclesIfLiveAndElseTheLongest(t *testing.T) {
	run := sim.Run{Header: sim.BatchHeader(cycle.Keep{}), Turns: 1000, Turn: func(n int) sim.Turn {
		turn := sim.BatchTurn(sim.App("etl", "etl-1", "too large", 2*time.Second-time.Duration(n)*ms))
		turn.Diagnosis.Verdict = "slow"
		return turn
	}}
	for live, first := range map[bool]uint64{true: 500, false: 0} {
		s := sim.Play(&analyze.Board{Live: live}, run).Snapshot()
		if len(s.SlowCycles) != 500 || s.SlowCycles[0].Number != first {
			t.Errorf("live %t: %d cycles, from number %d", live, len(s.SlowCycles), s.SlowCycles[0].Number)
		}
		if calls := s.Breakdown.Rankings[0].Consumers[0].Calls; calls != cycle.Seen(1000, 0) {
			t.Errorf("live %t: the calls are %+v", live, calls)
		}
	}
}

func TestBoardGivesAWaitTheReasonOfItsLatestAttempt(t *testing.T) {
	run := sim.Run{Header: sim.BatchHeader(cycle.Keep{}), Turns: 10, Turn: func(int) sim.Turn {
		return sim.BatchTurn(sim.App("etl", "etl-1", "too large", 20*ms))
	}}
	board := sim.Play(&analyze.Board{}, run)
	listed := &cycle.Wait{Name: "etl-1", Status: cycle.StatusQueued, Reason: "no node took it"}
	if err := board.Listing(&cycle.Listing{Requests: []*cycle.Wait{listed}}); err != nil {
		t.Fatal(err)
	}
	if got := board.Snapshot().AnswerFor(listed).Wait.Reason; got != "too large" {
		t.Errorf("the reason is %q", got)
	}
}
