package view

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Diff returns what changed from one report to another.
func (s Screen) Diff(a, b *analyze.Report, d *analyze.Diff) string {
	lead := section{Title: "No change", Lines: []string{fmt.Sprintf("Nothing that matters to a cycle differs by a factor of %g, and by more than noise.", d.Factor)}}
	if len(d.Changes) > 0 {
		lead = section{Title: describeChange(&d.Changes[0])}
	} else if d.Unsure {
		lead = section{Title: "Not enough evidence", Lines: []string{"The mean cycle differs, but that rests on too few calls, or lies within the runs' own swings. Record for longer."}}
	}
	x, y := a.Tally.Header, b.Tally.Header
	if x.Profile != y.Profile || x.Budget != y.Budget || x.Detail != y.Detail || x.Sites != y.Sites {
		lead.Lines = append(lead.Lines, "They were traced with other flags or profiles, so a difference may be that of the probes.")
	}
	all := []section{lead, overviewOf(a, b)}
	if len(d.Changes) > 0 {
		all = append(all, section{Title: "Changes", Basis: "a call that changes also changes the spans around it", Table: comparisonTable(d.Changes[:min(len(d.Changes), 3*shownRows)])})
	}
	if len(d.Unchanged) > 0 {
		all = append(all, section{Title: "Within noise, or too small to matter", Table: comparisonTable(d.Unchanged)})
	}
	all[len(all)-1].Notes = []string{"~ is estimated, from the cycles and windows that were traced in detail"}
	return s.sections(all)
}

func subjectOf(c *analyze.Comparison) string { return strings.TrimSpace(c.Title() + " " + c.Name) }

func kindOfChange(c *analyze.Comparison) string {
	if c.Time+c.Calls == "" {
		return ""
	}
	return strings.Trim(c.Calls+", "+c.Time, ", ") + " calls"
}

func describeChange(c *analyze.Comparison) string {
	text := subjectOf(c) + ": " + kindOfChange(c)
	if c.Calls != "" {
		text += ", " + perText(&c.Before, c.Before.PerCycle) + " → " + perText(&c.After, c.After.PerCycle) + " a cycle"
	}
	if c.Time != "" {
		text += ", " + cycle.DurationText(c.Before.PerCall) + " → " + cycle.DurationText(c.After.PerCall) + " each"
	}
	return text
}

// number writes three significant digits, or a whole number.
func number(n float64) string {
	if n >= 99.5 {
		return cycle.Grouped(int64(n + 0.5))
	}
	return strconv.FormatFloat(n, 'g', 3, 64)
}

func perText(l *analyze.Load, per *float64) string {
	if per == nil {
		return "?"
	}
	return approximate(l.Estimated, number(*per))
}

func perCallText(l *analyze.Load) string {
	if l.PerCall == 0 {
		return "none"
	}
	return cycle.DurationText(l.PerCall)
}

func comparisonTable(all []analyze.Comparison) *table {
	t := tableOf("", "#time per call", "#calls per cycle", "#per placement", "")
	for _, c := range all {
		a, b, perPlacement := &c.Before, &c.After, ""
		if a.PerPlacement != nil || b.PerPlacement != nil {
			perPlacement = perText(a, a.PerPlacement) + " → " + perText(b, b.PerPlacement)
		}
		t.add(subjectOf(&c), perCallText(a)+" → "+perCallText(b), perText(a, a.PerCycle)+" → "+perText(b, b.PerCycle), perPlacement, kindOfChange(&c))
	}
	return t
}

func overviewOf(a, b *analyze.Report) section {
	t := tableOf("", "#before", "#after")
	row := func(what string, figure func(*cycle.Summary) string) {
		t.add(what, figure(a.Tally.Summary), figure(b.Tally.Summary))
	}
	counter := func(name cycle.Counter, text func(s *cycle.Summary, mean float64) string) func(*cycle.Summary) string {
		return func(s *cycle.Summary) string {
			mean, known := analyze.PerCycle(s, name)
			if !known {
				return "?"
			}
			return approximate(s.Counters[name].Estimated || s.Counters[name].Cycles < s.Cycles, text(s, mean))
		}
	}
	plainly := func(_ *cycle.Summary, mean float64) string { return number(mean) }
	row("cycles", func(s *cycle.Summary) string { return cycle.Grouped(s.Cycles) })
	row("cycles a second", func(s *cycle.Summary) string { return number(float64(s.Cycles) / max(s.Elapsed.Seconds(), 1e-3)) })
	row("mean cycle", func(s *cycle.Summary) string { return cycle.DurationText(s.Operations[0].Mean) })
	row("p99 cycle", func(s *cycle.Summary) string { return cycle.DurationText(s.Operations[0].P99) })
	row("requests tried per cycle", counter(cycle.RequestsTried, plainly))
	row("node trials per cycle", counter(cycle.NodeTrials, plainly))
	row("placements per cycle", counter(cycle.RequestsPlaced, plainly))
	row("time per placement", counter(cycle.RequestsPlaced, func(s *cycle.Summary, mean float64) string {
		if mean == 0 {
			return "none"
		}
		return cycle.DurationText(time.Duration(float64(s.Operations[0].Mean) / mean))
	}))
	return section{Title: "Totals", Table: t}
}
