package tracer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/guardian"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

// calibrationSites follow the plan's in the map: one emulated, one stepped.
const calibrationSites = 2

// maxGrace is above what kernels take. A longer wait has had another cause.
const maxGrace = 40 * time.Millisecond

// A Calibration is what probes cost on this machine.
type Calibration struct {
	// Hit is the cost of one hit, in a tight loop.
	Hit cycle.HitCost
	// Grace is how long the kernel waits before it changes a breakpoint, unless it has just changed another.
	Grace time.Duration
}

// Calibrate measures what probes cost, by probing a function of this process. It must come before SetTarget.
func (t *Tracer) Calibrate() (Calibration, error) {
	c, err := t.calibrate()
	if err != nil {
		return c, fmt.Errorf("measure the cost of a probe: %w", err)
	}
	t.LeaseLength = guardian.LengthFor(c.Hit.Emulated)
	t.steppedHits = uint64(c.Hit.Stepped / max(c.Hit.Emulated, 1))
	t.lease.SetSteppedHits(uint32(t.steppedHits))
	return c, nil
}

func (t *Tracer) calibrate() (c Calibration, err error) {
	sites, err := calibrationProbes()
	if err != nil {
		return c, err
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return c, err
	}
	defer self.Close()
	t.target = uprobe.Target{PID: os.Getpid(), Exe: self}
	attacher := uprobe.NewAttacher(t.method, t.target, t.objects.Cookies)
	gate := t.gate.With(cycle.ArmedCycle)
	t.lease.SetGate(gate, bpf.Now())
	var links []io.Closer
	defer func() { t.endCalibration(attacher, links) }()

	// Each site is timed as what it adds to those before it.
	var took [calibrationSites]time.Duration
	batches := [calibrationSites]int{1000, 100}
	for i := range sites {
		index := len(t.plan.Sites) + i
		if err := t.objects.Sites.Put(uint32(index), encodeSite(&sites[i])); err != nil {
			return c, err
		}
		site := uprobe.Site{Offset: uint64(sites[i].Offset), Cookie: gate.Cookie(index, sites[i].Group())}
		start := time.Now()
		made, err := attacher.Attach(t.objects.Probe, []uprobe.Site{site})
		links = append(links, made...)
		if err != nil {
			return c, t.explainAttach(err)
		}
		c.Grace = min(max(c.Grace, time.Since(start)), maxGrace)
		took[i], err = t.timeCalls(batches[i])
		if err != nil {
			return c, err
		}
	}
	c.Hit = cycle.HitCost{Emulated: took[0], Stepped: max(took[0], took[1]-took[0])}
	return c, t.objects.Counts.Set(&bpf.ProbeCounts{})
}

// endCalibration closes links in the background, since each waits for RCU grace periods.
func (t *Tracer) endCalibration(attacher *uprobe.Attacher, links []io.Closer) {
	// The counts begin anew, since nothing calls the function that these probes are on any more.
	t.gate = 0
	t.lease.SetGate(t.gate, bpf.Now())
	t.calibrating.Go(func() {
		for _, l := range links {
			_ = l.Close()
		}
		attacher.Close()
	})
}

// timeCalls returns the time of a call of calibrationTarget in the quickest of many batches,
// which varies least with what else the machine is doing.
func (t *Tracer) timeCalls(batches int) (time.Duration, error) {
	const longest = 50 * time.Millisecond
	// The ring must hold a batch, since a hit whose record is lost costs less.
	const bytesPerCall = calibrationSites * (int(bpf.ProbeSizeRECORD_ONE_NAME) + unix.BPF_RINGBUF_HDR_SZ)
	calls := min(16, t.reader.BufferSize()/bytesPerCall)
	name := "an-application-name"
	fewest := batches / 10
	began := time.Now()
	var took []time.Duration
	for len(took) < batches {
		if len(took) >= fewest && time.Since(began) >= longest {
			break
		}
		start := time.Now()
		for range calls {
			calibrationTarget(&name)
		}
		took = append(took, time.Since(start)/time.Duration(calls))
		if _, err := t.Read(0, func([]byte) {}); err != nil {
			return 0, err
		}
	}
	return slices.Min(took), nil
}

// calibrationTarget is the function that Calibrate probes. It has a frame and a stack check,
// as a scheduler's functions do.
//
//go:noinline
func calibrationTarget(name *string) int { return nameLength(name) + 1 }

//go:noinline
func nameLength(name *string) int { return len(*name) }

// calibrationProbes reads this executable only once.
var calibrationProbes = sync.OnceValues(ownSites)

// PrepareCalibration does the part of Calibrate that takes memory, so that a caller can give
// that memory back before it maps a ring buffer. Calibrate reports any error.
func PrepareCalibration() { _, _ = calibrationProbes() }

// ownSites returns two probes on calibrationTarget that each read its argument.
func ownSites() (sites [calibrationSites]plan.Site, err error) {
	exe, err := os.Open("/proc/self/exe")
	if err != nil {
		return sites, err
	}
	defer exe.Close()
	file, err := gobin.Open(exe)
	if err != nil {
		return sites, err
	}
	fn, ok := file.Lookup(runtime.FuncForPC(reflect.ValueOf(calibrationTarget).Pointer()).Name())
	if !ok {
		return sites, errors.New("probe cannot find its own code")
	}
	code, err := file.Code(fn)
	if err != nil {
		return sites, err
	}
	for i, find := range []func() (insn.Entry, error){code.TunedEntry, code.PlainEntry} {
		entry, err := find()
		if err != nil {
			return sites, err
		}
		sites[i] = calibrationSite(file.Arch.Args[0])
		sites[i].Emulated = entry.Site.Emulated
		sites[i].Offset, err = file.Offset(entry.Site.Addr)
		if err != nil {
			return sites, err
		}
	}
	return sites, nil
}

// calibrationSite returns a site that reads the name to which a register points.
func calibrationSite(reg insn.Reg) plan.Site {
	site := plan.Site{Bytes: plan.HeaderBytes}
	site.AddRead(plan.Read{Reg: reg, Hops: 1, Capacity: plan.NameBytes})
	return site
}
