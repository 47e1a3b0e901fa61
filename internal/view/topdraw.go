package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

func (t *Top) screen() Screen { return Screen{Colour: t.colour, Width: func() int { return t.width }} }

func (t *Top) sheetLines() []string {
	return strings.Split(strings.TrimSuffix(t.sheet(t.screen()), "\n"), "\n")
}

// View implements tea.Model.
func (t *Top) View() tea.View {
	lines := []string{"attaching…"}
	keys := "Enter open · w waits · r report · f flame graph · / filter · ? keys · q quit"
	if t.showsWaits {
		keys = strings.Replace(keys, "w waits", "w cycles", 1)
	}
	switch {
	case t.sheet != nil:
		lines, keys = t.sheetLines(), "↑ ↓ scroll · Esc back"
		lines = lines[min(t.scroll, len(lines)):]
	case t.shown != nil:
		lines = t.overview()
		lines = append(lines, t.consumers((t.height-len(lines))*2/5)...)
		lines = append(lines, t.list(t.height-len(lines)-1)...)
	}
	if t.typing {
		keys = "filter: " + cycle.Printable(t.filter) + "▏"
	} else if t.filter != "" && t.sheet == nil {
		keys = "filter: " + cycle.Printable(t.filter) + " · Esc clears it · ? keys"
	}
	lines = append(fill(lines, t.height-1), t.screen().paint(faint, keys))
	for i := range lines {
		lines[i] = ansi.Truncate(lines[i], t.width, cycle.Cut)
	}
	v := tea.NewView(strings.Join(lines, "\n"))
	v.AltScreen = true
	return v
}

// fill returns exactly n lines.
func fill(lines []string, n int) []string {
	filled := make([]string, max(n, 0))
	copy(filled, lines)
	return filled
}

func (t *Top) overview() []string {
	s, sum := t.screen(), cmp.Or(t.shown.Summary, &cycle.Summary{})
	alert := s.paint(faint, cycle.Printable(t.notice))
	if stuck := t.shown.Stuck; stuck != nil {
		alert = s.paint(red, "! stuck for "+words.Duration(stuck.Age)+": "+cycle.Printable(stuck.Verdict))
	} else if o := t.shown.Overview; o != nil && len(o.Bindings) > 0 && o.IsRecent {
		alert = s.paint(yellow, cycle.Printable(OpenBindings(o.Open)))
	} else if sum.Silence != "" && !t.ended {
		alert = s.paint(yellow, cycle.Printable(sum.Silence))
	}
	rate := func(p analyze.Period) cycle.Figure { return cycle.Seen(p.Rate(), p.Gaps) }
	p50 := func(p analyze.Period) cycle.Figure { return p.Length(p.P50) }
	p99 := func(p analyze.Period) cycle.Figure { return p.Length(p.P99) }
	trends := []string{
		t.trend("cycles/s", rate, words.Rate),
		t.trend("p50", p50, words.Time),
		t.trend("p99", p99, words.Time),
	}
	title := s.paint(bold, t.title(sum))
	status := []string{t.cost(sum), t.firstFinding(), alert}
	return slices.Concat(t.opening(), []string{title}, trends, t.backlog(), status)
}

// firstFinding is blank until there are totals to draw it from.
func (t *Top) firstFinding() string {
	if t.shown.Summary == nil {
		return ""
	}
	s := t.screen()
	first := noFinding
	if a := t.shown.Assessment; len(a.Findings) > 0 {
		first = s.finding(a, &a.Findings[0])
	}
	return s.paint(faint, "first finding: ") + cycle.Printable(first.punctuated().headline)
}

// opening returns the line that says how the scheduler spends its time, on at most two rows.
func (t *Top) opening() []string {
	if t.shown.Overview == nil {
		return nil
	}
	s := t.screen()
	rows := strings.Split(s.wrap(cycle.Printable(openingLine(t.shown.Assessment)), ""), "\n")
	if len(rows) > 2 {
		rows = []string{rows[0], strings.Join(rows[1:], " ")}
	}
	for i := range rows {
		rows[i] = s.paint(bold, rows[i])
	}
	// A narrow screen always has two, so that what is below does not jump.
	if t.width < 160 {
		return fill(rows, 2)
	}
	return rows
}

// backlog draws what waits: the requests with the count of each stage, and the events.
func (t *Top) backlog() (lines []string) {
	trend := t.shown.FineBacklog
	if len(trend) == 0 {
		return nil
	}
	latest := &trend[len(trend)-1]
	var stages []string
	for _, status := range cycle.Statuses {
		if n := latest.Requests[status]; n > 0 {
			stages = append(stages, words.Grouped(n)+" "+words.Status(status))
		}
	}
	draw := func(label, detail string, of func(*cycle.Backlog) (int64, bool)) {
		room, points := max(t.width-32-ansi.StringWidth(detail), 8), trend
		if t.live() {
			// A bar stands for a second, like those of the cycles above it.
			room = max(min(room, len(t.shown.FineTrend)), 1)
			start := latest.Time.Add(-time.Duration(room) * time.Second)
			points = slices.DeleteFunc(slices.Clone(trend), func(b cycle.Backlog) bool { return b.Time.Before(start) })
		}
		if one := seriesOf(label, points, room, of); len(one.values) > 0 {
			s := t.screen()
			course := s.paint(cyan, spark(one.values)) + s.paint(faint, " max "+words.Grouped(int64(one.peak)))
			lines = append(lines, padRight(label, 8)+padLeft(count(one.latest), 9)+gap+course+gap+detail)
		}
	}
	draw("pending", strings.Join(stages, ", "), func(b *cycle.Backlog) (int64, bool) {
		return b.Waiting() + b.Requests[cycle.StatusBinding], b.HasQueue()
	})
	draw("events", "not yet handled by the scheduler", func(b *cycle.Backlog) (sum int64, known bool) {
		for _, n := range b.Events {
			sum += n
		}
		return sum, len(b.Events) > 0
	})
	return lines
}

func (t *Top) title(sum *cycle.Summary) string {
	h := t.shown.Header
	cycles := cyclesText(sum, sum.Elapsed.Round(time.Second).String())
	title := fmt.Sprintf("%s pid %d · %s", cycle.Printable(h.Profile), h.Process.PID, cycles)
	if sum.Open > 0 {
		title += " · open cycle " + words.Duration(sum.Open)
	} else if t.live() && !t.ended && sum.CycleGaps() == 0 {
		title += " · no open cycle"
	}
	switch {
	case t.paused:
		title += " · PAUSED"
	case t.ended:
		title += " · ENDED"
	case len(t.boards) > 1:
		title += fmt.Sprintf(" · target %d of %d", t.board+1, len(t.boards))
	}
	return title
}

func (t *Top) cost(sum *cycle.Summary) string {
	text := "tracing cost " + costPerSecond(sum) + "/s"
	if isWithinFloor(sum) {
		text += " (1 ms/s is always allowed)"
	} else if share := costShareText(sum); share != "" {
		text += ", " + share
	}
	cycles := sum.Coverage(cycle.TierCycle)
	switch {
	case sum.CycleGaps().Has(cycle.NotArmed):
		text += t.screen().paint(yellow, " · tracing "+words.Percent(cycles.Armed)+" of the time")
	case sum.Untimed > 0:
		text += " · timing " + words.Percent(float64(cycles.Traced)/float64(cycles.Cycles)) + " of the cycles"
	}
	if len(lossLines(sum)) == 0 {
		return text + " · nothing lost"
	}
	// A narrow screen cuts the end of the line, so a loss comes first.
	lost := words.Plural(sum.LostEvents, "event") + ", " + words.Plural(sum.Dropped+sum.Missed, "cycle")
	return t.screen().paint(red, "lost "+lost) + " · " + text
}

// trend draws a figure's latest value, its course, and its highest.
func (t *Top) trend(label string, of func(analyze.Period) cycle.Figure, unit words.Unit) string {
	room, periods := max(t.width-32, 1), t.shown.FineTrend
	if t.live() {
		periods = periods[max(len(periods)-room, 0):]
	}
	if len(periods) == 0 {
		return label
	}
	var values []float64
	var latest, highest cycle.Figure
	for _, p := range periods.Within(room) {
		latest = of(p)
		values = append(values, latest.Value)
		if latest.Value >= highest.Value {
			highest = latest
		}
	}
	now := words.Figure(latest, unit)
	if latest.Kind == cycle.Exact && latest.Value == 0 {
		now = "none"
	}
	s := t.screen()
	course := s.paint(cyan, spark(values)) + s.paint(faint, " max "+words.Figure(highest, unit))
	return padRight(label, 8) + padLeft(now, 9) + gap + course
}

func (t *Top) consumers(height int) []string {
	s, rankings := t.screen(), analyze.WorthShowing(t.shown.Header, t.shown.Breakdown.Rankings)
	if len(rankings) == 0 {
		return fill([]string{s.paint(bold, "Consumers") + s.paint(faint, "  no name has been seen yet")}, height)
	}
	r, by := &rankings[t.ranking%len(rankings)], "time"
	consumers := slices.DeleteFunc(slices.Clone(r.Consumers), func(c cycle.Consumer) bool { return !t.passes(c.Name) })
	if t.reordered {
		by = "calls"
		slices.SortStableFunc(consumers, func(a, b cycle.Consumer) int {
			return cmp.Compare(b.Calls.Value, a.Calls.Value)
		})
	}
	title := cycle.Printable(capitalized(rankingTitle(t.shown.Header, r))) + " by " + by
	table := consumerTable(consumers[:max(min(len(consumers), height-3), 0)])
	lines := []string{s.paint(bold, title) + s.paint(faint, gap+t.rankingBasis(r))}
	return fill(append(lines, s.columns(table, false)...), height)
}

func (t *Top) rankingBasis(r *cycle.Ranking) string {
	basis := "over " + t.shown.Ranked.Round(time.Second).String()
	if all := t.shown.Breakdown.Cycles; r.Traced < all {
		basis += ", based on " + words.Grouped(r.Traced) + " of " + words.Plural(all, "cycle")
	}
	if r.Covered < wholeShare {
		basis += "; " + words.Percent(1-r.Covered) + " of the time is left out"
	}
	if t.shown.Breakdown.OfKept {
		basis = "over the kept cycles only"
	} else if r.Scope != cycle.InCycles {
		basis = "among the calls that were seen"
	}
	// The filter and the order of calls reach only the names that the summary has.
	if len(r.Consumers) < r.Names && (t.reordered || t.filter != "") {
		basis = "among the " + words.Grouped(len(r.Consumers)) + " that take the most time; " + basis
	}
	return basis
}
