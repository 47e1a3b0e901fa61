package stall

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/target"
)

// A threadReading is what the kernel had counted for a thread at one moment.
type threadReading struct {
	target.Thread
	at bpf.Ktime
	// steal is what the hypervisor had taken from the thread's CPU.
	steal time.Duration
}

// A cpuTime splits the time in which the runtime had a goroutine on a thread. To the
// runtime all of that is running, but the thread may have waited: behind other
// threads, for its cgroup's next period, or for the hypervisor.
//
// The kernel's counts move in steps of up to 10 ms, which is longer than the time
// between two looks. The part of one interval can therefore be far too small or too
// large. These errors cancel in a sum, so only the sum is brought within its bounds.
type cpuTime struct {
	total, ran, stolen time.Duration
}

// measureCPU splits some time as a thread's was split between two readings. It
// fails if the readings do not tell.
func measureCPU(before, after threadReading, length time.Duration) (cpuTime, bool) {
	elapsed := after.at.Sub(before.at)
	if !before.Timed || !after.Timed || elapsed <= 0 {
		return cpuTime{}, false
	}
	ran := after.Ran - before.Ran
	// A thread that has not slept was waiting whenever it did not run. Queued would
	// miss a wait that is not over yet, and the hypervisor's.
	awake := elapsed
	if after.Sleeps != before.Sleeps {
		awake = min(ran+after.Queued-before.Queued, max(elapsed, ran))
	}
	if awake <= 0 {
		return cpuTime{}, false
	}
	return cpuTime{
		total:  length,
		ran:    scale(length, float64(ran)/float64(awake)),
		stolen: scale(length, float64(after.steal-before.steal)/float64(elapsed)),
	}, true
}

func (c *cpuTime) add(other cpuTime) {
	c.total += other.total
	c.ran += other.ran
	c.stolen += other.stolen
}

// running returns the time on a CPU. Only kernels with CONFIG_PARAVIRT_TIME_ACCOUNTING
// leave steal out of a thread's own time, so steal is a bound, and is not subtracted from it.
func (c cpuTime) running() time.Duration { return max(min(c.ran, c.total-c.stolen), 0) }

// waiting returns the time without a CPU.
func (c cpuTime) waiting() time.Duration { return c.total - c.running() }

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }
