package analyze

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestBusySchedulerThatWasSeldomCountedIsNotTakenForIdle(t *testing.T) {
	armed := map[cycle.Tier]time.Duration{cycle.TierCycle: 60 * time.Millisecond}
	for pauses, want := range map[uint64]bool{0: true, 5: false} {
		cost := cycle.Cost{Busy: 50 * time.Millisecond, Armed: armed}
		a := Assessment{Summary: &cycle.Summary{Elapsed: 10 * time.Second, Cost: cost, Pauses: &pauses}}
		if got := a.hardlyWorks(); got != want {
			t.Errorf("after %d pauses, hardlyWorks is %t", pauses, got)
		}
	}
}
