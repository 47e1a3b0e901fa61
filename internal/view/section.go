package view

import (
	"strings"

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
