package main

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func disarmings() []measurement {
	return []measurement{{"disarm window", disarmTime}, {"disarm stopped", timeAfterStop}}
}

// medianAndMax sorts some times, and returns their median and their maximum as text.
func medianAndMax(times []time.Duration) string {
	slices.Sort(times)
	milliseconds := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	return fmt.Sprintf("%.1f ms, at most %.1f ms", milliseconds(times[len(times)/2]), milliseconds(slices.Max(times)))
}

// disarmTime measures how long the deeper tiers' breakpoints stay once they are disarmed.
func disarmTime(b *bench) {
	s := yunikorn(b, "steady", 100)
	p := fullPlan(b, false)
	armed := rig.Arm(b, p, s.PID(), rig.Bin("yunikorn"), 1<<20)
	sites := rig.WatchSites(b, s.PID(), p)
	for _, window := range []time.Duration{time.Millisecond, 200 * time.Millisecond} {
		show(fmt.Sprint("after a window of ", window), medianAndMax(sites.TimeDisarming(armed, window, 20)))
	}
}

// timeAfterStop measures how long the breakpoints stay in the scheduler after probe gets SIGSTOP.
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
	judge("until the last breakpoint is gone", medianAndMax(times), "≤ 250 ms", longest.atMost(0.25))
}
