package view

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

func span(level, name string, length time.Duration, children ...*cycle.Span) *cycle.Span {
	tags := cycle.Tags{Level: level, Phase: "try", Name: name}
	return &cycle.Span{Tags: tags, Duration: length * ms, Count: 1, Children: children}
}

func requests(lengths ...time.Duration) (spans []*cycle.Span) {
	for i, length := range lengths {
		s := span("request", string(rune('a'+i)), length)
		s.Info = []string{"refused", "refused; too\nlarge"}[i%2]
		spans = append(spans, s)
	}
	return spans
}

type causes = map[cycle.Cause]time.Duration

// diagnosis is of a cycle of 100 ms. Each cause is all in one function.
func diagnosis(milliseconds causes) *cycle.Diagnosis {
	d := &cycle.Diagnosis{Causes: causes{cycle.Unknown: 100 * ms}}
	for cause, n := range milliseconds {
		d.Causes[cause] = n * ms
		d.Causes[cycle.Unknown] -= n * ms
		function := "example.com/pkg.(*T)." + string(cause)
		d.Hotspots = append(d.Hotspots, cycle.Hotspot{Cause: cause, Function: function, Time: n * ms})
	}
	return d
}

func TestVerdict(t *testing.T) {
	woken := diagnosis(causes{cycle.Lock: 90})
	woken.Stacks = []cycle.Stack{{Cause: cycle.Lock, Time: 90 * ms, WokenBy: &cycle.Trace{Function: "main.holder"}}}
	split := diagnosis(causes{cycle.Lock: 71})
	split.Hotspots = []cycle.Hotspot{
		{Cause: cycle.Lock, Function: "main.first", Time: 36 * ms},
		{Cause: cycle.Lock, Function: "main.second", Time: 35 * ms},
	}
	unclocked := func(milliseconds causes) *cycle.Diagnosis {
		d := diagnosis(milliseconds)
		d.Hotspots, d.EarlierFocus = nil, "example.com/affinity.count"
		return d
	}
	sampled := span("node", "", 80)
	sampled.Sampled = true
	parallel := func(name string, length time.Duration) *cycle.Span {
		s := span("plugin", name, length)
		s.Parallel, s.Count, s.Max = true, 100, s.Duration/50
		return s
	}
	root := func(children ...*cycle.Span) *cycle.Span { return span("root", "", 100, children...) }
	probed := root(span("app", "etl-7", 90))
	probed.Overhead = 25 * ms
	inState := func(state string, s *cycle.Span) *cycle.Span {
		s.State = state
		return s
	}
	refusing := span("node", "", 90)
	refusing.Count, refusing.Max, refusing.Failed, refusing.Info = 90, ms, true, "wrong zone"

	for _, c := range []struct {
		root *cycle.Span
		d    *cycle.Diagnosis
		want string
	}{
		{root(), diagnosis(causes{cycle.Channel: 96}), "96% waiting on a channel in T.channel"},
		{root(), woken, "90% waiting on a lock in T.lock, until woken by main.holder"},
		{root(), split, "71% waiting on a lock (36% in main.first, 35% in main.second)"},
		{
			root(span("pod", "http://x", 95)), diagnosis(causes{cycle.IO: 80}),
			"80% waiting for I/O in T.io ([pod]try http://x)",
		},
		{
			root(span("app", "web", 9), span("app", "etl-7", 85, requests(20, 20, 21, 20)...)), diagnosis(nil),
			"81% in 4 calls of [request]try at 20.2 ms each, for etl-7: refused; too large",
		},
		{
			root(span("app", "etl-7", 90, requests(1, 45, 20)...)), diagnosis(nil),
			"66% in 3 calls of [request]try, of which one took 45.0 ms, for etl-7: refused; too large",
		},
		{
			root(span("app", "a", 50), span("app", "b", 50)), diagnosis(nil),
			"100% in 2 calls of [app]try at 50.0 ms each",
		},
		{
			root(span("app", "etl-7", 90, sampled)), diagnosis(causes{cycle.Running: 70}),
			"90% in one slow call of [app]try etl-7; mostly running in pkg.T.running",
		},
		{
			root(span("app", "etl-7", 90)), diagnosis(causes{cycle.Running: 10}),
			"90% in one slow call of [app]try etl-7",
		},
		{
			root(span("app", "etl-7", 90)), diagnosis(causes{cycle.Running: 45, cycle.Lock: 30}),
			"90% in one slow call of [app]try etl-7; at least 30% waiting on a lock in T.lock",
		},
		{
			root(span("pod", "", 80, parallel("slow", 300), parallel("quick", 100))), diagnosis(nil),
			"60% in 100 calls of [plugin]try slow at 3.00 ms each",
		},
		{
			root(span("action", "try", 95, refusing)), diagnosis(nil),
			"90% in 90 calls of [node]try at 1.00 ms each: wrong zone",
		},
		{
			root(span("request", "web-1", 95, refusing)), diagnosis(nil),
			"90% in 90 calls of [node]try at 1.00 ms each, for web-1: wrong zone",
		},
		{
			root(inState("placed", span("request", "web-1", 95, refusing))), diagnosis(nil),
			"90% in 90 calls of [node]try at 1.00 ms each, for web-1, " +
				"which met refusals (wrong zone) and then succeeded",
		},
		{
			root(span("app", "etl-7", 99, requests(9, 70, 9, 9)...)),
			diagnosis(causes{cycle.CPUWait: 62, cycle.Running: 35}),
			"97% in 4 calls of [request]try, of which one took 70.0 ms, for etl-7: refused; too large; " +
				"62% waiting for a CPU",
		},
		{probed, diagnosis(nil), "90% in one slow call of [app]try etl-7; the probes themselves took about 25%"},
		{root(), diagnosis(causes{cycle.Running: 88}), "88% running in T.running"},
		{
			root(), unclocked(causes{cycle.Running: 96}),
			"96% running; no running stack was sampled, but an earlier long cycle ran mostly in affinity.count",
		},
		{root(), unclocked(causes{cycle.Sleep: 80, cycle.Running: 15}), "80% sleeping"},
		{
			root(span("app", "etl-7", 90)), unclocked(causes{cycle.Running: 96}),
			"90% in one slow call of [app]try etl-7",
		},
		{
			root(), diagnosis(causes{cycle.Running: 45, cycle.Lock: 40}),
			"no single cause: 45% running in T.running, 40% waiting on a lock in T.lock",
		},
		{root(), diagnosis(causes{cycle.Sleep: 20}), "thin evidence: only 20% was sampled; 20% sleeping in T.sleep"},
		{root(span("app", "web", 9)), diagnosis(nil), "no evidence: it was not sampled, and no span stands out"},
	} {
		if got := Verdict(c.root, c.d); got != c.want {
			t.Errorf(" got %s\nwant %s", got, c.want)
		}
	}
}

func TestVerdictNamesTheHolderOfAMutexAndNeverItsWaker(t *testing.T) {
	holder := func(function string, held time.Duration) (h cycle.Holder) {
		h.Function, h.Time = function, held
		return h
	}
	sleeper := holder("main.sleeper", 0)
	sleeper.Candidate, sleeper.Cause, sleeper.Still = true, cycle.Sleep, 3*time.Second
	rival := sleeper
	rival.Deadlock = true
	for want, holders := range map[string][]cycle.Holder{
		"":                            nil,
		", held by main.page for 88%": {holder("main.page", 88*ms), holder("main.writer", us)},
		"; candidates for its holder: main.sleeper (sleeping)": {sleeper},
		"; likely a deadlock with main.sleeper, which seems to hold that lock and waits for one in turn: " +
			"neither has been seen to move for 3.00 s": {rival},
	} {
		d := diagnosis(causes{cycle.Lock: 90})
		d.Stacks = []cycle.Stack{{
			Cause: cycle.Lock, Reason: "sync.RWMutex.RLock", Time: 90 * ms,
			WokenBy: &cycle.Trace{Function: "main.writer"}, HeldBy: holders,
		}}
		if got := Verdict(span("root", "", 100), d); got != "90% waiting on a lock in T.lock"+want {
			t.Errorf(" got %s\nwant …%s", got, want)
		}
	}
}
