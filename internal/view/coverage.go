package view

import (
	"fmt"
	"strings"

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
		return text + ", and this is a choice of those"
	default:
		return text + ", and these are its " + words.Keep(filter)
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
		return "Of those that probe saw, it kept " + rules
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

// coverageText is the finding for something that was not seen, with what to do about it.
func coverageText(a *analyze.Assessment, subject string) string {
	switch subject {
	case analyze.CyclesUnseen:
		return "Some cycles ran while the probes were removed, so all counts here are too low" +
			advice(armingAdvice(a.Header, cycle.TierCycle))
	case analyze.EventsUnseen:
		return capitalized(strings.Join(lossLines(a.Summary), ". "))
	case analyze.NamesUnseen:
		return namesUnseenText(a)
	case analyze.SpansUnseen:
		var titles []string
		for _, k := range a.Header.Kinds {
			if k.Partial {
				titles = append(titles, cycle.Tags{Level: k.Level, Phase: k.Phase}.Title())
			}
		}
		return "In this binary, some calls or names of " + words.List(titles) +
			" cannot be traced. probe inspect says why"
	default:
		if a.Summary == nil {
			return "There are no totals yet, so this report is only of the kept cycles"
		}
		return "There is no final summary, so the totals are of the first " + words.Duration(a.Summary.Elapsed)
	}
}

func namesUnseenText(a *analyze.Assessment) string {
	if a.LacksNameTotals() {
		kept := words.Plural(a.Kept, "kept cycle")
		return "This recording has no totals by name, so the rankings are only of its " + kept
	}
	text := "Names were read for only " + words.Percent(a.NamesCovered()) + " of " + timeInCycles(a)
	if a.NamesCovered() == 0 {
		text = "No cycle here was traced with all its names"
	}
	tier := analyze.RequestTier(a.Header)
	if a.Summary != nil && !a.Summary.Coverage(tier).Gaps.Has(cycle.NotArmed) {
		return text
	}
	return text + advice(armingAdvice(a.Header, tier))
}

// armingAdvice says how to have a tier's probes in place for longer. It is "" if no flag would do that.
func armingAdvice(h *cycle.Header, tier cycle.Tier) string {
	switch {
	case h.Profile == "":
		return "" // The recording has lost its header.
	case h.Detail < tier:
		return "trace with --detail " + tier.String()
	case h.Budget == "off":
		return ""
	default:
		return "raise --budget, which was " + h.Budget
	}
}

// advice is a sentence to append to another, or nothing.
func advice(what string) string {
	if what == "" {
		return ""
	}
	return ". To see more, " + what
}
