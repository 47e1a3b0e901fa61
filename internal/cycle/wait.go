package cycle

import (
	"cmp"
	"slices"
	"time"
)

// A Status says where a request is. The zero Status means that this is not known.
type Status string

// The statuses.
const (
	// StatusGated means that the scheduler may not try it yet.
	StatusGated Status = "gated"
	// StatusParked means that it was refused, and waits for the cluster to change.
	StatusParked Status = "parked"
	// StatusBackingOff means that it waits for a time to pass.
	StatusBackingOff Status = "backingOff"
	// StatusQueued means that it waits for its turn, or is being tried.
	StatusQueued Status = "queued"
	// StatusBinding means that it has a node, and waits for a permit or for its binding.
	StatusBinding Status = "binding"
	// StatusBindFailed means that its latest binding failed, and it has had no other attempt since.
	StatusBindFailed Status = "bindFailed"
	// StatusBound means that it no longer waits.
	StatusBound Status = "bound"
)

// Statuses lists them all, in the order of a request's life.
var Statuses = [...]Status{
	StatusGated, StatusQueued, StatusBackingOff, StatusParked, StatusBinding, StatusBindFailed, StatusBound,
}

// A Stage is one kind of step in a request's timeline.
type Stage string

// The stages that take time.
const (
	StageGated      Stage = "gated"
	StageQueued     Stage = "queued"
	StageAttempt    Stage = "attempt"
	StageParked     Stage = "parked"
	StageBackingOff Stage = "backingOff"
	StagePermit     Stage = "permit"
	StageBinding    Stage = "binding"
	// StageRetries stands for many attempts in a row, and for the waits between them.
	StageRetries Stage = "retries"
	// StageUnseen is time of which the stage is not known, such as that before the attach.
	StageUnseen Stage = "unseen"
)

// Stages lists those into which ByStage divides a wait, in the order of a request's life.
var Stages = [...]Stage{
	StageGated, StageQueued, StageAttempt, StageParked, StageBackingOff, StagePermit, StageBinding, StageUnseen,
}

// The stages that are moments, and have no length.
const (
	StageCreated Stage = "created"
	// StageWoken is the event that ended a parking. The step's Reason names it.
	StageWoken Stage = "woken"
	StageBound Stage = "bound"
)

// A Wait is one request's time with the scheduler, up to some moment.
type Wait struct {
	// Name is the one that its spans have. Alias is its users' name, if that is another.
	Name  string `json:"name"`
	Alias string `json:"alias,omitempty"`
	// Owners are the names above it, the nearest first, such as an application and its queue.
	Owners []string `json:"owners,omitempty"`
	Status Status   `json:"status,omitempty"`
	// Start is when the scheduler first had it, or its creation if that is known to be earlier.
	// It is zero, and so is Waited, if neither is known.
	Start Time `json:"start,omitzero"`
	// Waited runs from Start to its binding's end, or else to the moment of which this is true.
	Waited time.Duration `json:"waitedNs,omitempty"`
	// Coarse is set if Start or its end is known only to the second.
	Coarse bool `json:"coarse,omitempty"`
	// Attempts is the scheduler's own count of them.
	Attempts Count `json:"attempts"`
	// Priority is set if the profile reads one. The higher is served first.
	Priority *int64 `json:"priority,omitempty"`
	// Place is its place in the queue, from 1, if it is queued and the order is known.
	Place int `json:"place,omitempty"`
	// Reason says why it waits: its gate, its latest refusal, or the error of its binding.
	Reason string `json:"reason,omitempty"`
	// Cause is what its binding waits for, if it is binding.
	Cause BindingCause `json:"cause,omitempty"`
	// Node is the one that was chosen for it, and not given up since.
	Node string `json:"node,omitempty"`

	// Timeline is in order. The steps that have a length follow each other without a hole, and add up to Waited.
	Timeline []Step `json:"timeline,omitempty"`
	// Retried divides the time of the StageRetries steps among the stages that they stand for.
	Retried map[Stage]time.Duration `json:"retriedNs,omitempty"`
	// TraceID is set on a wait that was kept for its length. It is the id of its OTLP trace.
	TraceID TraceID `json:"traceId,omitzero"`
}

// Title is the name by which its users know the request.
func (w *Wait) Title() string {
	if w.Alias != "" {
		return w.Alias
	}
	return w.Name
}

// IsNamed reports whether the request itself has a name, with or without its namespace.
func (w *Wait) IsNamed(name string) bool {
	return IsNamed(w.Name, name) || w.Alias != "" && IsNamed(w.Alias, name)
}

// IsOwnedBy reports whether a name is that of one of its owners, or of what lies above one.
func (w *Wait) IsOwnedBy(name string) bool {
	return slices.ContainsFunc(w.Owners, func(owner string) bool { return IsWithin(owner, name) })
}

// LongerWait orders waits from the longest.
func LongerWait(a, b *Wait) int {
	return cmp.Or(cmp.Compare(b.Waited, a.Waited), cmp.Compare(a.Name, b.Name))
}

// ByStage adds up its time in a map, which it empties first and returns. A stage that it was not seen in is absent.
func (w *Wait) ByStage(sums map[Stage]time.Duration) map[Stage]time.Duration {
	clear(sums)
	for _, step := range w.Timeline {
		isDivided := step.Stage == StageRetries && len(w.Retried) > 0
		if step.Duration != nil && !isDivided {
			sums[step.Stage] += *step.Duration
		}
	}
	for stage, length := range w.Retried {
		sums[stage] += length
	}
	return sums
}

// A Step is one entry of a request's timeline.
type Step struct {
	Stage Stage `json:"stage"`
	Start Time  `json:"start"`
	// Duration is nil for a moment.
	Duration *time.Duration `json:"durationNs"`
	// Open is set if it had not ended, so that Duration is its length so far.
	Open bool `json:"open,omitempty"`
	// Among lists the stages that an unseen step may have been, if those are known. A permit or
	// a binding has it if it includes the attempt before it, whose end was not seen.
	Among []Stage `json:"among,omitempty"`
	// Gaps say why an unseen step was not seen, or why Attempts is only a lower bound.
	Gaps Gaps `json:"gaps,omitzero"`
	// Attempts counts those in a step of retries or in an unseen one. It is 0 if none is known.
	Attempts int64 `json:"attempts,omitempty"`

	// Reason is a gate's name, the latest refusal, the event that woke it, or a binding's error.
	Reason string `json:"reason,omitempty"`
	// Failed is set on an attempt that was refused, and on a binding that failed.
	Failed bool `json:"failed,omitempty"`
	// Node is the one that an attempt chose, or on which it preempted others.
	Node string `json:"node,omitempty"`
	// Victims is set on an attempt that preempted others.
	Victims *Victims `json:"victims,omitempty"`
	// Cycle and TraceID are those of an attempt's cycle, whether that was kept or not.
	Cycle   *uint64 `json:"cycle,omitempty"`
	TraceID TraceID `json:"traceId,omitzero"`
	// Causes divides the part of a binding's time in which it was looked at.
	Causes map[BindingCause]time.Duration `json:"causes,omitempty"`
}

// Victims are the requests that were evicted to make room for another.
type Victims struct {
	Count Figure `json:"count"`
	// Names holds the first few.
	Names []string `json:"names,omitempty"`
}

// A Listing is the requests that waited at one moment, as the scheduler's memory had them.
type Listing struct {
	Time Time `json:"time"`
	// Took is how long the reading lasted. The scheduler went on meanwhile.
	Took time.Duration `json:"tookNs"`
	// Final is set on the last of an attachment.
	Final bool `json:"final,omitempty"`
	// Requests are those that wait, the longest wait first.
	Requests []*Wait `json:"requests"`
	// Found holds a few that no longer wait, and have the name that was asked for or belong to it.
	Found []*Wait `json:"found,omitempty"`
	// Searched is the name that was also looked for among the bound requests, if all of those could be read.
	Searched string `json:"searched,omitempty"`
	// Similar holds a few names of bound requests that are like the one that was asked for.
	Similar []string `json:"similar,omitempty"`
	// Dropped counts the entries that kept changing while they were read, and are left out.
	Dropped int `json:"dropped,omitempty"`
	// Gaps say why requests may be missing.
	Gaps Gaps `json:"gaps,omitzero"`
	// Holds is read only while some request waits.
	Holds []Hold `json:"holds,omitempty"`
}

// Count returns how many requests wait. It is a lower bound if some may be missing.
func (l *Listing) Count() Figure {
	return Seen(len(l.Requests), l.Gaps|NotReadable.If(l.Dropped > 0))
}

// A Hold is one kind of thing that takes up capacity without using it, such as reservations.
type Hold struct {
	// What, Explains and Advice are the profile's.
	// Explains is a part of the reasons for the refusals that it can cause.
	What     string `json:"what"`
	Explains string `json:"explains"`
	Advice   string `json:"advice,omitempty"`
	Count    Figure `json:"count"`
	// Owners has the few that have the most, in that order.
	Owners []HoldOwner `json:"owners"`
}

// A HoldOwner has so many of a Hold. Its Names are its own, and then those of what it belongs to.
type HoldOwner struct {
	Names []string `json:"names"`
	Count int      `json:"count"`
}

// A LifecycleObserver is told what becomes of all requests, kept or not. As with an
// Observer, it must be quick, and a wait is valid only during the call.
type LifecycleObserver interface {
	// ObserveWait reports a wait that was seen to end.
	ObserveWait(*Wait)
	// ObserveLoad reports the load about once a second. Its backlog has only the latest point.
	ObserveLoad(*Load)
}
