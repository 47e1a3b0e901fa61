package main

import (
	"fmt"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func spanCosts() (all []measurement) {
	for _, load := range []string{"fragmented", "steady"} {
		for _, nodes := range clusterSizes {
			name := fmt.Sprint("span ", load, " ", nodes)
			all = append(all, measurement{name, func(b *bench) { spanCost(b, load, nodes) }})
		}
	}
	return append(all, measurement{"bpftrace fragmented 100", againstBpftrace})
}

func fullPlan(b *bench, plain bool) *plan.Plan {
	return rig.Plan(b, rig.Bin("yunikorn"), plan.Options{Detail: cycle.TierNode, Plain: plain})
}

// spanCost measures the cost of one span, with every tier armed. The number of spans in a cycle is taken as half
// its hits under --sites auto, so that every treatment's time is divided by the same number.
func spanCost(b *bench, load string, nodes int) {
	// These are the treatments' blocks in a round. A floor is an empty BPF program on the same sites.
	const auto, floor, plain, plainFloor = 1, 2, 3, 4
	s := yunikorn(b, load, nodes)
	probe, stop := traced(b, s, "--budget", "off", "--sample", "0.0001")
	plainProbe, _ := traced(b, s, "--budget", "off", "--sample", "0.0001", "--sites", "plain")
	treatments := []treatment{probe, emptyProgram(b, s, fullPlan(b, false)), plainProbe}
	if nodes == clusterSizes[0] { // This treatment shows what single-stepping costs on this host.
		treatments = append(treatments, emptyProgram(b, s, fullPlan(b, true)))
	}
	rounds := alternate(s, *duration, treatments...)
	lost := stop().Summary.LostEvents

	count := "3"
	if backToBack(load) {
		count = "2000"
	}
	// The cost that probe reports is read from a second probe, which is never suspended and so sees whole cycles.
	p := rig.Trace(b, s.PID(), "--budget", "off", "--all", "--count", count)
	p.Succeed()
	r := rig.Parse(b, p.Stdout.String())
	var overheads []float64
	for _, c := range r.Cycles {
		overheads = append(overheads, c.Overhead.Seconds())
	}
	reported := mean(overheads)
	spans := reported / r.Summary.Cost.HitCost.Seconds() / 2

	length := cycleTime
	if backToBack(load) {
		length = period
	}
	added := func(r []round, block int) float64 { return length(r, block) - length(r, 0) }
	perSpan := func(block int) string {
		return bootstrap(rounds, func(r []round) float64 { return added(r, block) / spans }).in(" µs", 1e6)
	}
	ratio := func(a, b int) estimate {
		return bootstrap(rounds, func(r []round) float64 { return added(r, a) / added(r, b) })
	}
	show("untraced cycle", fmt.Sprintf("%.0f µs, %.0f spans; %d rounds", 1e6*cycleTime(rounds, 0), spans, len(rounds)))
	show("a span, --sites auto", perSpan(auto))
	show("a span, empty program", perSpan(floor))
	show("a span, --sites plain", perSpan(plain))
	if len(treatments) == plainFloor {
		show("empty program, plain against auto", ratio(plainFloor, floor).in(" ×", 1))
	}
	judge("auto against the floor", ratio(auto, floor).in(" ×", 1), "≤ 1.6 ×", ratio(auto, floor).atMost(1.6))
	saving := ratio(plain, auto)
	judge("plain against auto", saving.in(" ×", 1), "≥ 7 ×, where stepping costs 10 × emulation", saving.atLeast(7))
	accuracy := bootstrap(rounds, func(r []round) float64 { return reported / added(r, auto) })
	judge("overheadNs against measured", accuracy.in(" ×", 1), "within 30%", accuracy.within(0.3))
	judge("events lost", fmt.Sprint(lost), "none", exactly(float64(lost)).atMost(0))
}

func againstBpftrace(b *bench) {
	s := yunikorn(b, "fragmented", 100)
	probe, _ := traced(b, s, "--budget", "off", "--sample", "0.0001")
	rounds := alternate(s, *duration, probe, bpftrace(b, s, fullPlan(b, false)))
	for i, name := range []string{"probe --budget off", "bpftrace, counting entries"} {
		ratio := bootstrap(rounds, func(r []round) float64 { return cycleTime(r, i+1) / cycleTime(r, 0) })
		show("cycle under "+name, ratio.in(" × untraced", 1))
	}
}
