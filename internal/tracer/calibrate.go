package tracer

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// calibrationSites follow the plan's in the map: one emulated, one stepped.
const calibrationSites = 2

// Calibrate measures what a hit costs on this machine in a tight loop, by
// probing a function of this process. It must come before the first Arm.
func (t *Tracer) Calibrate() (cycle.HitCost, error) {
	cost, err := t.calibrate()
	if err != nil {
		return cost, fmt.Errorf("measure the cost of a probe: %w", err)
	}
	return cost, nil
}

func (t *Tracer) calibrate() (cost cycle.HitCost, err error) {
	sites, err := calibrationProbes()
	if err != nil {
		return cost, err
	}
	self, err := link.OpenExecutable("/proc/self/exe")
	if err != nil {
		return cost, err
	}
	t.pid = os.Getpid()
	t.gate = t.gate.With(1)
	if err := t.objects.Gate.Set(uint32(t.gate)); err != nil {
		return cost, err
	}
	// Each site is timed as what it adds to those before it.
	var took [calibrationSites]time.Duration
	batches := [calibrationSites]int{1000, 100}
	for i := range sites {
		index := len(t.plan.Sites) + i
		if err := t.objects.Sites.Put(uint32(index), encodeSite(&sites[i])); err != nil {
			return cost, err
		}
		cookie := t.gate.Cookie(index, cycle.TierCycle)
		links, err := t.attach(self, t.pid, []uint64{uint64(sites[i].Offset)}, []uint64{cookie})
		t.links[cycle.TierCycle] = append(t.links[cycle.TierCycle], links...)
		if err != nil {
			return cost, t.explainAttach(err)
		}
		took[i], err = t.timeCalls(batches[i])
		if err != nil {
			return cost, err
		}
	}
	cost = cycle.HitCost{Emulated: took[0], Stepped: max(took[0], took[1]-took[0])}
	return cost, errors.Join(t.Arm(0), t.objects.Counts.Set(&bpf.ProbeCounts{}))
}

// timeCalls returns the time of a call of sample in the quickest of many batches,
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
	for len(took) < fewest || len(took) < batches && time.Since(began) < longest {
		start := time.Now()
		for range calls {
			sample(&name)
		}
		took = append(took, time.Since(start)/time.Duration(calls))
		if _, err := t.Read(0, func([]byte) {}); err != nil {
			return 0, err
		}
	}
	return slices.Min(took), nil
}

// sample has a frame and a stack check, as a scheduler's functions do.
//
//go:noinline
func sample(name *string) int { return length(name) + 1 }

//go:noinline
func length(name *string) int { return len(*name) }

// calibrationProbes reads this executable only once.
var calibrationProbes = sync.OnceValues(ownSites)

// PrepareCalibration does the part of Calibrate that takes memory, so that a caller can give
// that memory back before it maps a ring buffer. Calibrate reports any error.
func PrepareCalibration() { _, _ = calibrationProbes() }

// ownSites returns two probes on sample that each read its name.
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
	fn, ok := file.Lookup(runtime.FuncForPC(reflect.ValueOf(sample).Pointer()).Name())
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
