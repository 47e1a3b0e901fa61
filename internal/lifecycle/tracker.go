package lifecycle

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/state"
)

// Limits of what is followed. A request past them still gets the timeline that its stamps give.
const (
	maxTracks = 10_000
	// The tracks share maxSteps. Each has between minTrackSteps and maxTrackSteps.
	maxSteps, minTrackSteps, maxTrackSteps = 20_000, 3, 100
	// maxVictimNames bounds the names of one request's victims.
	maxVictimNames = 8
)

// Config says what a Tracker follows.
type Config struct {
	Follows plan.Follows
	// Start is the time of the attach.
	Start time.Time
	// Wanted, unless it is empty, is a name whose requests are followed whatever else waits.
	Wanted string
	// Ended is given each wait that ends in a binding. It is valid only during the call.
	Ended func(*cycle.Wait)
	// BindingFailed is given each binding that fails.
	BindingFailed func(request, reason string)
}

// A Tracker follows requests through the events of the probes, and through snapshots.
type Tracker struct {
	Config
	// LatestEvent is zero before the first.
	LatestEvent time.Time

	tracks map[string]*track
	// wasFull is set once a track has had to make room for another.
	wasFull bool
	// snapshot is the latest, or nil. entries leads from a name to its entry there.
	snapshot *state.Snapshot
	entries  map[string]*state.Entry
	// preemptions and placements are for a scheduler whose attempts are not followed.
	preemptions map[string]*cycle.Step
	placements  map[string]*placement
	// breaks is the latest that is known.
	breaks cycle.Breaks
	// ended and its steps are filled anew for each wait.
	ended cycle.Wait
	steps []cycle.Step
}

// NewTracker returns a tracker that knows of no request yet.
func NewTracker(c Config) *Tracker {
	return &Tracker{
		Config: c, tracks: map[string]*track{},
		preemptions: map[string]*cycle.Step{}, placements: map[string]*placement{},
	}
}

func (k *Tracker) isWanted(name string) bool { return k.Wanted != "" && cycle.IsNamed(name, k.Wanted) }

// gapsSince says why moves of a request may have gone unseen since some breaks.
func (k *Tracker) gapsSince(b cycle.Breaks) cycle.Gaps {
	return k.breaks.Since(b) | cycle.NotPlanned.If(!k.Follows.Moves)
}

// whyUnseen says why the history of a request that has no track was not seen.
func (k *Tracker) whyUnseen(s cycle.Stamps) cycle.Gaps {
	if s.FirstQueued.Before(k.Start) {
		return cycle.BeforeAttach
	}
	// If nothing was missed, there was no room for a track, or it is tried where no span follows it.
	return cmp.Or(k.breaks.Since(cycle.NoBreaks), cycle.Folded.If(k.wasFull), cycle.NotPlanned)
}

// Event takes what a probe has seen.
func (k *Tracker) Event(e *cycle.Event) {
	k.breaks = e.Breaks
	k.LatestEvent = e.At
	if !k.Follows.Attempts {
		k.simpleEvent(e)
		return
	}
	t := k.tracks[e.Request]
	switch e.Kind {
	case cycle.AttemptBegan:
		t = k.beginAttempt(t, e)
	case cycle.Queued, cycle.BackingOff:
		if t == nil {
			t = k.startTracking(k.entries[e.Request])
		}
		if t != nil {
			t.pause.noteMove(e)
		}
	default:
		if e.Kind == cycle.BindingEnded && e.Result == cycle.Failed {
			k.BindingFailed(e.Request, e.Reason)
		}
		if t != nil && t.attempt != nil {
			k.noteInAttempt(t, e)
		}
	}
	if t != nil {
		t.changed, t.absences = e.At, 0
	}
}

func (k *Tracker) beginAttempt(t *track, e *cycle.Event) *track {
	if t == nil {
		t = k.startTracking(k.entries[e.Request])
	}
	earlier := e.Attempts.N - 1
	if !e.Attempts.Known {
		earlier = 0
		if t != nil {
			earlier = t.attempts
		}
	}
	if t == nil || !t.isOf(e.Stamps) || earlier < t.attempts {
		t = newTrack(e.Stamps, max(earlier, 0), k.whyUnseen(e.Stamps))
		k.remember(e.Request, t)
	}
	gaps := k.gapsSince(t.pause.breaks)
	t.catchUp(e.Stamps, max(earlier, 0), cmp.Or(gaps|t.pause.earlierGaps, cycle.EventsLost))
	t.writePause(e.At, "", gaps)
	limit := min(max(maxSteps/len(k.tracks), minTrackSteps), maxTrackSteps)
	if k.isWanted(e.Request) {
		limit = maxTrackSteps
	}
	t.fold(limit)
	t.attempts++
	step := cycle.Step{Stage: cycle.StageAttempt, Cycle: new(e.Cycle), TraceID: e.TraceID}
	t.attempt = &attempt{step: step, isSeen: true}
	t.pause = pause{breaks: e.Breaks}
	return t
}

// remember stores a track. If there are too many, it drops another, preferably one whose request is in a pause.
func (k *Tracker) remember(name string, t *track) {
	const maxTries = 8
	tries := 0
	for other, old := range k.tracks {
		if len(k.tracks) < maxTracks {
			break
		}
		k.wasFull = true
		tries++
		isUnderWay := old.attempt != nil && (old.attempt.end.IsZero() || old.attempt.isPlaced())
		if !k.isWanted(other) && (!isUnderWay || tries > maxTries) {
			delete(k.tracks, other)
		}
	}
	k.tracks[strings.Clone(name)] = t
}

// noteInAttempt takes an event of the latest attempt, or of its binding.
func (k *Tracker) noteInAttempt(t *track, e *cycle.Event) {
	a := t.attempt
	returned := e.Result == cycle.Succeeded || e.Result == cycle.Failed
	isOwn := a.step.Cycle != nil && *a.step.Cycle == e.Cycle
	switch {
	case e.Kind == cycle.Permitted:
		// After a break, it may be that of a later attempt.
		if e.Breaks == t.pause.breaks && a.bindingEnd.IsZero() {
			a.permitted = e.At
		}
	case e.Kind == cycle.Preempts:
		addVictims(&a.step, e)
	case !returned || !isOwn:
	case e.Kind == cycle.AttemptEnded && e.Result == cycle.Failed:
		a.end, a.step.Failed, a.step.Reason = e.At, true, e.Reason
	case e.Kind == cycle.AttemptEnded:
		a.end, a.step.Node = e.At, strings.Clone(e.Node)
	case e.Kind == cycle.BindingEnded && e.Result == cycle.Failed:
		a.bindingEnd, a.binding.Failed, a.binding.Reason = e.At, true, e.Reason
	case e.Kind == cycle.BindingEnded:
		a.bindingEnd = e.At
	case e.Kind == cycle.Placed:
		t.add(a.step, a.end)
		k.end(e.Request, t, a.step.Node)
		return
	}
	if a.isBound() {
		t.writeBinding(a, a.bindingEnd)
		k.end(e.Request, t, a.step.Node)
	}
}

// addVictims counts each victim once, though a scheduler may preempt it again until it has left.
func addVictims(to *cycle.Step, e *cycle.Event) {
	sum := *cmp.Or(to.Victims, &cycle.Victims{})
	isKnown := func(name string) bool { return slices.Contains(sum.Names, name) }
	others := slices.DeleteFunc(slices.Clone(e.Victims.Names), isKnown)
	count := sum.Count.Value + e.Victims.Count.Value
	gaps := sum.Count.Gaps | e.Victims.Count.Gaps
	if len(others) < len(e.Victims.Names) {
		// Those that have no name here may be new, or not.
		count = max(sum.Count.Value+float64(len(others)), e.Victims.Count.Value)
		gaps |= cycle.Folded.If(e.Victims.Count.Value > float64(len(e.Victims.Names)))
	}
	sum.Count = cycle.Seen(count, gaps)
	sum.Names = slices.Concat(sum.Names, others)
	sum.Names = sum.Names[:min(len(sum.Names), maxVictimNames)]
	to.Victims, to.Node = &sum, strings.Clone(e.Node)
}

func (k *Tracker) end(name string, t *track, node string) {
	t.mark(cycle.StageBound, "")
	k.ended = cycle.Wait{Name: name, Status: cycle.StatusBound, Node: node}
	if t.stamps.Attempts.Known {
		k.ended.Attempts = cycle.Counted(t.attempts)
	}
	t.describe(&k.ended)
	k.Ended(&k.ended)
	delete(k.tracks, name)
	delete(k.entries, name)
}

// NoteBindings gives each open binding's cause the time since the look before.
func (k *Tracker) NoteBindings(open []state.Binding, now time.Time, sincePrevious time.Duration) {
	for _, b := range open {
		binding := k.openBinding(b.Request)
		if binding == nil {
			continue
		}
		if binding.Causes == nil {
			binding.Causes = map[cycle.BindingCause]time.Duration{}
		}
		binding.Causes[b.Cause] += max(min(sincePrevious, now.Sub(b.Since)), 0)
	}
}

// openBinding returns the step of a request's binding, or nil if none is known to be open.
func (k *Tracker) openBinding(name string) *cycle.Step {
	if p := k.placements[name]; p != nil && p.bindingEnd.IsZero() {
		return &p.binding
	}
	if t := k.tracks[name]; t != nil && t.attempt != nil && t.attempt.bindingEnd.IsZero() {
		return &t.attempt.binding
	}
	return nil
}
