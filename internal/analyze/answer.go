package analyze

import (
	"cmp"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An Answer says whether a name was tried, and what came of it.
type Answer struct {
	Name    string  `json:"name"`
	Target  string  `json:"target"`
	Outcome Outcome `json:"outcome"`
	// Status, Wait and Timeline are those of the request that has the name. Status and Wait are
	// nil if that is not known. Gone is set if it has left without being seen to be bound.
	Status   *cycle.Status `json:"status"`
	Wait     *cycle.Wait   `json:"wait,omitempty"`
	Timeline []cycle.Step  `json:"timeline"`
	Gone     bool          `json:"gone,omitempty"`
	// Ahead is set if it is queued, and the scheduler has not reached it yet.
	Ahead *Ahead `json:"ahead,omitempty"`
	// Namesakes are other requests with the name. Waiting holds those that belong to it, as of ListedAt.
	Namesakes []*cycle.Wait `json:"namesakes,omitempty"`
	Waiting   []*cycle.Wait `json:"waiting,omitempty"`
	ListedAt  cycle.Time    `json:"listedAt,omitzero"`
	// Holds say what reserves capacity. They are set if a request that has the name, or belongs to it, was refused.
	Holds []cycle.Hold `json:"holds,omitempty"`
	// Unknown is set if the scheduler holds no request that has the name or belongs to it.
	Unknown bool `json:"unknown,omitempty"`

	// Period is the time for which the answer holds, from Start.
	Period time.Duration `json:"periodNs"`
	// Levels are those at which the name was seen.
	Levels []string `json:"levels,omitempty"`
	// Cycles counts those that were timed, and is nil without a summary. Examined counts those
	// in which the name could not have been missed.
	Cycles   *uint64 `json:"cycles"`
	Examined uint64  `json:"examined"`
	// Tried counts the cycles in which it was seen, Placed the nodes that were given to it or
	// its requests, and Time is that of its calls. With any gap they are lower bounds.
	Tried  uint64        `json:"tried"`
	Placed uint64        `json:"placed"`
	Time   time.Duration `json:"timeNs"`
	// Reason is set if refusals for it account for most of that time, and else is that of Wait.
	Reason string `json:"reason,omitempty"`
	// Attempts counts the kept cycles that tried it, with one entry for each Step from Start.
	Start    cycle.Time    `json:"start"`
	Step     time.Duration `json:"stepNs"`
	Attempts []Attempts    `json:"attempts,omitempty"`
	// Requests begins with those that are not placed, the latest first.
	Requests []Request `json:"requests,omitempty"`
	// Gaps say why the name could have been missed.
	Gaps cycle.Gaps `json:"gaps,omitzero"`
	// IsUntracedOwner is set if a gap is that the name owns requests, and no span has the names of such owners.
	IsUntracedOwner bool `json:"-"`
	// Searched are the levels of which NeverTried speaks. MayBeNode is set if nodes were
	// checked whose names were not seen, so that it says nothing of a node.
	Searched  []string `json:"searched,omitempty"`
	MayBeNode bool     `json:"mayBeNode,omitempty"`
	// Similar holds a few names that are like it.
	Similar []string `json:"similar,omitempty"`

	// Header has the scheduler's words, and the flags with which it was traced.
	Header *cycle.Header `json:"-"`
}

// IsNode reports whether the name was seen only as that of a node.
func (a *Answer) IsNode() bool {
	return len(a.Levels) == 1 && a.Levels[0] == nodeLevel(a.Header)
}

// nodeLevel returns the level of nodes. It is "node" for a profile that knows nodes only from its placements.
func nodeLevel(h *cycle.Header) string { return cmp.Or(h.Levels.Node, "node") }

// An Outcome says whether a name was tried, was not, or may have been.
type Outcome string

// The outcomes.
const (
	Tried Outcome = "tried"
	// NeverTried means that the scheduler did not try it in the answer's period.
	NeverTried Outcome = "neverTried"
	// NotSeen means that it may or may not have. The gaps say why that is not known.
	NotSeen Outcome = "notSeen"
)

// Attempts counts the cycles that tried a name.
type Attempts uint64

// Merge adds those of another slot of time.
func (a Attempts) Merge(b Attempts) Attempts { return a + b }

// A Request is the latest attempt that was seen for one request. Where an application
// or a queue was refused before any of its requests was tried, it stands for that.
type Request struct {
	cycle.Tags
	Cycle uint64     `json:"cycle"`
	At    cycle.Time `json:"at"`
	// Attempts counts the cycles in which it was seen.
	Attempts uint64 `json:"attempts"`
	// Ended is set if no attempt was seen to return.
	Ended cycle.Ending `json:"ended,omitempty"`
	// Node is the one that this attempt chose.
	Node string `json:"node,omitempty"`
	// Binding is how the async work that follows that choice ended. It is zero if the
	// scheduler has none. After a failure, State and Info are those of the binding.
	Binding cycle.Result `json:"binding,omitzero"`
	// BindingError is that of the latest binding that was seen to fail, in any attempt.
	BindingError string `json:"bindingError,omitempty"`
	// Refusals say how many nodes refused it for each reason.
	Refusals []cycle.Refusal `json:"refusals,omitempty"`
	// Nodes are those that were seen to refuse it, in the latest kept attempt that saw any.
	Nodes []Nodes `json:"nodes,omitempty"`

	// precedence is that of the span that speaks for this attempt.
	precedence precedence
	// counted is the cycle that was last added to Attempts.
	counted uint64
}

// IsPlaced reports whether the request has a node, and no binding failed after that.
func (r *Request) IsPlaced() bool { return r.Node != "" && r.Binding != cycle.Failed }

// Nodes are those that were seen to refuse a request for one reason.
type Nodes struct {
	Reason string   `json:"reason"`
	Count  int64    `json:"count"`
	Names  []string `json:"names,omitempty"`
	// Sampled is set if only some nodes were seen, so that Count is a lower bound.
	Sampled bool `json:"sampled,omitempty"`
}
