package main

import (
	"io"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/view"
)

// notices writes to stderr in the background, so that a terminal on hold cannot
// keep probes armed.
type notices struct {
	texts chan string
	done  chan struct{}
}

func newNotices(w io.Writer) *notices {
	n := &notices{texts: make(chan string, 1024), done: make(chan struct{})}
	go func() {
		for text := range n.texts {
			if text == "" {
				close(n.done)
				return
			}
			_, _ = io.WriteString(w, text) // there is nowhere left to complain
		}
	}()
	return n
}

// say prints a message. Its lines after the first give the fix, and are indented.
func (n *notices) say(message string) {
	var lines []string
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(view.Printable(line)); line != "" {
			lines = append(lines, line)
		}
	}
	n.print("probe: " + strings.Join(lines, "\n  ") + "\n")
}

func (n *notices) print(text string) {
	select {
	case n.texts <- text:
	default:
	}
}

// wait returns once everything has been printed, or stderr has had time enough.
func (n *notices) wait() {
	n.print("")
	select {
	case <-n.done:
	case <-time.After(5 * time.Second):
	}
}
