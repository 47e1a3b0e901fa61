package budget

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	// initialCredit is what the floor gives in the first second. It is paid out at the start.
	initialCredit = time.Millisecond
	// maxUnmatched bounds the CPU time that may wait for time in cycles to match it.
	maxUnmatched = 200 * time.Millisecond
)

// earningTime returns the part of some time in cycles that earns budget, which leaves out their
// waits for a CPU. probes is what the probes have taken meanwhile.
//
// Looks at the scheduler give the share of those waits, but only after a while. The kernel's
// count of the process's CPU time is exact at once, but takes in all of its threads.
func (p *Policy) earningTime(r *Reading, busy, probes time.Duration) time.Duration {
	earning := part(1-waitingShare(r), busy)
	if p.last.CPU == 0 || r.CPU == 0 {
		return earning
	}
	// The estimate of an untimed cycle's length has already left out a long wait, unless a look has found it.
	if p.armed == cycle.ArmedEnds && max(r.Open, r.Last) < timeSlice {
		earning = busy
	}
	p.unmatchedCPU = min(max(p.unmatchedCPU+r.CPU-p.last.CPU-probes, 0), maxUnmatched)
	blocked := min(part(blockedShare(r), busy), earning)
	ran := min(earning-blocked, p.unmatchedCPU)
	p.unmatchedCPU -= ran
	return blocked + ran
}

// timeSlice is how long a goroutine runs before Go's runtime preempts it.
const timeSlice = 10 * time.Millisecond

// waitingShare returns the share of the cycles' time for which they have no CPU.
func waitingShare(r *Reading) float64 {
	// A short cycle waits for a thread as it would for an answer, and that wait does not grow with its probes.
	if max(r.Open, r.Last) < timeSlice {
		return r.Waiting
	}
	return r.Waiting + r.Runnable
}

// blockedShare returns the share of the cycles' time for which they are blocked, and which earns. What
// blocks them is mostly another goroutine, which is as short of CPU as they are.
func blockedShare(r *Reading) float64 { return r.Blocked * (1 - r.Waiting) }

// earned returns what the budget allows in some time, of which some earns.
func (p *Policy) earned(earning, elapsed time.Duration) time.Duration {
	// The floor makes up what the share lacks over the last second or so. Cycles that come
	// in bursts then do not get the share in a burst, and the whole floor between two.
	share := part(p.Limit.share(), earning)
	p.floorDue = min(max(p.floorDue+part(floor, elapsed)-share, -initialCredit), part(floor, maxFloorPeriod))
	fromFloor := max(p.floorDue, 0)
	p.floorDue -= fromFloor
	return share + fromFloor
}

// maxFloorPeriod bounds the time for which one reading gets the floor.
const maxFloorPeriod = time.Second

// margin is the part of the earnings that is not given to the tiers. It fills the reserve, and then
// allows for hits that cost more than was measured.
func (p *Policy) margin() float64 {
	switch {
	// The deeper tiers have little as it is: at the floor, and while the root's exits take most of the earnings.
	case p.allowedRate() <= floor || float64(p.root.endsCost) >= p.allowedRate()/2:
		return 0.08
	// Long cycles work through much memory, so hits and samples meet cold caches, and leave them colder.
	// They are colder still where other work takes turns on the same core.
	case p.cycles < manyCycles:
		return 0.4 + 0.5*min(p.last.Waiting, 0.5)
	default:
		return 0.11
	}
}

// allowedRate is what the budget allows in a second, at the present load.
func (p *Policy) allowedRate() float64 { return max(p.Limit.share()*float64(p.earning), floor) }

// reserveSavings is the most that the reserve holds. That pays for a grace period of any load.
func (p *Policy) reserveSavings() time.Duration { return max(p.Limit.loan(), p.worstOverrun()) }

// worstOverrun is what a tier can still take once it has been disarmed. One that has been
// armed for longer than a grace period waits for another before its breakpoints go.
func (p *Policy) worstOverrun() time.Duration {
	const maxNodeShare = 0.8 // the share of a cycle's time that the node tier can take
	return part(maxNodeShare, p.Grace)
}

// loan is what a tier may spend beyond its own credit. The reserve stands for it, so the
// budget as a whole is not overdrawn. Later windows pay it back.
func (p *Policy) loan(otherTier *account) time.Duration {
	return max(min(p.Limit.loan(), p.reserve.credit+min(p.root.credit, 0))+min(otherTier.credit, 0), 0)
}
