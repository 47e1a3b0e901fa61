package view

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A row is one span's line of a tree.
type row struct {
	span *cycle.Span
	// branch leads up to the span; below continues the lines that pass it.
	branch, below string
	title, name   string
}

func rowsOf(root *cycle.Span) []row { return appendRows(nil, root, "", "") }

// rowOf returns a row with no branch.
func rowOf(s *cycle.Span) row {
	r := row{span: s, title: cycle.Printable(s.Title()), name: cycle.Printable(s.Name)}
	if s.Count > 1 {
		r.title += " ×" + words.Grouped(s.Count)
	}
	if s.Parallel && s.Count > 1 {
		r.title += " ∥"
	}
	if s.Sampled {
		r.title += " (sample)"
	}
	if s.Pruned {
		r.title += " (children left out)"
	}
	if len(s.Names) > 0 {
		r.name = cycle.Printable(s.Names[0]) + ", " + cycle.Cut
	}
	return r
}

func appendRows(rows []row, s *cycle.Span, branch, below string) []row {
	r := rowOf(s)
	r.branch, r.below = branch, below+"   "
	if len(s.Children) > 0 {
		r.below = below + "│  "
	}
	rows = append(rows, r)
	for i, c := range s.Children {
		if i < len(s.Children)-1 {
			rows = appendRows(rows, c, below+"├─ ", below+"│  ")
		} else {
			rows = appendRows(rows, c, below+"└─ ", below+"   ")
		}
	}
	return rows
}

func stateOf(s *cycle.Span) (string, style) {
	switch {
	case s.Ended != "":
		return "(" + cycle.Printable(string(s.Ended)) + ")", red
	case s.Failed, s.Result() == cycle.ResultUnknown:
		return cycle.Printable(s.State), yellow
	default:
		return cycle.Printable(s.State), green
	}
}

const (
	timeColumn = 9
	gap        = "  "
	// An info moves to a line of its own if it would wrap in less than this.
	minInfo = 30
)

// layOut aligns the rows in four columns: time, span, state and info. On a narrow
// screen names are cut, and infos, which say why, are wrapped.
func (s Screen) layOut(rows []row) string {
	spanColumn, stateColumn := 0, 0
	for _, r := range rows {
		state, _ := stateOf(r.span)
		spanColumn = max(spanColumn, ansi.StringWidth(strings.TrimRight(r.branch+r.title+gap+r.name, " ")))
		stateColumn = max(stateColumn, ansi.StringWidth(state))
	}
	width := s.width()
	spanColumn = max(min(spanColumn, width-timeColumn-stateColumn-2*len(gap)), 1)

	var b strings.Builder
	for _, r := range rows {
		label := s.paint(faint, r.branch) + r.title
		if r.name != "" {
			label += gap + s.paint(cyan, r.name)
		}
		state, colour := stateOf(r.span)
		line := padLeft(length(analyze.SpanTime(r.span)), timeColumn) + gap +
			padRight(ansi.Truncate(label, spanColumn, cycle.Cut), spanColumn) + gap + s.paint(colour, state)
		line = ansi.Truncate(strings.TrimRight(line, " "), width, cycle.Cut)
		b.WriteString(s.withInfo(line, r, timeColumn+spanColumn+2*len(gap)))
		b.WriteByte('\n')
	}
	return b.String()
}

// withInfo adds a row's info to its line, whose state begins at the given column.
func (s Screen) withInfo(line string, r row, stateAt int) string {
	info := cycle.Printable(r.span.Info)
	if info == "" {
		return line
	}
	line = padRight(line, stateAt-len(gap)) + gap
	width, at := s.width(), ansi.StringWidth(line)
	if at+ansi.StringWidth(info) <= width {
		return line + info
	}
	indent := strings.Repeat(" ", timeColumn) + gap + s.paint(faint, r.below)
	if width-at >= minInfo {
		indent = padRight(indent, at)
	} else {
		indent = ansi.Truncate(indent, width-minInfo, "")
		line = strings.TrimRight(line, " ") + "\n" + indent
	}
	return line + s.wrap(info, indent)
}
