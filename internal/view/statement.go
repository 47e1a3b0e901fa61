package view

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A statement is a finding in words. Its texts are sentences, which need no full stop.
type statement struct {
	// headline is one short sentence that says what was found.
	headline string
	evidence []string
	// advice says what to try. It is empty if there is nothing to do.
	advice string
	// names are those of the requests, applications and the like that the sentences mention.
	names []string
}

// because adds a sentence of evidence.
func (st *statement) because(sentence string) { st.evidence = append(st.evidence, sentence) }

// becauseOf adds a scheduler's own message as evidence, unless there is none.
func (st *statement) becauseOf(lead, message string) {
	if message != "" {
		st.because(lead + ": " + oneLine(message))
	}
}

// punctuated returns the statement with a full stop after each sentence.
func (st statement) punctuated() statement {
	st.headline = withFullStop(st.headline)
	st.advice = withFullStop(st.advice)
	st.evidence = slices.Clone(st.evidence)
	for i, sentence := range st.evidence {
		st.evidence[i] = withFullStop(sentence)
	}
	return st
}

// withFullStop allows for a scheduler's own message, which may have one already.
func withFullStop(sentence string) string {
	if sentence == "" || strings.HasSuffix(sentence, ".") || strings.HasSuffix(sentence, cycle.Cut) {
		return sentence
	}
	return sentence + "."
}

// paragraph returns the whole statement as running text.
func (st statement) paragraph() string {
	st = st.punctuated()
	sentences := slices.Concat([]string{st.headline}, st.evidence, []string{st.advice})
	return strings.TrimSpace(strings.Join(sentences, " "))
}

// statement draws the headline, with the evidence and the advice indented below it.
func (s Screen) statement(st statement) string {
	st = st.punctuated()
	text := s.line(plain, "  ", "    ", st.headline)
	for _, sentence := range st.evidence {
		text += s.line(plain, "    ", "      ", sentence)
	}
	if st.advice != "" {
		text += s.line(cyan, "    ", "      ", "Try: "+st.advice)
	}
	return text
}
