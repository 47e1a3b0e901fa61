package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// The text of a listing has so many groups, each with so many requests. JSON has them all.
const shownGroups, shownOfGroup = 20, 20

// Pending returns what waited at the time of a listing.
func (s Screen) Pending(h *cycle.Header, l *cycle.Listing) string {
	what := requestTerm(h)
	where := fmt.Sprintf(" in %s (pid %d) at %s", h.Profile, h.Process.PID, l.Time.Format(time.TimeOnly))
	head := section{Title: "No " + what + " is pending" + where}
	if pending := l.Count(); pending.Value > 0 || pending.Gaps != 0 {
		head.Title = counted(pending, what) + " pending" + where + byStatus(l.Requests)
	}
	head.Lines, head.Notes = holdLines(l.Holds), ListingNotes(l)
	all := append([]section{head}, s.groupSections(l.Requests)...)
	if len(l.Requests) > 0 {
		last := &all[len(all)-1]
		last.Notes = append(last.Notes, "For one request's whole wait, run probe why NAME.")
	}
	return s.sections(all)
}

// ListingNotes says why a listing may lack requests.
func ListingNotes(l *cycle.Listing) (notes []string) {
	if l.Dropped > 0 {
		notes = append(notes,
			words.Grouped(l.Dropped)+" more arrived or changed while they were read, and are left out.")
	}
	if l.Gaps.Has(cycle.Folded) {
		notes = append(notes, "More are pending than probe can read in the time allowed, so some are left out.")
	}
	if l.Gaps.Has(cycle.NotPlanned) {
		notes = append(notes, "Some of the scheduler's queues cannot be read in this binary. probe inspect says which.")
	}
	if l.Gaps&^(cycle.Folded|cycle.NotPlanned) != 0 {
		notes = append(notes, "Some of the scheduler's queues could not be read whole, so more may be pending.")
	}
	return notes
}

// byStatus continues a sentence with the count of each status.
func byStatus(waits []*cycle.Wait) string {
	counts := map[cycle.Status]int{}
	for _, w := range waits {
		counts[w.Status]++
	}
	var parts []string
	for _, status := range cycle.Statuses {
		if counts[status] > 0 {
			parts = append(parts, words.Grouped(counts[status])+" "+words.Status(status))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return ": " + strings.Join(parts, ", ")
}

func (s Screen) groupSections(waits []*cycle.Wait) (all []section) {
	groups := analyze.GroupWaits(waits)
	for i := range groups[:min(len(groups), shownGroups)] {
		all = append(all, groupSection(s, &groups[i]))
	}
	if rest := len(groups) - shownGroups; rest > 0 {
		all = append(all, section{Title: "Other reasons", Notes: []string{s.andMore(rest)}})
	}
	return all
}

func groupSection(screen Screen, g *analyze.WaitGroup) section {
	s := section{Title: words.Grouped(g.Count) + " " + words.Status(g.Status)}
	switch reason := groupReason(&g.PendingGroup); {
	case reason != "":
		s.Title += ": " + reason
	case g.Status == cycle.StatusQueued:
		s.Title += ", with no refusal on record"
	}
	if g.Waited >= cycle.SlowBinding {
		s.Lines = bindingAdviceLines(g.Cause)
	}
	shown := g.Requests[:min(len(g.Requests), shownOfGroup)]
	// A scheduler that keeps no count of attempts gets no column for them.
	hasAttempts := slices.ContainsFunc(shown, func(w *cycle.Wait) bool { return w.Attempts.Known })
	s.Table = tableOf("#waited", "stage", "#attempts", "name")
	if !hasAttempts {
		s.Table = tableOf("#waited", "stage", "name")
	}
	for _, w := range shown {
		row := []string{waitedText(w), words.Status(w.Status)}
		if hasAttempts {
			row = append(row, attemptsCell(w.Attempts))
		}
		s.Table.add(append(row, w.Title()+ownersText(w))...)
	}
	if rest := g.Count - len(shown); rest > 0 {
		s.Notes = []string{screen.andMore(rest)}
	}
	return s
}

// waitTable has a row for each request, pending or not.
func waitTable(h *cycle.Header, waits []*cycle.Wait) *table {
	t := tableOf("#waited", "stage", "#attempts", "@name", "reason")
	for _, w := range waits {
		stage, reason := words.Status(w.Status), reasonText(w.Reason, w.Cause)
		if w.Status == cycle.StatusBound {
			stage, reason = boundTerm(h), strings.TrimLeft(longestText(w), ",; ")
		}
		t.add(waitedText(w), stage, attemptsCell(w.Attempts), w.Title(), reason)
		t.sortBy(float64(w.Waited), float64(w.Attempts.N))
	}
	return t
}

func waitedText(w *cycle.Wait) string {
	if w.Start.IsZero() {
		return "?"
	}
	if w.Coarse {
		return approximate(true, words.Age(max(w.Waited.Round(time.Second), time.Second)))
	}
	return words.Age(w.Waited)
}

func attemptsCell(n cycle.Count) string {
	if !n.Known {
		return "?"
	}
	return words.Grouped(n.N)
}

func ownersText(w *cycle.Wait) string {
	if len(w.Owners) == 0 {
		return ""
	}
	return " (" + strings.Join(w.Owners, " in ") + ")"
}

// A pendingJSON is one line of the JSON form of a listing. Its keys are part of the output contract.
type pendingJSON struct {
	Name     string         `json:"name"`
	Status   *cycle.Status  `json:"status"`
	Waited   *time.Duration `json:"waitedNs"`
	Attempts cycle.Count    `json:"attempts"`
	Reason   string         `json:"reason"`
	// Key is the scheduler's own name for it, if that is another.
	Key    string             `json:"key,omitempty"`
	Owners []string           `json:"owners,omitempty"`
	Cause  cycle.BindingCause `json:"cause,omitempty"`
	Node   string             `json:"node,omitempty"`
	Coarse bool               `json:"coarse,omitempty"`
	Target string             `json:"target"`
	Time   cycle.Time         `json:"time"`
}

// WritePendingJSON writes one line for each request of a listing.
func WritePendingJSON(to io.Writer, h *cycle.Header, l *cycle.Listing) error {
	encoder := cycle.NewEncoder(to)
	for _, w := range l.Requests {
		line := pendingJSON{
			Name: w.Title(), Attempts: w.Attempts, Reason: w.Reason, Owners: w.Owners, Cause: w.Cause, Node: w.Node,
			Coarse: w.Coarse, Target: h.Target, Time: l.Time,
		}
		if w.Status != "" {
			line.Status = &w.Status
		}
		if !w.Start.IsZero() {
			line.Waited = &w.Waited
		}
		if w.Alias != "" {
			line.Key = w.Name
		}
		if w.Cause != "" {
			line.Reason = reasonText("", w.Cause)
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
