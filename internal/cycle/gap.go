package cycle

import (
	"encoding/json"
	"slices"
)

// Gaps is a set of reasons why something was not seen. The stage that causes a gap
// records it on the value that it passes on. The empty set means that all was seen.
type Gaps uint16

// The gaps.
const (
	// NotKept means that the keep rules, a filter or a slow output left cycles out.
	NotKept Gaps = 1 << iota
	// NotArmed means that the probes were not in place, because of the budget or --detail.
	NotArmed
	// Folded means that names were merged or forgotten to stay within a limit.
	Folded
	// Unfinished means that the recording has no end, or that work was still under way.
	Unfinished
	// EventsLost means that the ring buffer was full, or that a cycle passed a limit.
	EventsLost
	// NotReadable means that a value was not in the target's memory.
	NotReadable
	// TextCut means that a name was longer than probe reads.
	TextCut
	// OnlyUIDs means that the scheduler knows requests by their UIDs, and not by their names.
	OnlyUIDs
	// NotPlanned means that a span of the profile cannot be traced in full in this binary.
	NotPlanned
	// BeforeAttach means that a cycle was under way when tracing began.
	BeforeAttach
	// ProbeCost means that the estimated cost of the probes was taken out of a time.
	ProbeCost
	// NoUIDs means that requests were recorded by their names, and not by their UIDs.
	NoUIDs
)

// gapNames are in the order of the bits.
var gapNames = [...]string{
	"notKept", "notArmed", "folded", "unfinished", "lost", "unreadable", "cut", "onlyUids", "notPlanned",
	"beforeAttach", "probeCost", "noUids",
}

// Has reports whether the set holds any of some gaps.
func (g Gaps) Has(some Gaps) bool { return g&some != 0 }

// If returns the set if a condition holds, and otherwise the empty set.
func (g Gaps) If(holds bool) Gaps {
	if holds {
		return g
	}
	return 0
}

// Each returns the gaps of the set one by one.
func (g Gaps) Each() (each []Gaps) {
	for bit := range gapNames {
		if g.Has(1 << bit) {
			each = append(each, 1<<bit)
		}
	}
	return each
}

// Names returns the names that the gaps have in JSON.
func (g Gaps) Names() []string {
	names := []string{}
	for bit, name := range gapNames {
		if g.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

// MarshalJSON writes a list of names.
func (g Gaps) MarshalJSON() ([]byte, error) { return json.Marshal(g.Names()) }

// UnmarshalJSON reads a list of names. A gap of a later release still counts as one.
func (g *Gaps) UnmarshalJSON(text []byte) error {
	var names []string
	err := json.Unmarshal(text, &names)
	*g = 0
	for _, name := range names {
		if bit := slices.Index(gapNames[:], name); bit >= 0 {
			*g |= 1 << bit
		} else {
			*g |= NotReadable
		}
	}
	return err
}
