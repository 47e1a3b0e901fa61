// Package record writes and reads JSON Lines, which are also the format of a recording.
package record

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A label begins every line.
type label struct {
	Type   string `json:"type"`
	Target string `json:"target"`
}

type headerLine struct {
	label
	*cycle.Header
}

type cycleLine struct {
	label
	*cycle.Cycle
}

type asyncLine struct {
	label
	*cycle.Async
}

type stuckLine struct {
	label
	*cycle.Stuck
}

type waitLine struct {
	label
	*cycle.Wait
}

type overdueLine struct {
	label
	*cycle.OpenBindings
}

type summaryLine struct {
	label
	*cycle.Summary
}

// A Writer writes the lines of one attachment, its header first.
type Writer struct {
	buffer  *bufio.Writer
	encoder *json.Encoder
	target  string
}

// NewWriter returns a writer that buffers until Flush. Writers that are given one
// bufio.Writer share it, and so never split each other's lines.
func NewWriter(w io.Writer) *Writer {
	buffer := bufio.NewWriter(w)
	return &Writer{buffer: buffer, encoder: cycle.NewEncoder(buffer)}
}

// Header writes the header line.
func (w *Writer) Header(h *cycle.Header) error {
	w.target = h.Target
	return w.encoder.Encode(headerLine{label{"header", w.target}, h})
}

// Cycle writes a cycle line.
func (w *Writer) Cycle(c *cycle.Cycle) error {
	return w.encoder.Encode(cycleLine{label{"cycle", w.target}, c})
}

// Async writes an async line.
func (w *Writer) Async(a *cycle.Async) error {
	return w.encoder.Encode(asyncLine{label{"async", w.target}, a})
}

// Stuck writes a stuck line.
func (w *Writer) Stuck(s *cycle.Stuck) error {
	return w.encoder.Encode(stuckLine{label{"stuck", w.target}, s})
}

// Wait writes a wait line.
func (w *Writer) Wait(wait *cycle.Wait) error {
	return w.encoder.Encode(waitLine{label{"wait", w.target}, wait})
}

// Overdue writes an overdue line.
func (w *Writer) Overdue(b *cycle.OpenBindings) error {
	return w.encoder.Encode(overdueLine{label{"overdue", w.target}, b})
}

// Summary writes a summary line.
func (w *Writer) Summary(s *cycle.Summary) error {
	return w.encoder.Encode(summaryLine{label{"summary", w.target}, s})
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error { return w.buffer.Flush() }
