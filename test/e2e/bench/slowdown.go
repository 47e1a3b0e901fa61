package main

import (
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func slowdowns() (all []measure) {
	add := func(load string, nodes int, budget float64, flags ...string) {
		all = append(all, measure{fmt.Sprintf("slowdown %s %d %s", load, nodes, flags), func(b *bench) { slowdown(b, load, nodes, budget, flags) }})
	}
	for _, load := range []string{"steady", "too-large", "fragmented", "slow-predicate", "preemption"} {
		for _, nodes := range clusterSizes {
			add(load, nodes, 0.05)
		}
	}
	for _, load := range []string{"steady", "fragmented"} {
		add(load, 5000, 1.5*0.005, "--budget", "0.5%")
		add(load, 5000, 1.5*0.10, "--budget", "10%")
	}
	return all
}

func slowdown(b *bench, load string, nodes int, limit float64, flags []string) {
	s := yunikorn(b, load, nodes)
	probe, stop := traced(b, s, flags...)
	rounds := alternate(s, *duration, probe)
	summary := stop().Summary

	by, length := "histogram", cycleTime
	if backToBack(load) {
		by, length = "throughput", period
	}
	slower := bootstrap(rounds, func(r []round) float64 { return length(r, 1)/length(r, 0) - 1 })
	added := bootstrap(rounds, func(r []round) float64 { return (length(r, 1) - length(r, 0)) / period(r, 1) })
	show("untraced cycle", fmt.Sprintf("%.0f µs, %.0f a second; %d rounds", 1e6*cycleTime(rounds, 0), 1/period(rounds, 0), len(rounds)))
	judge("slowdown, by "+by, slower.in("%", 100), fmt.Sprintf("≤ %g%%, or ≤ 1 ms a second", 100*limit), max(slower.atMost(limit), added.atMost(0.001)))
	show("added", added.in(" ms a second", 1000))
	show("by probe's own account", ownAccount(&summary))
}

func ownAccount(s *cycle.Summary) string {
	c := s.Cost
	return fmt.Sprintf("%.2f%% of the time in cycles, %.2f ms a second with the root armed; hits at %s",
		100*c.Overhead.Seconds()/(c.Busy-c.Overhead).Seconds(), 1000*c.Overhead.Seconds()/c.Armed[cycle.TierCycle].Seconds(), c.HitCost.Round(10*time.Nanosecond))
}
