package rig

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

// A SiteWatcher tells which of a plan's sites have a breakpoint in a process, within microseconds.
type SiteWatcher struct {
	t      T
	memory *os.File
	sites  []plan.Site
	inFile [][4]byte
}

// WatchSites returns a SiteWatcher for a process. Its executable must not be position-independent.
func WatchSites(t T, pid int, p *plan.Plan) *SiteWatcher {
	t.Helper()
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	Must(t, err)
	t.Cleanup(func() { _ = memory.Close() })
	exe, err := os.Open(fmt.Sprintf("/proc/%d/exe", pid))
	Must(t, err)
	defer exe.Close()
	w := &SiteWatcher{t: t, memory: memory, sites: p.Sites, inFile: make([][4]byte, len(p.Sites))}
	for i, site := range p.Sites {
		_, err = exe.ReadAt(w.inFile[i][:], int64(site.Offset))
		Must(t, err)
	}
	return w
}

func (w *SiteWatcher) isProbed(i int) bool {
	var now [4]byte
	_, err := w.memory.ReadAt(now[:], int64(w.sites[i].Addr))
	Must(w.t, err)
	return now != w.inFile[i]
}

func (w *SiteWatcher) anyProbedFrom(tier cycle.Tier) bool {
	for i := range w.sites {
		if w.sites[i].Tier >= tier && w.isProbed(i) {
			return true
		}
	}
	return false
}

// AnyProbed reports whether there is any breakpoint.
func (w *SiteWatcher) AnyProbed() bool { return w.anyProbedFrom(cycle.TierCycle) }

// AwaitGone returns as soon as the given tier and all deeper tiers have no breakpoint.
func (w *SiteWatcher) AwaitGone(tier cycle.Tier) {
	w.await("the breakpoints to go", func() bool { return !w.anyProbedFrom(tier) })
}

// AwaitFirst returns as soon as the first breakpoint is in place, which is that of the root's exit.
func (w *SiteWatcher) AwaitFirst() {
	first := slices.IndexFunc(w.sites, func(s plan.Site) bool { return s.Ends })
	w.await("the first breakpoint", func() bool { return w.isProbed(first) })
}

func (w *SiteWatcher) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(waitLimit()); !done(); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("gave up waiting for " + what)
		}
	}
}

// TimeDisarming arms the object and node tiers for the given number of windows. It returns how long
// their breakpoints stayed after each window, in ascending order.
func (w *SiteWatcher) TimeDisarming(armed *tracer.Tracer, window time.Duration, windows int) (times []time.Duration) {
	for range windows {
		Must(w.t, armed.Arm(cycle.ArmedNode))
		time.Sleep(window)
		start := time.Now()
		Must(w.t, armed.Arm(cycle.ArmedCycle))
		w.AwaitGone(cycle.TierObject)
		times = append(times, time.Since(start))
		armed.WaitDetached()
	}
	slices.Sort(times)
	return times
}
