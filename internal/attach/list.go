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
	debug.FreeOSMemory() // what planning took, before the listing adds to it
	step := fmt.Sprint("list what waits in pid ", s.process.PID)
	switch {
	case s.plan.State == nil:
		cause := fmt.Errorf("the profile %s does not say where its requests wait", s.plan.Profile.Name)
		return nil, nil, &diag.Error{Step: step, Cause: cause, Fix: "add state to it, as docs/profiles.md describes"}
	case len(s.plan.State.Lists) == 0:
		cause := errors.New(strings.Join(s.plan.State.Warnings, "; "))
		return nil, nil, &diag.Error{Step: step, Cause: cause, Fix: "give --profile one that fits this version"}
	case s.programErr != nil:
		return nil, nil, &diag.Error{Step: step, Cause: s.programErr}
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
		const fix = "if it is a standby, ask the leader, which its Lease names"
		return nil, nil, &diag.Error{Step: step, Cause: err, Fix: fix}
	}
	tracker := lifecycle.NewTracker(lifecycle.Config{Follows: s.plan.Follows, Start: snapshot.End})
	tracker.SetSnapshot(snapshot, cycle.NoBreaks)
	return header, tracker.Listing(), nil
}
