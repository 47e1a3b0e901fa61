package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// shownRows is how many rows a ranking has.
const shownRows = 8

// Report returns the report of one attachment.
func (s Screen) Report(r *analyze.Report) string { return s.sections(reportOf(r)) }

func reportOf(r *analyze.Report) []section {
	t := r.Tally
	rankings := worthShowing(t.Rankings())
	all := []section{{Title: titleOf(t.Header), Basis: extentOf(&t.Sample)}, {Title: "Findings", Lines: findings(r, rankings)}}
	for _, ranking := range rankings {
		all = append(all, rankingOf(&ranking))
	}
	all = append(all, operationsOf(t), reasonsOf(t), causesOf(r), slowestOf(r), repeatsOf(r))
	all = slices.DeleteFunc(all, func(s section) bool { return s.Table != nil && len(s.Table.Rows) == 0 })
	if t.Summary != nil {
		all = append(all, section{Title: "Totals", Basis: "over all cycles", Lines: slices.Concat(counterLines(t.Summary), []string{costLine(t.Summary)}, t.Header.Warnings)})
	}
	return all
}

// worthShowing leaves out a level whose one name holds all that the level before it has.
func worthShowing(all []analyze.Ranking) (worth []analyze.Ranking) {
	for i, r := range all {
		if i == 0 || len(r.Consumers) > 1 || !r.Above {
			worth = append(worth, r)
		}
	}
	return worth
}

func titleOf(h *cycle.Header) string {
	if h.Profile == "" {
		return "target " + h.Target
	}
	return fmt.Sprintf("%s, pid %d on %s, from %s (target %s)", h.Profile, h.Process.PID, h.Process.Host, h.Start.Format("2006-01-02 15:04:05 MST"), h.Target)
}

func extentOf(s *analyze.Sample) string {
	if s.Summary == nil {
		return plural(s.Cycles, "kept cycle") + ", and no totals"
	}
	text := fmt.Sprintf("%s in %s, with %s here", plural(s.Summary.Cycles, "cycle"), cycle.DurationText(s.Summary.Elapsed), cycle.Grouped(s.Cycles))
	if s.Header.Profile != "" {
		text += "; it kept " + (*analyze.Rules)(&s.Header.Keep).String()
	}
	switch filter := (*analyze.Rules)(s.Header.Filter); {
	case filter == nil:
		return text
	case filter.IsDefault():
		return text + ", and this is a choice of those"
	default:
		return text + ", and these are its " + filter.String()
	}
}

func basisOf(w *analyze.Weights) string {
	switch {
	case w.OfKept:
		return "over the kept cycles only, which may not be typical"
	case w.Exact:
		return "over all cycles"
	case w.Covered > 0.995:
		return "~ over all cycles, estimated from the kept ones"
	default:
		return "~ over all cycles, estimated from the kept ones; " + cycle.PercentText(1-w.Covered) + " of the time is left out, in cycles like none that was kept in detail"
	}
}

func shareText(share float64, w *analyze.Weights) string {
	return approximate(!w.Exact && !w.OfKept, cycle.PercentText(share))
}

func callsText(calls float64, w *analyze.Weights) string {
	return approximate(!w.Exact && !w.OfKept, cycle.Grouped(int64(math.Round(calls))))
}

func consumerTable(r *analyze.Ranking, consumers []analyze.Consumer) *table {
	w, t := &r.Weights, tableOf("#time", "name", "mostly in", "#calls", "#each", "#failed", "latest reason")
	if r.Sample {
		w = &analyze.Weights{Exact: true}
	}
	for _, c := range consumers {
		t.add(shareText(c.Share, w), c.Name, c.Phase, callsText(c.Calls, w), cycle.DurationText(c.PerCall), fmt.Sprintf("%.0f%%", 100*c.Refused), c.Info)
	}
	return t
}

func rankingOf(r *analyze.Ranking) section {
	s := section{Title: "Time by [" + r.Level + "]", Basis: basisOf(&r.Weights), Table: consumerTable(r, first(r.Consumers))}
	if r.Sample {
		s.Title, s.Basis = s.Title+", on each node", "over the calls that were seen, which windows make a sample; shares are of their time"
	}
	if rest := len(r.Consumers) - shownRows; r.Forgot {
		s.Notes = []string{"and more, of which the lightest were forgotten"}
	} else if rest > 0 {
		s.Notes = []string{"and " + cycle.Grouped(rest) + " more"}
	}
	return s
}

func first[T analyze.Consumer | analyze.Repeat](all []T) []T {
	return all[:min(len(all), shownRows)]
}

func operationsOf(t *analyze.Tally) section {
	s := section{
		Title: "Time by level and phase", Basis: "over all calls that were seen, in kept cycles or not; time includes the spans inside",
		Table: tableOf("", "#time", "#ok", "#failed", "#mean", "#p50", "#p90", "#p99"),
	}
	if t.Summary == nil {
		return s
	}
	w := t.Weigh(min(t.Header.Detail, cycle.TierObject))
	if !w.Exact && !w.OfKept {
		s.Notes = []string{"time is " + strings.TrimPrefix(basisOf(&w), "~ ")}
	}
	for i, op := range t.Summary.Operations {
		share := ""
		if part, exact, known := t.ShareOf(&op); i == 0 && t.Summary.Traced[cycle.TierCycle] > 0 {
			share = "100%"
		} else if known && !w.OfKept {
			share = approximate(!exact, cycle.PercentText(part))
		}
		s.Table.add(op.Title(), share, approximate(op.Sampled, cycle.Grouped(op.Successes)), approximate(op.Sampled, cycle.Grouped(op.Failures)),
			cycle.DurationText(op.Mean), cycle.DurationText(op.P50), cycle.DurationText(op.P90), cycle.DurationText(op.P99))
	}
	if slices.ContainsFunc(t.Summary.Operations, func(op cycle.Operation) bool { return op.Sampled }) {
		s.Notes = append(s.Notes, "~ before a count: only some of the calls were seen")
	}
	return s
}

func reasonsOf(t *analyze.Tally) section {
	w := new(t.Weights(t.Header.Levels.Request))
	s := section{Title: "Refusals", Basis: basisOf(w), Table: tableOf("#time", "#calls", "such as", "reason")}
	for _, c := range first(t.Reasons()) {
		s.Table.add(shareText(c.Share, w), callsText(c.Calls, w), c.Name, c.Info)
	}
	return s
}

func slowTime(r *analyze.Report) (total time.Duration) {
	for _, t := range r.Causes {
		total += t
	}
	return max(total, 1)
}

func causesOf(r *analyze.Report) section {
	s := section{Title: "Causes", Basis: "over the " + plural(r.Slow, "slow cycle") + " here", Table: tableOf("#time", "cause", "mostly in")}
	total, hotspots := float64(slowTime(r)), r.Hotspots()
	causes := slices.SortedStableFunc(slices.Values(cycle.Causes[:]), func(a, b cycle.Cause) int { return cmp.Compare(r.Causes[b], r.Causes[a]) })
	for _, cause := range causes {
		var functions []string
		for _, h := range hotspots {
			if share := float64(h.Time) / total; h.Cause == cause && len(functions) < 3 && share >= 0.005 {
				functions = append(functions, cycle.Brief(h.Function)+" "+cycle.PercentText(share))
			}
		}
		if share := float64(r.Causes[cause]) / total; share >= 0.005 {
			s.Table.add(cycle.PercentText(share), cause.Doing(), strings.Join(functions, ", "))
		}
	}
	return s
}

func cycleTable(cycles []*cycle.Cycle) *table {
	t := tableOf("#cycle", "start", "#length", "why")
	for _, c := range cycles {
		t.add(strconv.FormatUint(c.Number, 10), c.Start.Format(time.TimeOnly), cycle.DurationText(c.Duration), cmp.Or(analyze.Explain(c), c.Root.State))
	}
	t.Cycles = cycles
	return t
}

func slowestOf(r *analyze.Report) section {
	return section{Title: "Slowest cycles", Basis: "of those here; --cycle N shows one", Table: cycleTable(r.Slowest)}
}

func repeatsOf(r *analyze.Report) section {
	s := section{
		Title: "Repeated without progress", Basis: "requests that kept cycles tried again and again",
		Table: tableOf("#cycles", "#over", "#requests", "whose", "latest reason"),
	}
	for _, e := range first(r.Repeats()) {
		s.Table.add(cycle.Grouped(e.Cycles), cycle.DurationText(e.To.Sub(e.From)), cycle.Grouped(e.Requests), cmp.Or(e.Owner, e.Request), e.Reason)
	}
	return s
}
