package cycle

import "time"

// A Kind is a level and a phase, and the shallowest tier that has such spans.
type Kind struct {
	Level, Phase string
	Tier         Tier
}

// KindID is an index into a plan's list of kinds.
type KindID int

// Figures are what is known of a cycle without building its tree.
type Figures struct {
	Duration time.Duration
	Overhead time.Duration
	Detail   Tier
	Complete bool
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
}
