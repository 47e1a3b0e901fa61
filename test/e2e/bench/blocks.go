package main

import (
	"math/rand/v2"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// A round is what the scheduler counted in one block under each treatment.
type round []rig.Counts

// alternate runs rounds of short blocks on one scheduler, so that the machine's
// drift falls on all treatments alike. Block 0 of a round is the untraced one.
func alternate(s *rig.Scheduler, total time.Duration, treatments ...treatment) (rounds []round) {
	treatments = append([]treatment{untraced}, treatments...)
	for end := time.Now().Add(total); time.Now().Before(end) || len(rounds) < 5; {
		r := make(round, len(treatments))
		for _, i := range rand.Perm(len(r)) {
			undo := treatments[i]()
			// The cycle that is under way has not had the treatment throughout.
			start := countsAfter(s, s.Do("counts"), 1, 0)
			r[i] = countsAfter(s, start, 1, 250*time.Millisecond).Since(start)
			undo()
		}
		rounds = append(rounds, r)
	}
	return rounds
}

// countsAfter waits for d, and then until the given number of cycles have run since start. It returns the counts.
func countsAfter(s *rig.Scheduler, start rig.Counts, cycles uint64, d time.Duration) rig.Counts {
	time.Sleep(d)
	for {
		if now := s.Do("counts"); now.Since(start).Cycles >= cycles {
			return now
		}
		time.Sleep(25 * time.Millisecond)
	}
}

func sum(rounds []round, block int) (total rig.Counts) {
	for _, r := range rounds {
		total.Seconds += r[block].Seconds
		total.Cycles += r[block].Cycles
		total.CycleSeconds += r[block].CycleSeconds
	}
	return total
}

// cycleTime is the mean length of a cycle by the scheduler's own histogram. It leaves out the cost of
// the root function's probes, which are hit outside the code that the scheduler times.
func cycleTime(rounds []round, block int) float64 {
	total := sum(rounds, block)
	return total.CycleSeconds / float64(total.Cycles)
}

// period is the mean time from the start of one cycle to the start of the next.
func period(rounds []round, block int) float64 {
	total := sum(rounds, block)
	return total.Seconds / float64(total.Cycles)
}

// backToBack reports whether a load leaves the scheduler no rest, so that its
// period includes the cost of every probe.
func backToBack(load string) bool { return load == "steady" || load == "slow-predicate" }
