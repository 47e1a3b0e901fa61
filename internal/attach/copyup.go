package attach

import (
	"errors"
	"fmt"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/target"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

// A uprobe belongs to an inode. When overlayfs copies a file up, as for a chmod, its name leads to a new
// inode, while a process that runs it keeps the old one. Probes then attach with no error and are never hit.

// An overlayTracer is a tracer that fails if its breakpoints do not reach the scheduler's code.
type overlayTracer struct {
	*tracer.Tracer
	attachment *Attachment
	// reached is the version of the executable in which breakpoints were last seen to arrive.
	reached target.FileVersion
}

func (t *overlayTracer) Arm(to cycle.Arming) error {
	before := t.Armed()
	if err := t.Tracer.Arm(to); err != nil {
		return err
	}
	if t.Armed() <= before {
		return nil
	}
	s := t.attachment.scheduler
	version, err := s.exe.FileVersion()
	if err != nil || version == t.reached {
		return err
	}
	for _, site := range s.plan.Sites {
		if site.Group() == bpf.Groups[before] {
			return t.check(uint64(site.Offset), version)
		}
	}
	return nil
}

// check looks for a breakpoint that has just been placed.
func (t *overlayTracer) check(offset uint64, version target.FileVersion) error {
	a := t.attachment
	isThere, err := a.scheduler.process.HasBreakpoint(a.memory, a.entry, offset)
	if isThere {
		t.reached = version
		return nil
	}
	// In these cases its absence shows nothing, and the next arming looks again.
	if err != nil || t.HasLapsed() || a.scheduler.Replaced() {
		return nil
	}
	return &diag.Error{
		Step: fmt.Sprint("attach probes to pid ", a.scheduler.process.PID),
		Cause: errors.New("the probes cannot reach the running scheduler, because " +
			"overlayfs has copied its executable up to the container's writable layer since the scheduler started"),
		Fix: "find what changes the executable, such as a chmod or a touch, and restart the scheduler when you can; " +
			"until then, probe pending still works",
	}
}
