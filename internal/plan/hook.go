package plan

import (
	"fmt"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A Slot is an index into the values that are read of one call.
type Slot int8

// NoSlot stands for a value that is not read.
const NoSlot Slot = -1

// A Hook is one of the profile's spans, with its expressions turned into slots.
type Hook struct {
	// Function is the full name of what is probed.
	Function string
	Shape    profile.Shape
	Level    string
	Phase    string
	Tier     cycle.Tier
	Kind     cycle.KindID
	Root     bool
	// Waits is set if the call is finished at its return, not at its entry.
	Waits bool

	Name     Slot
	Outcomes []Outcome

	Tries, Offers, Withholds  Slot
	PlacedRequest, PlacedNode Slot
	Trial                     bool
	Walks                     profile.Walk
	Rest                      string // words for offers that were not tried

	// Exprs holds, by slot, the expression that gives it.
	Exprs []string
	// Signed says, by slot, how many bytes wide a signed integer is.
	Signed [MaxValues]uint8
	values []value
}

// An Outcome is a profile.Outcome with slots for expressions.
type Outcome struct {
	When             []Condition
	State, Info      Text
	Inherit, Explain profile.Child
	Drop             bool
}

// A Condition is a profile.Condition on a slot.
type Condition struct {
	profile.Condition
	Slot Slot
}

// Text is fixed words, or the text in a slot, or the name of the number in one.
type Text struct {
	Literal string
	Slot    Slot
	Enum    []string
}

// hookCompiler gives each distinct expression of a span a slot.
type hookCompiler struct {
	profile *profile.Profile
	hook    *Hook
	scope   scope
	err     error
}

// compileHook fails if an expression does not fit the function's frame. A name
// that does not fit is only left out, and reported as nameErr.
func compileHook(p *profile.Profile, s *profile.Span, fn gobin.Func, in scope) (h *Hook, nameErr, err error) {
	h = &Hook{
		Function: fn.Name, Shape: s.As, Level: s.Level, Phase: s.Phase, Tier: s.Tier, Trial: s.Trial, Walks: s.Walks,
		Offers: NoSlot, PlacedRequest: NoSlot, PlacedNode: NoSlot,
	}
	c := hookCompiler{profile: p, hook: h, scope: in}
	h.Name = c.slot(s.Name, NameBytes)
	nameErr, c.err = c.err, nil

	h.Tries, h.Withholds = c.slot(s.Tries, 0), c.slot(s.Withholds, 0)
	if s.Offers != nil {
		h.Offers, h.Rest = c.slot(&s.Offers.Count, 0), s.Offers.Rest
	}
	if s.Places != nil {
		h.PlacedRequest, h.PlacedNode = c.slot(&s.Places.Request, NameBytes), c.slot(&s.Places.Node, NameBytes)
	}
	for _, o := range s.Outcomes {
		h.Outcomes = append(h.Outcomes, c.outcome(o))
	}
	h.Waits = s.As == profile.Timed || slices.ContainsFunc(h.values, func(v value) bool { return v.result })
	return h, nameErr, c.err
}

func (c *hookCompiler) outcome(o profile.Outcome) Outcome {
	out := Outcome{State: c.text(o.State), Info: c.text(o.Info), Inherit: o.Inherit, Explain: o.Explain, Drop: o.Drop}
	for _, cond := range o.When {
		capacity := 0
		if cond.IsText {
			capacity = NameBytes
		}
		out.When = append(out.When, Condition{cond, c.slot(&cond.Value, capacity)})
	}
	return out
}

func (c *hookCompiler) text(t profile.Text) Text {
	if t.Enum != "" {
		return Text{Slot: c.slot(t.From, 0), Enum: c.profile.Enums[t.Enum]}
	}
	return Text{Literal: t.Literal, Slot: c.slot(t.From, MessageBytes)}
}

// slot resolves an expression as text of up to capacity bytes or, if that is 0,
// as a number.
func (c *hookCompiler) slot(e *profile.Expr, capacity int) Slot {
	if e == nil || c.err != nil {
		return NoSlot
	}
	v, err := c.scope.resolve(e, capacity)
	if err != nil {
		c.err = fmt.Errorf("%s: %w", e, err)
		return NoSlot
	}
	i := slices.Index(c.hook.values, v)
	if i < 0 {
		if i = len(c.hook.values); i == MaxValues {
			c.err = fmt.Errorf("it reads more than %d values", MaxValues)
			return NoSlot
		}
		c.hook.values, c.hook.Exprs = append(c.hook.values, v), append(c.hook.Exprs, e.String())
		if v.signed {
			c.hook.Signed[i] = uint8(v.size)
		}
	}
	return Slot(i)
}
