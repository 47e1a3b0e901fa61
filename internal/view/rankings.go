package view

import (
	"cmp"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// breakdownBasis names the cycles of which a breakdown is true.
func breakdownBasis(a *analyze.Assessment) string {
	if a.RanksAllCycles() {
		return "over " + allCycles(a.Summary) + recently(a)
	}
	return "over the " + words.Plural(a.Breakdown.Cycles, "kept cycle") + " only, which may not be typical"
}

// recently names the breakdown's period, unless that began at the attach.
func recently(a *analyze.Assessment) string {
	if a.Breakdown.Since == 0 {
		return ""
	}
	return " of the last " + words.Duration(a.Summary.Elapsed-a.Breakdown.Since)
}

func rankingTitle(h *cycle.Header, r *cycle.Ranking) string {
	switch r.Scope {
	case cycle.OnNodes:
		return term(h, r.Level) + ", on each node"
	case cycle.AfterCycles:
		if r.Level == cycle.PluginLevel {
			return term(h, r.Level) + ", after the cycle"
		}
		// Async work is named after its request, whatever else its level names.
		return term(h, h.Levels.Request) + ", after the cycle"
	default:
		return term(h, r.Level)
	}
}

func rankingOf(screen Screen, a *analyze.Assessment, r *cycle.Ranking) section {
	shown := firstRows(screen, r.Consumers)
	s := section{Title: "Time by " + rankingTitle(a.Header, r), Basis: breakdownBasis(a), Table: consumerTable(shown)}
	switch {
	case r.Scope != cycle.InCycles:
		s.Basis = "over the calls" + recently(a) + " that were seen, as shares of those calls' time"
		if !a.RanksAllCycles() {
			s.Basis = "over the calls that were seen in the kept cycles, as shares of those calls' time"
		}
	case r.Traced < a.Breakdown.Cycles:
		s.Basis += ", based on the " + words.Plural(r.Traced, "cycle") + " in which these names were read"
		if r.Covered < wholeShare {
			s.Basis += ". Cycles of other kinds, with " + words.Percent(1-r.Covered) + " of the time, are left out"
		}
	}
	if rest := r.Names - len(shown); rest > 0 {
		s.Notes = append(s.Notes, "and "+count(cycle.Seen(rest, r.NameGaps&cycle.Folded))+" more")
	}
	if gaps := r.NameGaps &^ cycle.OnlyUIDs; gaps != 0 {
		s.Notes = append(s.Notes, "names may be missing or merged, because "+words.Gaps(gaps))
	}
	return s.withLegend()
}

func firstRows[T cycle.Consumer | cycle.ReasonShare | cycle.Repeat | *cycle.Wait](s Screen, all []T) []T {
	if s.isPage {
		return all[:min(len(all), pageRows)]
	}
	return all[:min(len(all), shownRows)]
}

func consumerTable(consumers []cycle.Consumer) *table {
	t := tableOf("#time", "@name", "mostly in", "#calls", "#each", "#failed", "main reason")
	for _, c := range consumers {
		reason := c.Reason
		if c.Latest != nil && c.Latest.Binding == cycle.Failed {
			reason = "its binding failed: " + cmp.Or(c.Latest.Info, c.Latest.State)
		}
		t.add(share(c.Share), c.Name, c.Phase, count(c.Calls), length(c.Each), failedShare(&c), reason)
		t.sortBy(c.Share.Value, c.Calls.Value, c.Each.Value, float64(c.Failed)/float64(max(c.Seen, 1)))
	}
	return t
}

// failedShare is of the calls that were seen.
func failedShare(c *cycle.Consumer) string {
	switch {
	case c.Seen == 0:
		return "?"
	case c.Failed == 0:
		return "0%"
	default:
		return words.Percent(float64(c.Failed) / float64(c.Seen))
	}
}

// saysNothing reports whether even the first row of a ranking would read "≥0.0%".
func saysNothing(r *cycle.Ranking) bool {
	first := r.Consumers[0].Share
	return first.Kind == cycle.AtLeast && first.Value < 0.001
}
