package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// windowInterval is long enough for the scheduler to run through its code between two windows.
const windowInterval = 40 * time.Millisecond

// windowCost measures the CPU time that a window costs a scheduler, apart from its hits. It
// arms the cycle and object tiers, and disarms them at once.
func windowCost(t *twins) {
	const ringBytes = 8 << 20
	var treatments [2]treatment
	var sites, windows int
	for i, process := range t.processes {
		planned := rig.Plan(t.b, process.Exe.Pinned(), plan.Options{Detail: cycle.TierObject})
		sites = len(planned.Sites)
		probes := rig.Arm(t.b, planned, process.PID, process.Exe.Pinned(), ringBytes)
		rig.Must(t.b, probes.Arm(cycle.ArmedNone))
		treatments[i] = repeatedly(t.b, func() error {
			windows++
			return errors.Join(probes.Renew(bpf.Terms{}, &bpf.ProbeCounts{}),
				probes.Arm(cycle.ArmedObject), probes.Arm(cycle.ArmedNone))
		})
	}
	treated, control := t.compare(*duration, treatments)
	showTwins(treated, control)
	with, _ := splitByTreatment(treated)
	each := addedBy(treated).times(with.seconds / float64(windows))
	show(fmt.Sprintf("a window of %d probes", sites), each.in(" ms", 1000))
	show("charged in a cycle", exactly(budget.WindowCost(sites).Seconds()).in(" ms", 1000))
}

// repeatedly is the treatment that does something once in every windowInterval.
// It fails with the first error only when it is stopped, since only that goroutine runs the cleanups.
func repeatedly(b *bench, do func() error) treatment {
	return func() func() {
		stop := make(chan struct{})
		var failure error
		go func() {
			tick := time.Tick(windowInterval)
			for {
				select {
				case <-tick:
					failure = cmp.Or(failure, do())
				case <-stop:
					return
				}
			}
		}()
		return func() {
			stop <- struct{}{}
			rig.Must(b, failure)
		}
	}
}
