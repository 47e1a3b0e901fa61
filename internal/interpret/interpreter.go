// Package interpret gives calls their meaning, by the outcomes in a profile. It turns what
// the decoder finds into spans, counters and refusals, tells an observer of every call and
// cycle, and builds a cycle's tree only if that is asked for. A cycle that is not kept
// allocates nothing.
package interpret

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/estimate"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// Options connect an Interpreter to what comes after it.
type Options struct {
	Observer cycle.Observer
	// Ended is given each cycle, and EndedAsync the work that has outlived one.
	// Each is valid only during the call.
	Ended      func(cycle.Ended)
	EndedAsync func(cycle.EndedAsync)
	// Event, unless it is nil, is told what happens to each request.
	Event func(*cycle.Event)
	// Locate, unless it is nil, is as in a decode.Handler.
	Locate  func(number uint64, after, end bpf.Ktime) decode.Start
	Matches []cycle.Match
	// Cost is that of one hit.
	Cost cycle.HitCost
	// Wall converts the records' clock.
	Wall func(bpf.Ktime) time.Time
	// Seed makes the trace ids of this attachment differ from any other's.
	Seed uint64
}

// An Interpreter follows the cycles of one process. Its Decoder takes the records.
type Interpreter struct {
	*decode.Decoder

	options Options
	plan    *plan.Plan
	needs   counterTiers
	// requestLevel is the level whose spans are named after a request.
	requestLevel string

	nodes     nodePool
	texts     texts
	walkModel estimate.WalkModel
	memos     memos
	wanted    wantedWalks

	// converted is the wall-clock time of convertedAt.
	convertedAt bpf.Ktime
	converted   time.Time

	// These are filled anew for each call, so that none is allocated.
	call    cycle.Call
	walk    cycle.FailedWalk
	event   cycle.Event
	scratch []byte
}

// New returns an interpreter for the records of a plan's sites.
func New(p *plan.Plan, options Options) *Interpreter {
	in := &Interpreter{
		options: options, plan: p, needs: tiersOfCounters(p), requestLevel: p.Levels().Request,
		walkModel: estimate.NewWalkModel(), wanted: newWantedWalks(options),
	}
	in.Decoder = decode.New(p, options.Cost, handler{in})
	return in
}

// wallEvery is how long one conversion of the records' clock serves. Each takes a system call,
// and cycles can come ten thousand times a second.
const wallEvery = 10 * time.Millisecond

func (in *Interpreter) wallTime(at bpf.Ktime) time.Time {
	since := at.Sub(in.convertedAt)
	if in.converted.IsZero() || since.Abs() > wallEvery {
		in.convertedAt, in.converted = at, in.options.Wall(at)
		return in.converted
	}
	return in.converted.Add(since)
}

// handler keeps the methods that the decoder calls out of the Interpreter's own.
type handler struct{ in *Interpreter }

func (h handler) NewSink(task *decode.Task) decode.Sink { return &tree{in: h.in, task: task} }

func (h handler) Lost(events uint64) { h.in.options.Observer.ObserveLoss(events) }

func (h handler) Locate(number uint64, after, end bpf.Ktime) decode.Start {
	if h.in.options.Locate == nil {
		return decode.Start{After: after}
	}
	return h.in.options.Locate(number, after, end)
}

func (h handler) Stray(c *decode.Call) {
	h.in.call = cycle.Call{Kind: c.Hook.Kind, Name: c.Text(c.Hook.Name), Result: cycle.NoReturn, Count: 1, Stray: true}
	h.in.options.Observer.ObserveCall(&h.in.call)
}
