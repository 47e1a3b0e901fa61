// Package tracer is the kernel's side of tracing: it loads the BPF program,
// arms and disarms a plan's probes, and reads their records.
package tracer

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/guardian"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

// Options say how to load the program.
type Options struct {
	// RingBytes is a power of two, and at least a page.
	RingBytes int
	// Method is empty for the best that there is.
	Method uprobe.Method
	// Guardian is the command of a process that calls guardian.Serve.
	Guardian []string
}

// A Tracer is the BPF program, loaded for one plan. Its user calls Calibrate and SetTarget once,
// and then Refresh, Renew, Arm and Read as often as it likes, all from one goroutine.
type Tracer struct {
	// OnGuardianReplaced, unless it is nil, is called when a new guardian has replaced one that was killed.
	OnGuardianReplaced func()
	// LeaseLength is how long probes outlast a Renew. Calibrate sets it, and SetTarget gives it to the guardian.
	LeaseLength time.Duration

	plan    *plan.Plan
	objects probeObjects
	method  uprobe.Method
	// noTracefs says why the method is Perf, unless that was asked for.
	noTracefs error
	reader    *ringbuf.Reader
	record    ringbuf.Record
	// sampler is nil unless one has been loaded.
	sampler *Sampler

	target          uprobe.Target
	guardianCommand []string
	// guardian is nil before SetTarget, and from a guardian's death until more is armed.
	guardian *guardian.Guardian

	lease     *guardian.Lease
	renewedAt bpf.Ktime
	// steppedHits is what a stepped hit costs, in emulated ones.
	steppedHits uint64
	// gate is as the user of the Tracer knows it. The guardian may have closed groups since.
	gate bpf.Gate
	// recentHits counts the records of each site. It is halved whenever the site is armed.
	recentHits []uint64
	// calibrating waits for the probes of the calibration to go.
	calibrating sync.WaitGroup
}

// probeObjects adds the map behind the lease, for which bpf2go makes no field.
type probeObjects struct {
	bpf.ProbeObjects
	Section *ebpf.Map `ebpf:".data.lease"`
}

// Load puts the program and the plan's sites into the kernel. It attaches nothing.
func Load(p *plan.Plan, o Options) (*Tracer, error) {
	if p.Arch != nil && p.Arch.Name != runtime.GOARCH {
		return nil, &diag.Error{
			Step:  "load the BPF program",
			Cause: fmt.Errorf("the scheduler is built for %s, but probe is built for %s", p.Arch.Name, runtime.GOARCH),
			Fix:   "run both natively on one architecture; an emulated process cannot be traced",
		}
	}
	t := &Tracer{
		plan: p, method: o.Method, guardianCommand: o.Guardian, LeaseLength: guardian.LengthFor(0),
		recentHits: make([]uint64, len(p.Sites)+calibrationSites),
	}
	if t.method == "" {
		t.method, t.noTracefs = uprobe.Detect()
	}
	if err := t.load(o); err != nil {
		t.Close()
		return nil, fmt.Errorf("load the BPF program: %w", explainLoad(err))
	}
	return t, nil
}

func (t *Tracer) load(o Options) error {
	spec, err := bpf.LoadProbe()
	if err != nil {
		return err
	}
	if err := t.configure(spec, o); err != nil {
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
	t.lease, err = guardian.MapLease(t.objects.Section)
	if err != nil {
		return err
	}
	if err := t.Renew(bpf.Terms{}, &bpf.ProbeCounts{}); err != nil {
		return err
	}
	t.reader, err = ringbuf.NewReader(t.objects.Records)
	return err
}

// configure sizes the program's maps, and sets its constants, for the plan and the method.
func (t *Tracer) configure(spec *ebpf.CollectionSpec, o Options) error {
	spec.Maps[bpf.ProbeMapRecords].MaxEntries = uint32(o.RingBytes)
	spec.Maps[bpf.ProbeMapSites].MaxEntries = uint32(len(t.plan.Sites) + calibrationSites)
	spec.Maps[bpf.ProbeMapAlarms].MaxEntries = uint32(os.Getpagesize())
	spec.Maps[bpf.ProbeMapCookies].MaxEntries = 1
	var byTraceEvent uint32
	if t.method == uprobe.Tracefs {
		spec.Maps[bpf.ProbeMapCookies].MaxEntries = uint32(uprobe.CookieEntries)
		byTraceEvent = 1
	}
	spec.Programs[bpf.ProbeProgProbe].AttachType = t.method.AttachType()
	calibration := calibrationSite(0)
	mostSteps := encodeSite(&calibration).Steps
	mostBytes := calibration.Bytes
	for i := range t.plan.Sites {
		mostSteps = max(mostSteps, encodeSite(&t.plan.Sites[i]).Steps)
		mostBytes = max(mostBytes, t.plan.Sites[i].Bytes)
	}
	return errors.Join(
		spec.Variables[bpf.ProbeVarGoidOffset].Set(uint32(t.plan.G.GoID)),
		spec.Variables[bpf.ProbeVarStackHiOffset].Set(uint32(t.plan.G.StackHi)),
		spec.Variables[bpf.ProbeVarRingBytes].Set(uint64(o.RingBytes)),
		spec.Variables[bpf.ProbeVarByTraceEvent].Set(byTraceEvent),
		spec.Variables[bpf.ProbeVarMostSteps].Set(mostSteps),
		spec.Variables[bpf.ProbeVarMostBytes].Set(uint32(mostBytes)),
	)
}

// load has the verifier give its statistics, which checkFrames needs.
func load[Objects probeObjects | bpf.SamplerObjects](spec *ebpf.CollectionSpec, into *Objects) error {
	for _, program := range spec.Programs {
		program.KernelVersion = uprobe.AnyKernel
	}
	options := ebpf.CollectionOptions{Programs: ebpf.ProgramOptions{LogLevel: ebpf.LogLevelStats}}
	return spec.LoadAndAssign(into, &options)
}

func checkFrames(p *ebpf.Program) error {
	if err := bpf.CheckFrames(p.VerifierLog); err != nil {
		return diag.WithFix(err, "the program was not attached; please report this with your kernel's version")
	}
	return nil
}

// QuickDetach reports whether a tier's probes can be removed all at once.
func (t *Tracer) QuickDetach() bool { return t.method.IsQuick() }

// WhySlowDetach says why a tier's probes cannot be removed all at once, with the fix.
func (t *Tracer) WhySlowDetach() error { return explainSlowDetach(t.noTracefs) }

// Close removes every probe, and returns once the kernel has done so.
func (t *Tracer) Close() {
	if t.guardian != nil {
		t.guardian.Close()
	}
	t.calibrating.Wait()
	if t.reader != nil {
		_ = t.reader.Close()
	}
	if t.lease != nil {
		t.lease.Close()
	}
	_ = t.objects.Close()
	_ = t.objects.Section.Close()
}
