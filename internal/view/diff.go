package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// Diff returns what changed from one attachment to another.
func (s Screen) Diff(a, b *analyze.Assessment, d *analyze.Diff) string {
	all := []section{s.leadOf(a, b, d), overviewOf(a.Summary, b.Summary)}
	if shifts := shiftsOf(a, b, d); len(shifts.Table.Rows) > 0 {
		all = append(all, shifts)
	}
	if len(d.Changes) > 0 {
		all = append(all, comparisonsOf("Changes", d.Changes[:min(len(d.Changes), 3*shownRows)]))
		all[len(all)-1].Basis = "a call that changes also changes the spans around it"
	}
	if len(d.Unchanged) > 0 {
		all = append(all, comparisonsOf("Within noise, too small to matter, or seen too seldom to tell", d.Unchanged))
	}
	return s.sections(all)
}

func (s Screen) leadOf(a, b *analyze.Assessment, d *analyze.Diff) (lead section) {
	nothing := fmt.Sprintf("Between the first recording (%s) and the second (%s), no notable part of a cycle or "+
		"a binding changed both by a factor of %g and by more than noise.",
		words.Duration(a.Summary.Elapsed), words.Duration(b.Summary.Elapsed), d.Factor)
	changed := slices.IndexFunc(d.Shifts, func(s analyze.Shift) bool { return s.Changed && s.Rose() })
	switch {
	case d.Lead != nil:
		lead = s.shiftLead(a, b, d.Lead)
	case len(d.Changes) > 0:
		lead.Title = changeText(&d.Changes[0])
	case changed >= 0:
		shift := &d.Shifts[changed]
		lead.Title = capitalized(shiftTitle(shift)) + ": " + share(shift.Before) + " → " + share(shift.After)
		lead.Lines = []string{"No step was seen to change in its time or in its number of calls."}
	case d.Unsure:
		lead.Title = "Not enough evidence"
		lead.Lines = []string{
			"The mean length of a cycle or a binding differs. But too few calls were seen, or each run " +
				"varies by as much on its own. Record for longer.",
		}
	case d.Gaps != 0:
		lead.Title = "No change was seen"
		lead.Lines = []string{
			"The cycles that were timed are alike. Other work went unseen, because " + words.Gaps(d.Gaps) + ".",
		}
	default:
		lead.Title, lead.Lines = "No change", []string{nothing}
	}
	x, y := a.Header, b.Header
	sameFlags := x.Budget == y.Budget && x.Detail == y.Detail && x.Sites == y.Sites
	if !sameFlags || x.Profile != y.Profile {
		lead.Lines = append(lead.Lines,
			"The two runs were traced with different flags or profiles, which may matter.")
	}
	return lead
}

func subjectOf(c *analyze.Comparison) string { return strings.TrimSpace(c.Title() + " " + c.Name) }

func kindOfChange(c *analyze.Comparison) string {
	if c.Time == "" && c.Calls == "" {
		return ""
	}
	return strings.Trim(string(c.Calls)+", "+string(c.Time), ", ") + " calls"
}

func changeText(c *analyze.Comparison) string {
	text := subjectOf(c) + ": " + kindOfChange(c)
	if c.Calls != "" {
		unit := " a cycle"
		if c.Async {
			unit = " a binding"
		}
		text += ", " + ratesText(c) + unit
	}
	if c.Time != "" {
		text += ", " + timesText(c) + " each"
	}
	return text
}

func rateText(l *analyze.Load, rate *float64) string {
	if rate == nil {
		return "?"
	}
	return approximate(l.Estimated, words.Number(*rate))
}

func ratesText(c *analyze.Comparison) string {
	return rateText(&c.Before, c.Before.Rate()) + " → " + rateText(&c.After, c.After.Rate())
}

func timesText(c *analyze.Comparison) string {
	each := func(l *analyze.Load) string {
		if l.Seen == 0 {
			return "none seen"
		}
		return length(l.Each)
	}
	return each(&c.Before) + " → " + each(&c.After)
}

func comparisonsOf(title string, all []analyze.Comparison) section {
	t := tableOf("", "#time per call", "#calls per cycle", "#per placement", "")
	var notes []string
	for _, c := range all {
		a, b := &c.Before, &c.After
		perCycle, perPlacement := ratesText(&c), ""
		switch {
		case c.Async:
			perCycle, perPlacement = "", perCycle
			notes = []string{"the steps of a binding run after their cycle, so they are counted per placement"}
		case a.PerPlacement != nil || b.PerPlacement != nil:
			perPlacement = rateText(a, a.PerPlacement) + " → " + rateText(b, b.PerPlacement)
		}
		t.add(subjectOf(&c), timesText(&c), perCycle, perPlacement, kindOfChange(&c))
	}
	return section{Title: title, Table: t, Notes: notes}.withLegend()
}

func overviewOf(a, b *cycle.Summary) section {
	t := tableOf("", "#before", "#after")
	row := func(what string, figure func(*cycle.Summary) string) { t.add(what, figure(a), figure(b)) }
	perCycle := func(name cycle.Counter) func(*cycle.Summary) string {
		return func(s *cycle.Summary) string { return counterMean(s, name, words.Number) }
	}
	row("cycles", func(s *cycle.Summary) string { return count(cycle.Seen(s.Cycles, s.CycleGaps())) })
	row("cycles a second", func(s *cycle.Summary) string {
		return words.Figure(cycle.Seen(float64(s.Cycles)/max(s.Elapsed.Seconds(), 1e-3), s.CycleGaps()), words.Rate)
	})
	row("mean cycle", func(s *cycle.Summary) string { return rootTime(s, s.Root().Mean) })
	row("p99 cycle", func(s *cycle.Summary) string { return rootTime(s, s.Root().P99) })
	row("requests tried per cycle", perCycle(cycle.RequestsTried))
	row("node trials per cycle", perCycle(cycle.NodeTrials))
	row("placements per cycle", perCycle(cycle.RequestsPlaced))
	row("time per placement", func(s *cycle.Summary) string {
		return counterMean(s, cycle.RequestsPlaced, func(mean float64) string {
			if mean == 0 {
				return "none"
			}
			return words.Duration(time.Duration(float64(s.Root().Mean) / mean))
		})
	})
	return section{Title: "Totals", Table: t}.withLegend()
}

// counterMean is an estimate if only some cycles measured the counter.
func counterMean(s *cycle.Summary, name cycle.Counter, format func(mean float64) string) string {
	mean, known := analyze.PerCycle(s, name)
	if !known {
		return "?"
	}
	total := s.Counters[name]
	return approximate(total.Estimated || total.Cycles < s.Cycles, format(mean))
}

// rootTime writes the mean length of the cycles, or a quantile. It is marked if it is of a sample.
func rootTime(s *cycle.Summary, d time.Duration) string {
	return approximate(s.Untimed > 0, words.Duration(d))
}
