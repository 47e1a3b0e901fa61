package export

import (
	"io"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Mantis writes each cycle's counters under the names of Mantis's iteration counters.
type Mantis struct {
	lines
	notify func(string)
	warned bool
}

// NewMantis returns the output. The format cannot mark an estimate, so the first
// is announced through notify.
func NewMantis(w io.Writer, notify func(string)) *Mantis {
	return &Mantis{lines: newLines(w), notify: notify}
}

type iteration struct {
	Number      uint64      `json:"iterationNumber"`
	ToLaunch    cycle.Count `json:"numWorkersToLaunch"`
	Launched    cycle.Count `json:"numWorkersLaunched"`
	ToUse       cycle.Count `json:"numSlavesToUse"`
	Rejected    cycle.Count `json:"numSlavesRejected"`
	Allocations cycle.Count `json:"numResourceAllocations"`
}

// Cycle implements cycle.Output.
func (m *Mantis) Cycle(c *cycle.Cycle) error {
	if len(c.Estimated) > 0 && !m.warned {
		m.warned = true
		m.notify("numResourceAllocations and numSlavesRejected are estimates where the budget left the nodes unprobed\n" +
			"--format json marks each estimate; --budget off counts every trial")
	}
	n := c.Counters
	return m.encoder.Encode(iteration{
		Number: c.Number, ToLaunch: n.RequestsTried, Launched: n.RequestsPlaced, ToUse: n.NodesUsed, Rejected: n.NodesRejected, Allocations: n.NodeTrials,
	})
}
