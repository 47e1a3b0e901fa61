package interpret

import (
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestMemoOfANewRequestAllocatesNothing(t *testing.T) {
	var all memos
	var id uint64
	walk := &cycle.FailedWalk{Refusals: []cycle.Refusal{{Reason: "too large", Nodes: cycle.Counted(5)}}}
	// AllocsPerRun calls this once before it measures, which fills the cache.
	replaceAll := func() {
		for range len(all.sets) * len(all.sets[0]) {
			id++
			all.of(id).remember(walk, 1)
		}
	}
	if allocations := testing.AllocsPerRun(3, replaceAll); allocations > 0 {
		t.Errorf("replacing every memo takes %v allocations", allocations)
	}
}
