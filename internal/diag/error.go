// Package diag holds what probe tells the user about its own work: errors and
// notices. Each keeps its fix apart from its text, so that a terminal, a log and a
// JSON answer can each lay it out in their own way.
package diag

import (
	"errors"
	"fmt"
)

// An Error is a failure that the user can do something about.
type Error struct {
	// Step is what probe was doing, such as "read the recording". It is empty if
	// a caller will add it.
	Step string
	// Cause is what went wrong.
	Cause error
	// Fix says what to do about it.
	Fix string
}

// Error returns the step and the cause. FixOf returns the fix.
func (e *Error) Error() string {
	if e.Step == "" {
		return e.Cause.Error()
	}
	return fmt.Sprintf("%s: %v", e.Step, e.Cause)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// WithFix adds a fix to an error whose text needs no step.
func WithFix(cause error, fix string) error { return &Error{Cause: cause, Fix: fix} }

// FixOf returns the fix of an error, or "" if it has none. Where several wrapped
// errors have one, the innermost wins, since it is the nearest to the cause.
func FixOf(err error) string {
	found, ok := errors.AsType[*Error](err)
	if !ok {
		return ""
	}
	if inner := FixOf(found.Cause); inner != "" {
		return inner
	}
	return found.Fix
}
