package view

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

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

// columns returns the heads and then each row. The last column is wrapped, or else cut.
func (s Screen) columns(t *table, wrap bool) []string {
	rows, last := t.cells(), len(t.Heads)-1
	widths, space := s.columnWidths(t.Heads, rows)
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
	}
	lines[0] = s.paint(faint, lines[0])
	return lines
}

// cells returns the heads as a first row, and then the other rows made safe to print.
func (t *table) cells() [][]string {
	rows := make([][]string, 1+len(t.Rows))
	for _, h := range t.Heads {
		rows[0] = append(rows[0], h.Text)
	}
	for r, row := range t.Rows {
		for _, cell := range row {
			rows[1+r] = append(rows[1+r], cycle.Printable(cell))
		}
	}
	return rows
}

// minTextColumn is as far as a column of text is narrowed.
const minTextColumn = 12

// columnWidths also returns the space between two columns. On a narrow screen the widest column of
// text gives way. If the last column holds figures, which cannot be wrapped, that space gives way first.
func (s Screen) columnWidths(heads []head, rows [][]string) (widths []int, space string) {
	widths = make([]int, len(heads))
	last := len(heads) - 1
	total, widestText := 0, -1
	for i, h := range heads {
		for _, row := range rows {
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
		if i == last && !h.Numeric {
			break
		}
		total += len(gap) + widths[i]
		if !h.Numeric && (widestText < 0 || widths[i] > widths[widestText]) {
			widestText = i
		}
	}
	space = gap
	if total > s.width() && heads[last].Numeric {
		space = " "
		total -= len(heads) * (len(gap) - len(space))
	}
	if over := total - s.width(); over > 0 && widestText >= 0 {
		widths[widestText] = max(widths[widestText]-over, min(widths[widestText], minTextColumn))
	}
	return widths, space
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
