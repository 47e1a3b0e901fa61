package profile

import (
	"maps"
	"slices"
	"strings"
)

// checkMeaning finds what is well formed, but would make a counter or a reason wrong.
func (p *Profile) checkMeaning() error {
	all, open := p.states()
	for _, failure := range p.Failures {
		if !open && !slices.Contains(all, failure) {
			return mistakeAt(p.lines["failures"], "no span has the state %s, which failures lists\n%s", failure, choose(failure, all))
		}
	}
	for _, info := range slices.Sorted(maps.Keys(p.Reasons)) {
		if !strings.Contains(p.Reasons[info], "{n}") {
			return mistakeAt(p.lines["reasons"], "the words for %q lack {n}\nput it where the number of nodes goes", info)
		}
	}
	offered := slices.ContainsFunc(p.Spans, func(s Span) bool { return s.Offers != nil && s.Walks == "" })
	for i := range p.Spans {
		s := &p.Spans[i]
		if states, read := p.statesOf(s); s.Trial && (len(p.Failures) == 0 || !read && !slices.ContainsFunc(states, p.IsFailure)) {
			return s.mistake("trial", "this trial can never fail, so no node would count as rejected\ngive it an outcome whose state is listed under failures")
		}
		if s.Walks == WalkAll && s.Offers == nil && !offered {
			return s.mistake("walks", "nothing says how many nodes it walks\nadd offers: {count: EXPRESSION}")
		}
	}
	return nil
}

// states lists the states that the spans may have, and says whether any reads others as text.
func (p *Profile) states() (all []string, readsOthers bool) {
	for i := range p.Spans {
		states, reads := p.statesOf(&p.Spans[i])
		all = append(all, states...)
		readsOthers = readsOthers || reads
	}
	return slices.Compact(slices.Sorted(slices.Values(all))), readsOthers
}

// statesOf lists the states that a span may have, and says whether it reads others.
func (p *Profile) statesOf(s *Span) (states []string, read bool) {
	for _, o := range s.Outcomes {
		if states = append(states, p.Enums[o.State.Enum]...); o.State.Literal != "" {
			states = append(states, o.State.Literal)
		}
		read = read || o.State.From != nil && o.State.Enum == ""
	}
	return states, read
}
