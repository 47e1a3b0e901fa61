package analyze

import (
	"math/rand/v2"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Filter is an output that passes on only some of a recording's cycles.
type Filter struct {
	cycle.Output
	judge
	// number, if not nil, is the only one that passes.
	number *uint64
	start  cycle.Time
	// passed holds the latest cycles that did, each in the place that its number gives it.
	passed map[uint64]uint64
}

// NewFilter returns a filter. With no rule, it passes all that the number does.
func NewFilter(r Rules, number *uint64, to cycle.Output) *Filter {
	r.All = r.All || r.IsDefault()
	return &Filter{Output: to, judge: judge{rules: r, random: rand.New(rand.NewPCG(1, 1))}, number: number, passed: map[uint64]uint64{}}
}

// Header says how the cycles were chosen.
func (f *Filter) Header(h *cycle.Header) error {
	filtered := *h
	switch f.start = h.Start; {
	case f.number != nil, !f.rules.All && h.Filter != nil:
		filtered.Filter = &cycle.Keep{}
	case !f.rules.All:
		filtered.Filter = new(cycle.Keep(f.rules))
	}
	return f.Output.Header(&filtered)
}

// Cycle implements cycle.Output.
func (f *Filter) Cycle(c *cycle.Cycle) error {
	figures := cycle.Figures{Duration: c.Duration, Detail: c.Detail, Failed: c.Root.Failed, Matched: matches(f.rules.Matches, c.Root)}
	if f.number != nil && *f.number != c.Number || !f.accepts(&figures, max(c.Start.Sub(f.start.Time), 0)) {
		return nil
	}
	f.passed[c.Number%remembered] = c.Number
	return f.Output.Cycle(c)
}

// Async implements cycle.Output.
func (f *Filter) Async(a *cycle.Async) error {
	if n, ok := f.passed[a.Number%remembered]; (!ok || n != a.Number) && (!f.rules.All || f.number != nil) {
		return nil
	}
	return f.Output.Async(a)
}

// Stuck passes any rule, as it does while tracing.
func (f *Filter) Stuck(s *cycle.Stuck) error {
	if f.number != nil && (s.Number == nil || *s.Number != *f.number) {
		return nil
	}
	return f.Output.Stuck(s)
}

func matches(all []cycle.Match, root *cycle.Span) bool {
	for i := range all {
		for s := range root.All() {
			tags := s.Tags
			if all[i].Selects(&tags) || slices.ContainsFunc(s.Names, func(name string) bool { tags.Name = name; return all[i].Selects(&tags) }) {
				return true
			}
		}
	}
	return false
}
