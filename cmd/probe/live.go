package main

import (
	"context"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A watch is what a command wants of a running scheduler; see agent.Config.
type watch struct {
	keep                   analyze.Rules
	duration, summaryEvery time.Duration
	sayStuck               bool
	notify                 func(string)
}

// An attachment is an agent.Attachment, which only Linux has.
type attachment interface {
	Run(context.Context, []cycle.Output) (*cycle.Summary, error)
	Close()
}
