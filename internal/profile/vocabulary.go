package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// yarnStates are the values of finalAllocationState in YARN's scheduler activities.
var yarnStates = []string{"ALLOCATED", "ALLOCATED_FROM_RESERVED", "RESERVED", "SKIPPED"}

// builtinVocabularies holds the vocabularies of the built-in profiles, by name in lower case.
var builtinVocabularies = sync.OnceValue(func() map[string]cycle.Vocabulary {
	vocabularies := map[string]cycle.Vocabulary{}
	profiles, _ := Builtin() // The tests make sure that the built-in profiles parse.
	for _, p := range profiles {
		vocabularies[strings.ToLower(p.Name)] = p.Vocabulary
	}
	return vocabularies
})

// VocabularyOf returns the vocabulary of the built-in profile of a name, or the zero one if there
// is no such profile. It serves older recordings and copies of older profiles, which have no
// vocabulary. Its maps and lists are shared, so the caller must not change them.
func VocabularyOf(name string) cycle.Vocabulary {
	return builtinVocabularies()[strings.ToLower(name)]
}

// checkVocabulary makes sure that the vocabulary speaks only of levels, phases and states
// that the spans have. The document gives the lines of its mistakes.
func (p *Profile) checkVocabulary(document *yaml.Node) error {
	var levels, phases []string
	for _, s := range p.Spans {
		levels = append(levels, s.Level)
		phases = append(phases, s.Phase)
	}
	// A use is a word that must be among the known ones, and the keys that lead to it.
	type use struct {
		what, word string
		known      []string
		keys       []string
	}
	var uses []use
	for _, level := range slices.Sorted(maps.Keys(p.Vocabulary.Terms)) {
		if strings.TrimSpace(p.Vocabulary.Terms[level]) == "" {
			line := lineOf(document, "terms", level)
			return mistakeAt(line, "terms: the word for "+level+" is empty", "give it one, or leave it out")
		}
		uses = append(uses, use{"level", level, levels, []string{"terms", level}})
	}

	mapping := p.Vocabulary.Activities
	if mapping.Partition != "" {
		uses = append(uses, use{"level", mapping.Partition, levels, []string{"activities", "partition"}})
	}
	if mapping.Queue != "" {
		uses = append(uses, use{"level", mapping.Queue, levels, []string{"activities", "queue"}})
	}
	for _, phase := range mapping.Omit {
		uses = append(uses, use{"phase", phase, phases, []string{"activities", "omit"}})
	}
	for _, phase := range mapping.ReReserved {
		uses = append(uses, use{"phase", phase, phases, []string{"activities", "reReserved"}})
	}
	states, hasDynamicStates := p.states()
	for _, state := range slices.Sorted(maps.Keys(mapping.States)) {
		keys := []string{"activities", "states", state}
		if final := mapping.States[state]; !slices.Contains(yarnStates, final) {
			text := fmt.Sprintf("activities: %q is not one of YARN's final states", final)
			return mistakeAt(lineOf(document, keys...), text, suggestName(final, yarnStates))
		}
		if !hasDynamicStates {
			uses = append(uses, use{"state", state, states, keys})
		}
	}

	for _, u := range uses {
		if known := distinct(u.known); !slices.Contains(known, u.word) {
			text := fmt.Sprintf("%s: no span has the %s %q", u.keys[0], u.what, u.word)
			return mistakeAt(lineOf(document, u.keys...), text, suggestName(u.word, known))
		}
	}
	return nil
}
