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
	// Final is set on the last of an attachment.
	Final bool
}

// A Look is the scheduler at one moment. It stands for the time since the look before.
type Look struct {
	Time time.Time
	Loop LoopLook
	// HasRoot is set if the scheduler's state was found. If not, the rest is empty.
	HasRoot bool
	Lengths state.Lengths
	// Readers says where the reader is of each channel that has events waiting, by its name.
	Readers map[string]cycle.Hotspot
	// Bindings is nil if the open bindings were not looked at.
	Bindings *BindingsLook
	// Process is nil in most looks. It does not depend on HasRoot.
	Process *ProcessLook
}

// A LoopLook is what the scheduling loop was doing.
type LoopLook struct {
	// Use is cycle.UseNoWork for any wait for work.
	Use cycle.Use
	// CPUWait is the share of a running time for which its thread had no CPU.
	CPUWait float64
	Blocker cycle.Hotspot
}

// A BindingsLook is the bindings that were open at one moment.
type BindingsLook struct {
	InFlight cycle.Figure
	// Open holds those whose requests could be read, the oldest first. Stack is that one's, if it is slow.
	Open  []state.Binding
	Stack *cycle.Stack
	// SincePrevious is the time since they were last looked at.
	SincePrevious time.Duration
}
