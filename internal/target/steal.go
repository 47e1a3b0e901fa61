package target

import (
	"time"

	"github.com/prometheus/procfs"
)

// stealTimes holds the latest reading of /proc/stat.
type stealTimes struct {
	cpus     map[int64]procfs.CPUStat
	nextRead time.Time
}

// Steal returns how much time a hypervisor has taken from one of the machine's CPUs so
// far, or 0 if it does not say. The figure moves in steps of 10 ms, and may be a little old.
func (p *Process) Steal(cpu int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().After(p.steal.nextRead) {
		p.steal.read()
	}
	return time.Duration(p.steal.cpus[int64(cpu)].Steal * float64(time.Second))
}

// read keeps the earlier reading if it fails. The file is slow to read on a machine with many
// CPUs, so the next reading waits for a multiple of the time that this one took.
func (s *stealTimes) read() {
	const pauseFactor, shortestPause, longestPause = 100, 30 * time.Millisecond, 100 * time.Millisecond
	start := time.Now()
	if stat, err := readStat(); err == nil {
		s.cpus = stat.CPU
	}
	pause := min(max(pauseFactor*time.Since(start), shortestPause), longestPause)
	s.nextRead = time.Now().Add(pause)
}

func readStat() (procfs.Stat, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return procfs.Stat{}, err
	}
	return proc.Stat()
}

// HostCPU returns the CPU time that this machine has wanted so far, and the part of it that a hypervisor has withheld.
func HostCPU() (wanted, stolen time.Duration) {
	stat, _ := readStat() // Both are 0 if it fails.
	all := stat.CPUTotal
	seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
	return seconds(all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ + all.Steal), seconds(all.Steal)
}
