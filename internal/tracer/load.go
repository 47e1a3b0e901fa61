// Package tracer is the kernel's side of tracing: it loads the BPF program,
// arms and disarms a plan's probes, and reads their records.
package tracer

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// Options say how to load the program.
type Options struct {
	// RingBytes is a power of two, and at least a page.
	RingBytes int
	// Perf uses perf uprobes even where uprobe_multi works.
	Perf bool
}

// A Tracer is the BPF program, loaded for one plan. Its user calls Calibrate and SetTarget once,
// and then Arm and Read as often as it likes, all from one goroutine.
type Tracer struct {
	plan    *plan.Plan
	objects bpf.ProbeObjects
	multi   bool
	reader  *ringbuf.Reader
	record  ringbuf.Record

	exe  *link.Executable
	pid  int
	gate bpf.Gate
	// links must stay referenced: the garbage collector closes one that is not.
	links     [cycle.NumTiers][]link.Link
	detaching sync.WaitGroup
	// heat counts the recent records of each site.
	heat []uint64
}

// Load puts the program and the plan's sites into the kernel. It attaches nothing.
func Load(p *plan.Plan, o Options) (*Tracer, error) {
	if p.Arch != nil && p.Arch.Name != runtime.GOARCH {
		return nil, &diag.Error{
			Step:  "load the BPF program",
			Cause: fmt.Errorf("the scheduler is built for %s, and probe for %s", p.Arch.Name, runtime.GOARCH),
			Fix:   "an emulated process cannot be traced",
		}
	}
	t := &Tracer{plan: p, multi: !o.Perf && haveUprobeMulti(), heat: make([]uint64, len(p.Sites)+calibrationSites)}
	if err := t.load(o); err != nil {
		t.Close()
		return nil, fmt.Errorf("load the BPF program: %w", explainLoad(err))
	}
	return t, nil
}

// anyKernel keeps cilium/ebpf from looking up the kernel's version, which fails
// under setcap. Kernels since 5.0 ignore the value.
const anyKernel = 5<<16 | 15<<8

func (t *Tracer) load(o Options) error {
	spec, err := bpf.LoadProbe()
	if err != nil {
		return err
	}
	spec.Maps[bpf.ProbeMapRecords].MaxEntries = uint32(o.RingBytes)
	spec.Maps[bpf.ProbeMapSites].MaxEntries = uint32(len(t.plan.Sites) + calibrationSites)
	spec.Programs[bpf.ProbeProgProbe].AttachType = t.attachType()
	calibration := calibrationSite(0)
	mostSteps, mostBytes := encodeSite(&calibration).Steps, calibration.Bytes
	for i := range t.plan.Sites {
		mostSteps = max(mostSteps, encodeSite(&t.plan.Sites[i]).Steps)
		mostBytes = max(mostBytes, t.plan.Sites[i].Bytes)
	}
	err = errors.Join(
		spec.Variables[bpf.ProbeVarGoidOffset].Set(uint32(t.plan.G.GoID)),
		spec.Variables[bpf.ProbeVarStackHiOffset].Set(uint32(t.plan.G.StackHi)),
		spec.Variables[bpf.ProbeVarRingBytes].Set(uint64(o.RingBytes)),
		spec.Variables[bpf.ProbeVarMostSteps].Set(mostSteps),
		spec.Variables[bpf.ProbeVarMostBytes].Set(uint32(mostBytes)),
	)
	if err != nil {
		return err
	}
	if err := load(spec, &t.objects); err != nil {
		return err
	}
	if err := checkFrames(t.objects.Probe); err != nil {
		return err
	}
	for i := range t.plan.Sites {
		if err := t.objects.Sites.Put(uint32(i), encodeSite(&t.plan.Sites[i])); err != nil {
			return err
		}
	}
	t.reader, err = ringbuf.NewReader(t.objects.Records)
	return err
}

func (t *Tracer) attachType() ebpf.AttachType {
	if t.multi {
		return ebpf.AttachTraceUprobeMulti
	}
	return ebpf.AttachNone
}

// load has the verifier give its statistics, which checkFrames needs.
func load[Objects bpf.ProbeObjects | bpf.SamplerObjects](spec *ebpf.CollectionSpec, into *Objects) error {
	for _, program := range spec.Programs {
		program.KernelVersion = anyKernel
	}
	options := ebpf.CollectionOptions{Programs: ebpf.ProgramOptions{LogLevel: ebpf.LogLevelStats}}
	return spec.LoadAndAssign(into, &options)
}

func checkFrames(p *ebpf.Program) error {
	if err := bpf.CheckFrames(p.VerifierLog); err != nil {
		return diag.WithFix(err, "it was not attached; please report this with your kernel's version")
	}
	return nil
}

// QuickDetach reports whether a tier's probes go all at once. Perf uprobes go
// one by one, each in up to half a second.
func (t *Tracer) QuickDetach() bool { return t.multi }

// Close removes every probe, and returns once the kernel has done so.
func (t *Tracer) Close() {
	if t.reader != nil {
		_ = t.Arm(0)
		_ = t.reader.Close()
	}
	t.detaching.Wait()
	_ = t.objects.Close()
}
