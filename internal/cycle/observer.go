package cycle

import "time"

// A Kind is a level and a phase, and the tier that shows all such spans.
type Kind struct {
	Level string `json:"level"`
	Phase string `json:"phase,omitempty"`
	Tier  Tier   `json:"tier"`
	// Partial is set if some of its calls, or their names, cannot be traced in this binary.
	Partial bool `json:"partial,omitempty"`
}

// KindID is an index into a plan's list of kinds.
type KindID int

// Figures are what is known of a cycle without building its tree.
type Figures struct {
	Number   uint64
	Duration time.Duration
	Overhead time.Duration
	Detail   Tier
	Complete bool
	// Returned is set if the root was seen to return, so that Duration is exact.
	Returned bool
	// Failed is set if the root did.
	Failed   bool
	Counters Counters
	// Estimated is set if the node trials and rejections are estimates.
	Estimated bool
	// Matched is set if a span was selected by a Match.
	Matched bool
}

// IsEstimate reports whether the cycle's value for a counter is an estimate.
func (f *Figures) IsEstimate(name Counter) bool {
	return f.Estimated && (name == NodeTrials || name == NodesRejected)
}

// An Observer is told of every call and every cycle, kept or not. It runs
// between two events of the target, so it must neither block nor allocate.
type Observer interface {
	// ObserveCall reports a call that returned, the root's included.
	ObserveCall(kind KindID, d time.Duration, failed bool)
	ObserveCycle(*Figures)
	// ObserveLoss reports events that found the ring buffer full.
	ObserveLoss(events uint64)
}

// Observers tells each of its members.
type Observers []Observer

// ObserveCall implements Observer.
func (all Observers) ObserveCall(kind KindID, d time.Duration, failed bool) {
	for _, o := range all {
		o.ObserveCall(kind, d, failed)
	}
}

// ObserveCycle implements Observer.
func (all Observers) ObserveCycle(f *Figures) {
	for _, o := range all {
		o.ObserveCycle(f)
	}
}

// ObserveLoss implements Observer.
func (all Observers) ObserveLoss(events uint64) {
	for _, o := range all {
		o.ObserveLoss(events)
	}
}

// An Ended is a cycle whose tree is built only if it is to be kept.
type Ended interface {
	Figures() *Figures
	Build() *Cycle
}

// An EndedAsync is async work whose tree is built only if its cycle was kept.
// Build leaves the cycle's Start to whoever kept that.
type EndedAsync interface {
	Number() uint64
	Build() *Async
}

// Activity is what a scheduler is doing at one moment.
type Activity struct {
	// Busy is the time that it has spent in cycles, the open one included.
	Busy time.Duration
	// Open is the age of the open cycle, and Last the length of the one before.
	Open, Last time.Duration
	// Walking is set while a request is being tried on node after node, and
	// Unexplained if no trial of that request has been seen lately.
	Walking, Unexplained bool
	// Wanting is set if such a walk has just been refused, and so will come again.
	Wanting bool
}
