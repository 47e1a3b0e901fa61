package view

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// term is what the scheduler's users call a level, such as "pod". Where the profile
// has no terms, most levels are written as in a tree, such as "[app]".
func term(h *cycle.Header, level string) string {
	if len(h.Vocabulary.Terms) > 0 {
		return h.Vocabulary.Term(level)
	}
	switch level {
	case h.Levels.Request:
		return "request"
	case h.Levels.Node, cycle.PluginLevel:
		return level
	default:
		return "[" + level + "]"
	}
}

// capitalized begins a sentence. It is never given a name from the target.
func capitalized(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// oneLine joins the lines of a scheduler's message.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// boundTerm returns the scheduler's word for a request whose wait is over.
func boundTerm(h *cycle.Header) string { return cmp.Or(h.Vocabulary.Bound, "bound") }
