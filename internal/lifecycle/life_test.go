package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/state"
)

var (
	epoch       = time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	followsAll  = plan.Follows{Waits: true, Attempts: true, Bindings: true, Moves: true}
	stageStatus = map[cycle.Stage]cycle.Status{
		cycle.StageGated: cycle.StatusGated, cycle.StageQueued: cycle.StatusQueued,
		cycle.StageAttempt: cycle.StatusQueued, cycle.StageParked: cycle.StatusParked,
		cycle.StageBackingOff: cycle.StatusBackingOff, cycle.StagePermit: cycle.StatusBinding,
		cycle.StageBinding: cycle.StatusBinding,
	}
)

// A life is the truth about one request of a scheduler that has all the stages.
type life struct {
	name    string
	periods []period
	events  []cycle.Event
	now     time.Time
	stamps  cycle.Stamps
	cycle   uint64
}

// A period is a time in one stage, with the stamps that the scheduler has meanwhile.
type period struct {
	stage      cycle.Stage
	start, end time.Time
	stamps     cycle.Stamps
}

func newLife(name string, arrival time.Time) *life {
	stamps := cycle.Stamps{Created: arrival.Truncate(time.Second), Since: arrival, Attempts: cycle.Counted(0)}
	return &life{name: name, now: arrival, stamps: stamps}
}

func (l *life) spend(stage cycle.Stage, length time.Duration) {
	l.periods = append(l.periods, period{stage, l.now, l.now.Add(length), l.stamps})
	l.now = l.now.Add(length)
}

func (l *life) emit(e cycle.Event) {
	e.Request, e.At, e.Cycle, e.Breaks = l.name, l.now, l.cycle, cycle.NoBreaks
	l.events = append(l.events, e)
}

func (l *life) enterQueue(wait time.Duration) {
	l.stamps.FirstQueued = l.now
	l.spend(cycle.StageQueued, wait)
}

func (l *life) try(length time.Duration, result cycle.Result) {
	l.cycle++
	l.stamps.Attempts.N++
	l.emit(cycle.Event{Kind: cycle.AttemptBegan, Stamps: l.stamps})
	began := l.now
	l.spend(cycle.StageAttempt, length)
	if result == cycle.Failed {
		l.emit(cycle.Event{Kind: cycle.AttemptEnded, Result: result, Reason: fmt.Sprint("refusal ", l.cycle)})
		l.stamps.Since = l.now
		return
	}
	l.emit(cycle.Event{Kind: cycle.AttemptEnded, Result: result, Node: "node-1"})
	l.stamps.Since = began
}

func (l *life) bind(length time.Duration, result cycle.Result) {
	l.spend(cycle.StageBinding, length)
	l.emit(cycle.Event{Kind: cycle.BindingEnded, Result: result})
	l.stamps.Since = l.now
}

// drawLife returns a life that ends with a binding.
func drawLife(t *rapid.T) *life {
	some := func() time.Duration { return time.Duration(rapid.IntRange(300, 5000).Draw(t, "ms")) * time.Millisecond }
	perhaps := func(what string) bool { return rapid.Bool().Draw(t, what) }
	l := newLife("ns/pod", epoch)
	if perhaps("gated") {
		l.spend(cycle.StageGated, some())
	}
	l.enterQueue(some())
	place := func(result cycle.Result) {
		l.try(some(), cycle.Succeeded)
		if perhaps("permit") {
			l.spend(cycle.StagePermit, some())
			l.emit(cycle.Event{Kind: cycle.Permitted})
		}
		l.bind(some(), result)
	}
	backOff := func() {
		l.spend(cycle.StageBackingOff, some())
		l.emit(cycle.Event{Kind: cycle.Queued})
	}
	for range rapid.IntRange(0, 4).Draw(t, "failures") {
		if perhaps("binding fails") {
			place(cycle.Failed)
		} else {
			l.try(some(), cycle.Failed)
		}
		parked := perhaps("parked")
		if parked {
			l.spend(cycle.StageParked, some())
		}
		switch {
		case !parked:
			backOff()
		case perhaps("backs off"):
			l.emit(cycle.Event{Kind: cycle.BackingOff, Reason: "NodeAdd"})
			backOff()
		default:
			l.emit(cycle.Event{Kind: cycle.Queued, Reason: "NodeAdd"})
		}
		l.spend(cycle.StageQueued, some())
	}
	place(cycle.Succeeded)
	return l
}

// snapshot returns what the scheduler's memory holds at some time of the life.
func (l *life) snapshot(at time.Time) *state.Snapshot {
	p := l.periods[slices.IndexFunc(l.periods, func(p period) bool { return p.end.After(at) })]
	e := &state.Entry{Name: l.name, Status: stageStatus[p.stage], Stamps: p.stamps}
	e.InCall = p.stage == cycle.StageAttempt || e.Status == cycle.StatusBinding
	if p.stage == cycle.StagePermit {
		e.Cause = cycle.Permit
	}
	return &state.Snapshot{Start: at, End: at, Entries: []*state.Entry{e}}
}

// wrongIn says how a wait up to some time differs from the truth, or returns "".
func (l *life) wrongIn(w *cycle.Wait, until time.Time) string {
	at := w.Start.Time
	for _, step := range w.Timeline {
		if !step.Start.Equal(at) {
			return fmt.Sprintf("%s begins at %v, and the step before ends at %v", step.Stage, step.Start, at)
		}
		if step.Duration == nil {
			continue
		}
		at = at.Add(*step.Duration)
		for _, p := range l.periods {
			overlaps := p.start.Before(at) && p.end.After(step.Start.Time) && *step.Duration > 0
			if overlaps && !mayStandFor(&step, p.stage) {
				return fmt.Sprintf("it was %s from %v to %v", p.stage, p.start.Sub(epoch), p.end.Sub(epoch))
			}
		}
	}
	if !at.Equal(until) || w.Waited != until.Sub(w.Start.Time) {
		return fmt.Sprintf("it ends at %v and not at %v", at.Sub(epoch), until.Sub(epoch))
	}
	// After the first attempt, the stamps cannot tell a short gate from the time of delivery.
	off := w.Start.Sub(l.periods[0].start)
	lacksShortGate := l.periods[0].stage == cycle.StageGated && w.Start.Equal(l.periods[0].end) && off <= deliveryTime
	if off != 0 && !lacksShortGate && (!w.Coarse || off.Abs() >= time.Second) {
		return fmt.Sprintf("its start is off by %v", off)
	}
	return ""
}

func mayStandFor(step *cycle.Step, stage cycle.Stage) bool {
	switch {
	// A permit is one cause of a slow binding.
	case stage == cycle.StagePermit && mayStandFor(step, cycle.StageBinding):
		return true
	case step.Among != nil:
		return slices.Contains(step.Among, stage)
	default:
		return step.Stage == stage || step.Stage == cycle.StageRetries || step.Stage == cycle.StageUnseen
	}
}

func describeSteps(w *cycle.Wait) (text string) {
	for _, step := range w.Timeline {
		text += fmt.Sprintln(step.Start.Sub(epoch), step.Stage, step.Among)
	}
	return text
}
