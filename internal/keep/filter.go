package keep

import (
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Filter is an output that passes on only some of a recording's cycles.
type Filter struct {
	cycle.Output
	selector selector
	// number, if not nil, is that of the only cycle that passes.
	number *uint64
	start  cycle.Time
	// passed holds the numbers of the latest cycles that did, by their remainder.
	passed map[uint64]uint64
}

// NewFilter returns a filter. With no rule and no number, it passes everything.
func NewFilter(rules cycle.Keep, number *uint64, to cycle.Output) *Filter {
	rules.All = rules.All || rules.IsDefault()
	return &Filter{Output: to, selector: newSelector(rules, 1), number: number, passed: map[uint64]uint64{}}
}

// Header notes in the header how the cycles were chosen.
func (f *Filter) Header(h *cycle.Header) error {
	f.start = h.Start
	filtered := *h
	rules := f.selector.rules
	switch {
	case f.number != nil, !rules.All && h.Filter != nil:
		filtered.Filter = &cycle.Keep{}
	case !rules.All:
		filtered.Filter = &rules
	}
	return f.Output.Header(&filtered)
}

// Cycle implements cycle.Output.
func (f *Filter) Cycle(c *cycle.Cycle) error {
	if f.number != nil && *f.number != c.Number {
		return nil
	}
	stats := cycle.Stats{Duration: c.Duration, Detail: c.Detail, Failed: c.Root.Failed}
	for i := range f.selector.rules.Matches {
		stats.Matched = stats.Matched || matches(&f.selector.rules.Matches[i], c)
	}
	if !f.selector.accepts(&stats, max(c.Start.Sub(f.start.Time), 0)) {
		return nil
	}
	f.passed[c.Number%rememberedCycles] = c.Number
	return f.Output.Cycle(c)
}

// Async passes the work of a cycle that passed.
func (f *Filter) Async(a *cycle.Async) error {
	passesEverything := f.selector.rules.All && f.number == nil
	number, known := f.passed[a.Number%rememberedCycles]
	if passesEverything || known && number == a.Number {
		return f.Output.Async(a)
	}
	return nil
}

// Wait passes on the waits that the rules would have kept. A filter for one cycle number passes none.
func (f *Filter) Wait(w *cycle.Wait) error {
	rules := f.selector.rules
	rules.All = rules.All && rules.SlowWait == nil
	if f.number != nil || !wantsWait(&rules, w) {
		return nil
	}
	return f.Output.Wait(w)
}

// Overdue passes on every report, unless the filter is for one cycle number.
func (f *Filter) Overdue(b *cycle.OpenBindings) error {
	if f.number != nil {
		return nil
	}
	return f.Output.Overdue(b)
}

// Listing passes on every listing, unless the filter is for one cycle number.
func (f *Filter) Listing(l *cycle.Listing) error {
	if f.number != nil {
		return nil
	}
	return f.Output.Listing(l)
}

// Stuck passes on a report whatever the rules are, as tracing does. A filter for one cycle number
// passes only the reports on that cycle.
func (f *Filter) Stuck(s *cycle.Stuck) error {
	if f.number != nil && (s.Number == nil || *s.Number != *f.number) {
		return nil
	}
	return f.Output.Stuck(s)
}

// matches reports whether a match selects one of a cycle's placements or spans.
func matches(m *cycle.Match, c *cycle.Cycle) bool {
	for i := range c.Placements {
		if m.SelectsPlacement(&c.Placements[i]) {
			return true
		}
	}
	for s := range c.Root.All() {
		tags := s.Tags
		if m.Selects(&tags) {
			return true
		}
		for _, name := range s.Names {
			tags.Name = name
			if m.Selects(&tags) {
				return true
			}
		}
	}
	return false
}
