package attach

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/target"
)

// A PlanSandbox has a child process make each plan first, under the PlanningCap. Anyone on
// the host can run a program that looks like a scheduler. A command exits when such a
// program passes the cap, but the agent must not.
type PlanSandbox struct {
	// Command starts the child, which must call RunSandboxChild.
	Command []string
	// refusals holds the error of each executable that was refused, and nil for the others.
	// The first call of try makes the cache.
	refusals     *lru.Cache[target.FileVersion, error]
	makeRefusals sync.Once
}

// MaxCachedFiles bounds a cache that holds one result for each executable. No host runs that many.
const MaxCachedFiles = 4096

// A sandboxRequest is what the child reads from its stdin. The executable is its file descriptor 3.
type sandboxRequest struct {
	Profile []byte
	Options plan.Options
}

// A sandboxRefusal is what the child writes to its stdout if it passes the cap.
type sandboxRefusal struct{ Cause, Fix string }

// sandboxTimeout also ends a child that waits for a file system.
const sandboxTimeout = 2 * time.Minute

// try returns an error unless the plan can be made within the cap.
func (s *PlanSandbox) try(exe target.Executable, p *profile.Profile, opts plan.Options) error {
	s.makeRefusals.Do(func() {
		s.refusals, _ = lru.New[target.FileVersion, error](MaxCachedFiles) // It fails only for a size below 1.
	})
	version, err := exe.FileVersion()
	if err != nil {
		return err
	}
	if refusal, known := s.refusals.Get(version); known {
		return refusal
	}
	answer, err := s.runChild(exe, sandboxRequest{Profile: p.Text, Options: opts})
	var refusal sandboxRefusal
	if json.Unmarshal(answer, &refusal) == nil {
		err = diag.WithFix(errors.New(refusal.Cause), refusal.Fix)
	} else if err != nil {
		// This is not remembered, since the next try may work.
		return &diag.Error{
			Step:  "read the binary in a child process",
			Cause: err,
			Fix:   "to see why, run probe inspect --pid with the scheduler's pid",
		}
	}
	s.refusals.Add(version, err)
	return err
}

func (s *PlanSandbox) runChild(exe target.Executable, request sandboxRequest) (stdout []byte, _ error) {
	stdin, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), sandboxTimeout)
	defer cancel()
	child := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
	child.Stdin = bytes.NewReader(stdin)
	child.ExtraFiles = []*os.File{exe.File}
	return child.Output()
}

// RunSandboxChild is the child's part. It does all the work of a plan, and leaves it to
// the parent to say what is wrong with that plan. If the work passes the PlanningCap, it
// tells the parent and calls abort, which must end the process.
func RunSandboxChild(stdin io.Reader, stdout io.Writer, abort func(error)) error {
	var request sandboxRequest
	if err := json.NewDecoder(stdin).Decode(&request); err != nil {
		const fix = "do not run this command yourself: probe agent runs it internally"
		return &diag.Error{Step: "read the agent's request", Cause: err, Fix: fix}
	}
	p, err := profile.Parse("of the agent", request.Profile)
	if err != nil {
		return err
	}
	refuse := func(err error) {
		// Without the answer, the parent still sees the exit.
		_ = json.NewEncoder(stdout).Encode(sandboxRefusal{Cause: err.Error(), Fix: diag.FixOf(err)})
		abort(err)
	}
	PlanningCap.Enforce(refuse, func() {
		if file, err := gobin.Open(os.NewFile(3, "the executable")); err == nil {
			_ = new(scheduler).readBinary(file, p, request.Options)
		}
	})
	return nil
}
