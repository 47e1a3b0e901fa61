package attach

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/lifecycle"
	"github.com/schedprobe/schedprobe/internal/state"
	"github.com/schedprobe/schedprobe/internal/target"
)

// lookAtProcess reads what the kernel and the runtime count for the process as a whole.
func (m *stateMonitor) lookAtProcess(final bool) *lifecycle.ProcessLook {
	look := &lifecycle.ProcessLook{}
	totals := &look.Totals
	totals.CPU = m.process.CPUTime()
	totals.HostWanted, totals.Stolen = target.HostCPU()
	if times, ok := m.sampler.CPUTimes(); ok {
		totals.Collector, totals.Program = times.Collector, times.Program
	}
	if gc, ok := m.sampler.Pacer(); ok {
		look.Heap = &cycle.Heap{Live: gc.Live, Limit: gc.Limit, Percent: gc.Percent}
	}
	if q, ok := m.process.Quota(); ok {
		look.Cgroup = q.Top + q.Group
		look.Quota = q.Cores
		totals.Periods, totals.ThrottledPeriods, totals.Throttled = q.Periods, q.ThrottledPeriods, q.Throttled
	}
	m.goroutines.run(final, func() { look.Goroutines = m.sampler.CountGoroutines(time.Now().Add(state.MaxTime)) })
	return look
}
