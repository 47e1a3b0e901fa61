package budget

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// allowed is what a share comes to in some stretch, with the floor.
func allowed(share float64, o outcome) time.Duration {
	return max(part(share, o.work), part(floor, o.elapsed))
}

// ahead is the most by which the cost may be ahead of what has been earned, as the documentation
// gives it: the initial credit, and what a window can overrun in a grace period.
// If the reader is late, the probes also run on to their cutoffs.
func (w *world) ahead() time.Duration {
	most := initialCredit + w.policy.Grace + wakeLag + detachLag
	if w.late > 0 {
		most += 2*switchCost + part(w.policy.Limit.share(), w.late)
	}
	return most
}

var graces = []time.Duration{shortGrace, longGrace}

func TestBudgetHoldsOnAnyLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scale := func(name string, most int) int { return 1 << rapid.IntRange(0, most).Draw(t, name) }
		l := load{
			work: 20 * us * time.Duration(scale("work", 14)), rest: us * time.Duration(scale("rest", 17)),
			walks: scale("walks", 6) - 1,
		}
		// A hit stands for at least 250 ns of the scheduler's own work.
		l.objectHits = float64(l.work/250) / float64(scale("objects", 14))
		l.nodeHits = float64(l.work/250) / float64(scale("nodes", 14))
		share := rapid.SampledFrom([]float64{0.005, defaultShare, 0.1}).Draw(t, "share")
		w := newWorld(Limit{Share: share}, rapid.Uint64().Draw(t, "seed"))
		w.Walks.Asked = rapid.Bool().Draw(t, "asked")
		w.policy.Grace = rapid.SampledFrom(graces).Draw(t, "grace")
		l.waiting = rapid.SampledFrom([]float64{0, 0, 0.5, 0.9}).Draw(t, "waiting")
		w.late = rapid.SampledFrom([]time.Duration{0, 0, 0, 100 * ms}).Draw(t, "late")
		w.policy.RootHasNames = rapid.Bool().Draw(t, "rootHasNames")
		var all outcome
		for range 25 {
			o := w.run(l, time.Second)
			all = outcome{elapsed: all.elapsed + o.elapsed, work: all.work + o.work, cost: all.cost + o.cost}
			if all.cost > allowed(share, all)+w.ahead() {
				t.Fatalf("in %v, %+v cost %v, of %v", all.elapsed, l, all.cost, allowed(share, all))
			}
		}
	})
}

func TestExitsThatCannotBePaidForAreGivenUpAtOnce(t *testing.T) {
	const share = 0.005
	w := newWorld(Limit{Share: share}, 0)
	w.policy.Grace = shortGrace
	o := w.run(load{work: 80 * us, rest: 512 * us, objectHits: 320, nodeHits: 320}, time.Second)
	if o.cost > allowed(share, o)+w.ahead() || !w.policy.Rationed() {
		t.Errorf("the first second cost %v, of %v; rationed: %t", o.cost, allowed(share, o), w.policy.Rationed())
	}
}

func TestWalkThatWasAskedForIsCountedOnceItIsEarned(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld(Limit{}, seed)
		w.policy.Duration, w.Walks.Asked, w.policy.Grace = 20*time.Second, true, graces[seed%2]
		o := w.run(zoned, 17*time.Second) // It takes 9 ms, and half as much is saved to be sure.
		if len(w.counted) != 1 || w.policy.SavesForAskedWalk() || o.cost > allowed(defaultShare, o) {
			t.Errorf("seed %d: %d walks were counted, for %v", seed, len(w.counted), o.cost)
		}
	}
}

func TestWalkThatIsTooDearStillShowsSomeNodes(t *testing.T) {
	for hits := 6_000.0; hits < 30_000; hits += 500 {
		l := zoned
		l.nodeHits = hits
		w := newWorld(Limit{}, 1)
		w.policy.Duration, w.Walks.Asked = 10*time.Second, true
		o := w.run(l, 10*time.Second)
		if len(w.seenInPart) != 1 || o.cost > allowed(defaultShare, o)+w.ahead() {
			t.Errorf("of a walk of %.0f hits, %d were seen, for %v", hits, len(w.seenInPart), o.cost)
		}
	}
}

func TestWalkIsCountedUnaskedWhileNamesStayArmed(t *testing.T) {
	w := newWorld(Limit{}, 1)
	w.run(zoned, time.Second)
	// The names leave about 0.2 ms a second for a walk of 9 ms.
	if o := w.run(zoned, time.Minute); len(w.counted) != 1 || o.longestUnnamed > 0 {
		t.Errorf("%d walks were counted; cycles by tiers armed: %v", len(w.counted), o.cycles)
	}
}

func TestNamesAreSpreadEvenly(t *testing.T) {
	for seed := range uint64(20) {
		l := tenHertz
		l.walks, l.nodeHits = int(seed%2)*20, 2_000
		if o := newWorld(Limit{}, seed).run(l, time.Minute); o.longestUnnamed >= 20 {
			t.Errorf("seed %d: %d cycles in a row had no names", seed, o.longestUnnamed)
		}
	}
}

func TestCheapLoadIsTracedInFull(t *testing.T) {
	w := newWorld(Limit{}, 1)
	w.run(idle, 3*time.Second)
	if o := w.run(idle, 30*time.Second); o.cycles[0]+o.cycles[1]+o.cycles[2] > 0 || len(o.windows) > 0 {
		t.Errorf("cycles by tiers armed: %v", o.cycles)
	}
}

func TestSlowDetachLeavesNamesToSlowCycles(t *testing.T) {
	w := newWorld(Limit{}, 1)
	config := w.policy.Config
	config.QuickDetach = false
	w.policy = New(config)
	if o := w.run(idle, 10*time.Second); o.cycles[1] == 0 || o.cycles[2]+o.cycles[3] > 0 {
		t.Errorf("fast cycles by tiers armed: %v", o.cycles)
	}
	if o := w.run(fruitless, 10*time.Second); o.cycles[1] > 1 || o.cycles[2] == 0 || len(o.windows) > 0 {
		t.Errorf("slow cycles by tiers armed: %v", o.cycles)
	}
}

func TestShortCyclesAreAllCountedAndSomeTimed(t *testing.T) {
	for seed := range uint64(5) {
		w := newWorld(Limit{}, seed)
		o := w.run(steady, 20*time.Second)
		timed, named := o.cycles[1]+o.cycles[2]+o.cycles[3], o.cycles[2]+o.cycles[3]
		if o.uncounted > 0 || timed < o.cycles[0]/20 || named < 100 || o.share() > defaultShare {
			t.Errorf("it cost %.4f; %d cycles went uncounted; cycles by tiers armed: %v",
				o.share(), o.uncounted, o.cycles)
		}
	}
}

// After a stall every cycle is timed for a while, which must not take what the exits need for a burst.
func TestCountingLastsThroughABurstOfQuickerCycles(t *testing.T) {
	stall, quick := load{work: 60 * ms}, load{work: 60 * us, rest: 20 * us, objectHits: 26}
	for seed := range uint64(5) {
		w := newWorld(Limit{}, seed)
		w.run(quick, 2*time.Second)
		for round := range 10 {
			w.run(stall, stall.work)
			w.run(quick, time.Duration(round)*30*ms)
			if o := w.run(frantic, 30*ms); o.uncounted > 0 {
				t.Fatalf("seed %d, round %d: %d cycles went uncounted", seed, round, o.uncounted)
			}
			w.run(quick, 2*time.Second)
		}
	}
}

// The burst comes before the reserve has filled, and costs the root more than it earns.
func TestObjectTierLeavesItsSavingsToTheRootInABurst(t *testing.T) {
	rare := load{work: 20 * us, rest: 500 * ms, objectHits: 6}
	burst := load{work: 20 * us, rest: 400 * us, objectHits: 20}
	for seed := range uint64(10) {
		w := newWorld(Limit{}, seed)
		w.policy.RootHasNames = true
		w.run(rare, 6*time.Second)
		w.rest = 0
		if o := w.run(burst, 650*ms); o.cycles[0] > 0 {
			t.Errorf("seed %d: cycles by tiers armed: %v", seed, o.cycles)
		}
	}
}

// Timing every one of these would just fit the budget, and leave nothing.
func TestTimingEveryCycleLeavesSomethingForNames(t *testing.T) {
	o := newWorld(Limit{}, 1).run(brisk, 20*time.Second)
	if o.uncounted > 0 || o.cycles[2]+o.cycles[3] < 100 || o.share() > defaultShare {
		t.Errorf("it cost %.4f; cycles by tiers armed: %v", o.share(), o.cycles)
	}
}

func TestExitsThatCostTooMuchAreRationed(t *testing.T) {
	w := newWorld(Limit{}, 1)
	o := w.run(frantic, 20*time.Second)
	if o.share() > defaultShare || o.uncounted == 0 || o.cycles[1] == 0 || !w.policy.Rationed() {
		t.Errorf("it cost %.4f; cycles by tiers armed: %v", o.share(), o.cycles)
	}
}

func TestEveryCycleIsTimedAgainOnceThatIsCheap(t *testing.T) {
	for _, before := range []load{steady, frantic} {
		w := newWorld(Limit{}, 1)
		w.run(before, 5*time.Second)
		w.run(idle, 7*time.Second)
		if o := w.run(idle, 10*time.Second); o.cycles[0] > 0 {
			t.Errorf("after %+v, cycles by tiers armed: %v", before, o.cycles)
		}
	}
}

func TestWaitingForACPUEarnsNothing(t *testing.T) {
	l := fruitless
	l.waiting = 0.5
	o := newWorld(Limit{}, 1).run(l, time.Minute)
	if o.share() > defaultShare || o.share() < defaultShare/2 {
		t.Errorf("it cost %.4f of the cycles' own work", o.share())
	}
}

func TestShortRunKeepsTheBudget(t *testing.T) {
	for seed := range uint64(20) {
		for _, l := range []load{{work: 70 * ms, objectHits: 150, nodeHits: 300_000, walks: 10}, steady} {
			w := newWorld(Limit{}, seed)
			w.policy.Running = 1
			if o := w.run(l, 250*ms); o.cost > allowed(defaultShare, o)+initialCredit {
				t.Errorf("seed %d: %+v cost %v, of %v", seed, l, o.cost, allowed(defaultShare, o))
			}
		}
	}
}

func TestFloorIsKept(t *testing.T) {
	for _, l := range []load{small, zoned, tenHertz} {
		for _, grace := range graces {
			w := newWorld(Limit{}, 1)
			w.policy.Grace = grace
			if o := w.run(l, time.Minute); o.cost > part(floor, o.elapsed)+initialCredit {
				t.Errorf("with a grace period of %v, %+v cost %v in %v", grace, l, o.cost, o.elapsed)
			}
		}
	}
}

func TestGracePeriodOfASuddenLoadIsSavedFor(t *testing.T) {
	for seconds := time.Duration(2); seconds < 40; seconds += 3 {
		w := newWorld(Limit{}, 1)
		w.policy.Grace = longGrace
		before := w.run(idle, seconds*time.Second)
		w.done, w.rest = 0, 0
		after := w.run(fruitless, 100*ms)
		cost, limit := before.cost+after.cost, allowed(defaultShare, before)+allowed(defaultShare, after)
		if cost > limit {
			t.Errorf("a load after %d s took the cost to %v, of %v", seconds, cost, limit)
		}
	}
}

func TestSuddenLoadOvershootsOnlyAtFirst(t *testing.T) {
	for seed := range uint64(20) {
		for _, sudden := range []load{fruitless, crowded} {
			w := newWorld(Limit{}, seed)
			w.run(idle, 10*time.Second+time.Duration(seed)*5*ms)
			w.done, w.rest = 0, 0
			first, later := w.run(sudden, 100*ms), w.run(sudden, 2*time.Second)
			// What was saved while idle may be spent on top of the initial credit.
			limit := allowed(defaultShare, first) + allowed(defaultShare, later) + w.ahead()
			if first.cost > 12*ms || first.cost+later.cost > limit {
				t.Errorf("seed %d: %v in the first 100 ms, then %.1f%%", seed, first.cost, 100*later.share())
			}
		}
	}
}

func TestSlowCyclesAreNamedAndExplained(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld(Limit{}, seed)
		w.run([]load{idle, steady}[seed%2], 3*time.Second+time.Duration(seed)*37*ms)
		if o := w.run(fruitless, 6*time.Second); o.cycles[0]+o.cycles[1] > 1 || len(w.seenInPart) < fruitless.walks {
			t.Errorf("seed %d: %d requests explained; cycles by tiers armed: %v", seed, len(w.seenInPart), o.cycles)
		}
		// One window's savings may come from before this stretch.
		o := w.run(fruitless, 20*time.Second)
		if o.cycles[0]+o.cycles[1] > 0 || o.cost > allowed(defaultShare, o)+maxWindow {
			t.Errorf("seed %d: later it cost %.3f; cycles by tiers armed: %v", seed, o.share(), o.cycles)
		}
	}
}

func TestWindowsDoNotLockOnToTheCycle(t *testing.T) {
	l := fruitless
	l.walks, l.work, l.rest = 0, 3*Poll, 2*Poll
	var quarters [4]int
	windows := newWorld(Limit{}, 1).run(l, time.Minute).windows
	for _, at := range windows {
		quarters[min(int(4*at), 3)]++
	}
	if min(quarters[0], quarters[1], quarters[2], quarters[3]) <= len(windows)/8 {
		t.Errorf("windows by quarter of the cycle: %v", quarters)
	}
}

func TestSlowDetachArmsNoNodes(t *testing.T) {
	w := newWorld(Limit{}, 1)
	w.policy = New(Config{Tiers: cycle.NumTiers, Slow: 50 * ms})
	if o := w.run(small, 5*time.Second); len(o.windows) > 0 {
		t.Errorf("%d node windows", len(o.windows))
	}
	if o := w.run(fruitless, 5*time.Second); len(o.windows) > 0 || o.cycles[2] == 0 {
		t.Errorf("%d node windows; cycles by tiers armed: %v", len(o.windows), o.cycles)
	}
}

func TestParseLimit(t *testing.T) {
	for text, want := range map[string]string{
		"3%": "3%", " 0.5 % ": "0.5%", "OFF": "off", "3": "", "0%": "", "101%": "", "NaN%": "",
	} {
		if l, err := ParseLimit(text); (err != nil) != (want == "") || err == nil && l.String() != want {
			t.Errorf("ParseLimit(%q) = %v, %v", text, l, err)
		}
	}
}

func TestCheapWalkThatWasAskedForDoesNotWaitBehindNames(t *testing.T) {
	l := tenHertz
	l.walks, l.nodeHits = 1, 700
	for seed := range uint64(20) {
		w := newWorld(Limit{}, seed)
		w.policy.Duration, w.Walks.Asked = 20*time.Second, true
		o := w.run(l, 7*time.Second)
		if len(w.counted) != 1 || o.cost > allowed(defaultShare, o)+w.ahead() {
			t.Errorf("seed %d: %d walks were counted, for %v", seed, len(w.counted), o.cost)
		}
	}
}
