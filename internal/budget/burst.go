package budget

import "time"

// Where the root names the requests, a cycle that it misses is a request whose wait stays unknown. A burst
// of quick cycles costs the root more than they earn, so it lives on savings. Until the reserve has enough of
// those, the object tier must not spend its own on the first few cycles of the burst.

const (
	// A burst is at least shortestBurst cycles that come less than burstGap apart, on average.
	burstGap      = 10 * time.Millisecond
	shortestBurst = 3
	// maxBurstCount bounds the count, so that a burst is over a quarter of a second after its last cycle.
	maxBurstCount = 25
)

// A burstCount goes up by one for each cycle, and down by one for each burstGap.
type burstCount float64

func (b *burstCount) add(cycles float64, elapsed time.Duration) {
	left := max(float64(*b)-float64(elapsed)/float64(burstGap), 0)
	*b = burstCount(min(left+cycles, maxBurstCount))
}

// keptForBurst is the part of its credit that the object tier must leave to the root.
func (p *Policy) keptForBurst() time.Duration {
	if !p.RootHasNames || p.burst < shortestBurst || p.isSlow() {
		return 0
	}
	return max(p.Limit.loan()/2-p.reserve.credit, 0)
}
