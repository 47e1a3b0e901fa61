package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Strain is something that slows the scheduler's whole process, and so every cycle alike.
type Strain struct {
	Kind StrainKind
	// Share is the measure of it that its kind names.
	Share float64
	// Use is the one of Process that it was found in.
	Use     *cycle.ProcessUse
	Process *cycle.ProcessLoad
}

// A StrainKind names a strain. The values are part of the output contract.
type StrainKind string

// The strains.
const (
	// Collector is the share of the process's CPU time that goes to garbage collection.
	Collector StrainKind = "collector"
	// Throttling is the share of its quota's periods in which that ran out.
	Throttling StrainKind = "throttling"
	// Steal is the share of the CPU time that its machine wanted, and a hypervisor withheld.
	Steal StrainKind = "steal"
)

var strainKinds = [...]StrainKind{Collector, Throttling, Steal}

// shareIn returns a strain's measure, and the time that it has cost.
func (k StrainKind) shareIn(u *cycle.ProcessUse) (share float64, lost time.Duration) {
	switch k {
	case Collector:
		return shareOf(u.Collector, u.Collector+u.Program), u.Collector
	case Throttling:
		return float64(u.ThrottledPeriods) / float64(max(u.Periods, 1)), u.Throttled
	default:
		return shareOf(u.Stolen, u.HostWanted), u.Stolen
	}
}

// figure marks the collector's share as the runtime's estimate. The kernel counts the others.
func (k StrainKind) figure(share float64) cycle.Figure {
	if k == Collector {
		return cycle.Figure{Kind: cycle.Estimate, Value: share, Low: share, High: share}
	}
	return cycle.Seen(share, 0)
}

// Figure returns its share.
func (s *Strain) Figure() cycle.Figure { return s.Kind.figure(s.Share) }

// IsNearLimit reports whether it is GOMEMLIMIT that keeps the collector busy. That limit
// is on all of the runtime's memory, so the heap never reaches it.
func IsNearLimit(h *cycle.Heap) bool {
	const near = 0.7
	return h != nil && h.Limit > 0 && float64(h.Live) >= near*float64(h.Limit)
}

// strains returns those that cost enough to explain a loss.
func (a *Assessment) strains() (all []*Strain) {
	process := a.Process()
	if process == nil {
		return nil
	}
	use := &process.Whole
	if a.Overview.IsRecent {
		use = &process.Recent
	}
	for _, kind := range strainKinds {
		share, lost := kind.shareIn(use)
		isLasting := use.Duration >= time.Second && shareOf(lost, use.Duration) >= lastingShare
		if isLasting && share >= a.leastShare(kind) {
			all = append(all, &Strain{Kind: kind, Share: share, Use: use, Process: process})
		}
	}
	return all
}

// leastShare is the share from which a strain is larger than what any busy process has.
func (a *Assessment) leastShare(kind StrainKind) float64 {
	switch {
	// The collector aims at a quarter of the CPUs while it runs, and with a small heap it often does.
	case kind == Collector && !IsNearLimit(a.Process().Heap):
		return 0.4
	// Steal is counted for the whole machine, so the scheduler's own waits must confirm it.
	case kind == Steal && a.Overview.Share(cycle.UseCPUWait) < lastingShare:
		return 1
	default:
		return notable
	}
}

func (s *Strain) cause() cycle.Cause {
	if s.Kind == Collector {
		return cycle.GC
	}
	return cycle.CPUWait
}

func (s *Strain) finding() Finding {
	return Finding{Kind: waitKinds[s.cause()], Subject: string(s.Kind), Weight: s.Share, Strain: s}
}

// manyGoroutines is several times what a scheduler of a large cluster has at rest.
const manyGoroutines = 10_000

// goroutineFindings reports a very large number of goroutines, if it grows or the garbage collector is busy.
func goroutineFindings(a *Assessment, strains []*Strain) []Finding {
	const growth = 1.2
	if a.Process() == nil {
		return nil
	}
	g := a.Process().Goroutines
	if g == nil || g.Count.Value < manyGoroutines || len(g.Creators) == 0 {
		return nil
	}
	grows := g.First.Kind == cycle.Exact && g.Count.Value >= growth*g.First.Value
	if !grows && (len(strains) == 0 || strains[0].Kind != Collector) {
		return nil
	}
	return []Finding{{Kind: GoroutinesFinding, Subject: cycle.ShortName(g.Creators[0].Function), Goroutines: g}}
}
