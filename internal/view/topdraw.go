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
)

func (t *Top) screen() Screen { return Screen{Colour: t.colour, Width: func() int { return t.width }} }

func (t *Top) sheetLines() []string {
	return strings.Split(strings.TrimSuffix(t.sheet(t.screen()), "\n"), "\n")
}

// View implements tea.Model.
func (t *Top) View() tea.View {
	lines, keys := []string{"attaching…"}, "Enter open · Tab level · s sort · / filter · p pause · ? keys · q quit"
	switch {
	case t.sheet != nil:
		lines, keys = t.sheetLines(), "↑ ↓ scroll · Esc back"
		lines = lines[min(t.scroll, len(lines)):]
	case t.shown != nil:
		lines = t.overview()
		lines = append(lines, t.consumers((t.height-len(lines))*2/5)...)
		lines = append(lines, t.recent(t.height-len(lines)-1)...)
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
	s, h, sum := t.screen(), t.shown.Header, cmp.Or(t.shown.Summary, &cycle.Summary{})
	title := fmt.Sprintf("%s pid %d · %s in %s", cycle.Printable(h.Profile), h.Process.PID, plural(sum.Cycles, "cycle"), sum.Elapsed.Round(time.Second))
	if sum.Open > 0 {
		title += " · open cycle " + cycle.DurationText(sum.Open)
	} else if t.live() && !t.ended {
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
	length := func(v float64) string { return cycle.DurationText(time.Duration(v)) }
	cost := "tracing cost " + length(float64(sum.Cost.Overhead)/max(sum.Elapsed.Seconds(), 1e-3)) + "/s"
	if share, known := costShare(&sum.Cost); known {
		cost += ", " + cycle.PercentText(share) + " of cycles"
	}
	if lost := " · lost " + plural(sum.LostEvents, "event") + ", " + plural(sum.Dropped+sum.Missed, "cycle"); len(lossLines(sum)) > 0 {
		cost += s.paint(red, lost)
	} else {
		cost += " · nothing lost"
	}
	alert := s.paint(faint, cycle.Printable(t.notice))
	if stuck := t.shown.Stuck; stuck != nil {
		alert = s.paint(red, "! stuck for "+cycle.DurationText(stuck.Age)+": "+cycle.Printable(stuck.Verdict))
	} else if sum.Silence != "" && !t.ended {
		alert = s.paint(yellow, cycle.Printable(sum.Silence))
	}
	return []string{
		s.paint(bold, title),
		t.trend("cycles/s", analyze.Beat.Rate, number),
		t.trend("p50", func(b analyze.Beat) float64 { return float64(b.P50) }, length),
		t.trend("p99", func(b analyze.Beat) float64 { return float64(b.P99) }, length),
		cost, alert,
	}
}

// trend draws a figure's latest value, its course, and its highest.
func (t *Top) trend(label string, of func(analyze.Beat) float64, text func(float64) string) string {
	room, pulse := max(t.width-32, 1), t.shown.Pulse
	if t.live() {
		pulse = pulse[max(len(pulse)-room, 0):]
	}
	var values []float64
	for _, b := range pulse.Within(room) {
		values = append(values, of(b))
	}
	if len(values) == 0 {
		return label
	}
	latest := "none"
	if v := values[len(values)-1]; v > 0 {
		latest = text(v)
	}
	s := t.screen()
	return padRight(label, 8) + padLeft(latest, 9) + gap + s.paint(cyan, spark(values)) + s.paint(faint, " max "+text(slices.Max(values)))
}

func (t *Top) consumers(height int) []string {
	s, rankings := t.screen(), worthShowing(t.shown.Rankings)
	if len(rankings) == 0 {
		return fill([]string{s.paint(bold, "Consumers") + s.paint(faint, "  no name has been seen yet")}, height)
	}
	r, by := rankings[t.ranking%len(rankings)], "time"
	consumers := slices.DeleteFunc(slices.Clone(r.Consumers), func(c analyze.Consumer) bool { return !t.passes(c.Name) })
	if t.reordered {
		by = "calls"
		slices.SortStableFunc(consumers, func(a, b analyze.Consumer) int { return cmp.Compare(b.Calls, a.Calls) })
	}
	basis := fmt.Sprintf("  over %s, %s of the time covered", t.shown.Ranked.Round(time.Second), cycle.PercentText(r.Weights.Covered))
	if r.Sample {
		basis = "  on each node, among the calls that were seen"
	} else if r.Weights.OfKept {
		basis = "  over the kept cycles only"
	}
	table := consumerTable(&r, consumers[:max(min(len(consumers), height-3), 0)])
	return fill(append([]string{s.paint(bold, "["+cycle.Printable(r.Level)+"] by "+by) + s.paint(faint, basis)}, s.columns(table, false)...), height)
}

func (t *Top) recent(height int) []string {
	s, title, room := t.screen(), "Slow cycles, latest first", max(height-2, 1)
	if t.reordered {
		title = "Slow cycles, slowest first"
	}
	cycles, selected := t.cycles()
	from := max(selected-room+1, 0)
	rows := s.columns(cycleTable(cycles[from:min(from+room, len(cycles))]), false)
	if at := selected - from + 1; len(cycles) > 0 {
		rows[at] = s.paint(reversed, padRight(">"+rows[at][1:], t.width))
	}
	return append([]string{s.paint(bold, title) + s.paint(faint, "  with the slowest of every "+analyze.SlowestOf.String())}, rows...)
}
