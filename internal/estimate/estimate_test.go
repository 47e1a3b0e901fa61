package estimate

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

func holds(f cycle.Figure, truth float64) bool {
	most, limited := f.Most()
	return f.Least() <= truth && (!limited || truth <= most)
}

// A name takes a part of each cycle that drifts, in fast cycles that are seldom traced and slow ones that often are.
func TestIntervalsHoldTheTruth(t *testing.T) {
	var intervals, held int
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var sample Sample
		var series Series
		var calls, own, all float64
		level := random.Float64()
		for window := range 400 {
			level = min(max(level+0.05*random.NormFloat64(), 0), 1)
			length, chance := 100*us, 0.05
			if window%7 == 0 {
				length, chance = 60*ms, 0.5
			}
			traced := random.Float64() < chance
			for range 5 {
				part := Amount{Count: random.Int64N(4), Time: time.Duration(level * random.Float64() * float64(length))}
				calls, own, all = calls+float64(part.Count), own+float64(part.Time), all+float64(length)
				sample.AddCycle(length, 0, false, traced)
				if traced {
					sample.Add(&series, part)
				}
			}
		}
		e := sample.Estimator(cycle.NotArmed)
		for figure, truth := range map[cycle.Figure]float64{
			e.Calls(&series).Figure(): calls, e.Share(&series).Figure(): own / all,
		} {
			if figure.Kind != cycle.Estimate {
				t.Fatalf("seed %d gives %+v", seed, figure)
			}
			intervals++
			if holds(figure, truth) {
				held++
			}
		}
	}
	if held < intervals*93/100 {
		t.Errorf("%d of %d intervals hold the truth", held, intervals)
	}
}

func TestWhatWasAllTracedIsExact(t *testing.T) {
	var sample Sample
	var series Series
	for range 45 {
		sample.AddCycle(80*ms, 0, true, true)
		sample.Add(&series, Amount{Count: 1, Time: 20 * ms})
	}
	e := sample.Estimator(cycle.NotArmed)
	got := []cycle.Figure{e.Calls(&series).Figure(), e.Share(&series).Figure()}
	if diff := cmp.Diff([]cycle.Figure{cycle.Seen(45, 0), cycle.Seen(0.25, 0)}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatWasSeenOnceIsNotMultiplied(t *testing.T) {
	var sample Sample
	var series Series
	for i := range 1000 {
		sample.AddCycle(ms, 0, false, i%100 == 0)
		if i == 500 {
			sample.Add(&series, Amount{Count: 1, Time: ms})
		}
	}
	got := sample.Estimator(cycle.NotArmed).Calls(&series).Figure()
	if diff := cmp.Diff(cycle.Seen(1, cycle.NotArmed), got); diff != "" {
		t.Error(diff)
	}
}

func TestShortCallsAreNotTimedAndNeverRankFirst(t *testing.T) {
	var trivial, costly Timing
	for range 1000 {
		trivial.Add(1, 956, 1500)
		costly.Add(1, 5*us, 1500)
	}
	trivial.Add(1, 8*ms, 1500) // Its thread was preempted.
	var pool Pool
	pool.Add(&trivial)
	pool.Add(&costly)
	if each := trivial.Each(); each.Kind != cycle.AtMost {
		t.Errorf("a trivial call takes %+v", each)
	}
	if each := costly.Each(); each.Value != 3500 || !holds(each, 4000) {
		t.Errorf("a real call takes %+v", each)
	}
	if share := pool.Share(&costly); share.Value != 1 || pool.Share(&trivial).Kind != cycle.AtMost {
		t.Errorf("the real calls have %+v", share)
	}
}

func TestRatioIsKnownOnlyAsWellAsItsParts(t *testing.T) {
	exact, least := cycle.Seen(10, 0), cycle.Seen(20, cycle.NotArmed)
	for name, test := range map[string]struct{ a, b, want cycle.Figure }{
		"exact":      {exact, cycle.Seen(5, 0), cycle.Seen(0.5, 0)},
		"b a bound":  {exact, least, cycle.Seen(2, cycle.NotArmed)},
		"a a bound":  {least, exact, cycle.Figure{Kind: cycle.AtMost, Value: 0.5, Gaps: cycle.NotArmed}},
		"two bounds": {least, least, cycle.Figure{Gaps: cycle.NotArmed}},
	} {
		if diff := cmp.Diff(test.want, Ratio(test.a, test.b)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if change := RateChange(202, 1, 211, 1); !holds(change, 1) {
		t.Errorf("202 → 211 is a change of %+v", change)
	}
}

func TestRoughLogIsNearTheLogarithm(t *testing.T) {
	for x := 1.0; x < 1e13; x *= 1.013 {
		if got := roughLog(x); math.Abs(got-math.Log(x)) > 0.01 {
			t.Fatalf("the logarithm of %g is not %g", x, got)
		}
	}
}
