// Package view shows cycles, totals and the conclusions of package analyze to people: as
// text, as a tree, on a live screen and as a web page. All of their English is here.
package view

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A Screen is where text goes. The zero Screen is a file or a pipe.
type Screen struct {
	Colour bool
	// Width, if set, gives the terminal's width as it is now.
	Width func() int
	// isPage is set for the web page, whose tables open, and whose reader has no command line at hand.
	isPage bool
}

// hint returns some words on flags or commands, unless they would be of no use.
func (s Screen) hint(text string) string {
	if s.isPage {
		return ""
	}
	return text
}

type style = ansi.Style

var (
	plain    style
	bold     = style{}.Bold()
	faint    = style{}.Faint()
	reversed = style{}.Reverse(true)
	green    = style{}.ForegroundColor(ansi.Green)
	yellow   = style{}.ForegroundColor(ansi.Yellow)
	red      = style{}.ForegroundColor(ansi.Red)
	cyan     = style{}.ForegroundColor(ansi.Cyan)
)

func (s Screen) paint(st style, text string) string {
	if !s.Colour || len(st) == 0 || text == "" {
		return text
	}
	return st.Styled(text)
}

// width is the room on a line; without a terminal, more than any line needs.
func (s Screen) width() int {
	if s.Width != nil {
		if w := s.Width(); w > 0 {
			return max(w, 40)
		}
	}
	return 1 << 20
}

func padRight(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

func padLeft(text string, width int) string {
	return strings.Repeat(" ", max(width-ansi.StringWidth(text), 0)) + text
}

// wrap fits text to the screen, with every line after the first indented. It
// breaks at spaces alone, since ansi.Wrap would also split flags and names at
// their hyphens.
func (s Screen) wrap(text, indent string) string {
	width := s.width() - ansi.StringWidth(indent)
	var b strings.Builder
	used := 0
	for word := range strings.SplitAfterSeq(text, " ") {
		if used > 0 && used+ansi.StringWidth(strings.TrimSuffix(word, " ")) > width {
			b.WriteByte('\n')
			used = 0
		}
		b.WriteString(word)
		used += ansi.StringWidth(word)
	}
	lines := strings.Split(b.String(), "\n")
	for i, line := range lines {
		lines[i] = ansi.Hardwrap(strings.TrimRight(line, " "), width, true)
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n"+indent)
}
