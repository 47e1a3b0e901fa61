package otlp

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// processInstruments describe the scheduler's process as a whole.
type processInstruments struct {
	cpu, runtimeCPU, throttled, hostCPU metric.Float64ObservableCounter
	heap, heapLimit, goroutines         metric.Int64ObservableGauge
}

func newProcessInstruments(m *instrumentMaker) processInstruments {
	return processInstruments{
		cpu: m.seconds("schedprobe.scheduler.cpu", "CPU time of the scheduler's process"),
		runtimeCPU: m.seconds("schedprobe.scheduler.runtime.cpu",
			"CPU time of the garbage collector and of the program, as Go's runtime estimates it"),
		throttled: m.seconds("schedprobe.scheduler.throttled",
			"Time for which the scheduler was throttled by its CPU quota, summed over the CPUs"),
		hostCPU: m.seconds("schedprobe.host.cpu",
			"CPU time that the scheduler's host asked for, split into time given and time stolen by a hypervisor"),
		heap:       m.gauge("schedprobe.scheduler.heap.live", "By", "Live heap after the latest garbage collection"),
		heapLimit:  m.gauge("schedprobe.scheduler.heap.limit", "By", "The scheduler's GOMEMLIMIT, if it has one"),
		goroutines: m.gauge("schedprobe.scheduler.goroutines", "{goroutine}", "Goroutines of the scheduler"),
	}
}

func (in *processInstruments) all() []metric.Observable {
	return []metric.Observable{in.cpu, in.runtimeCPU, in.throttled, in.hostCPU, in.heap, in.heapLimit, in.goroutines}
}

func (in *processInstruments) collect(p *cycle.ProcessLoad, o metric.Observer) {
	if p == nil {
		return
	}
	use := &p.Whole
	o.ObserveFloat64(in.cpu, use.CPU.Seconds())
	if p.Heap != nil {
		o.ObserveFloat64(in.runtimeCPU, use.Collector.Seconds(), with(attribute.String("use", "collector")))
		o.ObserveFloat64(in.runtimeCPU, use.Program.Seconds(), with(attribute.String("use", "program")))
		o.ObserveInt64(in.heap, int64(p.Heap.Live))
	}
	if p.Heap != nil && p.Heap.Limit > 0 {
		o.ObserveInt64(in.heapLimit, int64(p.Heap.Limit))
	}
	if p.Quota > 0 || use.Periods > 0 {
		o.ObserveFloat64(in.throttled, use.Throttled.Seconds())
	}
	given := max(use.HostWanted-use.Stolen, 0)
	o.ObserveFloat64(in.hostCPU, given.Seconds(), with(attribute.String("use", "given")))
	o.ObserveFloat64(in.hostCPU, use.Stolen.Seconds(), with(attribute.String("use", "stolen")))
	if p.Goroutines != nil {
		o.ObserveInt64(in.goroutines, int64(p.Goroutines.Count.Value))
	}
}
