package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func slowdowns() (all []measurement) {
	add := func(load string, nodes int, limit float64, flags ...string) {
		name := strings.Join(append([]string{"slowdown", load, fmt.Sprint(nodes)}, flags...), " ")
		run := func(b *bench) { slowdown(yunikornTwins(b, load, nodes), limit, flags...) }
		all = append(all, measurement{name, run})
	}
	for _, load := range []string{"steady", "too-large", "fragmented", "slow-predicate", "vain-preemption"} {
		for _, nodes := range clusterSizes {
			add(load, nodes, defaultBudget)
		}
	}
	for _, load := range []string{"steady", "fragmented"} {
		add(load, 5000, 0.015, "--budget", "1%")
		// A cost that is much larger than the noise shows how accurate probe's own estimate of it is.
		add(load, 5000, 0.30, "--budget", "30%")
		all = append(all, measurement{"peer execution-tracer " + load, func(b *bench) { executionTracer(b, load) }})
	}
	for _, load := range []string{"steady", "fragmented"} {
		all = append(all, measurement{"window " + load, func(b *bench) { windowCost(yunikornTwins(b, load, 100)) }})
		all = append(all, measurement{"slowdown throttled " + load, func(b *bench) { throttledSlowdown(b, load) }})
	}
	return append(all, measurement{"peer bpftrace steady", func(b *bench) { bpftracePeer(b, "steady") }})
}

const (
	defaultBudget = 0.03
	// minAllowance is the part of each second that tracing may always take.
	minAllowance = 0.001
)

func yunikornTwins(b *bench, load string, nodes int) *twins {
	return newTwins(b, "pause", func() *rig.Scheduler { return yunikorn(b, load, nodes) })
}

// slowdown measures probe, with some flags, against a limit.
func slowdown(t *twins, limit float64, flags ...string) {
	var treatments [2]treatment
	var stops [2]func() rig.Recording
	rig.OnCores(t.b, isNotTwinsCore, func() {
		for i, s := range t.schedulers {
			treatments[i], stops[i] = traced(t.b, s, slices.Concat(flags, strings.Fields(*with))...)
		}
	})
	treated, control := t.compare(*duration*2, treatments)
	slower, added := slowdownOf(treated), addedBy(treated)
	showTwins(treated, control)
	target := fmt.Sprintf("≤ %g%%, or ≤ 1 ms a second", 100*limit)
	better := max(slower.atMost(limit), added.atMost(minAllowance))
	judge("more CPU time for each cycle", slower.in("%", 100), target, better)
	show("added", added.in(" ms a second", 1000))

	var own float64
	var hits, cycles, untimed uint64
	for _, stop := range stops {
		summary := stop().Summary
		own += summary.Cost.Overhead.Seconds()
		hits += summary.Cost.Hits
		cycles += summary.Cycles
		untimed += summary.Untimed
	}
	with, _ := splitByTreatment(treated)
	share, rate := exactly(own/(with.cpu-own)), exactly(own/with.seconds)
	show("by probe's own account", share.in("%, ", 100)+rate.in(" ms a second", 1000))
	const format = "%.1f hits a cycle; %.0f%% of the cycles counted, %.0f%% timed"
	counted, timed := 100*float64(cycles)/with.cycles, 100*float64(cycles-untimed)/with.cycles
	show("it had", fmt.Sprintf(format, float64(hits)/with.cycles, counted, timed))
}

// throttledSlowdown limits probe and its guardian to 1% of a core. Such a probe is too slow to suspend and resume
// for each block. So the twins swap roles only once, and each block of the first half is paired with one of the second.
func throttledSlowdown(b *bench, load string) {
	t := yunikornTwins(b, load, 5000)
	swaps := make([]swap, max(int(*duration/blockLength), 3))
	for i, s := range t.schedulers {
		var p rig.Probe
		rig.OnCores(b, isNotTwinsCore, func() { p = rig.Trace(b, s.Scheduler) })
		rig.Must(b, p.CapCPU(0.01, p.Guardian()))
		for j := range swaps {
			swaps[j][i] = t.run()
		}
		p.Interrupt()
	}
	slower := slowdownOf(swaps)
	judge("more CPU time for each cycle", slower.in("%", 100), "≤ 3%", slower.atMost(defaultBudget))
}

func showTwins(treated, control []swap) {
	_, without := splitByTreatment(treated)
	const format = "%.0f µs of CPU time, %.0f a second; %d swaps"
	show("untraced cycle", fmt.Sprintf(format, 1e6*without.perCycle(), without.cycles/without.seconds, len(treated)))
	show("control, with nothing attached", slowdownOf(control).in("%", 100))
}

// peer measures another tool in the same way.
func peer(t *twins, tool func(*rig.Scheduler) treatment) {
	treated, control := t.compare(*duration, [2]treatment{tool(t.schedulers[0]), tool(t.schedulers[1])})
	showTwins(treated, control)
	show("more CPU time for each cycle", slowdownOf(treated).in("%", 100))
}

// executionTracer measures Go's execution tracer, which a scheduler that serves /debug/pprof can start.
func executionTracer(b *bench, load string) {
	peer(yunikornTwins(b, load, 5000), func(s *rig.Scheduler) treatment {
		return func() func() {
			s.Do("start-trace")
			return func() { s.Do("stop-trace") }
		}
	})
}

// bpftracePeer gives each twin a file of its own. Some versions of bpftrace probe every process that runs a file.
func bpftracePeer(b *bench, load string) {
	program, err := os.ReadFile(rig.Bin(rig.YuniKornBuild.Name))
	rig.Must(b, err)
	copies := 0
	start := func() *rig.Scheduler {
		copies++
		path := rig.Bin(fmt.Sprint("yunikorn-copy-", copies))
		rig.Must(b, os.WriteFile(path, program, 0o755))
		s := rig.StartScheduler(b, exec.Command(path, "--paused", "--load", load, "--nodes", "5000"))
		s.Run(3, time.Second)
		return s
	}
	peer(newTwins(b, "pause", start), func(s *rig.Scheduler) treatment { return bpftrace(b, s, fullPlan(b, false)) })
}
