package decode

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// A Call is one call of a probed function, with the values that were read of it.
// It and its texts are valid until it has ended.
type Call struct {
	CallFacts
	// values need no clearing between calls, since bound says which are in use.
	values [plan.MaxValues]Value
	text   []byte
}

// CallFacts are what is known of a Call besides its values.
type CallFacts struct {
	Hook       *plan.Hook
	Start, End bpf.Ktime
	// Ended says why its return was not seen. It is empty for a call that is open or has returned.
	Ended cycle.Ending
	// Traced is the deepest tier of which every call inside this one was seen.
	Traced cycle.Tier
	// Overhead estimates what the probes added to its length. Cost is what they took
	// from all threads, its workers' included.
	Overhead, Cost time.Duration

	// depth is that of the goroutine's stack at the entry.
	depth int64
	// bound has a bit for each value that was read.
	bound uint32
	// paidBefore is what its task had paid at the entry.
	paidBefore probeCost
	// workers is the time of the calls that its workers have finished, and workerOverhead the probes' part of that.
	workers, workerOverhead time.Duration
}

// Duration is the length of a call that has ended.
func (c *Call) Duration() time.Duration { return c.End.Sub(c.Start) }

// A probeCost is what probes have added to a goroutine's time, and what they have cost all threads.
type probeCost struct{ overhead, cost time.Duration }

// finish sets the end of a call, given what its task has paid by then.
func (c *Call) finish(at bpf.Ktime, paid probeCost) {
	c.End = max(at, c.Start)
	c.Overhead, c.Cost = paid.overhead-c.paidBefore.overhead, paid.cost-c.paidBefore.cost
}

// workerDelay estimates how much the probes on its workers have lengthened a call.
// Workers that run side by side share that cost between them.
func (c *Call) workerDelay(length time.Duration) time.Duration {
	if c.workers <= length {
		return c.workerOverhead
	}
	return time.Duration(float64(c.workerOverhead) * float64(length) / float64(c.workers))
}
