package budget

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// ColdHitCost turns what a hit costs in a tight loop into what it costs a scheduler,
// whose own work leaves the caches and the branch predictors cold for it.
func ColdHitCost(loop cycle.HitCost) cycle.HitCost {
	extra := part(0.5, loop.Emulated)
	return cycle.HitCost{Emulated: loop.Emulated + extra, Stepped: loop.Stepped + extra}
}

// SparseHitCosts returns what a hit of each tier costs on top of its ColdHitCost. The rarer the hits, the
// more of the kernel's path has left the caches by the next. That is a matter of memory, so it
// takes about as long on any machine.
func SparseHitCosts(loop cycle.HitCost) (extra [cycle.NumTiers]time.Duration) {
	inAll := [cycle.NumTiers]time.Duration{cycle.TierCycle: time.Microsecond, cycle.TierObject: 600 * time.Nanosecond}
	for tier := range extra {
		extra[tier] = max(inAll[tier]-(ColdHitCost(loop).Emulated-loop.Emulated), 0)
	}
	return extra
}

// ShortestCycle is the length from which the default budget pays for counting every cycle.
func ShortestCycle(loop cycle.HitCost) time.Duration {
	return part(1/defaultShare, ColdHitCost(loop).Emulated+SparseHitCosts(loop)[cycle.TierCycle])
}

// WindowCost is what placing and removing so many breakpoints takes from the
// scheduler: page copies, TLB flushes, and waits for its address space or its core.
func WindowCost(sites int) time.Duration {
	return 100*time.Microsecond + time.Duration(sites)*25*time.Microsecond
}

// LookEvery is the time between two looks at an overdue cycle of some age. A lone one is
// looked at most often. One of a run will have its like again, so it gets about twenty
// looks if it is as long as the previous cycle.
func LookEvery(age, previous time.Duration, lone bool) time.Duration {
	every := max(age/50, 4*time.Millisecond)
	if !lone {
		every = max(every, previous/20, 10*time.Millisecond)
	}
	return min(every, 50*time.Millisecond)
}
