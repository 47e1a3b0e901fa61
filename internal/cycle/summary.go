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
	// StrayCalls counts calls that were dropped because the cycle or the async work that
	// they belong to began unseen.
	StrayCalls uint64 `json:"strayCalls,omitempty"`
	// Pauses counts how often the root's probes were removed, so that cycles went uncounted.
	// It is nil in older recordings.
	Pauses *uint64 `json:"pauses,omitempty"`
	// TimingPauses counts how often the cycle tier was disarmed, whether or not the root's exits stayed armed.
	// Untimed counts the cycles, among Cycles, of which only the return was seen for that reason.
	TimingPauses uint64 `json:"timingPauses,omitempty"`
	Untimed      uint64 `json:"untimed,omitempty"`
	// HeldUp is the time for which probe itself was kept from running, in stretches of 80 ms or more.
	HeldUp time.Duration `json:"heldUpNs,omitempty"`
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
	Lengths []ClassTotal    `json:"lengths,omitempty"`
	Traced  map[Tier]uint64 `json:"traced,omitempty"`

	// Slow describes the cycles over the slow threshold, kept or not. It is nil in older recordings.
	Slow *SlowCycles `json:"slow,omitempty"`

	// Open is the age of the cycle that is under way, if one is.
	Open time.Duration `json:"openNs,omitempty"`
	// Silence says what the scheduler is doing, if it has long had no cycle.
	Silence string `json:"silence,omitempty"`
	// Idle is set if the silent scheduler is waiting for work. Held is set instead if requests, bindings
	// or events are known to wait all the same.
	Idle bool `json:"idle,omitempty"`
	Held bool `json:"held,omitempty"`

	Counters   map[Counter]Total `json:"counters"`
	Operations []Operation       `json:"operations"`
	// Interval holds the operations since the previous summary.
	Interval Interval `json:"window"`
	// Breakdown is nil in older recordings.
	Breakdown *Breakdown `json:"breakdown,omitempty"`
	// Load is nil if the scheduler's memory was not read, and Waits if its profile follows no request.
	Load  *Load       `json:"load,omitempty"`
	Waits *WaitTotals `json:"waits,omitempty"`
	// Samples is nil if the scheduler could not be sampled, and in older recordings.
	Samples *Samples `json:"samples,omitempty"`
}

// Root returns the operation of the cycle itself, or nil if no cycle has been seen to return.
func (s *Summary) Root() *Operation {
	if len(s.Operations) == 0 || s.Traced[TierCycle] == 0 {
		return nil
	}
	return &s.Operations[0]
}

// SlowCycles counts the cycles that took longer than a threshold.
type SlowCycles struct {
	Threshold time.Duration `json:"thresholdNs"`
	Cycles    uint64        `json:"cycles"`
	Time      time.Duration `json:"timeNs"`
	// Longest is the length of the longest cycle, slow or not.
	Longest time.Duration `json:"longestNs"`
	// Of the untimed cycles, Doubtful counts those among Cycles that may have been quicker, and
	// Undecided the others that may have been slow.
	Doubtful  uint64 `json:"doubtful,omitempty"`
	Undecided uint64 `json:"undecided,omitempty"`
}

// Cost is what tracing took from the scheduler.
type Cost struct {
	Hits    uint64        `json:"hits"`
	HitCost time.Duration `json:"hitNs"`
	// Overhead estimates the time that probes took; Busy is the time in the cycles that were counted.
	Overhead time.Duration `json:"overheadNs"`
	Busy     time.Duration `json:"busyNs"`
	// Armed is how long each tier's probes were in place. For the cycle tier, its exits are enough.
	Armed map[Tier]time.Duration `json:"armedNs"`
}

// A Total is a counter summed over the cycles that measured it.
type Total struct {
	Sum       Count  `json:"sum"`
	Cycles    uint64 `json:"cycles"`
	Estimated bool   `json:"estimated,omitempty"`
}

// An Interval is the time from one summary to the next.
type Interval struct {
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
	// Unknown counts the calls whose outcome could not be read.
	Unknown uint64 `json:"unknown,omitempty"`
	// Unfinished counts those whose return was not seen. They are in no other figure.
	Unfinished uint64 `json:"unfinished,omitempty"`
	// Untimed counts the calls of the root whose start was not seen. They are not in the times.
	Untimed uint64 `json:"untimed,omitempty"`
	// Async is set if its calls belong to work that outlives its cycle.
	Async bool `json:"async,omitempty"`
	// Cycles is how many cycles had its tier armed throughout, in their async work too if it
	// is Async. If any call may have been missed, Sampled is set and the counts are not totals.
	Cycles  uint64 `json:"cycles"`
	Sampled bool   `json:"sampled,omitempty"`
	// Skewed is set if the calls that were seen are no fair sample, so that their times say
	// little of the others. A window is likelier to hold a short call than a long one.
	Skewed bool `json:"skewed,omitempty"`
	// InCycles is how many of the calls fell in those cycles.
	InCycles uint64 `json:"callsInCycles"`

	// Overhead estimates what the probes add to each call. The times below include it.
	Overhead time.Duration `json:"overheadNs,omitempty"`

	Mean time.Duration `json:"meanNs"`
	P50  time.Duration `json:"p50Ns"`
	P75  time.Duration `json:"p75Ns"`
	P90  time.Duration `json:"p90Ns"`
	P95  time.Duration `json:"p95Ns"`
	P99  time.Duration `json:"p99Ns"`
}

// Calls is how many calls were seen to return.
func (o *Operation) Calls() uint64 { return o.Successes + o.Failures + o.Unknown }

// FindOperation returns the operation of a level and phase, or nil.
func FindOperation(all []Operation, level, phase string) *Operation {
	for i := range all {
		if all[i].Level == level && all[i].Phase == phase {
			return &all[i]
		}
	}
	return nil
}

// Title is the name of its spans.
func (o *Operation) Title() string { return Tags{Level: o.Level, Phase: o.Phase}.Title() }
