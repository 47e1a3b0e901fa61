package main

import (
	"io"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// notices writes to stderr in the background, so that a terminal on hold cannot
// keep probes armed. What finds its queue full is dropped.
type notices struct {
	queue chan queuedText
	// timeout is how long wait may take.
	timeout time.Duration
}

// A queuedText is text to print, or a channel to close once all before it has been printed.
type queuedText struct {
	text    string
	printed chan struct{}
}

func newNotices(w io.Writer) *notices {
	n := &notices{queue: make(chan queuedText, 1024), timeout: 5 * time.Second}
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

// say prints a notice, with its fix indented below it. It is a diag.Notify.
func (n *notices) say(notice diag.Notice) {
	prefix := "probe: "
	if notice.Warning {
		prefix += "warning: "
	}
	// A library's message may have several lines. Each is indented, so that none can pass for a notice.
	var lines []string
	for _, text := range []string{notice.Text, notice.Fix} {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(cycle.Printable(line))
			if line != "" {
				lines = append(lines, line)
			}
		}
	}
	n.print(prefix + strings.Join(lines, "\n  ") + "\n")
}

func (n *notices) print(text string) { n.offer(queuedText{text: text}) }

// Write prints a line of a log.
func (n *notices) Write(line []byte) (int, error) {
	n.print(string(line))
	return len(line), nil
}

func (n *notices) offer(next queuedText) {
	select {
	case n.queue <- next:
	default:
	}
}

// wait returns once everything so far has been printed, or stderr has had time enough.
func (n *notices) wait() {
	printed := make(chan struct{})
	n.offer(queuedText{printed: printed})
	select {
	case <-printed:
	case <-time.After(n.timeout):
	}
}
