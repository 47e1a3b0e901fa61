package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/state"
	"github.com/schedprobe/schedprobe/internal/totals"
)

// maxAbsences is how many snapshots in a row may lack a request before it is taken to be gone.
// One that moves while it is read can be missed.
const maxAbsences = 2

// SetSnapshot takes a new snapshot. The breaks are those of the probes at about its time.
func (k *Tracker) SetSnapshot(s *state.Snapshot, breaks cycle.Breaks) {
	k.snapshot, k.breaks = s, breaks
	k.entries = make(map[string]*state.Entry, len(s.Entries))
	for _, e := range s.Entries {
		if e.OnlyAskedFor {
			continue
		}
		k.entries[e.Name] = e
		t := k.tracks[e.Name]
		switch {
		case t == nil && k.Follows.Attempts && k.isWanted(e.Name):
			k.startTracking(e)
		case t != nil && t.isOf(e.Stamps) && t.attempts == e.Attempts.N:
			t.pause.noteHeld(e, s.Start)
			t.absences = 0
		case t != nil:
			t.absences = 0
		}
	}
	k.forgetAbsent(s)
	k.forgetPlacements(s)
}

// forgetAbsent forgets the requests that were deleted, or bound unseen.
func (k *Tracker) forgetAbsent(s *state.Snapshot) {
	for name, t := range k.tracks {
		isAbsent := k.entries[name] == nil && s.Gaps == 0
		if !isAbsent || t.changed.After(s.Start) || k.isWanted(name) {
			continue
		}
		t.absences++
		if t.absences >= maxAbsences {
			delete(k.tracks, name)
		}
	}
	maps.DeleteFunc(k.preemptions, func(name string, step *cycle.Step) bool {
		return k.entries[name] == nil && step.Start.Before(s.Start) && k.Wanted == ""
	})
}

// startTracking begins to follow a request from its entry in the latest snapshot, which may be nil.
func (k *Tracker) startTracking(e *state.Entry) *track {
	if e == nil {
		return nil
	}
	t := k.trackOf(e)
	k.remember(e.Name, t)
	return t
}

// trackOf returns a track of what an entry alone tells.
func (k *Tracker) trackOf(e *state.Entry) *track {
	gaps := k.whyUnseen(e.Stamps)
	earlier := endedAttempts(e)
	if e.Status != cycle.StatusBinding {
		t := newTrack(e.Stamps, earlier, gaps)
		t.pause.breaks = k.breaks
		t.pause.noteHeld(e, k.snapshot.Start)
		return t
	}
	// Since is the start of the attempt that placed it.
	t := &track{stamps: e.Stamps, attempts: e.Attempts.N}
	t.begin(e.Created, cmp.Or(e.FirstQueued, e.Since))
	before := cycle.Step{Stage: cycle.StageQueued}
	if earlier > 0 || !e.Attempts.Known {
		before = unseen(duringRetries, gaps)
		before.Attempts = earlier
	}
	t.extend(before, e.Since)
	t.attempt = &attempt{step: cycle.Step{Node: cmp.Or(e.Node, cycle.Unreadable)}, end: t.end}
	return t
}

// endedAttempts leaves out the one that is under way, or whose binding is.
func endedAttempts(e *state.Entry) int64 {
	if e.InCall {
		return max(e.Attempts.N-1, 0)
	}
	return e.Attempts.N
}

// Listing describes the requests of the latest snapshot. It is nil if there is none.
func (k *Tracker) Listing() *cycle.Listing {
	s := k.snapshot
	if s == nil {
		return nil
	}
	l := &cycle.Listing{
		Time: cycle.Time{Time: s.End}, Took: s.End.Sub(s.Start), Requests: make([]*cycle.Wait, 0, len(s.Entries)),
		Searched: s.Searched, Similar: s.Similar, Dropped: s.Dropped, Gaps: s.Gaps, Holds: s.Holds,
	}
	places := placesInQueue(s.Entries)
	for _, e := range s.Entries {
		w := k.waitOf(e, s.End)
		w.Place = places[e]
		if e.OnlyAskedFor {
			l.Found = append(l.Found, w)
		} else {
			l.Requests = append(l.Requests, w)
		}
	}
	slices.SortFunc(l.Requests, cycle.LongerWait)
	slices.SortFunc(l.Found, cycle.LongerWait)
	return l
}

// placesInQueue numbers the queued requests that have a priority, in the order in which they are served.
func placesInQueue(entries []*state.Entry) map[*state.Entry]int {
	var queue []*state.Entry
	for _, e := range entries {
		if e.Status == cycle.StatusQueued && e.Priority.Known && !e.InCall {
			queue = append(queue, e)
		}
	}
	slices.SortFunc(queue, func(a, b *state.Entry) int {
		return cmp.Or(cmp.Compare(b.Priority.N, a.Priority.N), a.Since.Compare(b.Since))
	})
	places := make(map[*state.Entry]int, len(queue))
	for i, e := range queue {
		places[e] = i + 1
	}
	return places
}

// waitOf describes a request as it is in the latest snapshot.
func (k *Tracker) waitOf(e *state.Entry, now time.Time) *cycle.Wait {
	w := &cycle.Wait{
		Name: e.Name, Alias: e.Alias, Owners: e.Owners, Status: e.Status, Attempts: e.Attempts,
		Reason: e.Reason, Cause: e.Cause, Node: e.Node,
	}
	if e.Priority.Known {
		w.Priority = new(e.Priority.N)
	}
	var t timeline
	switch {
	case e.OnlyAskedFor:
		t = k.timelineOfBound(e)
	case k.Follows.Attempts:
		t = k.timelineOfWaiting(e, now, w)
		t.leaveOpen()
	default:
		t = k.simpleTimeline(e, now)
		t.leaveOpen()
	}
	t.describe(w)
	return w
}

// copyOfTrack returns one that may be changed, or nil if the request has none that fits its entry.
func (k *Tracker) copyOfTrack(e *state.Entry) *track {
	t := k.tracks[e.Name]
	if t == nil || !t.isOf(e.Stamps) {
		return nil
	}
	c := *t
	c.timeline = t.clone()
	if t.attempt != nil {
		c.attempt = new(*t.attempt)
	}
	return &c
}

// timelineOfWaiting also corrects the wait with what the probes know better.
func (k *Tracker) timelineOfWaiting(e *state.Entry, now time.Time, w *cycle.Wait) timeline {
	t := k.copyOfTrack(e)
	isSameAttempt := t != nil && (t.attempts == e.Attempts.N || !e.Attempts.Known) && t.attempt != nil
	switch {
	case e.Status == cycle.StatusBinding:
		if !isSameAttempt {
			t = k.trackOf(e)
		}
		t.writeOpenBinding(e, now)
		return t.timeline
	case e.InCall && isSameAttempt:
		t.add(t.attempt.step, now)
		return t.timeline
	case t == nil || t.attempts > endedAttempts(e):
		t = k.trackOf(e)
	case isSameAttempt && t.attempt.binding.Failed:
		w.Status, w.Reason = cycle.StatusBindFailed, cmp.Or(t.attempt.binding.Reason, e.Reason)
	case isSameAttempt && e.Status != cycle.StatusGated:
		w.Reason = cmp.Or(e.Reason, t.attempt.step.Reason)
	}
	gaps := k.gapsSince(t.pause.breaks)
	t.catchUp(e.Stamps, endedAttempts(e), cmp.Or(gaps|t.pause.earlierGaps, cycle.Unfinished))
	t.pause.noteHeld(e, now)
	if e.InCall {
		t.writeGate(e.FirstQueued)
		t.add(unseen(duringRetries, cmp.Or(gaps|t.pause.earlierGaps, cycle.Unfinished)), now)
	} else {
		t.writePause(now, e.Status, gaps)
	}
	return t.timeline
}

func (t *track) writeOpenBinding(e *state.Entry, now time.Time) {
	a := t.attempt
	if a.end.IsZero() { // Its cycle has not been reported yet.
		a.end = t.end
		a.step.Node = e.Node
		a.isSeen = false
	}
	if e.Cause == cycle.Permit {
		t.writePlaced(a, cycle.Step{Stage: cycle.StagePermit}, now)
	} else {
		t.writeBinding(a, now)
	}
}

// timelineOfBound is for a request whose binding the probes have not seen.
func (k *Tracker) timelineOfBound(e *state.Entry) (line timeline) {
	if e.Since.IsZero() || e.Status != cycle.StatusBound {
		line.begin(e.Created, time.Time{})
		return line
	}
	t := k.copyOfTrack(e)
	switch {
	case !k.Follows.Attempts && !k.Follows.Bindings:
		k.writeSimple(&line, e.Name, e.Created, e.Since)
	case t != nil && t.hasNode():
		t.writeBinding(t.attempt, e.Since)
		line = t.timeline
	case t != nil:
		t.writeAttempt(time.Time{}, cycle.Unfinished)
		t.extend(unseen(nil, cmp.Or(k.gapsSince(t.pause.breaks), cycle.Unfinished)), e.Since)
		line = t.timeline
	default:
		line.begin(e.Created, time.Time{})
		line.extend(unseen(nil, cycle.BeforeAttach.If(e.Created.Before(k.Start))), e.Since)
	}
	line.coarse = line.coarse || e.Since.Nanosecond() == 0
	line.mark(cycle.StageBound, "")
	return line
}

// Pending sums up the latest snapshot. It is nil if there is none.
func (k *Tracker) Pending() *cycle.Pending {
	s := k.snapshot
	if s == nil {
		return nil
	}
	var groups totals.WaitGroups
	for _, e := range s.Entries {
		if e.OnlyAskedFor {
			continue
		}
		w := cycle.Wait{Name: e.Name, Alias: e.Alias, Status: e.Status, Reason: e.Reason, Cause: e.Cause}
		if start, _ := startOf(e.Created, arrivalOf(e.Stamps, e.Attempts.N)); !start.IsZero() {
			w.Waited = max(s.End.Sub(start), 0)
		}
		groups.Add(&w)
	}
	pending := groups.Pending(cycle.Time{Time: s.End}, s.Gaps|cycle.NotReadable.If(s.Dropped > 0))
	pending.Holds = s.Holds
	return pending
}
