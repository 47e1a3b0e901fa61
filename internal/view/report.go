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

// saysNothing reports whether even the first row of a ranking would read "≥0.0%".
func saysNothing(r *cycle.Ranking) bool {
	first := r.Consumers[0].Share
	return first.Kind == cycle.AtLeast && first.Value < 0.001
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
	const basis = "over the time in all cycles: %s of it was watched closely, and the rest is estimated from %s"
	s.Basis = fmt.Sprintf(basis,
		words.Percent(samples.Watched.Seconds()/samples.Time.Seconds()), words.Plural(samples.Looks, "random sample"))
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
