package main

import (
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/internal/target"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// Twins are two schedulers with one load, which share one core. Whatever else the machine does
// then slows both alike, so the ratio of their CPU times for each cycle shows a cost of one percent.
type twins struct {
	b          *bench
	schedulers [2]*rig.Scheduler
	processes  [2]*target.Process
	// pause is the command that ends a block. It must take the same CPU time each time.
	pause string
	// canCollect is set if the schedulers can be told to collect their garbage.
	canCollect bool
}

// twinsCore is the core that the twins share. The other processes that are started for them run on the other cores.
const twinsCore = 0

func isNotTwinsCore(core int) bool { return core != twinsCore }

func newTwins(b *bench, pause string, start func() *rig.Scheduler) *twins {
	if runtime.NumCPU() < 2 {
		b.Fatal("twins need a core of their own, and this machine has only one")
	}
	t := &twins{b: b, pause: pause, canCollect: true}
	for i := range t.schedulers {
		rig.OnCores(b, isNotTwinsCore, func() { t.schedulers[i] = start() })
		t.schedulers[i].Do("pause")
		process, err := target.Open(t.schedulers[i].Scheduler)
		rig.Must(b, err)
		b.Cleanup(process.Close)
		t.processes[i] = process

		var shared unix.CPUSet
		shared.Set(twinsCore)
		rig.Pin(b, process.PID, &shared)
	}
	return t
}

// A usage is what one twin did in one block.
type usage struct{ cpu, seconds, cycles float64 }

func (u usage) plus(v usage) usage {
	return usage{u.cpu + v.cpu, u.seconds + v.seconds, u.cycles + v.cycles}
}

func (u usage) perCycle() float64 { return u.cpu / u.cycles }

// A block is what both twins did in the same time.
type block [2]usage

// A swap is two blocks. Twin 0 has the treatment in block 0, and twin 1 has it in block 1.
type swap [2]block

// blockLength is a few cycles of the slowest load.
const blockLength = 1500 * time.Millisecond

// longestHeadStart is about as long as a long cycle and the idle time after it.
const longestHeadStart = 150 * time.Millisecond

// run lets both twins run for one block. They pause between two cycles, so that only whole cycles are counted.
func (t *twins) run() (b block) {
	var before [2]rig.Counts
	var cpu [2]time.Duration
	// One collection more or less in a block would be several times the cost that is looked for.
	for _, s := range t.schedulers {
		if t.canCollect {
			s.Do("collect")
		}
	}
	for i, s := range t.schedulers {
		before[i] = s.Do("counts")
		cpu[i] = t.processes[i].CPUTime()
	}
	// Twins that start together stay in step, and the CPU's caches then favour one of them. So they start apart.
	for _, i := range rand.Perm(len(t.schedulers)) {
		t.schedulers[i].Do("resume")
		time.Sleep(rand.N(longestHeadStart))
	}
	time.Sleep(blockLength - longestHeadStart)
	for _, i := range rand.Perm(len(t.schedulers)) {
		counts := t.schedulers[i].Do(t.pause).Since(before[i])
		used := t.processes[i].CPUTime() - cpu[i]
		b[i] = usage{cpu: used.Seconds(), seconds: counts.Seconds, cycles: float64(counts.Cycles)}
	}
	return b
}

// compare gives each twin its treatment in turn. Between those swaps come others with no
// treatment, the control, which show how much of a result is noise.
func (t *twins) compare(total time.Duration, treatments [2]treatment) (treated, control []swap) {
	take := func(treatments [2]treatment) (s swap) {
		for _, i := range rand.Perm(len(treatments)) {
			undo := treatments[i]()
			s[i] = t.run()
			undo()
		}
		return s
	}
	t.run() // This warm-up fills their heaps and caches.
	for end := time.Now().Add(total); time.Now().Before(end) || len(control) < 3; {
		treated = append(treated, take(treatments))
		if len(treated)%2 == 1 {
			control = append(control, take([2]treatment{untraced, untraced}))
		}
	}
	return treated, control
}

// splitByTreatment adds up the usage of the twins with the treatment, and their usage without it.
func splitByTreatment(swaps []swap) (with, without usage) {
	for _, s := range swaps {
		with = with.plus(s[0][0]).plus(s[1][1])
		without = without.plus(s[0][1]).plus(s[1][0])
	}
	return with, without
}

// slowdownOf returns how much more CPU time a cycle takes with the treatment.
func slowdownOf(swaps []swap) estimate {
	shares := make([]float64, len(swaps))
	for i, s := range swaps {
		// Each twin is treated once and untreated once, so a difference between the two cancels out.
		first := s[0][0].perCycle() / s[0][1].perCycle()
		second := s[1][1].perCycle() / s[1][0].perCycle()
		shares[i] = geometricMean(first, second) - 1
	}
	return studentMean(shares)
}

// addedBy returns the CPU time that the treatment adds to each second.
func addedBy(swaps []swap) estimate {
	_, without := splitByTreatment(swaps)
	return slowdownOf(swaps).times(without.cpu / without.seconds)
}
