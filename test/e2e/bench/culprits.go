package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var runs = flag.Int("runs", 20, "how often to try each cause and each culprit; healthy loads get ten times as many")

func culprits() (all []measurement) {
	add := func(program string, list []rig.Culprit) {
		for _, c := range list {
			try := func(b *bench) error { return c.Try(b, program) }
			all = append(all, measurement{"culprit " + c.Name, func(b *bench) { countRight(b, try) }})
		}
	}
	add(stallsBuild.Name, rig.FixtureCulprits)
	add(strippedYuniKornBuild.Name, rig.YuniKornCulprits)
	for _, c := range rig.KubeCulprits {
		all = append(all, measurement{"culprit kube " + c.Name, func(b *bench) {
			s := c.Start(b, *plane, *plane)
			countRight(b, func(b *bench) error { return c.Try(b, s) })
		}})
	}
	return append(all, measurement{"healthy", healthy}, measurement{"contended unlocks", contendedUnlocks})
}

func countRight(b *bench, try func(*bench) error) {
	right := 0
	for range *runs {
		if err := try(b); err != nil {
			show("a miss", err.Error())
		} else {
			right++
		}
	}
	judge("right", fmt.Sprintf("%d of %d", right, *runs), "≥ 95%", exactly(float64(right)/float64(*runs)).atLeast(0.95))
}

// healthy traces loads in which every request is placed at once.
func healthy(b *bench) {
	const length = 1500 * time.Millisecond
	schedulers := []*rig.Scheduler{
		rig.YuniKorn(b, "--load", "idle"), rig.YuniKorn(b, "--load", "steady"),
		rig.YuniKorn(b, "--load", "steady", "--nodes", "5000"), rig.YuniKorn(b, "--load", "gang"),
		rig.Kube(b, *plane, *plane, 200),
	}
	total := *runs * 10
	blaming := 0
	for i := range total {
		s := schedulers[i%len(schedulers)]
		s.Do("resume")
		if found := rig.BlamingFindings(b, rig.RecordFor(b, s, length)); len(found) > 0 {
			blaming++
			show(fmt.Sprint("load ", i%len(schedulers)), fmt.Sprintf("%+v", found))
		}
		s.Do("pause")
	}
	figure := fmt.Sprintf("%d of %d", blaming, total)
	judge("runs that blame something", figure, "none", exactly(float64(blaming)).atMost(0))
}

// contendedUnlocks has the cycles wait for a lock, in a process whose other locks are very busy.
func contendedUnlocks(b *bench) {
	s := rig.StartScheduler(b, exec.Command(rig.Bin("stalls")))
	s.Ask("contend 0s")
	// rate is how many waiters are released in a second of such cycles.
	rate := func() float64 {
		var first, last struct{ Unlocks float64 }
		start := time.Now()
		rig.Must(b, json.Unmarshal(s.Ask("lock 0s"), &first))
		for time.Since(start) < *duration/2 {
			rig.Must(b, json.Unmarshal(s.Ask("lock 300ms"), &last))
		}
		return (last.Unlocks - first.Unlocks) / time.Since(start).Seconds()
	}
	untraced := rate()
	p := rig.Trace(b, s.PID(), rig.StallsProfile)
	traced := rate()
	cost := p.Stop().Summary.Cost
	show("waiters released in a second", fmt.Sprintf("%.0f untraced, %.0f traced", untraced, traced))
	own := exactly(cost.Overhead.Seconds() / cost.Busy.Seconds())
	judge("cost, by probe's own account", own.in("%", 100), "≤ 3%", own.atMost(defaultBudget))
}
