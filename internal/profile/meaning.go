package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkMeaning finds what is well formed, but would make a counter or a reason wrong.
func (p *Profile) checkMeaning() error {
	states, hasDynamicStates := p.states()
	for _, failure := range p.Failures {
		if !hasDynamicStates && !slices.Contains(states, failure) {
			text := "failures lists the state " + failure + ", but no span has that state"
			return mistakeAt(p.lines["failures"], text, suggestName(failure, states))
		}
	}
	for _, info := range slices.Sorted(maps.Keys(p.Reasons)) {
		if !strings.Contains(p.Reasons[info], "{n}") {
			text := fmt.Sprintf("reasons: the text for %q lacks {n}", info)
			return mistakeAt(p.lines["reasons"], text, "put {n} where the number of nodes goes")
		}
	}
	offered := slices.ContainsFunc(p.Spans, func(s Span) bool { return s.Offers != nil && s.Walks == "" })
	for i := range p.Spans {
		s := &p.Spans[i]
		if s.Trial && !p.canFail(s) {
			return s.mistake("trial", "this trial can never fail, so no node would count as rejected",
				"give it an outcome whose state is listed under failures")
		}
		if s.Walks == WalkAll && s.Offers == nil && !offered {
			return s.mistake("walks", "the span has walks: all, but no span says how many nodes there are to try",
				"add offers: {count: EXPRESSION}")
		}
	}
	return nil
}

// canFail reports whether a span may have a state that is a failure.
func (p *Profile) canFail(s *Span) bool {
	states, hasDynamicStates := p.statesOf(s)
	return len(p.Failures) > 0 && (hasDynamicStates || slices.ContainsFunc(states, p.IsFailure))
}

// states lists the states that the profile gives its spans. hasDynamicStates is set if some
// span reads its state as text from the scheduler, so that the list is not complete.
func (p *Profile) states() (all []string, hasDynamicStates bool) {
	for i := range p.Spans {
		states, reads := p.statesOf(&p.Spans[i])
		all = append(all, states...)
		hasDynamicStates = hasDynamicStates || reads
	}
	return slices.Compact(slices.Sorted(slices.Values(all))), hasDynamicStates
}

// statesOf is like states, for one span.
func (p *Profile) statesOf(s *Span) (states []string, hasDynamicStates bool) {
	for _, o := range s.Outcomes {
		states = append(states, p.Enums[o.State.Enum]...)
		if o.State.Literal != "" {
			states = append(states, o.State.Literal)
		}
		if o.State.From != nil && o.State.Enum == "" {
			hasDynamicStates = true
		}
	}
	return states, hasDynamicStates
}
