package profile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// maxSpans is ten times what a built-in profile needs.
const maxSpans = 512

// check fills in the defaults, and returns the first mistake that can be found without a binary.
func (p *Profile) check() error {
	switch {
	case p.Name == "":
		return mistakeAt(1, "the profile has no name", "add one, like name: my-scheduler")
	case len(p.Spans) == 0 || len(p.Spans) > maxSpans:
		return mistakeAt(1, fmt.Sprintf("the profile must have 1 to %d spans", maxSpans),
			"list them under spans, the root first")
	}
	p.Spans[0].Root = true
	for i := range p.Spans {
		p.Spans[i].As = cmp.Or(p.Spans[i].As, Timed)
	}
	taken := map[string]bool{}
	for i := range p.Spans {
		s := &p.Spans[i]
		err := cmp.Or(p.checkSpan(s), p.checkRoot(s), p.checkJoin(s), p.checkWithin(s), p.checkRequest(s),
			s.checkExprs(), p.checkOutcomes(s))
		if err != nil {
			return err
		}
		if len(s.From) == 0 && !s.isVersioned() {
			calls := p.callsOf(s)
			if taken[calls] {
				return s.mistake("func", "another span takes the same calls",
					"add from: to one of the two, and name the callers whose calls it should take")
			}
			taken[calls] = true
		}
	}
	return p.checkMeaning()
}

// isVersioned reports whether the span is only for some binaries.
func (s *Span) isVersioned() bool { return s.If != "" || s.Unless != "" }

// mistake returns an error at one of the span's keys or, if it lacks that key, at its start.
func (s *Span) mistake(key, text, fix string) error {
	return mistakeAt(cmp.Or(s.lines[key], s.Line), cmp.Or(s.Func, "a span")+": "+text, fix)
}

// callsOf returns a text that two spans share if they select the same calls.
func (p *Profile) callsOf(s *Span) string {
	names := slices.Concat([]string{s.Func, s.Calls}, s.From)
	for i, name := range names {
		names[i] = p.Qualify(name)
	}
	return strings.Join(names, " ")
}

func (p *Profile) checkRoot(s *Span) error {
	first := &p.Spans[0]
	isPlain := s.Joins == "" && s.Tier == cycle.TierCycle && s.As == Timed
	switch {
	case !s.Root && s.After != "":
		return s.mistake("after", "only a root span may have the key after", "leave out after")
	case !s.Root:
		return nil
	case s == first && (!isPlain || s.isVersioned()):
		return s.mistake("", "the first span is the root, whose call is the cycle",
			"leave out the keys tier, as, joins, if and unless")
	case !isPlain:
		return s.mistake("root", "each call of a root span is a whole cycle", "leave out the keys tier, as and joins")
	case s.Level != first.Level || s.Phase != first.Phase:
		return s.mistake("root", "all root spans must have the same level and phase",
			"give this span the level and the phase of the first span")
	case s.After != "" && len(s.From) > 0:
		return s.mistake("after", "a root span cannot have both after and from", "leave out from")
	default:
		return nil
	}
}

func (p *Profile) checkSpan(s *Span) error {
	switch {
	case s.Func == "":
		return s.mistake("", "the key func is missing",
			"add it; probe inspect BINARY --functions PATTERN lists the functions")
	case !s.Root && s.As != Event && s.lines["tier"] == 0:
		return s.mistake("", "the span has no tier",
			"add tier: node if the function runs once for each node, and otherwise tier: object")
	case s.Level == "" && s.As.IsSpan():
		return s.mistake("", "the span has no level", "add one, like level: job")
	case s.Level != "" && s.As == Note:
		return s.mistake("level", "a note is not shown as a span, so it has no level", "leave out level")
	case s.Places != nil && (s.Places.Request == nil || s.Places.Node == nil):
		return s.mistake("places", "places needs both a request and a node", "")
	case s.Offers != nil && s.Offers.Count == nil:
		return s.mistake("offers", "offers needs a count", "")
	default:
		return nil
	}
}

// StartsAsync reports whether async work may find its cycle by the span's key.
func (s *Span) StartsAsync() bool { return s.Key != nil && s.Joins != Async }

func (p *Profile) checkJoin(s *Span) error {
	hasStarter := slices.ContainsFunc(p.Spans, func(other Span) bool { return other.StartsAsync() })
	hasAsync := slices.ContainsFunc(p.Spans, func(other Span) bool { return other.Joins == Async })
	switch {
	case s.Joins != "" && s.As != Timed:
		return s.mistake("joins", "only a timed span can join a cycle", "leave out the key as")
	case s.Joins == Async && (s.Key == nil || !hasStarter):
		return s.mistake("joins", "async work needs a key, by which it is matched to its cycle",
			"add key: to this span, and to the root or the span that starts the work; both must read the same value")
	case s.StartsAsync() && !s.Root && !hasAsync:
		return s.mistake("key", "a key is only for async work, but no span has joins: async", "leave out key")
	default:
		return nil
	}
}

// checkWithin makes sure that a worker's within names a span that is armed whenever the worker is.
func (p *Profile) checkWithin(s *Span) error {
	if s.Within == "" {
		return nil
	}
	if s.Joins != Worker {
		return s.mistake("within", "only a worker may have the key within", "add joins: worker, or leave out within")
	}
	starters := p.Starters(s)
	if len(starters) == 0 {
		var others []string
		for _, other := range p.Spans {
			if other.As == Timed && other.Func != s.Func {
				others = append(others, other.Func)
			}
		}
		fix := suggestName(s.Within, distinct(others))
		return s.mistake("within", "no other timed span has the func "+s.Within, fix)
	}
	if slices.ContainsFunc(starters, func(starter *Span) bool { return starter.Tier > s.Tier }) {
		return s.mistake("within", s.Within+" has a deeper tier, so its calls would often go unseen",
			"give both spans the same tier")
	}
	return nil
}

// checkExprs makes sure that each expression can be read under every signature of the span.
func (s *Span) checkExprs() error {
	var signatures []*Signature
	for i := range s.Signature {
		signatures = append(signatures, &s.Signature[i])
	}
	if len(signatures) == 0 {
		signatures = []*Signature{nil}
	}
	exprs := s.exprs()
	for _, key := range slices.Sorted(maps.Keys(exprs)) {
		for _, e := range exprs[key] {
			for _, sig := range signatures {
				if text, fix := s.problemWith(key, e, sig); text != "" {
					return s.mistake(key, e.text+": "+text, fix)
				}
			}
		}
	}
	return nil
}

// problemWith says why the expression of a key cannot be read. The text is empty if it can.
func (s *Span) problemWith(key string, e *Expr, sig *Signature) (text, fix string) {
	for _, t := range e.Terms {
		from, index, ok := sig.Find(t.Root)
		switch {
		case t.Root == "":
		case t.Method == "Error" || t.Method == "String":
			return "a probe cannot call a method, so it cannot get this text",
				"read the field that holds the text, like err.(*errors.errorString).s"
		case slices.ContainsFunc(t.Steps, func(step Step) bool { return step.IsSearch() }):
			return "a probe cannot search a map or a slice", "use a search only in the expressions under state"
		case !ok && sig == nil:
			return "the span has no signature, so its values have no names",
				"add a signature, or start with receiver, arg0, arg1, … or result0, result1, …"
		case !ok:
			return "the signature has no " + t.Root, suggestName(t.Root, sig.names())
		case sig.isFloat(from, index):
			return "a probe cannot read a floating-point register", "read an integer, a bool, a pointer or a string"
		case from != Result && s.After != "":
			return "a span with the key after begins in mid-call, where the arguments can no longer be read",
				"read a result, or read the value in another span"
		case from == Result && (s.As == Mark || s.As == Fallback):
			return "a mark is made when the call begins, so it cannot read a result", "leave out the key as"
		case from == Result && key == "key" && !s.Root:
			return "the key is needed when the call begins, so it cannot be a result", "read it from an argument"
		}
	}
	return "", ""
}

// exprs lists every expression of the span, by the key that holds it.
func (s *Span) exprs() map[string][]*Expr {
	exprs := map[string][]*Expr{}
	add := func(key string, list ...*Expr) {
		exprs[key] = append(exprs[key], slices.DeleteFunc(list, func(e *Expr) bool { return e == nil })...)
	}
	if s.Name != nil && !s.Name.IsFixed() {
		add("name", &s.Name.Expr)
	}
	add("key", s.Key)
	add("alias", s.Alias)
	add("tries", s.Tries)
	add("withholds", s.Withholds)
	if s.Places != nil {
		add("places", s.Places.Request, s.Places.Node)
	}
	for i := range s.Exempt {
		add("exempt", &s.Exempt[i].Value)
	}
	if s.Offers != nil {
		add("offers", s.Offers.Count)
	}
	if r := s.Request; r != nil {
		add("request", r.Name, r.Attempts, r.Created, r.FirstQueued, r.Since)
	}
	if v := s.Victims; v != nil {
		add("victims", v.Count, v.Node)
		for i := range v.Names {
			add("victims", &v.Names[i])
		}
	}
	for _, o := range s.Outcomes {
		add("outcomes", o.State.From, o.Info.From)
		if o.Counts != nil {
			add("outcomes", o.Counts.Fit, o.Counts.Refused)
		}
		for i := range o.When {
			add("outcomes", &o.When[i].Value)
		}
	}
	return exprs
}

// Reads reports whether the span reads anything of its calls.
func (s *Span) Reads() bool {
	for _, list := range s.exprs() {
		if len(list) > 0 {
			return true
		}
	}
	return false
}

func (p *Profile) checkOutcomes(s *Span) error {
	for _, o := range s.Outcomes {
		for _, t := range []Text{o.State, o.Info} {
			if t.Enum != "" && p.Enums[t.Enum] == nil {
				enums := slices.Sorted(maps.Keys(p.Enums))
				return s.mistake("outcomes", t.Enum+" is not listed under enums", suggestName(t.Enum, enums))
			}
		}
		if o.Inherit != "" && len(p.Failures) == 0 {
			return s.mistake("outcomes", "inherit needs to know which states are failures", "list them under failures")
		}
		if o.Drop && (s.Root || s.Joins == Async) {
			return s.mistake("outcomes", "a root span or an async span cannot be dropped", "leave out drop")
		}
	}
	return nil
}
