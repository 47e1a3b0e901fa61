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
}

// A Hotspot is the time of all the stacks of a cause that blame one function.
type Hotspot struct {
	Cause    Cause         `json:"cause"`
	Function string        `json:"function"`
	Time     time.Duration `json:"timeNs"`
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

// ShortName returns a function's name as people say it: a method with its type, and
// any other with its package.
func ShortName(function string) string {
	open, end := strings.Index(function, "["), strings.LastIndex(function, "]")
	if open >= 0 && end > open {
		function = function[:open] + function[end+1:]
	}
	function = function[strings.LastIndex(function, "/")+1:]
	if _, method, ok := strings.Cut(function, ".(*"); ok {
		return strings.Replace(method, ")", "", 1)
	}
	return function
}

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
