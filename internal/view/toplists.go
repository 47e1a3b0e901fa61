package view

// The lower part of the screen lists either slow cycles or waits, of which one row is selected.

import (
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

func (t *Top) passes(text string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(t.filter))
}

func (t *Top) passesAnyName(root *cycle.Span) bool {
	for s := range root.All() {
		if slices.ContainsFunc(s.SomeNames(), t.passes) {
			return true
		}
	}
	return false
}

// cycles returns those that pass the filter, in order, and which is selected.
func (t *Top) cycles() (all []*cycle.Cycle, selected int) {
	if t.shown == nil {
		return nil, 0
	}
	for _, c := range slices.Backward(t.shown.SlowCycles) {
		if t.passes(c.Verdict) || t.passesAnyName(c.Root) {
			all = append(all, c)
		}
	}
	if t.reordered {
		slices.SortFunc(all, analyze.Longer)
	}
	return all, max(slices.Index(all, t.selectedCycle), 0)
}

// waits returns those that pass the filter, and which is selected. The pending requests come first.
func (t *Top) waits() (all []*cycle.Wait, selected int) {
	if t.shown == nil {
		return nil, 0
	}
	ended := slices.Clone(t.shown.Ended)
	slices.Reverse(ended)
	if l := t.shown.Listing; l != nil {
		all = slices.DeleteFunc(slices.Clone(l.Requests), hasEnded(ended))
	}
	all = slices.DeleteFunc(append(all, ended...), func(w *cycle.Wait) bool {
		return !t.passes(w.Title()) && !t.passes(w.Reason) && !slices.ContainsFunc(w.Owners, t.passes)
	})
	// Each listing has waits of its own, so the selection follows the name.
	isSelected := func(w *cycle.Wait) bool { return t.selectedWait != nil && w.Name == t.selectedWait.Name }
	if i := slices.Index(all, t.selectedWait); i >= 0 {
		return all, i
	}
	return all, max(slices.IndexFunc(all, isSelected), 0)
}

// hasEnded returns a test for the requests of a listing that have been bound since it was read.
func hasEnded(ended []*cycle.Wait) func(*cycle.Wait) bool {
	ends := map[string]time.Time{}
	for _, w := range slices.Backward(ended) {
		ends[w.Name] = w.Start.Add(w.Waited)
	}
	return func(listed *cycle.Wait) bool {
		end, found := ends[listed.Name]
		return found && end.After(listed.Start.Time)
	}
}

// list draws the lower list in so many lines.
func (t *Top) list(height int) []string {
	room := max(height-2, 1)
	if t.showsWaits {
		return t.waitList(room)
	}
	title := "Slow cycles, latest first"
	if t.reordered {
		title = "Slow cycles, slowest first"
	}
	cycles, selected := t.cycles()
	shown, at := visibleRows(cycles, selected, room)
	basis := "and the slowest of every " + cycle.SlowestPeriod.String() + ", slow or not"
	return t.drawList(title, basis, cycleTable(shown), at)
}

func (t *Top) waitList(room int) []string {
	h, basis := t.shown.Header, "what is pending is not known"
	if l := t.shown.Listing; l != nil {
		basis = count(l.Count()) + " pending at " + l.Time.Format(time.TimeOnly)
	}
	if len(t.shown.Ended) > 0 {
		basis += ", then " + words.Grouped(len(t.shown.Ended)) + " " + boundTerm(h) + ", latest first"
	}
	waits, selected := t.waits()
	shown, at := visibleRows(waits, selected, room)
	title := capitalized(requestTerm(h)) + " waits"
	return t.drawList(cycle.Printable(title), cycle.Printable(basis), waitTable(h, shown), at)
}

// visibleRows returns the rows that fit, and the place of the selected one among them.
func visibleRows[Row cycle.Cycle | cycle.Wait](rows []*Row, selected, room int) (visible []*Row, at int) {
	from := max(selected-room+1, 0)
	return rows[from:min(from+room, len(rows))], selected - from
}

func (t *Top) drawList(title, basis string, list *table, selected int) []string {
	s := t.screen()
	lines := s.columns(list, false)
	if at := selected + 1; at < len(lines) {
		lines[at] = s.paint(reversed, padRight(">"+lines[at][1:], t.width))
	}
	if len(list.Rows) == 0 && t.filter != "" {
		lines = append(lines, "  nothing matches the filter")
	}
	return append([]string{s.paint(bold, title) + s.paint(faint, gap+basis)}, lines...)
}
