package main

import (
	"flag"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var batch = flag.String("batch", "", "the directory that make schedulers has filled")

func batchMeasurements() (all []measurement) {
	for _, load := range []struct {
		kind    string
		nodes   int
		command string
	}{
		{"volcano", 500, "job etl tasks=300 cpu=40"},
		{"kueue", 100, "stream"},
		{"yunikorn", 500, "job etl tasks=30 nowhere"},
	} {
		all = append(all, measurement{"batch slowdown " + load.kind, func(b *bench) {
			t := newTwins(b, "pause", func() *rig.Scheduler {
				s := rig.Batch(b, *plane, *batch, load.kind, load.nodes)
				s.Ask(load.command)
				return s
			})
			t.canCollect = false
			slowdown(t, defaultBudget)
		}})
	}
	return all
}
