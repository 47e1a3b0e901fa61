package profile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// State says what to read from a scheduler's memory, with no probe.
type State struct {
	// Root names methods of one type whose calls stay open while the scheduler runs. Paths
	// begin at their receiver.
	Root     List[string]  `yaml:"root"`
	Lists    []RequestList `yaml:"lists"`
	Channels []Channel     `yaml:"channels"`
}

// Versions limits a part of a profile to the binaries that have a function, a type or a field, or lack it.
type Versions struct {
	If     string `yaml:"if"`
	Unless string `yaml:"unless"`
}

// A RequestList is one place where a scheduler keeps requests.
type RequestList struct {
	Versions `yaml:",inline"`
	// Status is that of each request, unless a rule gives another.
	Status Status `yaml:"status"`
	// Holds is set in place of Status if the entries do not wait, but keep room from requests that do.
	Holds *Holds `yaml:"holds"`
	// Call, if set, is a function whose open calls each hold a request. Paths then begin at
	// its arguments, and not at the root.
	Call      string          `yaml:"call"`
	Signature List[Signature] `yaml:"signature"`
	// Walk leads to each request.
	Walk []Variable `yaml:"walk"`
	// Key must equal the key of the last map of the walk. An entry whose key differs is in doubt.
	Key     *Expr `yaml:"key"`
	Request Entry `yaml:"request"`
	// The first of the Rules that applies counts.
	Rules []Rule `yaml:"rules"`
	// Causes say what an open call waits for. The first that applies counts.
	Causes []Cause `yaml:"causes"`

	// Line is where the list begins in its file, or 0 if it is that of an extended profile.
	Line int `yaml:"-"`
}

// Holds describes what keeps room without using it, such as reservations.
type Holds struct {
	// What names the entries, in the plural.
	What string `yaml:"what"`
	// Explains is text that appears in the reason of each refusal that the entries can cause.
	Explains string `yaml:"explains"`
	Advice   string `yaml:"advice"`
}

// A Variable gives a name to one value, or to each element of a slice or a map in turn. Of
// several expressions, the first that fits the binary counts.
type Variable struct {
	Name string     `yaml:"name"`
	Is   List[Expr] `yaml:"is"`
	In   List[Expr] `yaml:"in"`
	// The walk goes on only with the values for which When holds.
	When Conditions `yaml:"when"`
}

// An Entry says where to read a request in a list.
type Entry struct {
	Request `yaml:",inline"`
	// Alias is the first of its expressions of which no part is empty.
	Alias  List[Expr] `yaml:"alias"`
	Owners List[Expr] `yaml:"owners"`
	Node   *Expr      `yaml:"node"`
	// Priority is for a list that is served by priority, and then by Since.
	Priority *Expr `yaml:"priority"`
}

// A Rule gives a request its status and its reason, if its conditions hold.
type Rule struct {
	Versions `yaml:",inline"`
	When     Conditions `yaml:"when"`
	// Until is a time that must not have passed.
	Until  *Expr  `yaml:"until"`
	Status Status `yaml:"status"`
	Reason Text   `yaml:"reason"`
}

// A Cause is what a binding waits for while its stack holds one of some functions.
type Cause struct {
	Cause BindingCause `yaml:"cause"`
	In    List[string] `yaml:"in"`
}

// A Channel is a buffered channel of events.
type Channel struct {
	Versions `yaml:",inline"`
	Name     string `yaml:"name"`
	// Carries says in a few words what goes through it.
	Carries string     `yaml:"carries"`
	Is      List[Expr] `yaml:"is"`
	// Reader names the function that takes its events.
	Reader string `yaml:"reader"`
}

// A Status is a cycle.Status that a profile may give, or UnknownStatus.
type Status cycle.Status

// UnknownStatus is for a request whose status cannot be read from memory.
const UnknownStatus Status = "unknown"

// UnmarshalText reads a status's name.
func (s *Status) UnmarshalText(text []byte) error {
	return oneOf((*cycle.Status)(s), text, cycle.StatusGated, cycle.StatusQueued, cycle.StatusBackingOff,
		cycle.StatusParked, cycle.StatusBinding, cycle.StatusBound, cycle.Status(UnknownStatus))
}

// A BindingCause is a cycle.BindingCause that a profile may give.
type BindingCause cycle.BindingCause

// UnmarshalText reads a cause's name.
func (c *BindingCause) UnmarshalText(text []byte) error {
	named := []cycle.BindingCause{cycle.RateLimit, cycle.Permit, cycle.Volume, cycle.Device, cycle.APIServer}
	return oneOf((*cycle.BindingCause)(c), text, named...)
}

// maxStateParts bounds the lists and the channels, and the variables and the rules of a list.
const maxStateParts = 32

// checkState finds the mistakes that need no binary. The document gives their lines.
func (p *Profile) checkState(document *yaml.Node) error {
	s := &p.State
	if len(s.Lists)+len(s.Channels) == 0 {
		return nil
	}
	line := lineOf(document, "state")
	parts := valuesOf(new(valuesOf(document)["state"]))
	switch {
	case len(s.Root) == 0:
		const fix = "name a method that runs for as long as the scheduler does, like root: main.(*Scheduler).Run"
		return mistakeAt(line, "state has no root", fix)
	case max(len(s.Lists), len(s.Channels)) > maxStateParts:
		return mistakeAt(line, fmt.Sprintf("state may have at most %d lists and %[1]d channels", maxStateParts), "")
	}
	// The document's own lists and channels come after those of a profile that it extends.
	lists, channels := parts["lists"].Content, parts["channels"].Content
	for i, n := range lists {
		l := &s.Lists[len(s.Lists)-len(lists)+i]
		l.Line = n.Line
		if err := l.check(); err != nil {
			return &mistake{n.Line, err}
		}
	}
	for i, n := range channels {
		c := &s.Channels[len(s.Channels)-len(channels)+i]
		if c.Name == "" || len(c.Is) == 0 {
			const fix = "write it like {name: events, is: receiver.events}"
			return mistakeAt(n.Line, "a channel needs the keys name and is", fix)
		}
	}
	return nil
}

func (l *RequestList) check() error {
	isLoop := func(v Variable) bool { return len(v.In) > 0 }
	isAmbiguous := func(v Variable) bool { return v.Name == "" || isLoop(v) == (len(v.Is) > 0) }
	hasLoop := slices.ContainsFunc(l.Walk, isLoop)
	switch {
	case l.Holds != nil && (l.Status != "" || l.Call != "" || len(l.Rules) > 0):
		return problem("a list with holds cannot have a status, a call or rules", "leave them out")
	case l.Holds != nil && (l.Holds.What == "" || l.Holds.Explains == "" || len(l.Request.Owners) == 0):
		return problem("a list with holds needs holds.what, holds.explains and request.owners",
			"write it like holds: {what: reservations, explains: reserved}, and add owners under request")
	case l.Status == "" && l.Holds == nil || l.Request.Name == nil:
		return problem("a list needs a status, and a request with a name", "add status: queued and request: {name: …}")
	case max(len(l.Walk), len(l.Rules), len(l.Causes)) > maxStateParts:
		return fmt.Errorf("a list may have at most %d variables, %[1]d rules and %[1]d causes", maxStateParts)
	case slices.ContainsFunc(l.Walk, isAmbiguous):
		return problem("a variable needs a name, and exactly one of the keys is and in",
			"write it like {name: job, in: receiver.jobs}")
	case l.Call == "" && !hasLoop:
		return problem("the list leads to no requests", "add walk: [{name: job, in: receiver.jobs}], or a call")
	case l.Key != nil && !hasLoop:
		return problem("a list may have a key only if it walks a map", "leave out key")
	case len(l.Causes) > 0 && (l.Call == "" || cycle.Status(l.Status) != cycle.StatusBinding):
		return problem("only a list of binding calls may have causes", "give the list a call, and status: binding")
	case slices.ContainsFunc(l.Rules, func(r Rule) bool { return r.Reason.Enum != "" }):
		return problem("a rule's reason cannot have an enum", "give each value a rule of its own")
	default:
		return nil
	}
}
