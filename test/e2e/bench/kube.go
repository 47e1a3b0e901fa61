package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var plane = flag.String("plane", "", "the directory that has bin/etcd, bin/kube-apiserver and bin/kube-scheduler")

func kubeMeasurements() []measurement {
	start := func(b *bench) *rig.Scheduler {
		s := rig.Kube(b, *plane, *plane, 1000)
		s.Run(100, time.Second)
		s.Do("resume")
		return s
	}
	startTwins := func(b *bench) *twins {
		// The twins inherit this, and so need no collection during a block.
		rig.Must(b, os.Setenv("GOGC", "400"))
		defer func() { rig.Must(b, os.Unsetenv("GOGC")) }()
		return newTwins(b, "halt", func() *rig.Scheduler { return start(b) })
	}
	return []measurement{
		{"kube slowdown 1000", func(b *bench) { slowdown(startTwins(b), defaultBudget) }},
		{"kube window 1000", func(b *bench) { windowCost(startTwins(b)) }},
		{"kube agent 1000", func(b *bench) { footprint(b, start(b)) }},
		{"kube pending 10000", pendingCost},
	}
}

// pendingCost lists 10,000 parked pods.
func pendingCost(b *bench) {
	const pods, runs = 10_000, 10
	s := rig.Kube(b, *plane, *plane, 20)
	for range pods / 500 {
		s.Ask("misfit 500")
	}
	var seconds, listings []float64
	var peak float64
	for range runs {
		cmd := exec.Command(rig.Bin("probe"), "pending", "--pid", fmt.Sprint(s.Scheduler), "--format", "json")
		start := time.Now()
		p := rig.Probe{Process: rig.Start(b, cmd)}
		peak = max(peak, p.Peak())
		p.Succeed()
		seconds = append(seconds, time.Since(start).Seconds())
		if listed := strings.Count(p.Stdout.String(), "\n"); listed != pods {
			b.Fatal(listed, " pods are listed")
		}
		listings = append(listings, rig.Trace(b, s.Scheduler).Stop().Listings[0].Took.Seconds())
	}
	whole, listing := bootstrap(seconds, mean), bootstrap(listings, mean)
	judge("from start to end", whole.in(" s", 1), "≤ 2 s", whole.atMost(2))
	judge("peak resident memory", exactly(peak).in(" MB", 1e-6), "≤ 100 MB", exactly(peak).atMost(100e6))
	judge("one listing", listing.in(" ms", 1e3), "≤ 100 ms", listing.atMost(0.1))
	footprint(b, s)
}
