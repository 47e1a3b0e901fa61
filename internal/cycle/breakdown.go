package cycle

import "time"

// A Breakdown says where the time in cycles went: to which names, to which levels and
// phases, and to which reasons for refusal. It is added up from every call that was
// seen, before any cycle is folded or left out.
type Breakdown struct {
	// Since is the time after the attach from which it counts.
	Since time.Duration `json:"sinceNs,omitempty"`
	// Cycles counts the cycles that were timed. Time is theirs without the probes' cost,
	// and is the whole of which shares are given.
	Cycles uint64        `json:"cycles"`
	Time   time.Duration `json:"timeNs"`
	// OfKept is set if it was added up from some of the kept cycles, and is true only of those.
	OfKept bool `json:"ofKept,omitempty"`

	// Rankings begin with the level that owns the requests, then come the levels above
	// it, and then the requests and what lies below them.
	Rankings []Ranking     `json:"rankings"`
	Kinds    []KindShare   `json:"kinds"`
	Reasons  []ReasonShare `json:"reasons"`
	Repeats  []Repeat      `json:"repeats"`
	// FailedBindings is nil unless async work was seen to fail.
	FailedBindings *FailedBindings `json:"failedBindings,omitempty"`
}

// A Ranking is the names of one level, by the time that they take.
type Ranking struct {
	Level string `json:"level"`
	Scope Scope  `json:"scope"`
	// Above is set if the requests lie below this level.
	Above bool `json:"above,omitempty"`
	// Traced counts the cycles in which all of its calls were seen. Covered is the share of
	// the time that lies in those, or in cycles like them.
	Traced  uint64  `json:"traced"`
	Covered float64 `json:"covered"`
	// Gaps say why calls may be missing. NameGaps say why a name that was called may be
	// missing from Consumers, or stand there in another form.
	Gaps     Gaps `json:"gaps,omitzero"`
	NameGaps Gaps `json:"nameGaps,omitzero"`
	// Names counts all that are known, of which Consumers may hold only the first.
	Names     int        `json:"names"`
	Consumers []Consumer `json:"consumers"`
}

// A Scope says which calls a Ranking holds, and so what its shares are of.
type Scope string

// The scopes.
const (
	// InCycles shares are of the time in cycles.
	InCycles Scope = "cycle"
	// OnNodes calls are made once for each node. Shares are of the time of those that were seen.
	OnNodes Scope = "node"
	// AfterCycles calls are part of async work. Shares are of the time of those that were seen.
	AfterCycles Scope = "async"
)

// A Consumer is one name in a Ranking.
type Consumer struct {
	Name string `json:"name"`
	// Owner is the nearest name above it, such as a request's application.
	Owner string `json:"owner,omitempty"`
	// Share is of all its phases. It leaves out named calls of its own level inside it.
	Share Figure `json:"share"`
	// Phase is the one that takes most of its time. Calls and Each are of that phase.
	// Each is the mean length, in nanoseconds, of the calls that were seen.
	Phase string `json:"phase,omitempty"`
	Calls Figure `json:"calls"`
	Each  Figure `json:"eachNs"`
	// Seen counts the calls of that phase that were seen to return, and Failed those of
	// them that failed, at once or in their async work.
	Seen   uint64 `json:"seen"`
	Failed uint64 `json:"failed,omitempty"`
	// Typical is the geometric mean of their measured times, which one outlier barely moves.
	// Spread is the standard deviation of the logarithms of those times.
	Typical time.Duration `json:"typicalNs,omitempty"`
	Spread  float64       `json:"spread,omitempty"`
	// Cycles counts those in which it was seen, and Time is that of all its calls there.
	Cycles uint64        `json:"cycles"`
	Time   time.Duration `json:"timeNs"`
	// Placed counts the placements that were seen of it, or of requests below it.
	Placed uint64 `json:"placed,omitempty"`
	// Reason is set if refusals for this reason account for most of its time.
	Reason string `json:"reason,omitempty"`
	// FirstRefusal is set if those are of attempts to help, such as preemption. It is why help was needed.
	FirstRefusal string `json:"firstRefusal,omitempty"`
	// Latest is a request's latest attempt that was seen.
	Latest *Attempt `json:"latest,omitempty"`
}

// An Attempt is what one cycle did with one request.
type Attempt struct {
	Cycle    uint64    `json:"cycle"`
	At       Time      `json:"at"`
	State    string    `json:"state,omitempty"`
	Info     string    `json:"info,omitempty"`
	Refusals []Refusal `json:"refusals,omitempty"`
	// Node is where it was placed.
	Node string `json:"node,omitempty"`
	// Binding is how the async work of that placement ended, if that was seen.
	// After a failure, State and Info are those of the binding.
	Binding Result `json:"binding,omitzero"`
}

// A KindShare is the part of the time in cycles that one level and phase takes, with the spans inside it.
type KindShare struct {
	Level string `json:"level"`
	Phase string `json:"phase,omitempty"`
	Share Figure `json:"share"`
}

// A ReasonShare is the calls that ended in refusals for one reason, whatever numbers its text had.
type ReasonShare struct {
	// Reason is the text of one of them, and Example is who got it.
	Reason  string `json:"reason"`
	Example string `json:"example,omitempty"`
	Share   Figure `json:"share"`
	Calls   Figure `json:"calls"`
}

// A Repeat is the requests of one owner that were refused for one reason in cycle
// after cycle, and were not seen to be placed.
type Repeat struct {
	Owner string `json:"owner,omitempty"`
	// Request is the one that was refused most often, in so many Cycles.
	Request  string `json:"request"`
	Cycles   Figure `json:"cycles"`
	Requests int    `json:"requests"`
	Reason   string `json:"reason,omitempty"`
	From     Time   `json:"from"`
	To       Time   `json:"to"`
}

// FailedBindings counts the async work that failed, and describes the latest.
type FailedBindings struct {
	Count   Figure `json:"count"`
	Request string `json:"request,omitempty"`
	Error   string `json:"error,omitempty"`
}
