package main

import (
	"io"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// notices writes to stderr in the background, so that a terminal on hold cannot
// keep probes armed.
type notices struct {
	queue chan notice
	// patience is how long wait may take.
	patience time.Duration
}

// A notice is text, or a channel to close once all before it has been printed.
type notice struct {
	text    string
	printed chan struct{}
}

func newNotices(w io.Writer) *notices {
	n := &notices{make(chan notice, 1024), 5 * time.Second}
	go func() {
		for next := range n.queue {
			if next.printed != nil {
				close(next.printed)
			} else {
				_, _ = io.WriteString(w, next.text) // there is nowhere left to complain
			}
		}
	}()
	return n
}

// say prints a message. Its lines after the first give the fix, and are indented.
func (n *notices) say(message string) {
	var lines []string
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(cycle.Printable(line)); line != "" {
			lines = append(lines, line)
		}
	}
	n.print("probe: " + strings.Join(lines, "\n  ") + "\n")
}

func (n *notices) print(text string) { n.offer(notice{text: text}) }

// Write prints a line of a log.
func (n *notices) Write(line []byte) (int, error) {
	n.print(string(line))
	return len(line), nil
}

func (n *notices) offer(next notice) {
	select {
	case n.queue <- next:
	default:
	}
}

// wait returns once everything so far has been printed, or stderr has had time enough.
func (n *notices) wait() {
	printed := make(chan struct{})
	n.offer(notice{printed: printed})
	select {
	case <-printed:
	case <-time.After(n.patience):
	}
}
