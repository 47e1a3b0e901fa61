package lifecycle

import (
	"maps"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A timeline is the steps of a wait so far. Each begins where the one before has ended.
type timeline struct {
	steps []cycle.Step
	// start and end are zero until it has begun.
	start, end time.Time
	coarse     bool
	// retried divides the time of the step that stands for those that were folded.
	retried map[cycle.Stage]time.Duration
}

// deliveryTime is how long after its time of creation a request may arrive without having
// waited for anything. That time is cut to the second.
const deliveryTime = 1500 * time.Millisecond

// startOf returns the start of a wait, and whether that is known only to the second. The arrival
// is the earliest time that the scheduler itself has taken. Either time may be zero.
func startOf(created, arrival time.Time) (_ time.Time, coarse bool) {
	if !created.IsZero() && (arrival.IsZero() || arrival.Sub(created) > deliveryTime) {
		return created, created.Nanosecond() == 0
	}
	return arrival, false
}

// arrivalOf returns the earliest of the stamps of a request that has had so many attempts.
func arrivalOf(s cycle.Stamps, attempts int64) time.Time {
	if attempts > 0 && !s.FirstQueued.IsZero() {
		return s.FirstQueued
	}
	return s.Since
}

// begin starts with the request's creation, and goes on to its arrival.
func (t *timeline) begin(created, arrival time.Time) {
	t.start, t.coarse = startOf(created, arrival)
	t.end = t.start
	if !created.IsZero() {
		t.mark(cycle.StageCreated, "")
	}
	t.extend(cycle.Step{Stage: cycle.StageUnseen}, arrival)
}

// mark adds a moment at the end.
func (t *timeline) mark(stage cycle.Stage, reason string) {
	t.steps = append(t.steps, cycle.Step{Stage: stage, Start: cycle.Time{Time: t.end}, Reason: reason})
}

// extend adds a step that lasts until some time, if that is later than the end.
func (t *timeline) extend(s cycle.Step, until time.Time) {
	if t.start.IsZero() {
		t.start, t.end = until, until
	}
	if until.After(t.end) {
		t.add(s, until)
	}
}

// add is like extend, but adds the step however short it is.
func (t *timeline) add(s cycle.Step, until time.Time) {
	length := max(until.Sub(t.end), 0)
	s.Start, s.Duration = cycle.Time{Time: t.end}, &length
	t.end = t.end.Add(length)
	t.steps = append(t.steps, s)
}

// fold puts one step in the place of the oldest ones, so that about limit are left. The
// creation and the gate stay.
func (t *timeline) fold(limit int) {
	first := slices.IndexFunc(t.steps, func(s cycle.Step) bool {
		isBeforeArrival := s.Stage == cycle.StageUnseen && s.Attempts == 0
		return s.Stage != cycle.StageCreated && s.Stage != cycle.StageGated && !isBeforeArrival
	})
	end := len(t.steps) - max(limit-first-1, 0)
	// What is left begins with an attempt, as a retry does.
	for end >= 0 && end < len(t.steps) && t.steps[end].Stage != cycle.StageAttempt {
		end++
	}
	if len(t.steps) <= limit || first < 0 || end-first < 2 {
		return
	}
	if t.retried == nil {
		t.retried = map[cycle.Stage]time.Duration{}
	}
	retries := cycle.Step{Stage: cycle.StageRetries, Start: t.steps[first].Start, Duration: new(time.Duration)}
	for _, s := range t.steps[first:end] {
		t.absorb(&retries, &s)
	}
	t.steps = slices.Concat(t.steps[:first], []cycle.Step{retries}, t.steps[end:])
}

func (t *timeline) absorb(retries, s *cycle.Step) {
	if s.Duration == nil {
		return
	}
	*retries.Duration += *s.Duration
	retries.Attempts += s.Attempts
	retries.Gaps |= s.Gaps
	if s.Stage != cycle.StageRetries {
		t.retried[s.Stage] += *s.Duration
	}
	if s.Stage == cycle.StageAttempt {
		retries.Attempts++
	}
	if s.Failed || s.Stage == cycle.StageRetries {
		retries.Reason = s.Reason
	}
	if s.Victims != nil {
		retries.Victims, retries.Node = s.Victims, s.Node
	}
}

// clone returns a timeline that can be extended without changing this one.
func (t *timeline) clone() timeline {
	c := *t
	c.steps, c.retried = slices.Clone(t.steps), maps.Clone(t.retried)
	return c
}

// describe enters the timeline in a wait.
func (t *timeline) describe(w *cycle.Wait) {
	w.Start, w.Waited, w.Coarse = cycle.Time{Time: t.start}, t.end.Sub(t.start), t.coarse
	w.Timeline, w.Retried = t.steps, t.retried
}

// leaveOpen marks the last step as one that goes on.
func (t *timeline) leaveOpen() {
	if n := len(t.steps); n > 0 && t.steps[n-1].Duration != nil {
		t.steps[n-1].Open = true
	}
}
