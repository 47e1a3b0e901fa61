package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var (
	stallsBuild           = rig.Build{Name: "stalls", Dir: "test/e2e/testdata/stalls", Flags: []string{bintest.Strip}}
	strippedYuniKornBuild = rig.Build{
		Name: "yunikorn-stripped", Dir: rig.YuniKornBuild.Dir, Flags: []string{bintest.Strip},
	}
)

func causes() (all []measurement) {
	for _, s := range rig.Stalls {
		all = append(all, measurement{"cause " + s.Command, func(b *bench) { cause(b, s) }})
	}
	return append(all, measurement{"short stalls", shortStalls})
}

// shortStalls measures how many short stalls probe explains with default flags. It uses the steady load,
// on which the budget is tightest.
func shortStalls(b *bench) {
	const planted = 100
	s := rig.YuniKorn(b, "--load", "steady")
	r := rig.PlantShortStalls(s, rig.Trace(b, s.PID()), planted)
	// Every cycle can be counted only if this is within the budget.
	cost := r.Summary.Cost
	length := cost.Busy / time.Duration(max(r.Summary.Cycles, 1))
	percent := 100 * cost.HitCost.Seconds() / length.Seconds()
	show("a hit ÷ a cycle", fmt.Sprintf("%v ÷ %v = %.1f%%", cost.HitCost, length, percent))
	counts := fmt.Sprintf("%d of %d; %d untimed", r.Summary.Cycles, r.Own, r.Summary.Untimed)
	judge("cycles counted", counts, "all", exactly(float64(r.Summary.Cycles)/float64(r.Own)).within(0))
	caught := fmt.Sprintf("%d of %d; %d untimed", len(r.Explained), planted, r.Untimed)
	judge("stalls of 60 ms explained", caught, "all", exactly(float64(len(r.Explained))).atLeast(planted))
}

func cause(b *bench, s rig.Stall) {
	runs := *runs
	program := stallsBuild.Name
	if s.Load != "" {
		program = strippedYuniKornBuild.Name
	}
	right, shares := 0, []float64{}
	for _, c := range s.Plant(b, program, runs).Cycles {
		shares = append(shares, s.Share(c))
		if err := s.Check(c, 0.8); err != nil {
			show("a miss", err.Error())
		} else {
			right++
		}
	}
	if len(shares) != runs {
		b.Fatal(fmt.Sprint(len(shares), " cycles were slow, of ", runs))
	}
	figure := fmt.Sprintf("%d of %d; %.0f%% to %.0f%%", right, runs, 100*slices.Min(shares), 100*slices.Max(shares))
	share := exactly(float64(right) / float64(runs))
	judge(fmt.Sprintf("≥ 80%% %s, and named", s.Cause), figure, "≥ 95%", share.atLeast(0.95))
}
