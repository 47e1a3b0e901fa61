// Package stall finds out what an overdue cycle is doing, or why no cycle begins, without
// stopping the target.
//
// A goroutine that is on no thread is read from the target's memory. For one that is
// on a thread, the kernel's times of that thread tell running from waiting for a CPU,
// and samples on its CPU clock, where perf events are allowed, give the stacks.
package stall

import (
	"io"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/target"
)

// Threads tells what the kernel knows of the target's threads. A target.Process does so.
type Threads interface {
	// Thread returns the thread that the target itself knows by an id.
	Thread(ownID int) (target.Thread, error)
	// Steal returns how much time a hypervisor has taken from a CPU so far.
	Steal(cpu int) time.Duration
	// Throttled returns for how long a CPU quota has held all threads back so far.
	Throttled() time.Duration
}

// Probes take the stacks of running threads. A tracer.Sampler does so, and documents the methods.
type Probes interface {
	Follow(thread int, period time.Duration) error
	Release(thread int)
	PlaceWakers(entries ...gobin.FileOffset) error
	Await(g, lock, lockBytes uint64)
	Drain(func(*bpf.SamplerSample))
	Hits() (ticks, wakes uint64)
}

// A Program is what sampling needs to know of the target's binary.
type Program struct {
	File    *gobin.File
	Runtime *gobin.Runtime
	// Ready and Release are where runtime.ready and runtime.semrelease1 are entered. Each is 0 if it cannot be probed.
	Ready, Release gobin.FileOffset
	// Acquire is the entry of runtime.semacquire1, in which a goroutine waits for a lock or a wait group.
	Acquire insn.Addr
	// Cycle names the functions whose call is a cycle, the root first. Loop names
	// those that call the root, and Idle those that wait for work.
	Cycle, Loop, Idle []string
	// Waits names those of Idle that a root calls before its cycle begins.
	Waits []string
}

// ReadProgram reads the layout of the Go runtime from a binary. The caller adds the
// scheduler's functions to the result.
func ReadProgram(f *gobin.File) (Program, error) {
	layout, err := f.Runtime()
	if err != nil {
		return Program{File: f}, err
	}
	acquire, _ := f.Lookup("runtime.semacquire1")
	return Program{
		File: f, Runtime: layout, Acquire: acquire.Entry,
		Ready: cheapEntry(f, "runtime.ready"), Release: cheapEntry(f, "runtime.semrelease1"),
	}, nil
}

// cheapEntry returns the place for an emulated probe on a function, or 0. On arm64 a call that grows the
// stack hits it twice, which does no harm: the second release follows the first at once.
func cheapEntry(f *gobin.File, function string) gobin.FileOffset {
	fn, ok := f.Lookup(function)
	if !ok {
		return 0
	}
	code, err := f.Code(fn)
	if err != nil {
		return 0
	}
	entry, err := code.TunedEntry()
	if err != nil || !entry.Site.Emulated {
		return 0
	}
	offset, err := f.Offset(entry.Site.Addr)
	if err != nil {
		return 0
	}
	return offset
}

// Config connects a Sampler to a process.
type Config struct {
	Program
	Memory io.ReaderAt
	// Entry is where the program was entered, which tells where it is loaded.
	Entry   uint64
	Threads Threads
	Probes  Probes
	Now     func() bpf.Ktime
	// Share is the part of a cycle's time that sampling may take, and Hit is the
	// cost of an emulated probe.
	Share float64
	Hit   time.Duration
}

// A Sampler reads the goroutines of one process. It runs one Watch, Search or look of a Survey at a time.
type Sampler struct {
	Config
	*memory.Process
	// period is the CPU time between two samples of a thread that is watched.
	period time.Duration
	// followed holds threads by the target's own ids for them.
	followed map[int]*followedThread
	// setupCost is what it has cost the target to start and stop clocks and probes.
	setupCost time.Duration
	// Neither workers nor a waker are looked for before these times.
	nextScan, nextWaker bpf.Ktime
	// wakes holds the samples of wakers and of releases that no watch has taken yet.
	wakes []sample
	// sources remembers the frames of the latest addresses.
	sources *sourceCache

	// lastReadings holds the threads that quick looks have found, and lastCPUWait is the latest CPUWait.
	lastReadings *simplelru.LRU[int, threadReading]
	lastCPUWait  float64
}

// Costs to the target, in emulated hits.
const (
	tickHits  = 10  // an interrupt, and a walk of the stack
	openHits  = 40  // to start and stop a thread's clock
	wakerHits = 100 // to place and remove one probe that catches wakers
)

// New returns a sampler, which does nothing until it is given a goroutine.
func New(c Config) *Sampler {
	period := scale(tickHits*c.Hit, 1/c.Share)
	lastReadings, _ := simplelru.NewLRU[int, threadReading](maxLastReadings, nil) // It fails only for a size below 1.
	return &Sampler{
		Config:       c,
		Process:      memory.NewProcess(c.Memory, c.Entry, c.File, c.Runtime),
		period:       max(period, time.Millisecond),
		followed:     map[int]*followedThread{},
		sources:      newSourceCache(),
		lastReadings: lastReadings,
	}
}

// Spent estimates the time that sampling has taken from the target so far.
func (s *Sampler) Spent() time.Duration {
	ticks, wakes := s.Probes.Hits()
	return s.setupCost + time.Duration(ticks*tickHits+wakes)*s.Hit
}

// A sample is the stack of a running thread. That is empty if it could not be unwound.
type sample struct {
	stack memory.Stack
	kind  bpf.SamplerKind
	at    bpf.Ktime
	// onWorker is set once it is known to be of a worker.
	onWorker bool
}

// takeTicks returns the samples of the clocks so far, and keeps all others in wakes.
func (s *Sampler) takeTicks() (ticks []sample) {
	s.Probes.Drain(func(record *bpf.SamplerSample) {
		taken := sample{kind: bpf.SamplerKind(record.Kind), at: bpf.Ktime(record.Time)}
		stack, ok := s.UnwindSample(record)
		if ok {
			taken.stack = stack
		}
		switch {
		case taken.kind != bpf.SamplerKindKIND_TICK:
			s.wakes = append(s.wakes, taken)
		case ok:
			ticks = append(ticks, taken)
		}
	})
	return ticks
}
