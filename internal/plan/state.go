package plan

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A State is what a profile names of a scheduler's memory, with this binary's offsets.
type State struct {
	// Roots are the entries of the methods whose receiver is the first variable of a walk.
	Roots []insn.Addr
	Lists []*RequestList
	// Holds has the lists of what keeps room without waiting, such as reservations.
	Holds    []*RequestList
	Channels []Channel
	Layout   gobin.ChannelLayout
	// Gaps is not empty if a list was left out. Warnings say why any list or channel was left out.
	Gaps     cycle.Gaps
	Warnings []string
}

// A RequestList is a profile.RequestList for one binary.
type RequestList struct {
	Status cycle.Status
	Holds  *profile.Holds
	// Call is the name of the function at the entries in Calls. If it is set, the first variable
	// is the arguments of one open call, and otherwise the root.
	Call  string
	Calls []insn.Addr
	// Walk gives the further variables, in order.
	Walk []Variable
	// Length is nil unless its requests are the elements of one collection. Reading it needs
	// only the variables that come before that collection.
	Length *Access

	Key, Name, Node             *Phrase
	Alias, Owners               []*Phrase
	Attempts, Priority          *Access
	Created, FirstQueued, Since *Access
	Rules                       []Rule
	// Causes holds, for each cause in order, the entries of the functions that mean it.
	Causes []Cause
	// Reads lists every expression that is read for it.
	Reads []string
}

// A Variable is one value, or each element of a collection in turn. Either Is or In is set.
type Variable struct {
	Is   *Access
	In   *Collection
	When []Comparison
}

// A Rule is a profile.Rule for one binary. Its Status is the list's, unless it gives another.
type Rule struct {
	When   []Comparison
	Until  *Access
	Status cycle.Status
	Reason *Phrase
}

// A Cause is what a binding waits for while one of some functions is on its stack.
type Cause struct {
	Cause     cycle.BindingCause
	Functions map[insn.Addr]bool
}

// A Channel is a profile.Channel for one binary.
type Channel struct {
	Name, Carries string
	Is            *Access
	// Readers names the functions that take its events.
	Readers []string
	Read    string
}

// buildState returns nil if the profile has no state.
func (b *builder) buildState() *State {
	declared := &b.plan.Profile.State
	if len(declared.Lists)+len(declared.Channels) == 0 {
		return nil
	}
	s := &State{}
	root, err := b.findRoots(s)
	if err != nil {
		s.Gaps = cycle.NotPlanned
		s.Warnings = []string{fmt.Sprintf("what waits in the scheduler cannot be read: %v", err)}
		return s
	}
	for i := range declared.Lists {
		if l := &declared.Lists[i]; b.isFor(l.Versions) {
			b.addList(s, root, l)
		}
	}
	for i := range declared.Channels {
		if c := &declared.Channels[i]; b.isFor(c.Versions) {
			b.addChannel(s, root, c)
		}
	}
	return s
}

func (b *builder) isFor(v profile.Versions) bool { return isFor(b.file, b.plan.Profile, v) }

func (b *builder) types() typeFinder { return typeFinder{file: b.file, profile: b.plan.Profile} }

// findRoots adds the methods that state.root names to s, and returns the type of their receiver.
func (b *builder) findRoots(s *State) (*gobin.Type, error) {
	names := b.plan.Profile.State.Root
	receiver := ""
	for _, name := range names {
		for _, fn := range b.file.Match(b.pattern(name)) {
			receiver = cmp.Or(receiver, fn.Receiver())
			if receiver == "" || fn.Receiver() != receiver || receiver[0] != '*' {
				const format = "state.root %s must be a method with a pointer receiver, " +
					"of the same type as any other root"
				return nil, fmt.Errorf(format, name)
			}
			if err := b.checkReceiverComesFirst(fn); err != nil {
				return nil, fmt.Errorf("state.root %s: %w", name, err)
			}
			s.Roots = append(s.Roots, fn.Entry)
		}
	}
	if len(s.Roots) == 0 {
		return nil, fmt.Errorf("state.root %s: %w", names[0], errNoFunction)
	}
	t := b.types().receiver(receiver)
	return t, checkKnown(t)
}

// checkReceiverComesFirst makes sure that the first word of a method's arguments on the stack is
// its receiver. Arguments and results that get no registers would lie before it.
func (b *builder) checkReceiverComesFirst(fn gobin.Func) error {
	if offset, ok := b.file.FirstArgOffset(fn); !ok || offset != 0 {
		return errors.New("it takes or returns values on the stack: choose a method with fewer arguments and results")
	}
	return nil
}

func (b *builder) addChannel(s *State, root *gobin.Type, declared *profile.Channel) {
	c := newStateCompiler(b, root)
	p, err := c.firstPath(declared.Is, func(p path) error {
		if p.to.Kind != reflect.Chan {
			return wrongType(p.to, "a channel")
		}
		return nil
	})
	if err == nil {
		s.Layout, err = b.file.ChannelLayout()
	}
	if err != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the channel %s cannot be read: %v", declared.Name, err))
		return
	}
	channel := Channel{Name: declared.Name, Carries: declared.Carries, Is: p.access(8), Read: c.reads[0]}
	if declared.Reader != "" {
		for _, fn := range b.file.Match(b.pattern(declared.Reader)) {
			channel.Readers = append(channel.Readers, fn.Name)
		}
	}
	s.Channels = append(s.Channels, channel)
}

func (b *builder) addList(s *State, root *gobin.Type, declared *profile.RequestList) {
	l, err := b.compileList(root, declared)
	switch {
	case err == nil && l.Holds != nil:
		s.Holds = append(s.Holds, l)
		return
	case err == nil:
		s.Lists = append(s.Lists, l)
		return
	case declared.Holds != nil:
		s.Warnings = append(s.Warnings, fmt.Sprintf("the list of %s cannot be read: %v", declared.Holds.What, err))
		return
	}
	place := ""
	if file := b.plan.Profile.File; file != "" && declared.Line > 0 {
		place = fmt.Sprintf(" (%s:%d)", file, declared.Line)
	}
	s.Gaps = cycle.NotPlanned
	warning := fmt.Sprintf("a list of %s requests%s cannot be read: %v", declared.Status, place, err)
	s.Warnings = append(s.Warnings, warning)
}

func statusOf(s profile.Status) cycle.Status {
	if s == profile.UnknownStatus {
		return ""
	}
	return cycle.Status(s)
}

func (b *builder) compileList(root *gobin.Type, declared *profile.RequestList) (*RequestList, error) {
	l := &RequestList{Status: statusOf(declared.Status), Holds: declared.Holds}
	c := newStateCompiler(b, root)
	if declared.Call != "" {
		fn, err := c.beginAtCall(declared)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", declared.Call, err)
		}
		l.Call = fn.Name
		l.Calls = []insn.Addr{fn.Entry}
	}
	for i := range declared.Walk {
		v := c.variable(&declared.Walk[i])
		v.When = c.comparisons(declared.Walk[i].When)
		l.Walk = append(l.Walk, v)
	}
	if c.err != nil {
		return nil, c.err
	}
	if declared.Key != nil && !c.hasTextKeys {
		return nil, errors.New("the list has a key, so the last loop of its walk must be over a map with string keys")
	}
	c.compileEntry(l, declared)
	for i := range declared.Rules {
		if r := &declared.Rules[i]; b.isFor(r.Versions) {
			l.Rules = append(l.Rules, c.rule(r, declared.Status))
		}
	}
	for _, cause := range declared.Causes {
		l.Causes = append(l.Causes, b.compileCause(cause))
	}
	isBound := func(r Rule) bool { return r.Status == cycle.StatusBound }
	hasFilter := slices.ContainsFunc(l.Walk, func(v Variable) bool { return len(v.When) > 0 })
	allWait := l.Status != cycle.StatusBound && !slices.ContainsFunc(l.Rules, isBound) && !hasFilter
	if c.loops == 1 && l.Call == "" && allWait {
		l.Length = c.length
	}
	l.Reads = c.reads
	return l, c.err
}

func (c *stateCompiler) compileEntry(l *RequestList, declared *profile.RequestList) {
	r := &declared.Request
	l.Key = c.phrase(declared.Key)
	l.Name = c.phrase(r.Name)
	l.Node = c.phrase(r.Node)
	for i := range r.Alias {
		l.Alias = append(l.Alias, c.phrase(&r.Alias[i]))
	}
	for i := range r.Owners {
		l.Owners = append(l.Owners, c.phrase(&r.Owners[i]))
	}
	l.Attempts = c.value(r.Attempts, profile.Integer)
	l.Priority = c.value(r.Priority, profile.Integer)
	l.Created = c.time(r.Created)
	l.FirstQueued = c.time(r.FirstQueued)
	l.Since = c.time(r.Since)
}

func (c *stateCompiler) rule(r *profile.Rule, otherwise profile.Status) Rule {
	rule := Rule{Status: statusOf(cmp.Or(r.Status, otherwise)), Until: c.time(r.Until), Reason: c.phrase(r.Reason.From)}
	if r.Reason.Literal != "" {
		rule.Reason = &Phrase{Parts: []PhrasePart{{Literal: r.Reason.Literal}}}
	}
	rule.When = c.comparisons(r.When)
	return rule
}

func (c *stateCompiler) comparisons(conditions profile.Conditions) (all []Comparison) {
	for i := range conditions {
		condition := &conditions[i]
		all = append(all, Comparison{*condition, c.value(&condition.Value, condition.Kind)})
	}
	return all
}

func (b *builder) compileCause(declared profile.Cause) Cause {
	c := Cause{Cause: cycle.BindingCause(declared.Cause), Functions: map[insn.Addr]bool{}}
	for _, name := range declared.In {
		for _, fn := range b.file.Funcs(b.pattern(name).Matches) {
			c.Functions[fn.Entry] = true
		}
	}
	return c
}
