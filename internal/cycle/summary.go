package cycle

import (
	"time"
)

// A Summary holds totals since the attach, over all cycles, kept or not.
type Summary struct {
	Time    Time          `json:"time"`
	Elapsed time.Duration `json:"elapsedNs"`
	Final   bool          `json:"final"`

	Cycles uint64 `json:"cycles"`
	Kept   uint64 `json:"kept"`
	// Incomplete cycles lost events. Missed cycles lost their first event, and
	// have a number but are not among Cycles.
	Incomplete uint64 `json:"incomplete"`
	Missed     uint64 `json:"missed"`
	// MissedAsync counts async calls that began while too many were open.
	MissedAsync uint64 `json:"missedAsync,omitempty"`
	// Dropped counts kept cycles that an output was too slow to take.
	Dropped uint64 `json:"dropped"`
	// Capped counts cycles that the rules would have kept, but for the cap on their rate.
	Capped uint64 `json:"capped,omitempty"`
	// RejectedSpans counts those that an OTLP receiver refused, of cycles that it took.
	RejectedSpans uint64 `json:"rejectedSpans,omitempty"`
	// Examined counts the cycles that --match could see in full.
	Examined *uint64 `json:"examined,omitempty"`

	Events     uint64 `json:"events"`
	LostEvents uint64 `json:"lostEvents"`
	Cost       Cost   `json:"cost"`

	// Lengths sorts the cycles by their length and outcome, and Traced counts, by tier, those
	// in which all of its calls were seen.
	Lengths []Length        `json:"lengths,omitempty"`
	Traced  map[Tier]uint64 `json:"traced,omitempty"`

	// Open is the age of the cycle that is under way, if one is.
	Open time.Duration `json:"openNs,omitempty"`
	// Silence says what the scheduler is doing, if it has long had no cycle.
	Silence string `json:"silence,omitempty"`

	Counters   map[Counter]Total `json:"counters"`
	Operations []Operation       `json:"operations"`
	// Window holds the operations since the previous summary.
	Window Window `json:"window"`
}

// Cost is what tracing took from the scheduler.
type Cost struct {
	Hits    uint64        `json:"hits"`
	HitCost time.Duration `json:"hitNs"`
	// Overhead estimates the time that probes took; Busy is the time in cycles.
	Overhead time.Duration `json:"overheadNs"`
	Busy     time.Duration `json:"busyNs"`
	// Armed is how long each tier's probes were in place.
	Armed map[Tier]time.Duration `json:"armedNs"`
}

// A Total is a counter summed over the cycles that measured it.
type Total struct {
	Sum       Count  `json:"sum"`
	Cycles    uint64 `json:"cycles"`
	Estimated bool   `json:"estimated,omitempty"`
}

// A Window is one of a series of periods that follow each other.
type Window struct {
	Duration   time.Duration `json:"durationNs"`
	Operations []Operation   `json:"operations"`
}

// An Operation is the calls of one level and phase that were seen to return.
// Failures are timed like successes, since they are often the slow ones.
type Operation struct {
	Level     string `json:"level"`
	Phase     string `json:"phase,omitempty"`
	Successes uint64 `json:"successes"`
	Failures  uint64 `json:"failures"`
	// Cycles is how many cycles had its tier armed throughout. If that is not
	// all of them, Sampled is set and the counts are not totals.
	Cycles  uint64 `json:"cycles"`
	Sampled bool   `json:"sampled,omitempty"`
	// InCycles is how many of the calls fell in those cycles.
	InCycles uint64 `json:"callsInCycles"`

	Mean time.Duration `json:"meanNs"`
	P50  time.Duration `json:"p50Ns"`
	P75  time.Duration `json:"p75Ns"`
	P90  time.Duration `json:"p90Ns"`
	P95  time.Duration `json:"p95Ns"`
	P99  time.Duration `json:"p99Ns"`
}

// Calls is how many calls were seen to return.
func (o *Operation) Calls() uint64 { return o.Successes + o.Failures }

// Title is the name of its spans.
func (o *Operation) Title() string { return Tags{Level: o.Level, Phase: o.Phase}.Title() }
