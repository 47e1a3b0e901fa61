package view

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A section is a part of a report, for a terminal or a page. Its texts are the
// target's as they came.
type section struct {
	Title string
	// Basis says what the figures rest on.
	Basis    string      `json:"-"`
	Lines    []string    `json:",omitempty"`
	Findings []statement `json:"-"`
	Table    *table      `json:",omitempty"`
	Notes    []string    `json:",omitempty"`
}

// A table's heads say how its columns are aligned. The last column may be long.
type table struct {
	Heads []head
	Rows  [][]string
	// Cycles has the cycle that each row stands for, if they do.
	Cycles []*cycle.Cycle `json:"-"`
	// Values has the numbers of each row, if the page may sort by them.
	Values [][]float64 `json:"-"`
}

type head struct {
	Text    string
	Numeric bool `json:",omitempty"`
	IsName  bool `json:",omitempty"`
}

// tableOf takes the heads, with a # before those of numbers and a @ before those of names.
func tableOf(heads ...string) *table {
	t := &table{}
	for _, h := range heads {
		text, numeric := strings.CutPrefix(h, "#")
		text, isName := strings.CutPrefix(text, "@")
		t.Heads = append(t.Heads, head{text, numeric, isName})
	}
	return t
}

func (t *table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// sortBy gives the latest row a value for each of its columns of numbers.
func (t *table) sortBy(values ...float64) { t.Values = append(t.Values, values) }

// legend explains the marks in its columns of numbers.
func (t *table) legend() string {
	var figures []string
	for _, row := range t.Rows {
		for i, cell := range row {
			if t.Heads[i].Numeric {
				figures = append(figures, cell)
			}
		}
	}
	return words.Legend(figures...)
}

// withLegend adds a note that explains the marks in the section's table.
func (s section) withLegend() section {
	if legend := s.Table.legend(); legend != "" {
		s.Notes = append(s.Notes, legend)
	}
	return s
}

// line wraps a text, with one indent for its first row and another for the rest.
func (s Screen) line(st style, first, rest, text string) string {
	return first + s.paint(st, s.wrap(cycle.Printable(text), rest)) + "\n"
}

func (s Screen) sections(all []section) string {
	var b strings.Builder
	for _, sec := range all {
		b.WriteString(s.line(bold, "", "  ", sec.Title))
		if sec.Basis != "" {
			b.WriteString(s.line(faint, "  ", "  ", sec.Basis))
		}
		for _, text := range sec.Lines {
			b.WriteString(s.line(plain, "  ", "    ", text))
		}
		for _, st := range sec.Findings {
			b.WriteString(s.statement(st))
		}
		if sec.Table != nil {
			for _, row := range s.columns(sec.Table, true) {
				b.WriteString(row + "\n")
			}
		}
		for _, text := range sec.Notes {
			b.WriteString(s.line(faint, "  ", "  ", text))
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// andMore is the note for rows that are left out of an answer.
func (s Screen) andMore(rows int) string {
	return "and " + words.Grouped(rows) + " more" + s.hint(" (--format json lists them all)")
}

// columns returns the heads and then each row. On a narrow screen the widest text gives
// way, and the last column is wrapped or else cut. If that holds figures, the gaps give way first.
func (s Screen) columns(t *table, wrap bool) []string {
	rows, widths, last := [][]string{nil}, make([]int, len(t.Heads)), len(t.Heads)-1
	for _, h := range t.Heads {
		rows[0] = append(rows[0], h.Text)
	}
	for _, row := range t.Rows {
		rows = append(rows, nil)
		for _, cell := range row {
			rows[len(rows)-1] = append(rows[len(rows)-1], cycle.Printable(cell))
		}
	}
	total, widest := 0, -1
	for i, h := range t.Heads {
		for _, row := range rows {
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
		if i == last && !h.Numeric {
			break
		}
		total += len(gap) + widths[i]
		if !h.Numeric && (widest < 0 || widths[i] > widths[widest]) {
			widest = i
		}
	}
	space := gap
	if total > s.width() && t.Heads[last].Numeric {
		space, total = " ", total-len(t.Heads)*(len(gap)-1)
	}
	if over := total - s.width(); over > 0 && widest >= 0 {
		widths[widest] = max(widths[widest]-over, min(widths[widest], 12))
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		line := ""
		for i, cell := range row {
			switch {
			case t.Heads[i].Numeric:
				line += space + padLeft(cell, widths[i])
			case i < last:
				line += space + padRight(ansi.Truncate(cell, widths[i], cycle.Cut), widths[i])
			}
		}
		lines[r] = s.withLast(line, row[last], !t.Heads[last].Numeric, wrap && r > 0)
		if r == 0 {
			lines[r] = s.paint(faint, lines[r])
		}
	}
	return lines
}

func (s Screen) withLast(line, cell string, isText, wrap bool) string {
	at := ansi.StringWidth(line) + len(gap)
	switch {
	case !isText || cell == "":
		return ansi.Truncate(strings.TrimRight(line, " "), s.width(), cycle.Cut)
	case !wrap || at+ansi.StringWidth(cell) <= s.width():
		return ansi.Truncate(line+gap+cell, s.width(), cycle.Cut)
	case s.width()-at >= minInfo:
		return line + gap + s.wrap(cell, strings.Repeat(" ", at))
	default:
		const indent = "      "
		return s.withLast(line, "", false, false) + "\n" + indent + s.wrap(cell, indent)
	}
}

// spark draws each value as one bar. Only 0 is drawn as nothing.
func spark(values []float64) string {
	const bars = " ▁▂▃▄▅▆▇█"
	var top float64
	for _, v := range values {
		top = max(top, v)
	}
	var b strings.Builder
	for _, v := range values {
		height := 0
		if v > 0 {
			height = max(int(v/top*8+0.5), 1)
		}
		b.WriteRune([]rune(bars)[height])
	}
	return b.String()
}
