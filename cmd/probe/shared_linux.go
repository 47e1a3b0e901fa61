package main

import (
	"bufio"
	"log/slog"
	"sync"

	"github.com/schedprobe/schedprobe/internal/agent"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/record"
)

// sharedLines prints the JSON Lines of several attachments, each line whole. If stdout
// fails it says so once, and the other outputs go on.
type sharedLines struct {
	mu     sync.Mutex
	stdout *bufio.Writer
	log    *slog.Logger
	broken bool
}

func (s *sharedLines) attachment() cycle.Output {
	writer := record.NewWriter(s.stdout)
	return cycle.OutputFunc(func(write func(cycle.Output) error) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.broken {
			return nil
		}
		if err := write(writer); err != nil {
			s.broken = true
			agent.Logger(s.log)(diag.Warning(err))
		}
		return nil
	})
}
