package analyze

import (
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// The subjects of a CoverageFinding.
const (
	// CyclesUnseen means that the root's probes were removed for a while.
	CyclesUnseen = "cycles"
	// NamesUnseen means that the rankings leave out much of the time.
	NamesUnseen = "names"
	// EventsUnseen means that events, calls or kept cycles were lost.
	EventsUnseen = "events"
	// SpansUnseen means that the binary cannot give all that the profile names.
	SpansUnseen = "spans"
	// EndUnseen means that there is no final summary.
	EndUnseen = "end"
)

func (r *Report) coverageFindings(a *Assessment) (all []Finding) {
	add := func(subject string, holds bool) {
		if holds {
			all = append(all, Finding{Kind: CoverageFinding, Subject: subject})
		}
	}
	s := a.Summary
	if s != nil {
		lost := s.LostEvents + s.Incomplete + s.Missed + s.MissedAsync + s.Dropped + s.Capped + s.RejectedSpans
		add(CyclesUnseen, s.CycleGaps().Has(cycle.NotArmed))
		add(EventsUnseen, lost > 0)
	}
	add(NamesUnseen, a.LacksNameTotals() || a.Breakdown.Cycles > 0 && a.NamesCovered() < majority)
	add(SpansUnseen, slices.ContainsFunc(a.Header.Kinds, func(k cycle.Kind) bool { return k.Partial }))
	add(EndUnseen, s == nil || !s.Final && !r.Live)
	return all
}

// LacksNameTotals reports whether the rankings leave out cycles because the summary has no breakdown.
func (a *Assessment) LacksNameTotals() bool {
	return a.Summary != nil && a.Header.Filter == nil && !a.RanksAllCycles()
}

// NamesCovered is the share of the breakdown's time for which the first ranking stands.
func (a *Assessment) NamesCovered() float64 {
	for _, r := range a.Breakdown.Rankings {
		if r.Scope == cycle.InCycles {
			return r.Covered
		}
	}
	// No name was seen. That leaves nothing out if every cycle was traced.
	if a.Summary == nil || a.Summary.Cycles == 0 {
		return 0
	}
	return float64(a.Summary.Traced[RequestTier(a.Header)]) / float64(a.Summary.Cycles)
}
