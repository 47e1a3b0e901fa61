package cycle

import (
	"path"
	"strconv"
	"strings"
	"time"
)

// A Cause is what a cycle's goroutine was doing with some of its time.
type Cause string

// The causes.
const (
	Running Cause = "running"
	Lock    Cause = "lock"
	Channel Cause = "channel"
	IO      Cause = "io"
	Sleep   Cause = "sleep"
	GC      Cause = "gc"      // assists and pauses
	CPUWait Cause = "cpuWait" // runnable, preempted or throttled
	Unknown Cause = "unknown" // not sampled, or not understood
)

// Causes lists them all.
var Causes = [...]Cause{Running, Lock, Channel, IO, Sleep, GC, CPUWait, Unknown}

// A Diagnosis says why a cycle was slow. A cycle that was not has the zero Diagnosis.
type Diagnosis struct {
	Verdict string `json:"verdict,omitempty"`
	// Causes add up to the cycle's length.
	Causes map[Cause]time.Duration `json:"causes,omitempty"`
	// Hotspots and Stacks hold the leading few of each cause, the longest first.
	Hotspots []Hotspot `json:"hotspots,omitempty"`
	Stacks   []Stack   `json:"stacks,omitempty"`
	// Focus is nil if the running stacks share no function below the root.
	Focus *Focus `json:"focus,omitempty"`
	// EarlierFocus is set only if no running stack of this cycle was sampled. It is the focus of the
	// latest cycle that had its stacks sampled, in the same series of long cycles.
	EarlierFocus string `json:"earlierFocus,omitempty"`
}

// A Focus is the deepest of the scheduler's own functions that most of the running stacks pass through.
type Focus struct {
	// Time includes that of its callees.
	FunctionTime
	// Callees are the few of the scheduler's functions below it that have a notable part of that.
	Callees []FunctionTime `json:"callees,omitempty"`
}

// A FunctionTime is the time that was seen to go to one function.
type FunctionTime struct {
	Function string        `json:"function"`
	Time     time.Duration `json:"timeNs"`
}

// A Hotspot is the time of all the stacks of a cause that blame one function.
type Hotspot struct {
	Cause    Cause         `json:"cause"`
	Function string        `json:"function"`
	Time     time.Duration `json:"timeNs"`
	// RateLimited is as in a Stack.
	RateLimited bool `json:"rateLimited,omitempty"`
}

// A Stack is where a slow cycle's goroutine was seen, and for how long.
type Stack struct {
	Cause Cause `json:"cause"`
	// Reason is the runtime's own word for a wait.
	Reason string        `json:"reason,omitempty"`
	Time   time.Duration `json:"timeNs"`
	// Worker is set if it is of a goroutine that the cycle's was waiting for.
	Worker bool `json:"worker,omitempty"`
	Trace
	// WokenBy is the goroutine that ended the wait, if it was caught doing so.
	WokenBy *Trace `json:"wokenBy,omitempty"`
	// HeldBy has the stacks that held the lock for which it waited, the longest first.
	HeldBy []Holder `json:"heldBy,omitempty"`
	// AlsoWaiting has the other goroutines that wait for that lock. They are looked for only in a stuck cycle.
	AlsoWaiting []GoroutineGroup `json:"alsoWaiting,omitempty"`
	// RateLimited is set for a sleep in the rate limiter of a client.
	RateLimited bool `json:"rateLimited,omitempty"`
}

// AwaitsMutex reports whether it waits for a lock that someone holds, and not for a condition or a wait group.
func (s *Stack) AwaitsMutex() bool { return strings.Contains(s.Reason, "Mutex.") }

// A GoroutineGroup is the goroutines that have one stack.
type GoroutineGroup struct {
	Trace
	// Goroutines counts them. Cause and Reason say what they are doing.
	Goroutines int    `json:"goroutines,omitempty"`
	Cause      Cause  `json:"cause,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

// A Holder is a stack that released a lock, or one that may be holding it.
type Holder struct {
	// Of one that released the lock, only the Trace is known.
	GoroutineGroup
	// Time is how long the cycle was seen to wait for its releases. For a candidate it is 0.
	Time time.Duration `json:"timeNs"`
	// Candidate is set if it has not released the lock, and only its stack suggests that it holds it.
	Candidate bool `json:"candidate,omitempty"`
	// Still is how long a candidate has not been seen to move.
	Still time.Duration `json:"stillNs,omitempty"`
	// Deadlock is set if a candidate waits for a lock that the cycle seems to hold.
	Deadlock bool `json:"deadlock,omitempty"`
}

// A Trace is the chain of calls on a goroutine's stack.
type Trace struct {
	// Function is the one to blame: the innermost that is the scheduler's own.
	Function string `json:"function"`
	// Frames begin with the innermost. Truncated is set if the outermost are missing.
	Frames    []Frame `json:"frames"`
	Truncated bool    `json:"truncated,omitempty"`
}

// A Frame is one call in a Trace.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Inlined  bool   `json:"inlined,omitempty"`
}

// Place is the frame's line, with the base name of its file.
func (f Frame) Place() string { return path.Base(f.File) + ":" + strconv.Itoa(f.Line) }

// A Stuck is the report on a cycle that has been open for longer than --stuck.
type Stuck struct {
	// Number is nil if the cycle began unseen. Start and Age then count from the
	// moment since which it is known to be open.
	Number  *uint64       `json:"number"`
	TraceID TraceID       `json:"traceId"`
	Start   Time          `json:"start"`
	Age     time.Duration `json:"ageNs"`
	// Root holds the spans that are open, and no others.
	Root *Span `json:"root"`
	// Stack is where it was seen last; nil if that could not be read.
	Stack *Stack `json:"stack"`
	Diagnosis
}
