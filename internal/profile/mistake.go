package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A mistake is an error at a line of a profile.
type mistake struct {
	line int
	text string
}

func (m *mistake) Error() string { return m.text }

func mistakeAt(line int, format string, args ...any) error {
	return &mistake{line, fmt.Sprintf(format, args...)}
}

// maxCompared bounds the names whose distance is worked out, which takes the
// product of their lengths.
const maxCompared = 256

// Nearest returns the name that is most like a word, or "" if none is like it.
func Nearest(word string, names []string) (nearest string) {
	least := min((len(word)+1)/2+1, len(word), 9)
	for _, name := range names {
		if max(len(name), len(word)) > maxCompared || max(len(name)-len(word), len(word)-len(name)) >= least {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)); d < least {
			nearest, least = name, d
		}
	}
	return nearest
}

// choose words the fix for a word that is none of a few names.
func choose(word string, names []string) string {
	if nearest := Nearest(word, names); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	if len(names) == 0 {
		return "there is none to choose from"
	}
	return "choose from " + strings.Join(names, ", ")
}

// distinct returns words in order, each once, and without the empty one.
func distinct(words []string) []string {
	sorted := slices.Compact(slices.Sorted(slices.Values(words)))
	return slices.DeleteFunc(sorted, func(word string) bool { return word == "" })
}

// oneOf reads one of some words, in any letter case.
func oneOf[Word ~string](into *Word, text []byte, words ...Word) error {
	var names []string
	for _, w := range words {
		if names = append(names, string(w)); strings.EqualFold(string(w), string(text)) {
			*into = w
			return nil
		}
	}
	return fmt.Errorf("%q is unknown\n%s", text, choose(string(text), names))
}
