package cycle

import "time"

// A ProcessLoad describes the scheduler's process as a whole. It can be slow for a reason that no one
// cycle shows. What could not be read is nil, or zero.
type ProcessLoad struct {
	// Whole is of the time since the attach, and Recent of the last few seconds.
	Whole  ProcessUse `json:"whole"`
	Recent ProcessUse `json:"recent"`
	// The rest are of the latest reading.
	Heap *Heap `json:"heap,omitempty"`
	// Quota is the CPU limit of its cgroup, in cores.
	Quota      float64     `json:"quota,omitempty"`
	Goroutines *Goroutines `json:"goroutines,omitempty"`
}

// A ProcessUse is what a process has had of the CPUs in some time.
type ProcessUse struct {
	Duration time.Duration `json:"durationNs"`
	CPU      time.Duration `json:"cpuNs"`
	// Collector and Program are the runtime's own estimates of the CPU time that the garbage collector
	// took, and that was left for the program. They move when a collection ends. What the collector does
	// on CPUs that would have been idle is in neither.
	Collector time.Duration `json:"collectorNs"`
	Program   time.Duration `json:"programNs"`
	// Periods counts those of its cgroup's quota in which it wanted a CPU, and ThrottledPeriods those in
	// which the quota ran out. Throttled is the time that this cost, summed over the CPUs.
	Periods          uint64        `json:"periods"`
	ThrottledPeriods uint64        `json:"throttledPeriods"`
	Throttled        time.Duration `json:"throttledNs"`
	// HostWanted is the CPU time that the whole machine wanted, and Stolen the part that a hypervisor withheld.
	HostWanted time.Duration `json:"hostWantedNs"`
	Stolen     time.Duration `json:"stolenNs"`
}

// Add adds the use of another stretch of time.
func (u *ProcessUse) Add(other *ProcessUse) {
	u.Duration += other.Duration
	u.CPU += other.CPU
	u.Collector += other.Collector
	u.Program += other.Program
	u.Periods += other.Periods
	u.ThrottledPeriods += other.ThrottledPeriods
	u.Throttled += other.Throttled
	u.HostWanted += other.HostWanted
	u.Stolen += other.Stolen
}

// A Heap is the state of Go's garbage collector.
type Heap struct {
	// Live is what the latest collection kept, in bytes. Limit is GOMEMLIMIT, or 0 if there is none.
	Live  uint64 `json:"liveBytes"`
	Limit uint64 `json:"limitBytes,omitempty"`
	// Percent is GOGC, or -1 if that is off.
	Percent int `json:"gcPercent"`
}

// Goroutines counts those of a process.
type Goroutines struct {
	// Count is a lower bound if there were too many to read in time.
	Count Figure `json:"count"`
	// First is the count of the first reading.
	First Figure `json:"first"`
	// Creators has the few functions that have started the most, in that order.
	Creators []Creator `json:"creators,omitempty"`
}

// A Creator is a function, and how many of the goroutines that it has started are alive.
type Creator struct {
	Function string `json:"function"`
	Count    int    `json:"count"`
}
