package cycle

import "time"

// Coverage says how much of the calls of one tier was seen.
type Coverage struct {
	// Cycles counts the cycles that were seen, and Traced those of them in which
	// every call of the tier was seen.
	Cycles uint64 `json:"cycles"`
	Traced uint64 `json:"traced"`
	// Armed is the share of the time for which the tier's probes were in place.
	Armed float64 `json:"armed"`
	// Gaps is empty if every call of every cycle was seen.
	Gaps Gaps `json:"gaps"`
}

// Coverage returns how much of a tier was seen since the attach.
func (s *Summary) Coverage(tier Tier) Coverage {
	c := Coverage{Cycles: s.Cycles, Traced: s.Traced[tier], Armed: 1}
	c.Gaps = s.CycleGaps() | NotArmed.If(s.TimingPauses > 0)
	if s.Elapsed > 0 {
		c.Armed = min(float64(s.Cost.Armed[tier])/float64(s.Elapsed), 1)
	}
	if tier == TierCycle || c.Traced >= c.Cycles {
		return c
	}
	c.Gaps |= EventsLost.If(s.Incomplete > 0 && s.LostEvents > 0)
	c.Gaps |= NotArmed.If(c.Traced+s.Incomplete < c.Cycles)
	if c.Gaps == 0 {
		// Tracing ended under a long cycle, or a cycle passed a limit.
		c.Gaps = Unfinished
	}
	return c
}

// CycleGaps says why cycles may have run that are not among Cycles.
func (s *Summary) CycleGaps() Gaps {
	return NotArmed.If(s.rootPaused()) | EventsLost.If(s.Missed > 0)
}

// CountedTime is the time for which cycles were counted. Cost.Busy is a part of this time, and not of all that elapsed.
func (s *Summary) CountedTime() time.Duration {
	if s.rootPaused() {
		return s.Cost.Armed[TierCycle]
	}
	return s.Elapsed
}

func (s *Summary) rootPaused() bool {
	if s.Pauses != nil {
		return *s.Pauses > 0
	}
	// A recording without that count has only the time, which includes the moment
	// that it takes to place the probes.
	return s.Cost.Armed[TierCycle] < s.Elapsed-s.Elapsed/200
}

// Sees reports whether a cycle has all the calls of a tier.
func (c *Cycle) Sees(tier Tier) bool {
	return c.Untimed == nil && (tier == TierCycle || c.Complete && c.Detail >= tier)
}
