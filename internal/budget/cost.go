package budget

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// InSitu turns what a hit costs in a tight loop into what it costs a scheduler,
// whose own work leaves the caches and the branch predictors cold for it.
func InSitu(loop cycle.HitCost) cycle.HitCost {
	extra := part(0.5, loop.Emulated)
	return cycle.HitCost{Emulated: loop.Emulated + extra, Stepped: loop.Stepped + extra}
}

// WindowCost is what placing and removing so many breakpoints takes from the
// scheduler: page copies, TLB flushes, and waits for its address space or its core.
func WindowCost(sites int) time.Duration {
	return 100*time.Microsecond + time.Duration(sites)*25*time.Microsecond
}
