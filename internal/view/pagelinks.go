package view

import (
	"strings"

	"github.com/schedprobe/schedprobe/internal/analyze"
)

// A pageFinding is a statement whose cycles and names are links.
type pageFinding struct {
	Headline []phrase
	Evidence [][]phrase
	Advice   string
}

// A phrase is a part of a sentence: plain text, a link to an anchor, or a link to the answer for a name.
type phrase struct {
	Text   string
	Anchor string
	// Name is looked up in the attachment whose index is Part.
	Name string
	Part int
}

// linkFindings takes a statement for each finding. A report with no finding has one statement all the same.
func (d *partData) linkFindings(statements []statement, findings []analyze.Finding) (all []pageFinding) {
	for i, st := range statements {
		var links []phrase
		if i < len(findings) {
			links = d.cycleLinks(&findings[i])
		}
		for _, name := range st.names {
			if name != "" && d.Names.has(name) {
				links = append(links, phrase{Text: name, Name: name, Part: d.ID})
			}
		}
		st = st.punctuated()
		linked := pageFinding{Headline: splitAtLinks(st.headline, links), Advice: st.advice}
		for _, sentence := range st.evidence {
			linked.Evidence = append(linked.Evidence, splitAtLinks(sentence, links))
		}
		all = append(all, linked)
	}
	return all
}

func (d *partData) cycleLinks(f *analyze.Finding) []phrase {
	switch {
	case f.Stuck != nil:
		return []phrase{{Text: stuckSubject(f.Stuck), Anchor: stuckAnchor(d.ID)}}
	case f.Slow != nil && f.Slow.Slowest != nil:
		return []phrase{{Text: cycleName(f.Slow.Slowest), Anchor: anchor(d.ID, f.Slow.Slowest)}}
	default:
		return nil
	}
}

// splitAtLinks puts each link in the place of the first whole words that have its text.
func splitAtLinks(sentence string, links []phrase) []phrase {
	for i, link := range links {
		before, after, found := cutWords(sentence, link.Text)
		if found {
			phrases := append(splitAtLinks(before, links[i+1:]), link)
			return append(phrases, splitAtLinks(after, links[i+1:])...)
		}
	}
	return []phrase{{Text: sentence}}
}

// cutWords is like strings.Cut, but passes over a match inside a longer name, such as etl-7 in etl-7-exec-1.
func cutWords(sentence, wanted string) (before, after string, found bool) {
	for at := range len(sentence) {
		after, found = strings.CutPrefix(sentence[at:], wanted)
		beginsWord := at == 0 || sentence[at-1] == ' '
		rest, _, _ := strings.Cut(after, " ")
		endsWord := strings.Trim(rest, ",.:;)") == ""
		if found && beginsWord && endsWord {
			return sentence[:at], after, true
		}
	}
	return sentence, "", false
}
