package main

import (
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func answers() (all []measurement) {
	for _, load := range []string{"steady", "too-large", "fragmented", "reservation", "preemption"} {
		for _, nodes := range clusterSizes {
			name := fmt.Sprint("estimate ", load, " ", nodes)
			all = append(all, measurement{name, func(b *bench) { estimatedTrials(b, load, nodes) }})
		}
	}
	for _, load := range []string{"too-large", "fragmented", "failing-predicate"} {
		all = append(all, measurement{"reasons " + load + " 5000", func(b *bench) { reasons(b, load) }})
	}
	return all
}

// estimatedTrials has two probes watch the same cycles: one with every tier armed
// counts the trials, and one that never arms the node tier estimates them.
func estimatedTrials(b *bench, load string, nodes int) {
	s := yunikorn(b, load, nodes)
	s.Do("pause")
	full := rig.Trace(b, s.PID(), "--budget", "off", "--sample", "0.0001", "--buffer", "65536")
	estimating := rig.Trace(b, s.PID(), "--budget", "off", "--sample", "0.0001", "--detail", "object")
	s.Run(3, *duration/10)
	counted := full.Stop().Summary.Counters[cycle.NodeTrials]
	estimated := estimating.Stop().Summary.Counters[cycle.NodeTrials]
	if counted.Cycles != estimated.Cycles || counted.Estimated || !estimated.Estimated {
		b.Fatal(fmt.Sprintf("%+v and %+v are not a count and an estimate of the same cycles", counted, estimated))
	}
	ratio := exactly(float64(estimated.Sum.N) / float64(counted.Sum.N))
	figure := fmt.Sprintf("%s of %d", ratio.in("%", 100), counted.Sum.N)
	judge("estimated against counted trials", figure, "within 5%", ratio.within(0.05))
}

// reasons measures how soon probe has a reason for every refused request, once a run of slow cycles starts.
// It uses default flags, except for --all, which only makes probe print every cycle.
func reasons(b *bench, load string) {
	s := rig.YuniKorn(b, "--load", load, "--nodes", "5000")
	p := rig.Trace(b, s.PID(), "--all")
	s.Run(3, 8*time.Second)
	r := p.Stop()

	var first, explained time.Time
	slow, unnamed := 0, 0
	for _, c := range r.Cycles {
		if first.IsZero() && c.Duration < 10*time.Millisecond {
			continue
		}
		slow++
		if first.IsZero() {
			first = c.Start.Time
		} else if c.Detail == cycle.TierCycle {
			unnamed++
		}
		if !allExplained(c) {
			explained = time.Time{}
		} else if explained.IsZero() {
			explained = c.Start.Add(c.Duration)
		}
	}
	figure := fmt.Sprintf("%d of %d", unnamed, slow-1)
	judge("later cycles that lack names", figure, "none", exactly(float64(unnamed)).atMost(0))
	took := exactly(explained.Sub(first).Seconds())
	if explained.IsZero() {
		judge("every request has its reason after", "more than 8 s", "≤ 5 s", missed)
	} else {
		judge("every request has its reason after", took.in(" s", 1), "≤ 5 s", took.atMost(5))
	}
}

func allExplained(c *cycle.Cycle) bool {
	for s := range c.Root.All() {
		if s.Offered > 0 && len(s.Refusals) == 0 {
			return false
		}
	}
	return c.Detail > cycle.TierCycle
}
