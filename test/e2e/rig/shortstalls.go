package rig

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// ShortStall is just over the threshold for a slow cycle.
const ShortStall = 60 * time.Millisecond

// ShortStalls is what probe reported about the stalls that PlantShortStalls caused.
type ShortStalls struct {
	Recording
	// Own is the scheduler's own count of its cycles.
	Own uint64
	// Explained holds the cycles whose verdict names the function that stalled.
	Explained []*cycle.Cycle
	// Untimed is how many of the explained cycles were untimed.
	Untimed int
}

// PlantShortStalls resumes a YuniKorn example that is traced, stalls it so many times, and stops the probe.
func PlantShortStalls(s *Scheduler, p Probe, times int) (result ShortStalls) {
	before := s.Do("counts")
	s.Do("resume")
	stalls := Stalls[:2]
	for i := range times {
		time.Sleep(400 * time.Millisecond)
		s.Ask(fmt.Sprint(stalls[i%len(stalls)].Command, " ", ShortStall))
	}
	time.Sleep(2 * ShortStall)
	result.Own = s.Do("pause").Since(before).Cycles
	result.Recording = p.Stop()
	for _, c := range result.Cycles {
		if !slices.ContainsFunc(stalls, func(s Stall) bool { return strings.Contains(c.Verdict, s.Function) }) {
			continue
		}
		result.Explained = append(result.Explained, c)
		if c.Untimed != nil {
			result.Untimed++
		}
	}
	return result
}
