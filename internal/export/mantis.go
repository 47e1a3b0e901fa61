package export

import (
	"io"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// Mantis writes each cycle's counters under the names of Mantis's iteration counters.
type Mantis struct {
	lines
	notify diag.Notify
	warned bool
}

// NewMantis returns the output. The format cannot mark an estimate, so the first
// is announced through notify.
func NewMantis(w io.Writer, notify diag.Notify) *Mantis {
	return &Mantis{lines: newLines(w), notify: notify}
}

// An Iteration is a cycle's counters, as Mantis names them.
type Iteration struct {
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
		m.notify(diag.Notice{Text: "numResourceAllocations and numSlavesRejected are estimates where the budget left the nodes unprobed",
			Fix: "--format json marks each estimate; --budget off counts every trial"})
	}
	return m.encoder.Encode(IterationOf(c.Number, c.Counters))
}

// IterationOf returns that of a cycle.
func IterationOf(number uint64, n cycle.Counters) Iteration {
	return Iteration{Number: number, ToLaunch: n.RequestsTried, Launched: n.RequestsPlaced, ToUse: n.NodesUsed, Rejected: n.NodesRejected, Allocations: n.NodeTrials}
}
