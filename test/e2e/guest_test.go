//go:build guest

package e2e

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// Only a virtual machine of make test-kernels may have its clock stepped.
func TestSteppedClock(t *testing.T) {
	f, p := inMidCycle(t)
	f.Ask("names")
	p.Await(&p.Stdout, `"complete":true`)
	tomorrow := unix.NsecToTimespec(time.Now().Add(24 * time.Hour).UnixNano())
	rig.Must(t, unix.ClockSettime(unix.CLOCK_REALTIME, &tomorrow))
	f.Ask("names")
	byNumber := map[uint64]*cycle.Cycle{}
	for _, c := range p.Stop().Cycles {
		byNumber[c.Number] = c
	}
	step := byNumber[2].Start.Sub(byNumber[1].Start.Time)
	if step.Round(time.Hour) != 24*time.Hour || byNumber[0].Duration > time.Hour {
		t.Errorf("the starts lie %v apart, and the cycle across the step took %v", step, byNumber[0].Duration)
	}
}
