package view

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A page answers for so many names of an attachment, and a table has so many rows there.
const pageNames, pageRows = 20_000, 500

// names is what a search of the page can find. The script reads it as JSON, and draws only
// the answer that is asked for.
type names struct {
	Answers []namedAnswer
	// LeftOut counts those that did not fit.
	LeftOut int
}

type namedAnswer struct {
	Name     string
	Sections []section
}

func namesOf(d *analyze.Directory, a *analyze.Assessment) (n names) {
	all, answers := d.Answers(a)
	for answer := range answers {
		if len(n.Answers) == pageNames {
			n.LeftOut = all - pageNames
			break
		}
		sections := datedAt(d.Latest(), answer, onPage.whySections(answer, nil, answer.Outcome == analyze.Tried))
		for i := range sections {
			sections[i] = sections[i].printable()
		}
		if len(sections) > 0 {
			n.Answers = append(n.Answers, namedAnswer{cycle.Printable(answer.Name), sections})
		}
	}
	return n
}

func (n names) has(name string) bool {
	name = cycle.Printable(name)
	return slices.ContainsFunc(n.Answers, func(a namedAnswer) bool { return a.Name == name })
}

// printable returns a section whose texts are safe to give to the script.
func (s section) printable() section {
	each := func(texts []string) {
		for i := range texts {
			texts[i] = cycle.Printable(texts[i])
		}
	}
	s.Title = cycle.Printable(s.Title)
	each(s.Lines)
	each(s.Notes)
	if s.Table != nil {
		for _, row := range s.Table.Rows {
			each(row)
		}
	}
	return s
}

// everyPending lists the requests of a listing one by one.
func everyPending(h *cycle.Header, l *cycle.Listing) section {
	shown := firstRows(onPage, l.Requests)
	s := section{
		Title: "Each pending " + requestTerm(h), Notes: ListingNotes(l),
		Basis: "at " + l.Time.Format(time.TimeOnly) + ", with the longest wait first",
		Table: waitTable(h, shown),
	}
	if rest := len(l.Requests) - len(shown); rest > 0 {
		s.Notes = append(s.Notes, "and "+words.Grouped(rest)+" more")
	}
	return s
}
