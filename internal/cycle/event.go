package cycle

import "time"

// Stamps are what a scheduler itself keeps of a request's wait. What it does not keep is zero.
type Stamps struct {
	// Attempts includes one that is under way.
	Attempts Count
	// Created has no fraction of a second if it comes from an API server.
	Created time.Time
	// FirstQueued is when it first could have been tried, that is, after any gate.
	FirstQueued time.Time
	// Since is when its latest attempt failed or, before the first, when it arrived. For a request
	// that is binding it is the start of the attempt that placed it, and for a bound one its binding.
	Since time.Time
}

// An EventKind says what has happened to a request.
type EventKind uint8

// The kinds of event. The end of an attempt may be told after that of its binding, but both
// come before the request's next attempt begins.
const (
	AttemptBegan EventKind = iota
	AttemptEnded
	BindingEnded
	// Placed ends a wait, where a scheduler has no binding that can be followed.
	Placed
	// Queued and BackingOff move a request. If they have a Reason, that event has woken it.
	Queued
	BackingOff
	// Permitted ends the wait for a permit, in the binding that is under way.
	Permitted
	Preempts
)

// An Event is one thing that a probe has seen happen to a request. Its texts are valid only
// while it is being passed on, but for its Reason.
type Event struct {
	Kind    EventKind
	Request string
	// At is when it happened. For an end, Start is when the attempt or the binding began.
	At, Start time.Time
	Stamps
	// Result and Reason say how an attempt or a binding turned out.
	Result Result
	Reason string
	// Node is the one that was chosen, or on which others are preempted.
	Node    string
	Victims Victims
	// Cycle and TraceID are those of an attempt.
	Cycle   uint64
	TraceID TraceID
	Breaks  Breaks
}

// Breaks changes whenever events may have gone unseen. Armings counts how often the cycle tier was
// armed or disarmed, so it is odd while that is armed.
type Breaks struct{ Armings, Losses uint32 }

// NoBreaks is the value while the root has been armed just once, and nothing has been lost.
var NoBreaks = Breaks{Armings: 1}

// Since says why events may have gone unseen since an earlier value.
func (b Breaks) Since(earlier Breaks) Gaps {
	return NotArmed.If(b.Armings != earlier.Armings || b.Armings%2 == 0) | EventsLost.If(b.Losses != earlier.Losses)
}
