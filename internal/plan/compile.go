package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A compiler gives each distinct expression of a span a slot.
type compiler struct {
	*builder
	scope
	hook *Hook
	// err is the error of the first expression that did not fit.
	err error
	// lostTags says, by tag, why it is left out.
	lostTags map[string]error
}

// timingHook returns a hook that only times a span's calls, and reads none of their values.
func (b *builder) timingHook(s *profile.Span, fn gobin.Func) *Hook {
	// Cycles carry the name. It is cloned so that they do not keep the binary's whole function table alive.
	name := strings.Clone(strings.ToValidUTF8(fn.Name, "\uFFFD"))
	h := &Hook{
		Span: s, Function: name, Shape: s.As, Level: s.Level, Phase: s.Phase, Tier: s.Tier, Joins: s.Joins,
		Root: s.Root, Waits: s.As == profile.Timed,
		Name: NoSlot, Key: NoSlot, Parent: NoSlot, Tries: NoSlot, Offers: NoSlot, Withholds: NoSlot,
		PlacedRequest: NoSlot, PlacedNode: NoSlot, Alias: NoSlot,
	}
	if s.Joins == profile.Worker {
		parent := value{start: insn.Piece{Loc: insn.Loc{Reg: b.file.Arch.G}, Size: 8}, hops: 1, size: 8}
		parent.path[0] = int32(b.plan.G.ParentGoID)
		h.Parent = 0
		h.values = []value{parent}
		h.Exprs = []string{"parent(g)"}
	}
	return h
}

// compileHook fails if an expression does not fit the function's frame. A name or
// an info that does not fit is only left out.
func (b *builder) compileHook(s *profile.Span, fn gobin.Func) (_ *Hook, lostTags map[string]error, _ error) {
	h := b.timingHook(s, fn)
	c := compiler{builder: b, hook: h, lostTags: map[string]error{}}
	c.scope = newScope(b.types(), s.Signature, fn)
	if c.scope.err != nil && s.Reads() {
		return nil, nil, c.scope.err
	}
	h.Trial = s.Trial
	h.Walks = s.Walks
	h.Counts = s.Counts()
	if s.Name != nil {
		h.Name = c.tag("name", &s.Name.Expr, needName)
	}
	h.Key = c.slot(s.Key, needIdentity)
	h.Tries = c.slot(s.Tries, needIdentity)
	h.Exempt = c.conditions(s.Exempt)
	h.Withholds = c.slot(s.Withholds, needInteger)
	if s.Offers != nil {
		h.Offers = c.slot(s.Offers.Count, needInteger)
		h.Rest = s.Offers.Rest
	}
	if s.Places != nil {
		h.PlacedRequest = c.slot(s.Places.Request, needName)
		h.PlacedNode = c.slot(s.Places.Node, needName)
	}
	for _, o := range s.Outcomes {
		h.Outcomes = append(h.Outcomes, c.outcome(o))
	}
	h.Request = c.request(s.Request)
	h.Victims = c.victims(s.Victims)
	h.Alias = c.slot(s.Alias, needName)
	if s.As == profile.Event && s.Request != nil && h.Request == nil {
		c.err = cmp.Or(c.err, c.lostTags["request"])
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
	out.State.Slot = c.slot(o.State.From, out.State.need(needName))
	out.Info.Slot = c.tag("info", o.Info.From, out.Info.need(needMessage))
	out.When = c.conditions(o.When)
	if o.Counts != nil {
		out.Counts = true
		out.Fit = c.slot(o.Counts.Fit, needInteger)
		out.Refused = c.slot(o.Counts.Refused, needInteger)
	}
	return out
}

func (c *compiler) conditions(all profile.Conditions) (compiled []Condition) {
	for _, cond := range all {
		compiled = append(compiled, Condition{cond, c.slot(&cond.Value, need{cond.Kind, NameBytes})})
	}
	return compiled
}

// need returns what the text's expression must give, which is an integer if the text has an enum.
func (t *Text) need(otherwise need) need {
	if t.Enum != nil {
		return needInteger
	}
	return otherwise
}

// tag is like slot, but an expression that does not fit is only noted in lostTags.
func (c *compiler) tag(name string, e *profile.Expr, n need) Slot {
	if c.err != nil {
		return NoSlot
	}
	before := *c.hook
	slot := c.slot(e, n)
	if c.err != nil {
		*c.hook = before
		c.lostTags[name] = c.err
		c.err = nil
	}
	return slot
}

// slot compiles an expression, which may be nil. If it does not fit, c.err says why.
func (c *compiler) slot(e *profile.Expr, n need) Slot {
	if e == nil || c.err != nil {
		return NoSlot
	}
	var parts []Part
	for i := range e.Terms {
		part := Part{Literal: e.Terms[i].Literal, Slot: NoSlot}
		if e.Terms[i].Root != "" && c.err == nil {
			part.Slot = c.term(&e.Terms[i], n)
		}
		parts = append(parts, part)
	}
	slot := parts[0].Slot
	if (len(parts) > 1 || e.IsFixed()) && c.wantsText(n) {
		slot = c.formula(Formula{Parts: parts}, e.String(), n)
	}
	if c.err != nil {
		c.err = fmt.Errorf("%s: %w", e, c.err)
		return NoSlot
	}
	return slot
}

// wantsText reports whether a string meets a need. If it does not, c.err says so.
func (c *compiler) wantsText(n need) bool {
	if n.kind != "" && n.kind != profile.String && c.err == nil {
		c.err = fmt.Errorf("it is a string where %s is needed", n.kind)
	}
	return c.err == nil
}

func (c *compiler) term(t *profile.Term, n need) Slot {
	p, err := c.follow(t)
	if err != nil {
		c.err = err
		return NoSlot
	}
	if t.Method == "" {
		return c.guarded(p, n)
	}
	f := c.guardsOf(p)
	f.Parts = []Part{c.method(p, t.Method)}
	if !c.wantsText(n) {
		return NoSlot
	}
	return c.formula(f, p.text+"."+t.Method+"()", n)
}

// guardsOf returns a formula that has a path's checks, and no parts yet.
func (c *compiler) guardsOf(p path) Formula {
	f := Formula{Late: p.result}
	for _, check := range p.checks {
		check.guard.Slot = c.read(check.of, needInteger)
		f.Guards = append(f.Guards, check.guard)
	}
	return f
}

// guarded returns a slot with what a path leads to, if its checks hold.
func (c *compiler) guarded(p path, n need) Slot {
	f := c.guardsOf(p)
	slot := c.read(p, n)
	if f.Guards == nil {
		return slot
	}
	f.Parts = []Part{{Slot: slot}}
	return c.formula(f, p.text, n)
}

// method returns the constant that a method returns. For an interface, it returns a part
// that looks the constant up by the dynamic type.
func (c *compiler) method(p path, name string) Part {
	part := Part{Slot: NoSlot, constants: c.constantsOf(name)}
	if dynamic, err := p.dynamicType(); err == nil {
		part.Slot = c.read(dynamic, needInteger)
		part.ByType = true
	} else if _, hash, err := c.file.NamedType(p.to.Name); err == nil {
		part.Literal = part.constants[hash]
	}
	answered := len(part.constants) > 0 && (part.ByType || part.Literal != "")
	if c.err == nil && !answered {
		c.err = fmt.Errorf("the binary has no method %s for %s", name, p.to.Name)
	}
	return part
}

func (b *builder) constantsOf(method string) map[gobin.Hash]string {
	if b.constants[method] == nil {
		b.constants[method] = b.file.ConstantMethods(method)
	}
	return b.constants[method]
}

func (c *compiler) read(p path, n need) Slot {
	if c.err != nil {
		return NoSlot
	}
	var v value
	v, c.err = p.value(n)
	slot, _ := c.add(v, p.text)
	return slot
}

func (c *compiler) formula(f Formula, text string, n need) Slot {
	if c.err != nil {
		return NoSlot
	}
	for _, part := range f.Parts {
		if part.Slot != NoSlot && c.hook.values[part.Slot].result {
			f.Late = true
		}
	}
	slot, isNew := c.add(value{formula: text, capacity: n.capacity, result: f.Late}, text)
	if isNew {
		f.Slot = slot
		c.hook.Formulas = append(c.hook.Formulas, f)
	}
	return slot
}

// add returns the slot of a value. Equal values share one.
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
	h.values = append(h.values, v)
	h.Exprs = append(h.Exprs, text)
	return Slot(len(h.values) - 1), true
}
