package lifecycle

import (
	"maps"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/state"
)

// This file is for a scheduler that keeps no stages. A request is queued until it is placed, and
// then binding, if the scheduler has bindings.

// A placement is a request that has been given a node. Its binding runs on another goroutine,
// so the end of that may be reported first.
type placement struct {
	created time.Time
	node    string
	// placed and bindingEnd are each zero until they have been reported.
	placed, bindingEnd time.Time
	binding            cycle.Step
}

func (k *Tracker) simpleEvent(e *cycle.Event) {
	switch e.Kind {
	case cycle.Preempts:
		k.notePreemption(e)
	case cycle.Placed:
		k.notePlacement(e)
	case cycle.BindingEnded:
		k.noteBindingEnd(e)
	default:
	}
}

func (k *Tracker) notePreemption(e *cycle.Event) {
	step := k.preemptions[e.Request]
	if step == nil && len(k.preemptions) < maxTracks {
		step = &cycle.Step{}
		k.preemptions[strings.Clone(e.Request)] = step
	}
	if step != nil {
		addVictims(step, e)
		step.Start.Time = e.At
	}
}

func (k *Tracker) notePlacement(e *cycle.Event) {
	p := placement{created: e.Created, node: e.Node, placed: e.At}
	// A binding that ended before this call began was an earlier one.
	if early := k.placements[e.Request]; early != nil && early.bindingEnd.After(e.Start) {
		p.bindingEnd, p.binding = early.bindingEnd, early.binding
	}
	switch {
	case p.binding.Failed:
		delete(k.placements, e.Request)
	case !k.Follows.Bindings || !p.bindingEnd.IsZero():
		k.endPlacement(e.Request, &p)
	default:
		k.keepPlacement(e.Request, p)
	}
}

func (k *Tracker) keepPlacement(name string, p placement) {
	if len(k.placements) < maxTracks || k.isWanted(name) {
		p.node = strings.Clone(p.node)
		k.placements[strings.Clone(name)] = &p
	}
}

func (k *Tracker) noteBindingEnd(e *cycle.Event) {
	failed := e.Result == cycle.Failed
	if failed {
		k.BindingFailed(e.Request, e.Reason)
	}
	p := k.placements[e.Request]
	switch {
	case p == nil && (failed || e.Result == cycle.Succeeded):
		k.keepPlacement(e.Request, placement{bindingEnd: e.At, binding: cycle.Step{Failed: failed}})
	case e.Result == cycle.Succeeded && !p.placed.IsZero():
		p.bindingEnd = e.At
		k.endPlacement(e.Request, p)
	default:
		delete(k.placements, e.Request)
	}
}

// endPlacement reports the wait of a request that is bound.
func (k *Tracker) endPlacement(name string, p *placement) {
	k.ended = cycle.Wait{Name: name, Status: cycle.StatusBound, Node: p.node}
	if entry := k.entries[name]; entry != nil {
		k.ended.Alias, k.ended.Owners = entry.Alias, entry.Owners
	}
	t := timeline{steps: k.steps[:0]}
	k.writeSimple(&t, name, p.created, p.placed)
	if k.Follows.Bindings {
		p.writeBinding(&t, p.bindingEnd)
	}
	t.mark(cycle.StageBound, "")
	t.describe(&k.ended)
	k.steps = t.steps
	if !p.created.IsZero() {
		k.Ended(&k.ended)
	}
	delete(k.preemptions, name)
	delete(k.placements, name)
}

func (p *placement) writeBinding(t *timeline, until time.Time) {
	t.add(cycle.Step{Stage: cycle.StageBinding, Causes: maps.Clone(p.binding.Causes)}, until)
}

func (k *Tracker) writeSimple(t *timeline, name string, created, until time.Time) {
	if created.IsZero() {
		return
	}
	queued := cycle.Step{Stage: cycle.StageQueued}
	if preemption := k.preemptions[name]; preemption != nil {
		queued.Victims, queued.Node = preemption.Victims, preemption.Node
	}
	t.begin(created, time.Time{})
	t.add(queued, until)
}

// untilBound are the stages of a request whose placement was not seen.
var untilBound = []cycle.Stage{cycle.StageQueued, cycle.StageBinding}

// simpleTimeline is that of a request which waits.
func (k *Tracker) simpleTimeline(e *state.Entry, now time.Time) (t timeline) {
	p := k.placements[e.Name]
	switch {
	case e.Status == cycle.StatusQueued || e.Status == "" || e.Created.IsZero():
		k.writeSimple(&t, e.Name, e.Created, now)
	case e.Status != cycle.StatusBinding: // It is not known since when it has been held.
		k.writeSimple(&t, e.Name, e.Created, now)
		last := &t.steps[len(t.steps)-1]
		last.Stage, last.Among = cycle.StageUnseen, []cycle.Stage{cycle.StageQueued, cycle.Stage(e.Status)}
	case p != nil && !p.placed.IsZero():
		k.writeSimple(&t, e.Name, e.Created, p.placed)
		p.writeBinding(&t, now)
	default:
		t.begin(e.Created, time.Time{})
		t.add(unseen(untilBound, cycle.BeforeAttach.If(e.Created.Before(k.Start))), now)
	}
	return t
}

// forgetPlacements forgets the placements whose request no longer waits, and whose binding was not seen to end.
func (k *Tracker) forgetPlacements(s *state.Snapshot) {
	const longestUnlisted = time.Minute
	maps.DeleteFunc(k.placements, func(name string, p *placement) bool {
		before := s.Start.Add(-longestUnlisted)
		return k.entries[name] == nil && p.placed.Before(before) && p.bindingEnd.Before(before)
	})
}
