package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func slowdowns() (all []measure) {
	add := func(load string, nodes int, budget float64, flags ...string) {
		name := strings.Join(append([]string{"slowdown", load, fmt.Sprint(nodes)}, flags...), " ")
		all = append(all, measure{name, func(b *bench) { slowdown(b, load, nodes, budget, flags) }})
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

// showUntraced prints the length and the rate of cycles without probes.
func showUntraced(rounds []round) {
	microseconds, perSecond := 1e6*cycleTime(rounds, 0), 1/period(rounds, 0)
	show("untraced cycle", fmt.Sprintf("%.0f µs, %.0f a second; %d rounds", microseconds, perSecond, len(rounds)))
}

func slowdown(b *bench, load string, nodes int, limit float64, flags []string) {
	s := yunikorn(b, load, nodes)
	probe, stop := traced(b, s, flags...)
	total := *duration
	// The steady load has the least to spare, and the most noise from its collector.
	if load == "steady" && flags == nil {
		total *= 4
	}
	rounds := alternate(s, total, probe)
	stop()

	by, length := "histogram", cycleTime
	if backToBack(load) {
		by, length = "throughput", period
	}
	slower := bootstrap(rounds, func(r []round) float64 { return length(r, 1)/length(r, 0) - 1 })
	added := bootstrap(rounds, func(r []round) float64 { return (length(r, 1) - length(r, 0)) / period(r, 1) })
	showUntraced(rounds)
	target := fmt.Sprintf("≤ %g%%, or ≤ 1 ms a second", 100*limit)
	judge("slowdown, by "+by, slower.in("%", 100), target, max(slower.atMost(limit), added.atMost(0.001)))
	show("added", added.in(" ms a second", 1000))

	// Switching probe off and on has a cost of its own, so its account is of a run
	// without that. It is taken from one summary to the next, after the opening credit.
	p := rig.Trace(b, s.PID(), flags...)
	p.Await(&p.Stdout, `"type":"summary"`)
	before := s.Do("counts")
	time.Sleep(*duration / 3)
	counts := s.Do("counts").Since(before)
	r := p.Stop()
	cost := (r.Summary.Cost.Overhead - r.Earlier[0].Cost.Overhead).Seconds()
	share, rate := exactly(cost/(counts.CycleSeconds-cost)), exactly(cost/counts.Seconds)
	account := share.in("%, ", 100) + rate.in(" ms a second", 1000)
	if flags == nil { // the target is for the measured slowdown alone
		show("hits and windows × their cost", account)
		return
	}
	judge("hits and windows × their cost", account, "the same", max(share.atMost(limit), rate.atMost(0.001)))
}
