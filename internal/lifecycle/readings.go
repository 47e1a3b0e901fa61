// Package lifecycle follows each request from its arrival to its binding, and the scheduler's
// backlog over time. It joins what the probes report with what was read from the scheduler's
// memory. It has no clock, goroutine or system call of its own.
package lifecycle

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/state"
)

// Readings are what has been read from the scheduler's memory since they were last taken.
type Readings struct {
	// Looks are in order.
	Looks []Look
	// Snapshot is nil if there is no new one.
	Snapshot *state.Snapshot
}

// A Look is the scheduler at one moment. It stands for the time since the look before.
type Look struct {
	Time    time.Time
	Lengths state.Lengths
	// Bindings is nil if the open bindings were not looked at.
	Bindings *BindingsLook
}

// A BindingsLook is the bindings that were open at one moment.
type BindingsLook struct {
	InFlight cycle.Figure
	// Seen holds those whose stacks were read: the oldest first, then any that was asked for, and a sample of the rest.
	Seen []OpenBinding
}

// An OpenBinding is one binding that is under way.
type OpenBinding struct {
	Request string
	Since   time.Time
	Cause   cycle.BindingCause
	// Stack is set only for the oldest.
	Stack *cycle.Stack
}
