package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkMeaning finds what is well formed, but would make a counter or a reason wrong.
func (p *Profile) checkMeaning() error {
	states, readsOthers := p.states()
	for _, failure := range p.Failures {
		if !readsOthers && !slices.Contains(states, failure) {
			text := "no span has the state " + failure + ", which failures lists"
			return mistakeAt(p.lines["failures"], text, choose(failure, states))
		}
	}
	for _, info := range slices.Sorted(maps.Keys(p.Reasons)) {
		if !strings.Contains(p.Reasons[info], "{n}") {
			text := fmt.Sprintf("the words for %q lack {n}", info)
			return mistakeAt(p.lines["reasons"], text, "put it where the number of nodes goes")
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
			return s.mistake("walks", "nothing says how many nodes it walks", "add offers: {count: EXPRESSION}")
		}
	}
	return nil
}

// canFail reports whether a span may have a state that is a failure.
func (p *Profile) canFail(s *Span) bool {
	states, readsOthers := p.statesOf(s)
	return len(p.Failures) > 0 && (readsOthers || slices.ContainsFunc(states, p.IsFailure))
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

// statesOf lists the states that a span may have, and says whether it reads others as text.
func (p *Profile) statesOf(s *Span) (states []string, readsOthers bool) {
	for _, o := range s.Outcomes {
		states = append(states, p.Enums[o.State.Enum]...)
		if o.State.Literal != "" {
			states = append(states, o.State.Literal)
		}
		if o.State.From != nil && o.State.Enum == "" {
			readsOthers = true
		}
	}
	return states, readsOthers
}
