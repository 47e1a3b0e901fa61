package plan

import (
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A Slot is an index into the values that are read of one call, or worked out from those.
type Slot int8

// NoSlot stands for a value that is not read.
const NoSlot Slot = -1

// A Hook is one of the profile's spans in one function, with its expressions
// turned into slots.
type Hook struct {
	Span *profile.Span
	// Function is the full name of what is probed.
	Function string
	Shape    profile.Shape
	Level    string
	Phase    string
	Tier     cycle.Tier
	Kind     cycle.KindID
	Root     bool
	Joins    profile.Join
	// Waits is set if the call is finished at its return, not at its entry.
	Waits bool

	// HasWithin is set for a worker that joins a cycle only if a call of one of the hooks
	// in Within is open on the goroutine that started it. Within is empty if none of
	// them can be traced, and the worker then never joins.
	HasWithin bool
	Within    []*Hook

	Name     Slot
	Outcomes []Outcome
	// OutcomeLost is set if the span has outcomes that cannot be read in this binary, so
	// that the hook is only timed. Whether such a call succeeded is unknown.
	OutcomeLost bool
	// Key ties async work to the call that starts it. Parent is the ID of a worker's parent goroutine.
	Key, Parent Slot

	// These are the profile's keys of the same names; see profile.Span.
	Tries, Offers, Withholds  Slot
	PlacedRequest, PlacedNode Slot
	// Exempt, unless it is empty, says when a call does not concern a waiting request.
	Exempt []Condition
	Trial  bool
	// Counts is set if its outcomes say how many nodes were tried in it.
	Counts bool
	Walks  profile.WalkMode
	Rest   string // Rest is the label for the candidates that were offered but not tried.

	// Request and Victims are nil unless the span has them, and they can be read.
	Request *RequestSlots
	Victims *VictimSlots
	// Alias is the users' name for the request of an event.
	Alias Slot

	// Formulas give the slots that are not read but worked out, in this order.
	Formulas []Formula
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
	// Fit and Refused are figures of the scheduler's own, if Counts is set.
	Counts       bool
	Fit, Refused Slot
}

// A Condition is a profile.Condition on a slot.
type Condition struct {
	profile.Condition
	Slot Slot
}

// A Text is a state or an info: fixed words, the text in a slot, or the name that Enum has
// for the number in a slot.
type Text struct {
	Literal string
	Slot    Slot
	Enum    []string
}

// A Formula gives a slot the value of one part, or the text of several. The slot
// is nil unless all guards hold, and one of the parts that are read is not nil.
type Formula struct {
	Slot Slot
	// Late is set if it needs a result.
	Late   bool
	Guards []Guard
	Parts  []Part
}

// A Guard is a check that a Formula depends on, such as that a slice has the element that is
// read. It holds if the number in Slot equals Is or, with OrMore, is above it.
type Guard struct {
	Slot   Slot
	Is     int64
	OrMore bool
}

// A Part is a piece of a Formula: fixed words, or the value in a slot.
type Part struct {
	Literal string
	Slot    Slot
	// ByType is set if the slot holds a type's hash, which stands for a Constant.
	ByType    bool
	constants map[gobin.Hash]string
}

// Constant returns what a method returns for the type of a hash, or "".
func (p *Part) Constant(hash int64) string { return p.constants[gobin.Hash(hash)] }
