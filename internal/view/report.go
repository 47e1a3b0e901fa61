package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// shownRows is how many rows a ranking has.
const shownRows = 8

// Reports gathers a report for each attachment, and writes them as text or as JSON.
type Reports struct {
	// Live is set if tracing may still be going on.
	Live bool
	all  []*analyze.Report
}

// Attachment returns the output for one more attachment.
func (r *Reports) Attachment() cycle.Output {
	report := &analyze.Report{Live: r.Live}
	r.all = append(r.all, report)
	return report
}

// WriteText writes the reports one after another.
func (r *Reports) WriteText(w io.Writer, s Screen) error {
	for _, report := range r.all {
		if _, err := io.WriteString(w, s.Report(report.Assess())); err != nil {
			return err
		}
	}
	return nil
}

// Report returns the report of one attachment.
func (s Screen) Report(a *analyze.Assessment) string {
	all := s.reportOf(a)
	if a.Overview != nil {
		all = slices.Insert(all, 0, section{Title: openingLine(a)})
	}
	return s.sections(all)
}

// reportOf begins with the head and the findings.
func (s Screen) reportOf(a *analyze.Assessment) []section {
	head := section{Title: titleOf(a.Header), Basis: extentText(a)}
	if a.Summary != nil {
		head.Notes = []string{coverageLine(a.Summary)}
	}
	all := []section{head, {Title: "Findings", Findings: s.findings(a)}}
	all = append(all, pendingOf(s, a), backlogOf(a), waitsOf(a), bindingFailuresOf(a), causesOf(a))
	for _, ranking := range analyze.WorthShowing(a.Header, a.Breakdown.Rankings) {
		if !saysNothing(&ranking) {
			all = append(all, rankingOf(s, a, &ranking))
		}
	}
	all = append(all, operationsOf(a), reasonsOf(s, a), slowestOf(s, a), repeatsOf(s, a))
	all = slices.DeleteFunc(all, func(s section) bool { return s.Table != nil && len(s.Table.Rows) == 0 })
	if a.Summary != nil {
		lines := slices.Concat(
			counterLines(a.Summary), inFlightLines(a.Summary), processLines(a.Process()),
			[]string{costLine(a.Summary)}, a.Header.Warnings,
		)
		all = append(all, section{Title: "Totals", Basis: "over " + allCycles(a.Summary), Lines: lines})
	}
	return all
}

func titleOf(h *cycle.Header) string {
	if h.Profile == "" {
		return "target " + h.Target
	}
	return fmt.Sprintf("%s, pid %d on %s, from %s (target %s)",
		h.Profile, h.Process.PID, h.Process.Host, startOf(h), h.Target)
}

func startOf(h *cycle.Header) string { return h.Start.Format("2006-01-02 15:04:05 MST") }

func allCycles(s *cycle.Summary) string {
	if s.CycleGaps() != 0 {
		return "the cycles that were timed"
	}
	return "all cycles"
}

func operationsOf(a *analyze.Assessment) section {
	s := section{
		Title: "Time by level and phase",
		Basis: "over all calls that were seen. A step's time includes the steps inside it. " +
			"The mean and the quantiles include the probes' own cost",
		Table: tableOf(),
	}
	if a.Summary == nil {
		return s
	}
	if a.Breakdown.Since > 0 {
		s.Notes = []string{"the column time covers only the cycles" + recently(a)}
	}
	ops := a.Summary.Operations
	times := []string{"#mean", "#p50", "#p90", "#p99"}
	s.Table = tableOf(slices.Concat([]string{"", "#time"}, outcomeHeads(ops), times)...)
	for i := range ops {
		op := &ops[i]
		row := []string{op.Title(), ""}
		if part := a.ShareOf(op); part.Known() {
			row[1] = share(part)
		}
		row = append(row, outcomeCells(a.Summary, op)...)
		for _, d := range []time.Duration{op.Mean, op.P50, op.P90, op.P99} {
			row = append(row, length(analyze.OperationTime(op, d)))
		}
		s.Table.add(row...)
	}
	return s.withLegend()
}

func reasonsOf(screen Screen, a *analyze.Assessment) section {
	s := section{Title: "Refusals", Basis: breakdownBasis(a), Table: tableOf("#time", "#calls", "@such as", "reason")}
	for _, r := range firstRows(screen, a.Breakdown.Reasons) {
		s.Table.add(share(r.Share), count(r.Calls), r.Example, r.Reason)
		s.Table.sortBy(r.Share.Value, r.Calls.Value)
	}
	return s.withLegend()
}

func causesOf(a *analyze.Assessment) section {
	s := section{
		Title: "Causes", Basis: "over the " + words.Plural(a.Diagnosed, "slow cycle") + " here",
		Table: tableOf("#time", "cause", "mostly in"),
	}
	add := func(c *analyze.CauseShare, part string) {
		var functions []string
		for _, f := range c.Functions {
			functions = append(functions, cycle.ShortName(f.Function)+" "+words.Percent(f.Share))
		}
		if c.Share >= leastCause {
			s.Table.add(part, words.Wait(c.Cause, c.RateLimited), strings.Join(functions, ", "))
		}
	}
	samples := a.Samples()
	if samples == nil || samples.Causes[cycle.Unknown] > samples.Time/2 {
		for _, c := range a.Causes {
			add(&c, words.Percent(c.Share))
		}
		return s
	}
	watched := words.Percent(samples.Watched.Seconds() / samples.Time.Seconds())
	s.Basis = "over the time in all cycles: " + watched + " of it was watched closely"
	if samples.Looks > 0 {
		s.Basis += ", and the rest is estimated from " + words.Plural(samples.Looks, "random sample")
	}
	for _, w := range a.Waits() {
		add(&w.CauseShare, share(w.Figure))
	}
	return s.withLegend()
}

func cycleTable(cycles []*cycle.Cycle) *table {
	t := tableOf("#cycle", "start", "#length", "why")
	for _, c := range cycles {
		number := strconv.FormatUint(c.Number, 10)
		why := explain(c)
		if why == "" && c.Root.State != "" {
			why = "not known; its outcome was " + c.Root.State
		}
		t.add(number, c.Start.Format(time.TimeOnly), length(c.Length()), why)
		t.sortBy(float64(c.Number), float64(c.Duration))
	}
	t.Cycles = cycles
	return t
}

func slowestOf(screen Screen, a *analyze.Assessment) section {
	basis := "among those that were kept" + screen.hint("; --cycle N shows one's tree")
	return section{Title: "Slowest cycles", Basis: basis, Table: cycleTable(a.Slowest)}
}

func repeatsOf(screen Screen, a *analyze.Assessment) section {
	s := section{
		Title: "Repeated without progress", Basis: "requests that were refused again and again, " + breakdownBasis(a),
		Table: tableOf("#cycles", "#over", "#requests", "@whose", "latest reason"),
	}
	for _, r := range firstRows(screen, a.Breakdown.Repeats) {
		over := words.Duration(r.To.Sub(r.From.Time))
		s.Table.add(count(r.Cycles), over, words.Grouped(r.Requests), cmp.Or(r.Owner, r.Request), r.Reason)
		s.Table.sortBy(r.Cycles.Value, r.To.Sub(r.From.Time).Seconds(), float64(r.Requests))
	}
	return s.withLegend()
}
