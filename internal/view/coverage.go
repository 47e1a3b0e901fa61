package view

import (
	"fmt"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// extentText is a report's second line: how many cycles there were, and which are here.
func extentText(a *analyze.Assessment) string {
	if a.Summary == nil {
		return words.Plural(a.Kept, "kept cycle") + ", and no totals"
	}
	text := fmt.Sprintf("%s ran in %s, and this report has %s of them as examples",
		counted(a.Cycles(), "cycle"), words.Duration(a.Summary.Elapsed), words.Grouped(a.Kept))
	if a.Header.Profile != "" {
		text += ". " + keptText(a.Header, a.Summary)
	}
	switch filter := a.Header.Filter; {
	case filter == nil:
		return text
	case filter.IsDefault():
		return text + ". This report shows only some of those"
	default:
		return text + ". Of those, this report shows only " + words.Keep(filter)
	}
}

// keptText says what the rules kept, and claims no more than was seen.
func keptText(h *cycle.Header, s *cycle.Summary) string {
	rules := words.Keep(&h.Keep)
	switch {
	case s.Capped+s.Dropped > 0 || h.Keep.All && s.Kept < s.Cycles:
		return "probe kept only some of the cycles that its rules chose"
	case s.CycleGaps() == 0:
		return "probe kept " + rules
	case h.Keep.All:
		return "probe kept all that it saw"
	default:
		return "Of the cycles that it saw, probe kept " + rules
	}
}

// coverageLine says how much was seen at each tier.
func coverageLine(s *cycle.Summary) string {
	text := "Coverage: every cycle was timed"
	gaps := s.CycleGaps()
	switch {
	case gaps.Has(cycle.NotArmed):
		armed := words.Percent(s.Coverage(cycle.TierCycle).Armed)
		text = "Coverage: cycles were timed and counted for only " + armed + " of the time"
		if s.Untimed > 0 {
			text = "Coverage: cycles were counted for only " + armed + " of the time, and " + timedCycles(s)
		}
	case gaps != 0:
		text = "Coverage: some cycles were not timed, because " + words.Gaps(gaps)
	case s.Cycles == 0:
		text = "Coverage: the probes were in place throughout, so no cycle was missed"
	case s.Untimed > 0:
		text = "Coverage: every cycle was counted, and " + timedCycles(s)
	}
	if s.Cycles == 0 {
		return text
	}
	text += ". Of those, " + tracedCycles(s, cycle.TierObject) + " traced step by step"
	if _, hasNodes := s.Cost.Armed[cycle.TierNode]; !hasNodes && len(s.Cost.Armed) > 1 {
		return text
	}
	return text + ", and " + tracedCycles(s, cycle.TierNode) + " traced node by node"
}

func timedCycles(s *cycle.Summary) string { return tracedCycles(s, cycle.TierCycle) + " timed" }

func tracedCycles(s *cycle.Summary, tier cycle.Tier) string {
	switch traced := s.Traced[tier]; {
	case traced >= s.Cycles:
		return "all were"
	case traced == 0:
		return "none was"
	case traced == 1:
		return "1 was"
	default:
		return words.Grouped(traced) + " were"
	}
}

// coverageFinding says that something was not seen, and what to do about it.
func (s Screen) coverageFinding(a *analyze.Assessment, subject string) statement {
	switch subject {
	case analyze.CyclesUnseen:
		return statement{
			headline: "All counts here are too low",
			evidence: []string{"Some cycles ran while the probes were removed"},
			advice:   s.armingAdvice(a.Header, cycle.TierCycle),
		}
	case analyze.EventsUnseen:
		st := statement{headline: "Parts of the trace are missing", advice: s.lossAdvice(a.Summary)}
		for _, line := range lossLines(a.Summary) {
			st.because(capitalized(line))
		}
		return st
	case analyze.NamesUnseen:
		return s.namesUnseenFinding(a)
	case analyze.SpansUnseen:
		return s.spansUnseenFinding(a.Header)
	}
	if a.Summary == nil {
		return statement{
			headline: "This report covers only the kept cycles",
			evidence: []string{"There are no totals yet"},
		}
	}
	return statement{
		headline: "The totals cover only the first " + words.Duration(a.Summary.Elapsed),
		evidence: []string{"The recording has no final summary, so it may have been cut off"},
	}
}

func (s Screen) namesUnseenFinding(a *analyze.Assessment) statement {
	if a.LacksNameTotals() {
		return statement{
			headline: "The rankings cover only the " + words.Plural(a.Kept, "kept cycle"),
			evidence: []string{"This recording has no totals by name"},
		}
	}
	st := statement{headline: "Names were read for only " + words.Percent(a.NamesCovered()) + " of " + timeInCycles(a)}
	if a.NamesCovered() == 0 {
		st.headline = "No cycle here was traced with all its names"
	}
	st.because("The rankings may therefore miss what takes the most time")
	tier := analyze.RequestTier(a.Header)
	if a.Summary == nil || a.Summary.Coverage(tier).Gaps.Has(cycle.NotArmed) {
		st.advice = s.armingAdvice(a.Header, tier)
	}
	return st
}

func (s Screen) spansUnseenFinding(h *cycle.Header) statement {
	var titles []string
	for _, k := range h.Kinds {
		if k.Partial {
			titles = append(titles, cycle.Tags{Level: k.Level, Phase: k.Phase}.Title())
		}
	}
	return statement{
		headline: "Some steps cannot be traced fully in this binary",
		evidence: []string{"Calls or names may be missing from " + words.List(titles)},
		advice:   s.hint("Run probe inspect on the binary, which says why"),
	}
}
