// Package problem holds the errors that the user can do something about.
package problem

import (
	"errors"
	"fmt"
)

// An Error says what the plugin was doing, what went wrong, and what to do about it.
type Error struct {
	Step  string
	Cause error
	Fix   string
}

// New returns an Error whose cause is a plain message.
func New(step, cause, fix string) error {
	return &Error{Step: step, Cause: errors.New(cause), Fix: fix}
}

// Error returns the step and the cause.
func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Step, e.Cause) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }
