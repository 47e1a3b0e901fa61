package totals

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const ms = time.Millisecond

const (
	rootKind cycle.KindID = iota
	appKind
	requestKind
	bindingKind
)

// A feed gives totals the calls of a scheduler with applications and requests.
type feed struct {
	*Totals
	number uint64
	time   time.Duration
}

func newFeed(options Options, matches ...cycle.Match) *feed {
	header := &cycle.Header{
		Kinds: []cycle.Kind{
			{Level: "root"}, {Level: "app", Tier: cycle.TierObject}, {Level: "request", Tier: cycle.TierObject},
			{Level: "pod", Phase: "binding"},
		},
		Levels: cycle.Levels{Request: "request", Node: "node"}, Keep: cycle.Keep{Matches: matches},
	}
	return &feed{Totals: New(header, options)}
}

// try is a call of an application with one request, which is refused if there is a reason.
func (f *feed) try(app string, length time.Duration, reason string, walk *cycle.FailedWalk) {
	outer := cycle.Call{Kind: appKind, Name: app, Duration: length, Count: 1, Cycle: f.number, Result: cycle.Succeeded}
	if reason != "" {
		outer.Result = cycle.Failed
	}
	inner := outer
	inner.Kind, inner.Name, inner.Parent = requestKind, app+"-exec", &outer
	inner.Info, inner.Explains, inner.Walk = reason, reason != "", walk
	f.ObserveCall(&inner)
	f.ObserveCall(&outer)
	f.time += length
}

func (f *feed) endCycle(placements ...cycle.Placement) {
	f.ObserveCall(&cycle.Call{Kind: rootKind, Duration: f.time, Count: 1, Cycle: f.number, Result: cycle.Failed})
	f.ObserveCycle(&cycle.Stats{
		Number: f.number, Start: time.Unix(int64(f.number), 0), Duration: f.time, Detail: cycle.TierObject,
		Complete: true, Returned: true, Placements: placements,
	})
	f.number++
	f.time = 0
}

func (f *feed) final() *cycle.Summary {
	s := &cycle.Summary{Final: true}
	f.Summarize(s)
	return s
}

func TestPercentilesAgreeWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.Int64Range(100, 1e11), 1, 300).Draw(t, "lengths")
		f := newFeed(Options{})
		for i, d := range lengths {
			f.ObserveCall(&cycle.Call{Duration: time.Duration(d), Count: 1, Result: cycle.Succeeded})
			if i%50 == 0 {
				f.final()
			}
		}
		op := f.final().Operations[0]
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
	f := newFeed(Options{MatchNeeds: new(cycle.TierObject)})
	f.try("a", time.Second, "no room", nil)
	f.ObserveCycle(&cycle.Stats{
		Complete: true, Returned: true, Detail: cycle.TierObject, Estimated: []cycle.Counter{cycle.NodeTrials},
		Counters: cycle.Counters{RequestsTried: cycle.Counted(3), NodeTrials: cycle.Counted(9)},
	})
	if op := f.final().Interval.Operations[0]; op.Sampled || op.Failures != 1 || op.Mean != time.Second {
		t.Errorf("the first interval has %+v", op)
	}
	f.ObserveCycle(&cycle.Stats{Number: 1, Complete: true, Returned: true})
	f.ObserveCycle(&cycle.Stats{Number: 2, Detail: cycle.TierNode})
	s := f.final()
	if op := s.Operations[0]; !op.Sampled || op.Cycles != 1 || len(s.Interval.Operations) > 0 {
		t.Errorf("the operations are %+v and %+v", s.Operations, s.Interval)
	}
	if s.Cycles != 3 || s.Incomplete != 1 || *s.Examined != 1 {
		t.Errorf("the summary is %+v", s)
	}
	for name, want := range map[cycle.Counter]cycle.Total{
		cycle.RequestsTried: {Sum: cycle.Counted(3), Cycles: 1},
		cycle.NodeTrials:    {Sum: cycle.Counted(9), Cycles: 1, Estimated: true},
		cycle.NodesUsed:     {},
	} {
		if got := s.Counters[name]; got != want {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
}

func TestThousandsOfNamesHaveTheirTrueCalls(t *testing.T) {
	f := newFeed(Options{})
	for range 7 {
		for app := range 3000 {
			f.try(fmt.Sprint("app-", app), ms, "no room", nil)
		}
		f.endCycle()
	}
	apps := f.final().Breakdown.Rankings[0]
	if apps.Level != "app" || len(apps.Consumers) != 3000 || apps.Gaps|apps.NameGaps != 0 {
		t.Fatalf("%d of level %s are ranked, with the gaps %v", len(apps.Consumers), apps.Level, apps.NameGaps.Names())
	}
	for _, c := range apps.Consumers {
		if c.Calls != cycle.Seen(7, 0) {
			t.Fatalf("%s has %+v calls", c.Name, c.Calls)
		}
	}
}

func TestFullTableKeepsTheLargestAndTheAskedNames(t *testing.T) {
	f := newFeed(Options{}, cycle.Match{Name: "app-14000"})
	const cycles = 12
	for range cycles {
		for app := range 15_000 {
			f.try(fmt.Sprint("app-", app), ms, "", nil)
		}
		f.try("large", time.Second, "", nil)
		f.endCycle()
	}
	apps := f.final().Breakdown.Rankings[0]
	if apps.Consumers[0].Name != "large" || !apps.NameGaps.Has(cycle.Folded) || apps.Names > maxNames*11/10+1 {
		t.Errorf("%s is first of %d, with the gaps %v", apps.Consumers[0].Name, apps.Names, apps.NameGaps.Names())
	}
	for _, c := range apps.Consumers {
		if c.Calls.Value > cycles || c.Calls.Kind == cycle.Exact && c.Calls.Value != cycles {
			t.Fatalf("%s has %+v calls", c.Name, c.Calls)
		}
	}
	asked := slices.IndexFunc(apps.Consumers, func(c cycle.Consumer) bool { return c.Name == "app-14000" })
	if asked < 0 || apps.Consumers[asked].Calls != cycle.Seen(cycles, 0) {
		t.Error("the name that was asked for has lost calls")
	}
}

func TestReasonWhoseCountsChangeIsOneRow(t *testing.T) {
	f := newFeed(Options{})
	for i := range 100 {
		clauses := []string{fmt.Sprint(900+i, " Insufficient cpu"), fmt.Sprint(100-i, " node(s) had a taint")}
		f.try("big", 2*ms, fmt.Sprintf("0/1,000 nodes are available: %s, %s.", clauses[i%2], clauses[1-i%2]), nil)
		f.try("small", ms, "", nil)
		f.endCycle()
	}
	reasons := f.final().Breakdown.Reasons
	if len(reasons) != 1 || reasons[0].Calls != cycle.Seen(100, 0) || math.Abs(reasons[0].Share.Value-2.0/3) > 1e-9 {
		t.Errorf("the reasons are %+v", reasons)
	}
	if ReasonKey("no gpu-a100") == ReasonKey("no gpu-a10") {
		t.Error("the digits of a name were taken for a count")
	}
}

func TestReasonHasItsOwnTimeHoweverOftenItIsSeen(t *testing.T) {
	walk := func(reason string) *cycle.FailedWalk {
		refusals := []cycle.Refusal{{Reason: reason, Nodes: cycle.Counted(9)}}
		return &cycle.FailedWalk{Offered: cycle.Counted(9), Refusals: refusals, Evidence: cycle.ThisWalk}
	}
	f := newFeed(Options{})
	for i := range 100 {
		f.try("huge", 14*ms, "too large", walk("too large"))
		if i == 99 {
			f.try("other", 986*ms, "no room", walk("no room"))
		} else {
			f.try("other", 986*ms, "refused by all 9 nodes", &cycle.FailedWalk{Offered: cycle.Counted(9)})
		}
		f.endCycle()
	}
	b := f.final().Breakdown
	got := map[string]float64{}
	for _, r := range b.Reasons {
		got[r.Reason] = math.Round(1000 * r.Share.Value)
	}
	if diff := cmp.Diff(map[string]float64{"too large": 14, "no room": 986}, got); diff != "" {
		t.Error(diff)
	}
	if other := b.Rankings[0].Consumers[0]; other.Reason != "no room" {
		t.Errorf("%s has the reason %q", other.Name, other.Reason)
	}
}

func TestNameHasAReasonOnlyIfRefusalsTookItsTime(t *testing.T) {
	f := newFeed(Options{})
	f.try("app", ms, "no room", nil)
	f.endCycle()
	for range 28 {
		f.try("app", ms, "", nil)
		f.endCycle(cycle.Placement{Request: "app-exec", Node: "n1"})
	}
	b := f.final().Breakdown
	if app := b.Rankings[0].Consumers[0]; app.Reason != "" || app.Placed != 28 || len(b.Repeats) > 0 {
		t.Errorf("the application is %+v, and the repeats %+v", app, b.Repeats)
	}
}

func TestFailedBindingOverridesThePlacement(t *testing.T) {
	f := newFeed(Options{})
	f.try("app", ms, "", nil)
	f.endCycle(cycle.Placement{Request: "app-exec", Node: "n7"})
	f.ObserveCall(&cycle.Call{
		Kind: bindingKind, Name: "app-exec", State: "Error", Info: "denied", Result: cycle.Failed,
		Count: 1, Async: true,
	})
	s := f.final()
	want := &cycle.Attempt{
		At: cycle.Time{Time: time.Unix(0, 0)}, State: "Error", Info: "denied", Node: "n7", Binding: cycle.Failed,
	}
	if diff := cmp.Diff(want, s.Breakdown.Rankings[1].Consumers[0].Latest); diff != "" {
		t.Error(diff)
	}
	failed := &cycle.FailedBindings{Count: cycle.Seen(1, 0), Request: "app-exec", Error: "denied"}
	if diff := cmp.Diff(failed, s.Breakdown.FailedBindings); diff != "" {
		t.Error(diff)
	}
	if op := cycle.FindOperation(s.Operations, "pod", "binding"); !op.Async || op.Cycles != 1 || op.InCycles != 1 {
		t.Errorf("the operation is %+v", op)
	}
}

func TestDroppedCycleAddsNothingButItsNames(t *testing.T) {
	f := newFeed(Options{})
	f.try("both", ms, "", nil)
	f.endCycle()
	f.try("both", ms, "", nil)
	f.try("late", ms, "", nil)
	f.ObserveDrop(f.number)
	got := map[string]cycle.Figure{}
	for _, c := range f.final().Breakdown.Rankings[0].Consumers {
		got[c.Name] = c.Calls
	}
	want := map[string]cycle.Figure{"both": cycle.Seen(1, 0), "late": cycle.Seen(1, cycle.Unfinished)}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRecentBreakdownForgetsThePast(t *testing.T) {
	f := newFeed(Options{Recent: time.Minute})
	var s cycle.Summary
	for minute := range 4 {
		f.try(fmt.Sprint("app-", minute), ms, "", nil)
		f.endCycle()
		s = cycle.Summary{Elapsed: time.Duration(minute+1) * time.Minute}
		f.Summarize(&s)
	}
	if b := s.Breakdown; b.Since != 2*time.Minute || b.Rankings[0].Names != 2 || s.Cycles != 4 {
		t.Errorf("the breakdown is %+v", b)
	}
}

func TestRequestThatHadNoCallOfItsOwnIsAGap(t *testing.T) {
	for tried, want := range map[int64]cycle.Gaps{1: 0, 2: cycle.NotPlanned} {
		f := newFeed(Options{})
		f.try("app", ms, "no room", nil)
		f.ObserveCycle(&cycle.Stats{
			Complete: true, Returned: true, Detail: cycle.TierObject,
			Counters: cycle.Counters{RequestsTried: cycle.Counted(tried)},
		})
		if got := f.final().Breakdown.Rankings[1].NameGaps; got != want {
			t.Errorf("with %d requests tried, the gaps are %v", tried, got.Names())
		}
	}
}

// When bindings turn slow, only the first and quick ones fit in a window.
func TestStepsOfQuickBindingsDoNotStandForSlowOnes(t *testing.T) {
	header := &cycle.Header{Kinds: []cycle.Kind{
		{Level: "root"}, {Level: "pod", Phase: "binding"}, {Level: "plugin", Phase: "bind", Tier: cycle.TierObject},
	}}
	for slow, want := range map[time.Duration]bool{9 * ms: false, 4 * time.Second: true} {
		f := &feed{Totals: New(header, Options{})}
		for i := range 200 {
			binding := cycle.Call{Kind: 1, Duration: slow, Count: 1, Result: cycle.Succeeded, Async: true}
			if i < 12 {
				binding.Duration, binding.Traced = 8*ms, cycle.TierObject
				step := binding
				step.Kind, step.Name, step.Parent = 2, "DefaultBinder", &binding
				f.ObserveCall(&step)
			}
			f.ObserveCall(&binding)
		}
		s := f.final()
		each := s.Breakdown.Rankings[0].Consumers[0].Each
		if op := cycle.FindOperation(s.Operations, "plugin", "bind"); op.Skewed != want || each.Known() == want {
			t.Errorf("with bindings of %v, the step is %+v, and each call takes %+v", slow, op, each)
		}
	}
}
