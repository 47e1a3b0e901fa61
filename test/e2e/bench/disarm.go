package main

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func disarmings() []measure {
	return []measure{{"disarm window", disarmTime}, {"disarm stopped", timeAfterStop}}
}

// spread writes the median and the highest of some times.
func spread(times []time.Duration) string {
	slices.Sort(times)
	milliseconds := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	return fmt.Sprintf("%.1f ms, at most %.1f ms", milliseconds(times[len(times)/2]), milliseconds(slices.Max(times)))
}

// disarmTime measures how long the deeper tiers' breakpoints stay once they are disarmed.
func disarmTime(b *bench) {
	s, p := yunikorn(b, "steady", 100), fullPlan(b, false)
	t, sites := rig.Arm(b, p, s.PID(), rig.Bin("yunikorn"), 1<<20), rig.WatchSites(b, s.PID(), p)
	for _, window := range []time.Duration{time.Millisecond, 200 * time.Millisecond} {
		show(fmt.Sprint("after a window of ", window), spread(sites.TimeDisarming(t, window, 20)))
	}
}

// timeAfterStop measures how long the scheduler goes on paying for a probe that has been stopped.
func timeAfterStop(b *bench) {
	s := yunikorn(b, "steady", 100)
	sites := rig.WatchSites(b, s.PID(), fullPlan(b, false))
	p := rig.Trace(b, s.PID(), "--budget", "off")
	var times []time.Duration
	for range 20 {
		rig.Until(b, "the probes", sites.AnyProbed)
		time.Sleep(300 * time.Millisecond)
		start := time.Now()
		p.Signal(syscall.SIGSTOP)
		sites.AwaitGone(cycle.TierCycle)
		times = append(times, time.Since(start))
		p.Signal(syscall.SIGCONT)
	}
	longest := exactly(slices.Max(times).Seconds())
	judge("until the last breakpoint is gone", spread(times), "≤ 250 ms", longest.atMost(0.25))
}
