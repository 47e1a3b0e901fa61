package session

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
)

// A StallMonitor finds out why a cycle is overdue, or why no cycle begins.
type StallMonitor interface {
	// Check does what is due. It is called whenever all records so far have been decoded.
	Check(Progress) StallReport
	// Explain is given each cycle that ends. It returns the cycle, with a diagnosis if it was slow.
	Explain(cycle.Ended) cycle.Ended
	// Locate says what looks have shown of the start of an untimed cycle, as in a decode.Handler.
	Locate(number uint64, after, end bpf.Ktime) decode.Start
	// Reset ends all sampling, because the root is no longer armed.
	Reset(now bpf.Ktime)
	// Samples describes the time in cycles so far, or returns nil.
	Samples(busy time.Duration) *cycle.Samples
	// Status returns what the latest check found.
	Status() StallStatus
}

// An OpenCycle identifies a cycle that has begun.
type OpenCycle struct {
	Number uint64
	Start  bpf.Ktime
	// G is the address of its goroutine's g in the target, and GoID that goroutine's id.
	G, GoID uint64
}

// Progress is where the scheduler's cycles stand at one moment.
type Progress struct {
	Now bpf.Ktime
	// Oldest is the cycle that has been open for longest. It is valid only if AnyOpen is set.
	Oldest  OpenCycle
	AnyOpen bool
	// Latest is the cycle that began last, whether it has ended or not. It is zero before the first.
	Latest OpenCycle
	// LastLength is the length of the cycle that ended last.
	LastLength time.Duration
	// RootArmed is set while cycles are counted. TimedSince is when the root's entry was armed, or 0 if it is not.
	RootArmed  bool
	TimedSince bpf.Ktime
	// LastEnd is the time after which an untimed cycle may have begun, on the goroutine whose g is
	// at LastG. It is 0 if there can be none.
	LastEnd bpf.Ktime
	LastG   uint64
	// NoneUnseen is set if no cycle can have begun unseen since Latest did.
	NoneUnseen bool
	// OpenSpans returns the spans that are open in the oldest cycle. With no such
	// cycle, it returns one that began unseen, some time before since.
	OpenSpans func(now, since bpf.Ktime) *cycle.Stuck
}

// A StallReport is the result of one check.
type StallReport struct {
	// Wait is how long it may be until the next check.
	Wait time.Duration
	// Stuck, unless it is nil, is a cycle to report to the outputs.
	Stuck *cycle.Stuck
}

// A StallStatus is what a StallMonitor adds to a summary.
type StallStatus struct {
	// OpenAge is the age of the open cycle, or 0.
	OpenAge time.Duration
	// Silence says what the scheduler is doing, if it has long had no cycle.
	Silence string
	// Idle and Held are as in a cycle.Summary.
	Idle, Held bool
	// Spent is the time that sampling has taken from the scheduler so far.
	Spent time.Duration
}

type noStallMonitor struct{}

func (noStallMonitor) Check(Progress) StallReport           { return StallReport{Wait: time.Hour} }
func (noStallMonitor) Explain(c cycle.Ended) cycle.Ended    { return c }
func (noStallMonitor) Reset(bpf.Ktime)                      {}
func (noStallMonitor) Samples(time.Duration) *cycle.Samples { return nil }
func (noStallMonitor) Status() StallStatus                  { return StallStatus{} }

func (noStallMonitor) Locate(_ uint64, after, _ bpf.Ktime) decode.Start {
	return decode.Start{After: after}
}
