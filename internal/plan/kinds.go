package plan

import (
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// kindOf returns the kind of a span's level and phase, and adds it to the plan if it is new.
// A kind's tier is the deepest among its spans.
func (b *builder) kindOf(s *profile.Span) cycle.KindID {
	p := b.plan
	i := slices.IndexFunc(p.Kinds, func(k cycle.Kind) bool { return k.Level == s.Level && k.Phase == s.Phase })
	if i >= 0 {
		return cycle.KindID(i)
	}
	kind := cycle.Kind{Level: s.Level, Phase: s.Phase}
	for _, other := range p.Profile.Spans {
		if other.Level == s.Level && other.Phase == s.Phase {
			kind.Tier = max(kind.Tier, other.Tier)
			namesCode := other.Name != nil && other.Name.IsOfCode()
			kind.NamesCode = kind.NamesCode || namesCode
			kind.Async = kind.Async || other.Joins == profile.Async
		}
	}
	p.Kinds = append(p.Kinds, kind)
	return cycle.KindID(len(p.Kinds) - 1)
}

// markPartialKinds marks the kinds of which some calls or names will go unseen. A kind
// that has no hook at all is added, so that its absence is not taken for no calls.
func (b *builder) markPartialKinds() {
	spans := b.plan.Profile.Spans
	for i := range spans {
		s := &spans[i]
		if !s.As.IsSpan() || s.Tier > b.Detail {
			continue
		}
		if b.missed[s] || b.unnamed[s] || b.lostNamingNote(s) {
			kind := b.kindOf(s)
			b.plan.Kinds[kind].Partial = true
		}
	}
}

// lostNamingNote reports whether a span with no name of its own may have been meant to get
// one from a note that cannot give it.
func (b *builder) lostNamingNote(s *profile.Span) bool {
	if s.Name != nil || s.As != profile.Timed {
		return false
	}
	p := b.plan.Profile
	for i := range p.Spans {
		note := &p.Spans[i]
		lost := b.missed[note] || b.unnamed[note]
		if note.As != profile.Note || note.Name == nil || !lost {
			continue
		}
		if len(note.From) == 0 || b.selects(note.From, []string{p.Qualify(s.Func)}) {
			return true
		}
	}
	return false
}
