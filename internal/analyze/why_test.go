package analyze_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/analyze"
	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

func matching(name string) cycle.Keep { return cycle.Keep{Matches: []cycle.Match{{Name: name}}} }

func ask(name string, run sim.Run) *analyze.Answer {
	return sim.Play(analyze.NewWhy(name), run).Answer()
}

// refusing is 100 cycles that each refuse one request.
func refusing(app, request string) sim.Run {
	turn := func(int) sim.Turn { return sim.BatchTurn(sim.App(app, request, "too large", ms)) }
	return sim.Run{Header: sim.BatchHeader(cycle.Keep{}), Turns: 100, Turn: turn}
}

func TestDenialNeedsFullCoverage(t *testing.T) {
	const uid = "0b5e9c3a-1111-4222-8333-444455556666"
	with := func(change func(*sim.Run)) sim.Run {
		run := refusing("etl", "etl-1")
		change(&run)
		return run
	}
	finishing := func(finish func(*cycle.Summary)) sim.Run { return with(func(r *sim.Run) { r.Finish = finish }) }
	for name, c := range map[string]struct {
		run  sim.Run
		ask  string
		want cycle.Gaps
	}{
		"every name was seen":      {refusing("etl", "etl-1"), "web", 0},
		"a part of a name":         {refusing("etl", "etl-1"), "tl", 0},
		"a name is cut":            {refusing("long"+cycle.Cut, "etl-1"), "longer", cycle.TextCut},
		"a name is unreadable":     {refusing(cycle.Unreadable, "etl-1"), "web", cycle.NotReadable},
		"requests have only UIDs":  {refusing("etl", uid), "web-0", cycle.OnlyUIDs},
		"asked for by another UID": {refusing("etl", uid), strings.ReplaceAll(uid, "6", "7"), 0},
		"no name can be read": {
			with(func(r *sim.Run) { r.Header.Kinds[2].Partial = true }), "web", cycle.NotPlanned,
		},
		"one cycle was not traced": {
			with(func(r *sim.Run) {
				r.Turn = func(n int) sim.Turn {
					turn := sim.BatchTurn(sim.App("etl", "etl-1", "too large", ms))
					turn.Untraced = n == 50
					return turn
				}
			}), "web", cycle.NotArmed,
		},
		"the root was paused":  {finishing(func(s *cycle.Summary) { *s.Pauses = 1 }), "web", cycle.NotArmed},
		"a cycle was missed":   {finishing(func(s *cycle.Summary) { s.Missed = 1 }), "web", cycle.EventsLost},
		"there is no end":      {finishing(func(s *cycle.Summary) { s.Final = false }), "web", cycle.Unfinished},
		"a long cycle is open": {finishing(func(s *cycle.Summary) { s.Open = 50 * ms }), "web", cycle.Unfinished},
	} {
		want := analyze.NotSeen
		if c.want == 0 {
			want = analyze.NeverTried
		}
		if a := ask(c.ask, c.run); a.Outcome != want || a.Gaps != c.want {
			t.Errorf("%s: %s with gaps %v, want %s with %v", name, a.Outcome, a.Gaps.Names(), want, c.want.Names())
		}
	}
}

func TestCycleThatWasOpenAtTheAttachPreventsADenial(t *testing.T) {
	why := sim.Play(analyze.NewWhy("web"), refusing("etl", "etl-1"))
	_ = why.Stuck(&cycle.Stuck{Root: &cycle.Span{}})
	if a := why.Answer(); a.Outcome != analyze.NotSeen || a.Gaps != cycle.BeforeAttach {
		t.Errorf("it is %s, with gaps %v", a.Outcome, a.Gaps.Names())
	}
}

func TestNameIsFoundWholeInCyclesThatWereNotKept(t *testing.T) {
	long := strings.Repeat("a", 139)
	for typed, read := range map[string]string{long + "1": long + "1", "etl-\xff": `etl-\xff`} {
		run := refusing(read, "etl-1")
		run.Turn = func(int) sim.Turn {
			return sim.BatchTurn(sim.App(read, "etl-1", "too large", ms), sim.App(long+"2", "web-1", "over quota", ms))
		}
		a := ask(typed, run)
		if a.Outcome != analyze.Tried || a.Tried != 100 || a.Gaps != 0 {
			t.Errorf("%q is %s in %d cycles, with gaps %v", typed, a.Outcome, a.Tried, a.Gaps.Names())
		}
		if len(a.Requests) != 1 || a.Requests[0].Attempts != 100 || a.Requests[0].Cycle != 99 {
			t.Errorf("%q has the requests %+v", typed, a.Requests)
		}
	}
}

func TestRequestThatReplacesAPlaceholderIsPlaced(t *testing.T) {
	for _, name := range []string{"member-1", "gang"} {
		for _, rules := range []cycle.Keep{matching(name), matching("another")} {
			turn := sim.BatchTurn(sim.Try("app", "gang", "", ms))
			turn.Placements = []cycle.Placement{{Request: "member-1", Node: "node-7"}}
			run := sim.Run{Header: sim.BatchHeader(rules), Turns: 2, Turn: func(n int) sim.Turn {
				return []sim.Turn{sim.BatchTurn(sim.App("gang", "placeholder", "", ms)), turn}[n]
			}}
			a := ask(name, run)
			if a.Outcome != analyze.Tried || a.Requests[0].Name != "member-1" || a.Requests[0].Node != "node-7" {
				t.Errorf("%s, keeping %v, is %s: %+v", name, rules.Matches, a.Outcome, a.Requests)
			}
		}
	}
}

func TestFailedBindingIsNoPlacement(t *testing.T) {
	for _, rules := range []cycle.Keep{matching("web-0"), matching("another")} {
		a := ask("web-0", sim.Run{Header: sim.PodHeader(rules), Turns: 1, Turn: func(int) sim.Turn {
			turn := sim.PodTurn("default/web-0", "", ms)
			sim.Fail(turn.Binding, "denied by policy")
			return turn
		}})
		r := a.Requests[0]
		if r.IsPlaced() || r.Binding != cycle.Failed || r.Info != "denied by policy" || a.Tried != 1 {
			t.Errorf("keeping %v, it was tried %d times: %+v", rules.Matches, a.Tried, r)
		}
	}
}

func TestNodeHasOnlyLowerBounds(t *testing.T) {
	for _, rules := range []cycle.Keep{matching("node-7"), matching("another")} {
		a := ask("node-7", sim.Run{Header: sim.PodHeader(rules), Turns: 3, Turn: func(n int) sim.Turn {
			return sim.PodTurn(fmt.Sprint("web-", n), "", ms)
		}})
		if !a.IsNode() || a.Placed != 3 || a.Gaps == 0 {
			t.Errorf("keeping %v: %+v", rules.Matches, a)
		}
	}
}

func TestRequestHasTheRefusalsOfItsWalkAndNotOfItsSample(t *testing.T) {
	want := []cycle.Refusal{
		{Reason: "no free room", Nodes: cycle.Counted(700), Estimated: true, Low: 690, High: 710},
		{Reason: "wrong zone", Nodes: cycle.Counted(300), Estimated: true, Low: 290, High: 310},
	}
	for _, rules := range []cycle.Keep{matching("etl"), matching("another")} {
		a := ask("etl", sim.Run{Header: sim.BatchHeader(rules), Turns: 5, Turn: func(int) sim.Turn {
			nodes := sim.Try("node", "", "wrong zone", 18*us)
			nodes.Count, nodes.Sampled = 18, true
			request := sim.Try("request", "etl-1", "refused by all 1,000 nodes", ms, nodes)
			request.Offered, request.Refusals = 1000, want
			return sim.BatchTurn(sim.Try("app", "etl", "", us, request))
		}})
		if diff := cmp.Diff(want, a.Requests[0].Refusals); diff != "" {
			t.Errorf("keeping %v: %s", rules.Matches, diff)
		}
	}
}

func TestQueueGivesTheLatestAttemptOfEachRequest(t *testing.T) {
	for _, rules := range []cycle.Keep{{All: true}, matching("another")} {
		a := ask("root.batch", sim.Run{Header: sim.BatchHeader(rules), Turns: 10, Turn: func(n int) sim.Turn {
			if n == 9 {
				return sim.BatchTurn(sim.App("etl", "r1", "", ms))
			}
			return sim.BatchTurn(sim.App("etl", fmt.Sprint("r", n%2), "too large", ms))
		}})
		got := []string{fmt.Sprint(a.Tried, a.Placed, a.Gaps.Names())}
		for _, r := range a.Requests {
			got = append(got, fmt.Sprintf("%s %d %q %q", r.Name, r.Attempts, r.Info, r.Node))
		}
		if diff := cmp.Diff([]string{"10 1 []", `r0 5 "too large" ""`, `r1 5 "" "node-7"`}, got); diff != "" {
			t.Errorf("keeping %+v: %s", rules, diff)
		}
	}
}

func TestPodInAStuckCycleIsBeingTried(t *testing.T) {
	h := sim.PodHeader(matching("web-0"))
	why := sim.Play(analyze.NewWhy("web-0"), sim.Run{Header: h, Rest: time.Second})
	root := &cycle.Span{Tags: cycle.Tags{Level: "root", Name: "web-0"}, Ended: cycle.StillOpen}
	for range 2 {
		_ = why.Stuck(&cycle.Stuck{Number: new(uint64(0)), Start: h.Start, Root: root})
	}
	if a := why.Answer(); a.Tried != 1 || a.Requests[0].Ended != cycle.StillOpen {
		t.Errorf("the answer is %+v", a)
	}
}

func TestFloodOfRequestsIsBounded(t *testing.T) {
	const requests = 40_000
	a := ask("etl", sim.Run{Header: sim.BatchHeader(matching("etl")), Turns: requests, Turn: func(n int) sim.Turn {
		return sim.BatchTurn(sim.App("etl", fmt.Sprint("r", n), "too large", us))
	}})
	if len(a.Requests) >= requests || a.Tried != requests || a.Requests[0].Cycle != requests-1 {
		t.Errorf("it has %d requests, of %d cycles", len(a.Requests), a.Tried)
	}
}

func TestOwnerIsDeniedOnlyIfSpansNameSuchOwners(t *testing.T) {
	pods := sim.Run{Header: sim.PodHeader(cycle.Keep{}), Turns: 10, Turn: func(n int) sim.Turn {
		return sim.PodTurn(fmt.Sprint("box-", n), "", ms)
	}}
	noCycle := sim.Run{Header: sim.PodHeader(cycle.Keep{}), Rest: time.Second}
	for name, c := range map[string]struct {
		run  sim.Run
		want analyze.Outcome
	}{
		"requests are tried with no owner around them": {pods, analyze.NotSeen},
		"other owners are named":                       {refusing("etl", "etl-1"), analyze.NeverTried},
		"nothing is tried":                             {noCycle, analyze.NeverTried},
	} {
		why := analyze.NewWhy("acme")
		c.run.Header.Keep = matching("acme")
		c.run.Finish = func(*cycle.Summary) {
			held := &cycle.Wait{Name: "held", Owners: []string{"acme"}, Status: cycle.StatusParked}
			_ = why.Listing(&cycle.Listing{Requests: []*cycle.Wait{held}})
		}
		if got := sim.Play(why, c.run).Answer().Outcome; got != c.want {
			t.Errorf("%s: the outcome is %s", name, got)
		}
	}
}
