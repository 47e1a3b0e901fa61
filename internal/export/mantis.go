package export

import (
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// An Iteration is a cycle's counters, under the names that the Mantis scheduler has for them.
type Iteration struct {
	Number      uint64      `json:"iterationNumber"`
	ToLaunch    cycle.Count `json:"numWorkersToLaunch"`
	Launched    cycle.Count `json:"numWorkersLaunched"`
	ToUse       cycle.Count `json:"numSlavesToUse"`
	Rejected    cycle.Count `json:"numSlavesRejected"`
	Allocations cycle.Count `json:"numResourceAllocations"`
}

// IterationOf returns the iteration for a cycle's number and counters.
func IterationOf(number uint64, c cycle.Counters) Iteration {
	return Iteration{
		Number:      number,
		ToLaunch:    c.RequestsTried,
		Launched:    c.RequestsPlaced,
		ToUse:       c.NodesUsed,
		Rejected:    c.NodesRejected,
		Allocations: c.NodeTrials,
	}
}

// A mantisOutput writes an Iteration for each cycle. The format cannot mark an
// estimate, so the first one gets a notice.
type mantisOutput struct {
	jsonLines
	notify   diag.Notify
	notified bool
}

func openMantis(to Destination) File {
	return perCycleFile(func() cycle.Output {
		return &mantisOutput{jsonLines: jsonLines{out: to.Out}, notify: to.Notify}
	})
}

func (m *mantisOutput) Cycle(c *cycle.Cycle) error {
	if len(c.Estimated) > 0 && !m.notified {
		m.notified = true
		m.notify(diag.Notice{
			Text: "numResourceAllocations and numSlavesRejected are estimates in cycles with untraced nodes",
			Fix:  "use --format json to see which values are estimates, or trace with --budget off to count every node",
		})
	}
	return cycle.NewEncoder(m.out).Encode(IterationOf(c.Number, c.Counters))
}
