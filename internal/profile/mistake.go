package profile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// A mistake is an error at a line of a profile.
type mistake struct {
	line  int
	cause error
}

func (m *mistake) Error() string { return m.cause.Error() }
func (m *mistake) Unwrap() error { return m.cause }

// problem returns an error with a fix. The fix may be empty if the text makes it plain.
func problem(text, fix string) error { return diag.WithFix(errors.New(text), fix) }

// mistakeAt returns a problem at a line.
func mistakeAt(line int, text, fix string) error { return &mistake{line, problem(text, fix)} }

// maxCompared bounds the names whose distance is worked out, which takes the
// product of their lengths.
const maxCompared = 256

// Nearest returns the name that is most like a word, or "" if none is like it.
func Nearest(word string, names []string) (nearest string) {
	least := min((len(word)+1)/2+1, len(word), 9)
	for _, name := range names {
		longer, shorter := max(len(name), len(word)), min(len(name), len(word))
		if longer > maxCompared || longer-shorter >= least {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)); d < least {
			nearest = name
			least = d
		}
	}
	return nearest
}

// suggestName returns the fix for a word that is none of the valid names.
func suggestName(word string, names []string) string {
	if nearest := Nearest(word, names); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	if len(names) == 0 {
		return "the profile defines none to choose from"
	}
	return "choose from " + strings.Join(names, ", ")
}

// distinct sorts words, and leaves out repeats and the empty string.
func distinct(words []string) []string {
	sorted := slices.Compact(slices.Sorted(slices.Values(words)))
	return slices.DeleteFunc(sorted, func(word string) bool { return word == "" })
}

// oneOf reads one of some words, in any letter case.
func oneOf[Word ~string](into *Word, text []byte, words ...Word) error {
	var names []string
	for _, w := range words {
		names = append(names, string(w))
		if strings.EqualFold(string(w), string(text)) {
			*into = w
			return nil
		}
	}
	return problem(fmt.Sprintf("%q is unknown", text), suggestName(string(text), names))
}
