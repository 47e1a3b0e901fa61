package memory

import (
	"math"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/insn"
)

// No type descriptor describes the garbage collector's two records, so their words are given here
// as Go 1.21 to 1.27 have them. The words of each depend on one another. That tells a record from
// the other data that its code uses, and a release with another layout gives no reading at all.

// A Pacer is what runtime.gcController says of the heap.
type Pacer struct {
	// Live is what the latest collection kept. Limit is GOMEMLIMIT, or 0 if there is none.
	Live, Limit uint64
	// Percent is GOGC, or -1.
	Percent int
}

// The words of runtime.gcControllerState.
const (
	pacerPercent, pacerLimit, pacerMinimum, pacerGoal = 0, 1, 2, 9
	pacerStacks, pacerGlobals, pacerMarked            = 16, 18, 19
	pacerWords                                        = 20
)

// isPacer repeats how the runtime's commit derives the heap's goal.
func isPacer(w []uint64) bool {
	goal := uint64(math.MaxUint64)
	if percent := int32(w[pacerPercent]); percent >= 0 {
		goal = w[pacerMarked] + (w[pacerMarked]+w[pacerStacks]+w[pacerGlobals])*uint64(percent)/100
	}
	return w[pacerGlobals] > 0 && int64(w[pacerLimit]) >= 0 && w[pacerGoal] == max(goal, w[pacerMinimum])
}

// Pacer fails if the record was not found, or is being changed.
func (p *Process) Pacer() (Pacer, bool) {
	w := p.findRecord(&p.pacer, p.runtime.Pacer, pacerWords, isPacer)
	if w == nil {
		return Pacer{}, false
	}
	pacer := Pacer{Live: w[pacerMarked], Percent: max(int(int32(w[pacerPercent])), -1)}
	if w[pacerLimit] != math.MaxInt64 {
		pacer.Limit = w[pacerLimit]
	}
	return pacer, true
}

// CPUTimes are the runtime's estimates of its CPU time up to the latest collection.
type CPUTimes struct {
	// Collector leaves out the marking on CPUs that would have been idle.
	Collector, Program time.Duration
}

// The words of runtime.cpuStats.
const (
	gcAssists = iota
	gcWorkers
	gcWhileIdle
	gcPauses
	gcTotal
	scavengeAssists
	scavengeWorker
	scavengeTotal
	idleTime
	userTime
	totalTime
	cpuStatsWords
)

// areCPUStats checks the sums. While a collection runs, its pauses are not yet in the total.
func areCPUStats(w []uint64) bool {
	excess := w[gcTotal] + w[scavengeTotal] + w[idleTime] + w[userTime] - w[totalTime]
	return w[gcPauses] > 0 && w[totalTime] > 0 && excess <= w[gcPauses] &&
		w[gcTotal] == w[gcAssists]+w[gcWorkers]+w[gcWhileIdle]+w[gcPauses] &&
		w[scavengeTotal] == w[scavengeAssists]+w[scavengeWorker]
}

// CPUTimes fails as Pacer does, and before the first collection.
func (p *Process) CPUTimes() (CPUTimes, bool) {
	w := p.findRecord(&p.cpuStats, p.runtime.CPUStats, cpuStatsWords, areCPUStats)
	if w == nil {
		return CPUTimes{}, false
	}
	return CPUTimes{Collector: time.Duration(w[gcTotal] - w[gcWhileIdle]), Program: time.Duration(w[userTime])}, true
}

// findRecord returns the words at the first of some addresses whose words are accepted. It keeps
// that address in known, and looks only there from then on.
func (p *Process) findRecord(known *uint64, candidates []insn.Addr, n int, accept func([]uint64) bool) []uint64 {
	for _, candidate := range candidates {
		at := p.Loaded(candidate)
		if *known != 0 && at != *known {
			continue
		}
		var words []uint64
		for word := range slices.Chunk(p.Bytes(at, 8*n), 8) {
			words = append(words, le.Uint64(word))
		}
		if words != nil && accept(words) {
			*known = at
			return words
		}
	}
	return nil
}
