package profile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// maxSpans is ten times what a built-in profile needs.
const maxSpans = 512

func (p *Profile) check() error {
	switch {
	case p.Name == "":
		return errors.New("it has no name")
	case len(p.Spans) == 0 || len(p.Spans) > maxSpans:
		return fmt.Errorf("it must have 1 to %d spans, the root first", maxSpans)
	}
	unclaimed := map[string]bool{}
	for i := range p.Spans {
		s := &p.Spans[i]
		if s.As == "" {
			s.As = Timed
		}
		err := p.checkSpan(s, i == 0)
		if len(s.From) == 0 {
			if unclaimed[p.Qualify(s.Func)] {
				err = errors.New("another span takes the same calls: give one of them a from")
			}
			unclaimed[p.Qualify(s.Func)] = true
		}
		if err != nil {
			return fmt.Errorf("span %d (%s): %w", i+1, s.Func, err)
		}
	}
	return nil
}

func (p *Profile) checkSpan(s *Span, root bool) error {
	switch {
	case s.Func == "":
		return errors.New("it has no func")
	case !slices.Contains([]Shape{Timed, Mark, Fallback, Note}, s.As):
		return fmt.Errorf("as: %q is not span, mark, fallback or note", s.As)
	case !slices.Contains([]Walk{"", WalkAll, WalkOne}, s.Walks):
		return fmt.Errorf("walks: %q is not all or one", s.Walks)
	case root && (s.Tier != cycle.TierCycle || s.As != Timed):
		return errors.New("the first span is the root: it must be a timed span of the tier cycle")
	case !root && s.Tier == cycle.TierCycle:
		return errors.New("its tier must be object or node")
	case (s.Level == "") != (s.As == Note):
		return errors.New("a span needs a level, and a note has none")
	case (s.As == Mark || s.As == Fallback) && slices.ContainsFunc(s.Exprs(), func(e *Expr) bool { return e.Source == Result }):
		return errors.New("a mark is made at the call, so it cannot read a result")
	}
	for _, o := range s.Outcomes {
		if err := p.checkOutcome(o); err != nil {
			return err
		}
	}
	return nil
}

func (p *Profile) checkOutcome(o Outcome) error {
	for _, t := range []Text{o.State, o.Info} {
		if t.Enum != "" && p.Enums[t.Enum] == nil {
			return fmt.Errorf("enum: %q is not listed under enums", t.Enum)
		}
	}
	switch {
	case !slices.Contains([]Child{"", First, Last}, o.Inherit):
		return fmt.Errorf("inherit: %q is not first or last", o.Inherit)
	case !slices.Contains([]Child{"", Last, Trials}, o.Explain):
		return fmt.Errorf("explain: %q is not last or trials", o.Explain)
	case o.Inherit != "" && len(p.Failures) == 0:
		return errors.New("inherit needs the profile to list its failures")
	}
	return nil
}

// Exprs lists every expression of the span.
func (s *Span) Exprs() []*Expr {
	exprs := []*Expr{s.Name, s.Tries, s.Withholds}
	if s.Places != nil {
		exprs = append(exprs, &s.Places.Request, &s.Places.Node)
	}
	if s.Offers != nil {
		exprs = append(exprs, &s.Offers.Count)
	}
	for _, o := range s.Outcomes {
		exprs = append(exprs, o.State.From, o.Info.From)
		for i := range o.When {
			exprs = append(exprs, &o.When[i].Value)
		}
	}
	return slices.DeleteFunc(exprs, func(e *Expr) bool { return e == nil })
}
