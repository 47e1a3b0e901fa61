package attach

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/lifecycle"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/state"
)

// rootTries is how often the root is looked for. Its goroutine cannot be read while it runs.
const rootTries = 10

// List reads what waits in a running scheduler. It places no probe and loads no BPF program.
func List(c Choice, version string) (*cycle.Header, *cycle.Listing, error) {
	s, err := prepare(c, plan.Options{StateOnly: true}, nil)
	if err != nil {
		return nil, nil, err
	}
	defer s.close()
	debug.FreeOSMemory() // Planning's memory is given back before the listing adds to it.
	step := fmt.Sprint("list what waits in pid ", s.process.PID)
	if err := s.checkListable(step); err != nil {
		return nil, nil, err
	}
	file, entry, err := s.process.OpenMemory()
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	reader := state.NewReader(s.plan.State, file, memory.NewProcess(file, entry, s.program.File, s.program.Runtime))
	header := s.header(version)
	snapshot, err := reader.List("")
	for try := 1; err != nil && try < rootTries; try++ {
		time.Sleep(10 * time.Millisecond)
		snapshot, err = reader.List("")
	}
	if err != nil {
		const fix = "if this scheduler is a standby, run probe on the leader; the scheduler's Lease object names it"
		return nil, nil, &diag.Error{Step: step, Cause: err, Fix: fix}
	}
	tracker := lifecycle.NewTracker(lifecycle.Config{Follows: s.plan.Follows, Start: snapshot.End})
	tracker.SetSnapshot(snapshot, cycle.NoBreaks)
	return header, tracker.Listing(), nil
}

// checkListable returns an error, with the given step, unless the plan can list the waiting requests.
func (s *scheduler) checkListable(step string) error {
	switch {
	case s.plan.State == nil:
		cause := fmt.Errorf("the profile %s does not say where the scheduler keeps its queues", s.plan.Profile.Name)
		const fix = "add a state section to the profile, as docs/profiles.md describes"
		return &diag.Error{Step: step, Cause: cause, Fix: fix}
	case len(s.plan.State.Lists) == 0:
		cause := errors.New(strings.Join(s.plan.State.Warnings, "; "))
		const fix = "use --profile to give a profile that fits this version of the scheduler"
		return &diag.Error{Step: step, Cause: cause, Fix: fix}
	case s.programErr != nil:
		return &diag.Error{Step: step, Cause: s.programErr}
	default:
		return nil
	}
}
