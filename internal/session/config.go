// Package session is the loop of one attachment. It reads records, turns them into
// cycles and summaries, and arms what the budget affords.
//
// The package has no goroutine, timer or system call of its own. Time, chance and the
// kernel all come in through Config, so the same inputs always give the same results.
package session

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// Settings are the user's choices for a session.
type Settings struct {
	Budget budget.Limit
	Keep   cycle.Keep
	// Tracing stops after Count kept cycles, or after Duration. 0 is no limit.
	Count    uint64
	Duration time.Duration
	// Extension is how much longer than Duration it may go on, while the budget saves for the walk
	// over the nodes of a request that was asked for.
	Extension time.Duration
	// MaxRate caps the cycles that are kept in a second. 0 is no cap.
	MaxRate float64
	// SummaryEvery is the time between two summaries. 0 stands for the default.
	SummaryEvery time.Duration
	// ListEvery is the least time between two listings of the pending requests. If it is 0, that is 5 minutes.
	ListEvery time.Duration
	// Recent and Names shape the breakdown in each summary, as in totals.Options.
	Recent time.Duration
	Names  int
}

// Config is all that a session works with.
type Config struct {
	Settings
	Plan *plan.Plan
	// Header is given to Output once the probes are armed.
	Header *cycle.Header
	// HitCost is what one hit of a probe takes from the scheduler.
	HitCost cycle.HitCost
	// SparseCosts is what the budget is charged on top of that, for a hit of each tier.
	SparseCosts [cycle.NumTiers]time.Duration
	// Grace and Running are as in a budget.Config.
	Grace   time.Duration
	Running float64
	// Stuck is the age from which an open binding is reported.
	Stuck time.Duration
	// Seed decides every random choice: trace ids, sampled cycles and the times of windows.
	Seed uint64

	Tracer Tracer
	Clock  Clock
	// Output is called from the loop, so it must not block. Its error ends the session.
	Output cycle.Output

	// The rest may be left out.

	// Observers are told of every call and every cycle, kept or not.
	Observers          cycle.Observers
	LifecycleObservers []cycle.LifecycleObserver
	Notify             diag.Notify
	Process            Process
	Queues             Queues
	Stalls             StallMonitor
	State              StateMonitor
	Suspender          Suspender
}

// A Tracer places a plan's probes in the scheduler, and delivers their records.
type Tracer interface {
	// Arm leaves so much armed, and no more. It may arm less, if the lease has just run out.
	Arm(cycle.Arming) error
	// Armed returns what is armed, as of the latest Arm or Refresh.
	Armed() cycle.Arming
	// Renew extends the lease on the probes. They are removed without the session if that runs out.
	Renew(bpf.Terms, *bpf.ProbeCounts) error
	// Refresh takes in what has been disarmed in that way, and says when each group last was.
	Refresh() bpf.ClosedAt
	// Read waits for the given time or for a wake-up, and then hands over the records
	// so far. Each is valid only during the call. It reports whether none is left.
	Read(wait time.Duration, handle func(record []byte)) (drained bool, err error)
	// Counts returns the totals of hits and losses.
	Counts() (bpf.ProbeCounts, error)
	// QuickDetach reports whether a tier's probes are removed all at once.
	QuickDetach() bool
}

// A Clock tells the time on the clock of the records.
type Clock interface {
	Now() bpf.Ktime
	// Wall converts a recent reading to wall-clock time.
	Wall(bpf.Ktime) time.Time
}

// A Process is the traced scheduler.
type Process interface {
	Exited() bool
	// Replaced reports whether it has since started another program, or its own anew.
	Replaced() bool
	// CPUTime returns how long its threads have run so far, or 0 if that is not known.
	CPUTime() time.Duration
}

// Queues tell how the outputs are doing, where Output only queues the results for them.
type Queues interface {
	// Stalled reports whether no output takes anything.
	Stalled() bool
	// CountDrops enters in a summary what has not reached the outputs.
	CountDrops(*cycle.Summary)
	// Err returns the error of an output that has failed.
	Err() error
}

// A Suspender stops probe itself at the user's request, as for Ctrl-Z.
type Suspender interface {
	// Requested reports whether there is a new request. It must not block.
	Requested() bool
	// Suspend is called with every tier disarmed. It returns when tracing may go on.
	Suspend() error
}

// setDefaults fills in the parts that were left out with ones that do nothing.
func (c *Config) setDefaults() {
	if c.Notify == nil {
		c.Notify = func(diag.Notice) {}
	}
	if c.Process == nil {
		c.Process = noProcess{}
	}
	if c.Queues == nil {
		c.Queues = noQueues{}
	}
	if c.Stalls == nil {
		c.Stalls = noStallMonitor{}
	}
	if c.State == nil {
		c.State = noStateMonitor{}
	}
}

type noProcess struct{}

func (noProcess) Exited() bool           { return false }
func (noProcess) Replaced() bool         { return false }
func (noProcess) CPUTime() time.Duration { return 0 }

type noQueues struct{}

func (noQueues) Stalled() bool             { return false }
func (noQueues) CountDrops(*cycle.Summary) {}
func (noQueues) Err() error                { return nil }
