package lifecycle

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A ProcessLook is the scheduler's process at one moment.
type ProcessLook struct {
	// Totals are since some earlier time, and have no Duration. Those that could not be read are 0.
	Totals cycle.ProcessUse
	// Cgroup names the one whose quota the totals count, or is empty.
	Cgroup string
	Quota  float64
	// Each of these is nil if it was not read this time.
	Heap       *cycle.Heap
	Goroutines *cycle.Goroutines
}

// A processMeter adds up what has changed from each look at the process to the next.
type processMeter struct {
	// last is nil before the first look. Its collector's times are the latest that could be read.
	last     *ProcessLook
	lookedAt time.Time
	load     cycle.ProcessLoad
	recent   []processPart
}

type processPart struct {
	end time.Time
	use cycle.ProcessUse
}

func (m *processMeter) add(look ProcessLook, at time.Time) {
	if m.last != nil {
		if look.Totals.Collector == 0 {
			look.Totals.Collector, look.Totals.Program = m.last.Totals.Collector, m.last.Totals.Program
		}
		use := look.since(m.last)
		use.Duration = at.Sub(m.lookedAt)
		m.load.Whole.Add(&use)
		isOld := func(p processPart) bool { return at.Sub(p.end) >= recentFor }
		m.recent = append(slices.DeleteFunc(m.recent, isOld), processPart{at, use})
	}
	m.last, m.lookedAt = &look, at
	m.load.Quota = look.Quota
	if look.Heap != nil {
		m.load.Heap = look.Heap
	}
	if g := look.Goroutines; g != nil {
		g.First = g.Count
		if m.load.Goroutines != nil {
			g.First = m.load.Goroutines.First
		}
		m.load.Goroutines = g
	}
}

// since leaves out each count that either look lacks.
func (l *ProcessLook) since(earlier *ProcessLook) (use cycle.ProcessUse) {
	a, b := &earlier.Totals, &l.Totals
	use.CPU = max(b.CPU-a.CPU, 0)
	if a.Collector > 0 {
		use.Collector, use.Program = max(b.Collector-a.Collector, 0), max(b.Program-a.Program, 0)
	}
	if l.Cgroup == earlier.Cgroup && b.Periods >= a.Periods && b.ThrottledPeriods >= a.ThrottledPeriods {
		use.Periods, use.ThrottledPeriods = b.Periods-a.Periods, b.ThrottledPeriods-a.ThrottledPeriods
		use.Throttled = max(b.Throttled-a.Throttled, 0)
	}
	if a.HostWanted > 0 {
		use.HostWanted, use.Stolen = max(b.HostWanted-a.HostWanted, 0), max(b.Stolen-a.Stolen, 0)
	}
	return use
}

// result is nil before the first look.
func (m *processMeter) result() *cycle.ProcessLoad {
	if m.last == nil {
		return nil
	}
	load := m.load
	for i := range m.recent {
		load.Recent.Add(&m.recent[i].use)
	}
	return &load
}
