package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An Assessment is all that a Report concludes. It never changes.
type Assessment struct {
	Header *cycle.Header
	// Summary is the latest, or nil.
	Summary *cycle.Summary
	// Breakdown is never nil.
	Breakdown *cycle.Breakdown
	Trend     Trend
	// Overview is nil if the scheduler's memory was not read.
	Overview *Overview
	Backlog  BacklogTrend
	// Kept counts the cycles that the report was given, and Slowest holds the longest of them.
	Kept    uint64
	Slowest []*cycle.Cycle
	// Diagnosed counts those that were slow. The shares of Causes are of their time.
	Diagnosed uint64
	Causes    []CauseShare
	// Findings begin with the most important.
	Findings []Finding

	meanRanges map[kindKey]meanRange
	asyncKinds map[kindKey]bool
}

// Assess draws the conclusions. The report must have had its header, and takes nothing more.
func (r *Report) Assess() *Assessment {
	var hotspots []cycle.Hotspot
	for h, t := range r.hotspots {
		h.Time = t
		hotspots = append(hotspots, h)
	}
	a := &Assessment{
		Header: r.header, Summary: r.summary, Breakdown: r.ranker.breakdown(), Trend: r.trend,
		Overview: OverviewOf(r.summary, r.Live && r.summary != nil && !r.summary.Final), Backlog: r.backlog,
		Kept: r.kept, Slowest: r.slowest,
		Diagnosed: r.slow, Causes: causeShares(r.causes, hotspots, r.slowTime),
		meanRanges: r.meanRanges, asyncKinds: r.asyncKinds,
	}
	a.Findings = r.findings(a)
	if a.Overview != nil {
		a.Overview.blameStrain(a.Findings)
	}
	return a
}

// Cycles counts all that ran.
func (a *Assessment) Cycles() cycle.Figure {
	if a.Summary == nil {
		return cycle.Seen(a.Kept, cycle.NotKept|cycle.Unfinished)
	}
	return cycle.Seen(a.Summary.Cycles, a.Summary.CycleGaps())
}

// ShareOf returns the part of the time in all cycles that an operation takes, if that is known.
func (a *Assessment) ShareOf(op *cycle.Operation) cycle.Figure {
	if op == a.Summary.Root() {
		return cycle.Seen(1, 0)
	}
	if !a.RanksAllCycles() {
		return cycle.Figure{Gaps: cycle.NotKept}
	}
	for _, k := range a.Breakdown.Kinds {
		if k.Level == op.Level && k.Phase == op.Phase {
			return k.Share
		}
	}
	return cycle.Figure{}
}

// hardlyWorks reports whether the cycles take so little of the wall time that it matters little how they divide it.
func (a *Assessment) hardlyWorks() bool {
	const negligible = 0.01
	return a.Summary != nil && shareOf(a.Summary.Cost.Busy, a.Summary.CountedTime()) < negligible
}

// RanksAllCycles reports whether the breakdown is of all cycles that were timed.
func (a *Assessment) RanksAllCycles() bool {
	return !a.Breakdown.OfKept || a.Summary != nil && a.Kept == a.Summary.Cycles
}

// RequestTier is the tier at which the names of all requests are read.
func RequestTier(h *cycle.Header) cycle.Tier { return levelTier(h, h.Levels.Request) }

// levelTier is the tier at which all calls of a level are seen. It is the object
// tier if the header does not say.
func levelTier(h *cycle.Header, level string) cycle.Tier {
	tier, found := cycle.TierCycle, false
	for _, k := range h.Kinds {
		if k.Level == level {
			tier, found = max(tier, k.Tier), true
		}
	}
	if !found {
		return cycle.TierObject
	}
	return tier
}

// busyTime is the time in the cycles of which the findings speak.
func (r *Report) busyTime() time.Duration {
	if r.summary == nil || r.header.Filter != nil {
		return r.keptTime
	}
	return max(r.summary.Cost.Busy, r.keptTime)
}
