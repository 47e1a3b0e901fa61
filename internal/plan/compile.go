package plan

import (
	"fmt"
	"slices"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A compiler gives each distinct expression of a span a slot.
type compiler struct {
	*builder
	scope
	hook *Hook
	// err is the first expression that did not fit.
	err error
	// lostTags says, by tag, why it is left out.
	lostTags map[string]error
}

// bareHook is a span's hook that reads nothing of the call.
func (b *builder) bareHook(s *profile.Span, fn gobin.Func) *Hook {
	h := &Hook{
		Span: s, Function: fn.Name, Shape: s.As, Level: s.Level, Phase: s.Phase, Tier: s.Tier, Joins: s.Joins, Root: s == b.root(), Waits: s.As == profile.Timed,
		Name: NoSlot, Key: NoSlot, Parent: NoSlot, Tries: NoSlot, Offers: NoSlot, Withholds: NoSlot, PlacedRequest: NoSlot, PlacedNode: NoSlot,
	}
	if s.Joins == profile.Worker {
		parent := value{start: insn.Piece{Loc: insn.Loc{Reg: b.file.Arch.G}, Size: 8}, hops: 1, size: 8}
		parent.path[0] = int32(b.plan.G.ParentGoID)
		h.Parent, h.values, h.Exprs = 0, []value{parent}, []string{"parent(g)"}
	}
	return h
}

// compileHook fails if an expression does not fit the function's frame. A name or
// an info that does not fit is only left out.
func (b *builder) compileHook(s *profile.Span, fn gobin.Func) (_ *Hook, lostTags map[string]error, _ error) {
	h := b.bareHook(s, fn)
	c := compiler{builder: b, hook: h, lostTags: map[string]error{}}
	if c.scope = newScope(typeFinder{file: b.file, profile: b.plan.Profile}, s, fn); c.scope.err != nil && s.Reads() {
		return nil, nil, c.scope.err
	}
	h.Trial, h.Walks, h.Counts = s.Trial, s.Walks, s.Counts()
	h.Name = c.tag("name", s.Name, NameBytes)
	h.Key, h.Tries, h.Withholds = c.slot(s.Key, 0), c.slot(s.Tries, 0), c.slot(s.Withholds, 0)
	if s.Offers != nil {
		h.Offers, h.Rest = c.slot(s.Offers.Count, 0), s.Offers.Rest
	}
	if s.Places != nil {
		h.PlacedRequest, h.PlacedNode = c.slot(s.Places.Request, NameBytes), c.slot(s.Places.Node, NameBytes)
	}
	for _, o := range s.Outcomes {
		h.Outcomes = append(h.Outcomes, c.outcome(o))
	}
	h.Waits = h.Waits || slices.ContainsFunc(h.values, func(v value) bool { return v.result })
	return h, c.lostTags, c.err
}

func (c *compiler) outcome(o profile.Outcome) Outcome {
	out := Outcome{
		State: Text{Literal: o.State.Literal, Enum: c.plan.Profile.Enums[o.State.Enum]},
		Info:  Text{Literal: o.Info.Literal, Enum: c.plan.Profile.Enums[o.Info.Enum]},
		Drop:  o.Drop, Inherit: profile.Child(o.Inherit), Explain: profile.Child(o.Explain),
	}
	out.State.Slot = c.slot(o.State.From, textUnless(out.State.Enum != nil, NameBytes))
	out.Info.Slot = c.tag("info", o.Info.From, textUnless(out.Info.Enum != nil, MessageBytes))
	for _, cond := range o.When {
		out.When = append(out.When, Condition{cond, c.slot(&cond.Value, textUnless(!cond.IsText, NameBytes))})
	}
	if o.Counts != nil {
		out.Counts, out.Fit, out.Refused = true, c.slot(o.Counts.Fit, 0), c.slot(o.Counts.Refused, 0)
	}
	return out
}

// textUnless returns the capacity of a text, or that of a number, which is 0.
func textUnless(number bool, capacity int) int {
	if number {
		return 0
	}
	return capacity
}

// tag is like slot, but the span stands without it.
func (c *compiler) tag(name string, e *profile.Expr, capacity int) Slot {
	if c.err != nil {
		return NoSlot
	}
	before := *c.hook
	slot := c.slot(e, capacity)
	if c.err != nil {
		*c.hook, c.lostTags[name], c.err = before, c.err, nil
	}
	return slot
}

// slot resolves an expression as text of up to capacity bytes or, if that is 0,
// as a number.
func (c *compiler) slot(e *profile.Expr, capacity int) Slot {
	if e == nil || c.err != nil {
		return NoSlot
	}
	var parts []Part
	for i := range e.Terms {
		part := Part{Literal: e.Terms[i].Literal, Slot: NoSlot}
		if e.Terms[i].Root != "" && c.err == nil {
			part.Slot = c.term(&e.Terms[i], capacity)
		}
		parts = append(parts, part)
	}
	slot := parts[0].Slot
	if len(parts) > 1 && c.wantsText(capacity) {
		slot = c.formula(Formula{Parts: parts}, e.String(), capacity)
	}
	if c.err != nil {
		c.err = fmt.Errorf("%s: %w", e, c.err)
		return NoSlot
	}
	return slot
}

func (c *compiler) wantsText(capacity int) bool {
	if capacity == 0 && c.err == nil {
		c.err = fmt.Errorf("it is a string where %s is needed", aNumber)
	}
	return c.err == nil
}

func (c *compiler) term(t *profile.Term, capacity int) Slot {
	p, err := c.follow(t)
	if c.err = err; err != nil {
		return NoSlot
	}
	var f Formula
	for _, check := range p.checks {
		check.guard.Slot = c.read(check.of, 0)
		f.Guards = append(f.Guards, check.guard)
	}
	if t.Method == "" {
		slot := c.read(p, capacity)
		if f.Parts = []Part{{Slot: slot}}; f.Guards == nil {
			return slot
		}
		return c.formula(f, p.text, capacity)
	}
	f.Parts = []Part{{Slot: c.read(p, 0), ByType: true, constants: c.constantsOf(t.Method)}}
	if c.wantsText(capacity) && len(f.Parts[0].constants) == 0 {
		c.err = fmt.Errorf("no type has a method %s", t.Method)
	}
	return c.formula(f, p.text+"."+t.Method+"()", capacity)
}

func (b *builder) constantsOf(method string) map[gobin.Hash]string {
	if b.constants[method] == nil {
		b.constants[method] = b.file.ConstantMethods(method)
	}
	return b.constants[method]
}

func (c *compiler) read(p path, capacity int) Slot {
	if c.err != nil {
		return NoSlot
	}
	var v value
	v, c.err = p.value(capacity)
	slot, _ := c.add(v, p.text)
	return slot
}

func (c *compiler) formula(f Formula, text string, capacity int) Slot {
	if c.err != nil {
		return NoSlot
	}
	for _, part := range f.Parts {
		f.Late = f.Late || part.Slot != NoSlot && c.hook.values[part.Slot].result
	}
	var isNew bool
	if f.Slot, isNew = c.add(value{formula: text, capacity: capacity, result: f.Late}, text); isNew {
		c.hook.Formulas = append(c.hook.Formulas, f)
	}
	return f.Slot
}

func (c *compiler) add(v value, text string) (_ Slot, isNew bool) {
	h := c.hook
	i := slices.Index(h.values, v)
	switch {
	case c.err != nil:
		return NoSlot, false
	case i >= 0:
		return Slot(i), false
	case len(h.values) == MaxValues:
		c.err = fmt.Errorf("the span needs more than %d values", MaxValues)
		return NoSlot, false
	case v.signed:
		h.Signed[len(h.values)] = uint8(v.size)
	}
	h.values, h.Exprs = append(h.values, v), append(h.Exprs, text)
	return Slot(len(h.values) - 1), true
}
