package tracer

import (
	"errors"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/features"
	"github.com/cilium/ebpf/link"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// Features are what this kernel and these privileges allow.
type Features struct {
	// Multi is set if uprobe_multi works.
	Multi bool
	// Cost is that of a hit in a tight loop.
	Cost cycle.HitCost
	// Unsampled, unless it is nil, says why the stacks of running threads cannot be taken.
	Unsampled error
}

// DetectFeatures loads the programs and probes this process, which is all that it touches.
func DetectFeatures(o Options) (f Features, err error) {
	t, err := Load(&plan.Plan{}, o)
	if err != nil {
		return f, err
	}
	defer t.Close()
	f.Unsampled = t.trySampler()
	f.Multi = t.multi
	f.Cost, err = t.Calibrate()
	return f, err
}

func (t *Tracer) trySampler() error {
	s, err := t.LoadSampler()
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Clockless
}

// haveUprobeMulti also tests the link's pid filter, which saw only a process's
// first thread until Linux 6.10 and 6.6.35. The same commit made a negative pid
// EINVAL; before it, that is a process which does not exist.
func haveUprobeMulti() bool {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti, KernelVersion: anyKernel, License: "MIT",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	if err != nil {
		return false
	}
	defer program.Close()
	self, err := link.OpenExecutable("/proc/self/exe")
	if err != nil || features.HaveBPFLinkUprobeMulti() != nil {
		return false
	}
	_, err = self.UprobeMulti(nil, program, &link.UprobeMultiOptions{Addresses: []uint64{1}, PID: 1<<32 - 1})
	return !errors.Is(err, os.ErrNotExist)
}
