package bpf

import (
	"math"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Terms say what the probes may do until they are next looked after. Hits count from some ProbeCounts.
type Terms struct {
	// WakeAfter ends the reader's wait once the tiers below the root have had so many more hits.
	// With 0, only a filling ring buffer ends it.
	WakeAfter uint64
	// Cutoffs has, for each group, the further hits after which it is disarmed without the
	// reader, together with the groups below it. A stepped hit counts as what it costs. 0 is no limit.
	Cutoffs [NumGroups]uint64
}

// WakeAt is the program's variable of that name.
func (t *Terms) WakeAt(counts *ProbeCounts) uint64 {
	if t.WakeAfter == 0 {
		return math.MaxUint64
	}
	objects, nodes := counts.Hits[cycle.TierObject], counts.Hits[cycle.TierNode]
	return objects[0] + objects[1] + nodes[0] + nodes[1] + t.WakeAfter
}

// ClosedAt says when each group was last disarmed, by the reader or without it.
type ClosedAt [NumGroups]Ktime
