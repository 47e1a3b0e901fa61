package cycle

import (
	"iter"
	"time"
)

// Tags say what a span did, to what, and how it turned out.
type Tags struct {
	Level string `json:"level,omitempty"`
	Phase string `json:"phase,omitempty"`
	Name  string `json:"name,omitempty"`
	State string `json:"state,omitempty"`
	Info  string `json:"info,omitempty"`
}

// Title is the span's name in a tree and in OTLP: [level]phase.
func (t Tags) Title() string { return "[" + t.Level + "]" + t.Phase }

// Ending says why a span has no return.
type Ending string

// The ways in which a span ends without its return being seen.
const (
	Unwound   Ending = "unwound"  // by a panic or runtime.Goexit
	Lost      Ending = "lost"     // the ring buffer was full
	Disarmed  Ending = "disarmed" // its probes were removed
	StillOpen Ending = "open"     // in a cycle that is stuck
)

// A Span is one call, or several calls folded into one.
type Span struct {
	Tags
	Function string `json:"function"`
	// Offset is the time from the start of the cycle to the (first) call.
	Offset   time.Duration `json:"offsetNs"`
	Duration time.Duration `json:"durationNs"`
	// Overhead estimates the part of Duration that the probes added.
	Overhead time.Duration `json:"overheadNs,omitempty"`
	// Self is the time outside the children; nil if only some of them were seen, or
	// they ran on workers.
	Self  *time.Duration `json:"selfNs"`
	Count int64          `json:"count"`
	// Max, EndOffset and Names describe folded calls: the longest, the end of
	// the last, and the few names that took the most time.
	Max       time.Duration `json:"maxNs,omitempty"`
	EndOffset time.Duration `json:"endOffsetNs,omitempty"`
	Names     []string      `json:"names,omitempty"`
	// Sampled is set on a span that was seen through a window, so that it may
	// have siblings that were not seen.
	Sampled bool `json:"sampled,omitempty"`
	// Untimed is set on the root of a cycle whose start was not seen. Its Duration is an estimate.
	Untimed bool `json:"untimed,omitempty"`
	// Parallel is set on a span that ran on a worker goroutine. It may overlap its
	// siblings, so their times can add up to more than their parent's.
	Parallel bool `json:"parallel,omitempty"`
	// Failed is set when the profile counts the span's state as a refusal.
	Failed bool `json:"failed,omitempty"`
	// UnknownResult is set if it returned, and whether it failed is not known.
	UnknownResult bool `json:"unknownResult,omitempty"`
	// Offered and Refusals describe a call that every node refused: how many nodes there
	// were, and why they refused. For folded calls they describe each one.
	Offered  int64     `json:"offered,omitempty"`
	Refusals []Refusal `json:"refusals,omitempty"`
	Ended    Ending    `json:"ended,omitempty"`
	// Pruned is set if its children were left out to keep the tree small.
	Pruned   bool    `json:"pruned,omitempty"`
	Children []*Span `json:"children"`
}

// End is the time from the start of the cycle to the end of the (last) call.
func (s *Span) End() time.Duration {
	if s.Count > 1 {
		return s.EndOffset
	}
	return s.Offset + s.Duration
}

// Longest is the length of the longest call.
func (s *Span) Longest() time.Duration {
	if s.Count > 1 {
		return s.Max
	}
	return s.Duration
}

// All yields s and every span below it, parents first.
func (s *Span) All() iter.Seq[*Span] {
	return func(yield func(*Span) bool) { s.walk(yield) }
}

func (s *Span) walk(yield func(*Span) bool) bool {
	if !yield(s) {
		return false
	}
	for _, c := range s.Children {
		if !c.walk(yield) {
			return false
		}
	}
	return true
}

// Size is the number of spans in the tree at s; a folded span is one.
func (s *Span) Size() int {
	n := 1
	for _, c := range s.Children {
		n += c.Size()
	}
	return n
}
