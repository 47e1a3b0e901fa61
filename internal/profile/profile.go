// Package profile says which functions of a scheduler mean what. A profile is
// data: it names functions and fields, never a register or an offset.
package profile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Profile describes one scheduler. docs/profiles.md is its reference.
type Profile struct {
	Name string `yaml:"name"`
	// Extends names the built-in profile that this one adds to.
	Extends string `yaml:"extends"`
	// Packages gives short names to import paths.
	Packages map[string]string `yaml:"packages"`
	// Types and Fields give one name to what differs between versions. Each name stands
	// for the first entry of its list that the binary has.
	Types  map[string]List[Candidate] `yaml:"types"`
	Fields map[string]List[string]    `yaml:"fields"`
	// Failures are the states that count as a refusal. The first is what a span
	// inherits when nothing below it succeeded.
	Failures List[string] `yaml:"failures"`
	// Enums name the values of an integer, from 0.
	Enums map[string][]string `yaml:"enums"`
	// Reasons gives, for a node's info, the words for a request that all {n} nodes refused with it.
	Reasons map[string]string `yaml:"reasons"`
	// Idle names the functions in which the scheduler waits for work.
	Idle List[string] `yaml:"idle"`
	// Slow, unless it is 0, is the length above which a cycle is slow if no flag gives one.
	Slow Length `yaml:"slow"`
	// Vocabulary holds the scheduler's own words. Its keys stand at the top of the file.
	Vocabulary cycle.Vocabulary `yaml:",inline"`
	// Spans begins with the root, whose call is the cycle.
	Spans []Span `yaml:"spans"`
	// State says what to read of the scheduler's memory.
	State State `yaml:"state"`

	// Text is the profile as it was read, and File its path. File is empty for a built-in one.
	File  string `yaml:"-"`
	Text  []byte `yaml:"-"`
	lines map[string]int
}

// A Length is the duration of a cycle.
type Length time.Duration

// UnmarshalText reads a length with its unit.
func (l *Length) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	if err != nil || d < time.Millisecond || d > time.Hour {
		return problem(fmt.Sprintf("%q is not a duration from 1ms to 1h", text),
			"write it with a unit, like 20ms or 1.5s")
	}
	*l = Length(d)
	return nil
}

// A Shape says what a call becomes in a cycle's tree. It is the value of the key as.
type Shape string

// The shapes of a call.
const (
	// Timed is a span from the call to its return. It is the default.
	Timed Shape = "span"
	// Mark is a span of no length, which costs one probe.
	Mark Shape = "mark"
	// Fallback is a mark that stands only if no timed sibling comes next. It shows what has no
	// call of its own, such as an application that was looked at and then passed over.
	Fallback Shape = "fallback"
	// Note is not shown as a span. It gives its name, its info or its offer to the span around it.
	Note Shape = "note"
	// Event is not shown either. It tells what has happened to a request, in a cycle or outside.
	Event Shape = "event"
)

// IsSpan reports whether a call of this shape is shown in a tree.
func (s Shape) IsSpan() bool { return s != Note && s != Event }

// UnmarshalText reads a shape's name.
func (s *Shape) UnmarshalText(text []byte) error {
	return oneOf(s, text, Timed, Mark, Fallback, Note, Event)
}

// A Join says how a call outside the root belongs to a cycle.
type Join string

// The ways to join a cycle.
const (
	// A Follower comes after the root on its goroutine, and lengthens the cycle.
	Follower Join = "follower"
	// A Worker runs on a goroutine that the cycle's goroutine has started, and waits for.
	Worker Join = "worker"
	// Async work outlives its cycle, with which it shares a key.
	Async Join = "async"
)

// UnmarshalText reads a join's name.
func (j *Join) UnmarshalText(text []byte) error { return oneOf(j, text, Follower, Worker, Async) }

// A WalkMode says how a span's node trials are estimated when they are not probed.
type WalkMode string

// The ways to try nodes.
const (
	WalkAll WalkMode = "all" // each node on offer, until one fits
	WalkOne WalkMode = "one"
)

// UnmarshalText reads a walk's name.
func (w *WalkMode) UnmarshalText(text []byte) error { return oneOf(w, text, WalkAll, WalkOne) }

// A Span describes the calls of the functions that a pattern selects.
type Span struct {
	Func string `yaml:"func"`
	// Calls limits it to the functions that call this one, which tells closures apart.
	Calls string `yaml:"calls"`
	// Signature lists the signatures that the function may have. The first that fits counts.
	Signature List[Signature] `yaml:"signature"`
	Versions  `yaml:",inline"`
	// From limits it to the calls in these functions. Without From it takes the
	// calls that no other Span has claimed.
	From  List[string] `yaml:"from"`
	Joins Join         `yaml:"joins"`
	// Within is the function of another span. A worker joins only if a call of it is
	// open on the goroutine that started the worker.
	Within string `yaml:"within"`
	// Key is what async work shares with the root, or with the span that starts it.
	Key *Expr `yaml:"key"`
	// Root is set on each span whose call is a cycle. The first is one without saying so.
	Root bool `yaml:"root"`
	// After is the function in which a root waits for work. The cycle begins when that has returned.
	After string `yaml:"after"`

	As    Shape      `yaml:"as"`
	Level string     `yaml:"level"`
	Phase string     `yaml:"phase"`
	Tier  cycle.Tier `yaml:"tier"`
	Name  *Name      `yaml:"name"`
	// Outcomes are tried in order, and the first that applies gives the tags.
	Outcomes []Outcome `yaml:"outcomes"`

	// Tries is a pointer that identifies the request being considered.
	Tries *Expr `yaml:"tries"`
	// Trial is set if the call checks one request against one node.
	Trial bool     `yaml:"trial"`
	Walks WalkMode `yaml:"walks"`
	// Places names a request and its node, unless a pointer on the way is nil.
	Places *Places `yaml:"places"`
	// Exempt says when the call does not concern a waiting request. Tries, Places and Request then do not apply.
	Exempt Conditions `yaml:"exempt"`
	// Offers is how many candidates may be tried next. They are tried by this span if it
	// has Walks, and otherwise by the span around it.
	Offers *Offer `yaml:"offers"`
	// Withholds is how many of the nodes on offer the walks below it pass over.
	Withholds *Expr `yaml:"withholds"`

	// Request is the one that the root tries, that async work binds, that the span places,
	// or of which an event tells.
	Request *Request `yaml:"request"`
	Victims *Victims `yaml:"victims"`
	// Alias is the name by which users know an event's request, whose own name is a UID.
	Alias *Expr `yaml:"alias"`

	// Line is where the span begins in its file, or 0 if it is that of an extended profile.
	// lines has the line of each of its keys.
	Line  int `yaml:"-"`
	lines map[string]int
}

// Counts reports whether the span says how many nodes were tried in it.
func (s *Span) Counts() bool {
	return slices.ContainsFunc(s.Outcomes, func(o Outcome) bool { return o.Counts != nil })
}

// Places says where to read a placement: the names of a request and of the node that it got.
type Places struct {
	Request *Expr `yaml:"request"`
	Node    *Expr `yaml:"node"`
}

// An Offer says where to read how many candidates, such as nodes, are there to be tried.
// Rest is the label for the candidates that were not tried.
type Offer struct {
	Count *Expr  `yaml:"count"`
	Rest  string `yaml:"rest"`
}

// A Child says from which of the spans directly below it a span takes its state or its info.
type Child string

// The ways to take a tag from below.
const (
	First  Child = "first"  // the first whose state is no failure
	Last   Child = "last"   // the last that has the tag
	Trials Child = "trials" // the reasons of all node trials, counted
)

// An Inheritance is the Child that a state comes from. It is the value of the key inherit.
type Inheritance Child

// UnmarshalText reads first or last.
func (i *Inheritance) UnmarshalText(text []byte) error { return oneOf((*Child)(i), text, First, Last) }

// An Explanation is the Child that an info comes from. It is the value of the key explain.
type Explanation Child

// UnmarshalText reads last or trials.
func (e *Explanation) UnmarshalText(text []byte) error { return oneOf((*Child)(e), text, Last, Trials) }

// Counts are the scheduler's own figures for the nodes that it tried in a call.
// One that is left out is 0.
type Counts struct {
	Fit     *Expr `yaml:"fit"`
	Refused *Expr `yaml:"refused"`
}

// An Outcome is a rule that gives a call its state and its info, if its conditions hold.
type Outcome struct {
	When  Conditions `yaml:"when"`
	State Text       `yaml:"state"`
	Info  Text       `yaml:"info"`
	// Inherit takes the state from below. State is used if the spans below were not seen.
	Inherit Inheritance `yaml:"inherit"`
	// Explain takes the info from below. Info is used if the spans below have none.
	Explain Explanation `yaml:"explain"`
	// Drop leaves the call out of the tree.
	Drop   bool    `yaml:"drop"`
	Counts *Counts `yaml:"counts"`
}

// Qualify returns the name of a function or a type as the binary has it.
func (p *Profile) Qualify(name string) string {
	short, rest, _ := strings.Cut(name, ".")
	if path, ok := p.Packages[short]; ok {
		return path + "." + rest
	}
	return name
}

// Root returns the full name of the function whose call is a cycle.
func (p *Profile) Root() string { return p.Qualify(p.Spans[0].Func) }

// Starters returns the timed spans that a worker's Within names.
func (p *Profile) Starters(worker *Span) (starters []*Span) {
	for i := range p.Spans {
		s := &p.Spans[i]
		if s != worker && s.As == Timed && p.Qualify(s.Func) == p.Qualify(worker.Within) {
			starters = append(starters, s)
		}
	}
	return starters
}

// Cite names a span in a message, with its place if the profile is a user's.
func (p *Profile) Cite(s *Span) string {
	if p.File == "" || s.Line == 0 {
		return s.Func
	}
	return fmt.Sprintf("%s (%s:%d)", s.Func, p.File, s.Line)
}

// IsFailure reports whether a state counts as a refusal.
func (p *Profile) IsFailure(state string) bool { return slices.Contains(p.Failures, state) }
