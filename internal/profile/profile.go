// Package profile says which functions of a scheduler mean what. A profile is
// data: it names functions and fields, never a register or an offset.
package profile

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Profile describes one scheduler.
type Profile struct {
	Name string `yaml:"name"`
	// Packages gives short names to import paths.
	Packages map[string]string `yaml:"packages"`
	// Failures are the states that count as a refusal. The first is what a span
	// inherits when nothing below it succeeded.
	Failures []string `yaml:"failures"`
	// Enums name the values of an integer, from 0.
	Enums map[string][]string `yaml:"enums"`
	// Reasons word a node's info for a request that all {n} nodes refused with it.
	Reasons map[string]string `yaml:"reasons"`
	// Spans begins with the root, whose call is the cycle.
	Spans []Span `yaml:"spans"`
}

// Shape says what a call becomes.
type Shape string

// The shapes of a call.
const (
	// Timed is a span from the call to its return. It is the default.
	Timed Shape = "span"
	// Mark is a span of no length, which costs one probe.
	Mark Shape = "mark"
	// Fallback is a mark that stands only if no timed sibling comes next.
	Fallback Shape = "fallback"
	// Note is no span: it gives its info or its offer to the span around it.
	Note Shape = "note"
)

// Walk says how a span's node trials are estimated when they are not probed.
type Walk string

// The ways to try nodes.
const (
	WalkAll Walk = "all" // each node on offer, until one fits
	WalkOne Walk = "one"
)

// A Span describes the calls of one function.
type Span struct {
	Func string `yaml:"func"`
	// From limits it to the calls in these functions; a final * stands for any
	// text. Without From it takes the calls that no other Span has claimed.
	From  []string   `yaml:"from"`
	As    Shape      `yaml:"as"`
	Level string     `yaml:"level"`
	Phase string     `yaml:"phase"`
	Tier  cycle.Tier `yaml:"tier"`
	Name  *Expr      `yaml:"name"`
	// Outcomes are tried in order, and the first that applies gives the tags.
	Outcomes []Outcome `yaml:"outcomes"`

	// Tries is a pointer that identifies the request being considered.
	Tries *Expr `yaml:"tries"`
	// Trial is set if the call checks one request against one node.
	Trial bool `yaml:"trial"`
	Walks Walk `yaml:"walks"`
	// Places names a request and its node, unless a pointer on the way is nil.
	Places *Places `yaml:"places"`
	// Offers is how many candidates the span around it may go on to try.
	Offers *Offer `yaml:"offers"`
	// Withholds is how many of the nodes on offer the walks below it pass over.
	Withholds *Expr `yaml:"withholds"`
}

// Places says where to read a placement.
type Places struct {
	Request Expr `yaml:"request"`
	Node    Expr `yaml:"node"`
}

// An Offer is a number of candidates, and words for those that were not tried.
type Offer struct {
	Count Expr   `yaml:"count"`
	Rest  string `yaml:"rest"`
}

// Child picks among the spans directly below one.
type Child string

// The ways to take a tag from below.
const (
	First  Child = "first"  // the first whose state is no failure
	Last   Child = "last"   // the last that has the tag
	Trials Child = "trials" // the reasons of all node trials, counted
)

// An Outcome gives a call its state and info.
type Outcome struct {
	When  Conditions `yaml:"when"`
	State Text       `yaml:"state"`
	Info  Text       `yaml:"info"`
	// Inherit takes the state from below. State stands where that was not seen.
	Inherit Child `yaml:"inherit"`
	// Explain takes the info from below. Info stands where there is none.
	Explain Child `yaml:"explain"`
	// Drop leaves the call out of the tree.
	Drop bool `yaml:"drop"`
}

// Qualify returns a function's name as the binary has it.
func (p *Profile) Qualify(name string) string {
	short, rest, _ := strings.Cut(name, ".")
	if path, ok := p.Packages[short]; ok {
		return path + "." + rest
	}
	return name
}

// Root is the full name of the function whose call is a cycle.
func (p *Profile) Root() string { return p.Qualify(p.Spans[0].Func) }

// IsFailure reports whether a state counts as a refusal.
func (p *Profile) IsFailure(state string) bool { return slices.Contains(p.Failures, state) }
