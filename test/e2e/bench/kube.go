package main

import (
	"flag"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var plane = flag.String("plane", "", "the directory that has bin/etcd, bin/kube-apiserver and bin/kube-scheduler")

func kubeMeasures() []measure {
	start := func(b *bench) *rig.Scheduler {
		s := rig.Kube(b, *plane, *plane, 1000)
		s.Run(100, time.Second)
		s.Do("resume")
		return s
	}
	return []measure{
		{"kube slowdown 1000", func(b *bench) { kubeSlowdown(b, start(b)) }},
		{"kube agent 1000", func(b *bench) { footprint(b, start(b)) }},
	}
}

// kubeSlowdown goes by scheduler_scheduling_algorithm_duration_seconds, since the
// API server decides how many pods a second there are.
func kubeSlowdown(b *bench, s *rig.Scheduler) {
	probe, stop := traced(b, s)
	rounds := alternate(s, 4**duration, probe)
	cost := stop().Summary.Cost
	slower := bootstrap(rounds, func(r []round) float64 { return cycleTime(r, 1)/cycleTime(r, 0) - 1 })
	showUntraced(rounds)
	judge("slowdown, by histogram", slower.in("%", 100), "≤ 5%", slower.atMost(0.05))
	share := exactly(cost.Overhead.Seconds() / (cost.Busy - cost.Overhead).Seconds())
	show("hits and windows × their cost", share.in("%", 100))
}
