package cycle

import (
	"slices"
	"time"
)

// An Observer is told of every call and every cycle, kept or not. It runs between two
// events of the target, so it must be quick. What it is given is valid only during the
// call, but for states and infos, which it may keep.
type Observer interface {
	// ObserveCall reports a call that has ended. The calls inside it came before it.
	ObserveCall(*Call)
	// ObserveCycle reports a cycle that has ended, after its calls.
	ObserveCycle(*Stats)
	// ObserveDrop reports a cycle that does not count, since tracing stopped under it.
	ObserveDrop(number uint64)
	// ObserveLoss reports events that found the ring buffer full.
	ObserveLoss(events uint64)
}

// A Call is one call of a probed function, before any folding.
type Call struct {
	Kind KindID
	// Name, State and Info are as in a span.
	Name, State, Info string
	Result            Result
	// Duration includes Overhead, which estimates what the probes added to it.
	Duration, Overhead time.Duration
	// Count is 1, unless the call is read back from a folded span.
	Count int64
	// Parent is the call around it, which is still open and has only its kind and name.
	Parent *Call
	// Async is set if it belongs to work that outlives its cycle. Cycle is that one's number.
	Async bool
	Cycle uint64
	// Stray is set if it began in a cycle whose start was not seen. It has only its kind and name.
	Stray bool
	// Traced is set on the outermost call of async work. It is the deepest tier of which
	// every call in that work was seen. The calls of such work all come together, after its cycle.
	Traced Tier
	// Untimed is set on the root of a cycle whose start was not seen. Its Duration is an estimate.
	Untimed bool
	// Parallel is set if it ran on a worker goroutine.
	Parallel bool
	// Walk is set if every node refused it.
	Walk *FailedWalk
	// Explains is set if Info is the reason for its failure, and no call inside it gave one.
	// A request's reason counts in any case.
	Explains bool
}

// Stats are what is known of a cycle without building its tree.
type Stats struct {
	Number   uint64
	Start    time.Time
	Duration time.Duration
	// Cost is that of all its hits, on workers too. Overhead is the part of Duration that they took.
	Cost, Overhead time.Duration
	Detail         Tier
	Complete       bool
	LostEvents     uint64
	// Returned is set if the root was seen to return, so that Duration is exact, unless it is Untimed.
	Returned bool
	// Untimed is as in a Cycle. Nothing but the root's return was seen of such a cycle.
	Untimed *LengthRange
	// Failed is set if the root failed.
	Failed     bool
	Counters   Counters
	Estimated  []Counter
	Placements []Placement
	// UnreadablePlacement is set if a request may have been placed that is not among them.
	UnreadablePlacement bool
	// Matched is set if a Match selected a span or a placement.
	Matched bool
}

// IsEstimate reports whether the cycle's value for a counter is an estimate.
func (s *Stats) IsEstimate(name Counter) bool { return slices.Contains(s.Estimated, name) }

// Sees reports whether all calls of a tier were seen in the cycle.
func (s *Stats) Sees(tier Tier) bool {
	if tier == TierCycle {
		return s.Returned && s.Untimed == nil
	}
	return s.Complete && s.Detail >= tier
}

// IsLengthInferred reports whether the cycle's Duration rests only on the lengths of other cycles.
func (s *Stats) IsLengthInferred() bool { return s.Untimed != nil && s.Untimed.Shortest == 0 }

// Observers tells each of its members.
type Observers []Observer

// ObserveCall implements Observer.
func (all Observers) ObserveCall(c *Call) {
	for _, o := range all {
		o.ObserveCall(c)
	}
}

// ObserveCycle implements Observer.
func (all Observers) ObserveCycle(s *Stats) {
	for _, o := range all {
		o.ObserveCycle(s)
	}
}

// ObserveDrop implements Observer.
func (all Observers) ObserveDrop(number uint64) {
	for _, o := range all {
		o.ObserveDrop(number)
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
	Stats() *Stats
	Build() *Cycle
}

// An EndedAsync is async work whose tree is built only if its cycle was kept.
// Build leaves the cycle's Start to whoever kept that.
type EndedAsync interface {
	Number() uint64
	Build() *Async
}
