package main

import (
	"context"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// A watch is what a command wants of a running scheduler; see attach.Config.
type watch struct {
	keep                   cycle.Keep
	keepsSlow              bool
	duration, summaryEvery time.Duration
	// extension and listEvery are as in session.Settings.
	extension, listEvery time.Duration
	// recent and names shape the breakdown in each summary; see session.Settings.
	recent time.Duration
	names  int
	// sayStuck reports a stuck cycle as a notice, for a command whose output cannot show one.
	sayStuck bool
	notify   diag.Notify
}

// An attachment is an attach.Attachment, which only Linux has.
type attachment interface {
	Run(context.Context, []cycle.Output) (*cycle.Summary, error)
	Close()
}
