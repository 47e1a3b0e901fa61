// Package export gives cycles to other systems, in those systems' formats.
package export

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// lines is the part of an output that writes one JSON value for each cycle, and
// nothing else.
type lines struct {
	buffer  *bufio.Writer
	encoder *json.Encoder
}

func newLines(w io.Writer) lines {
	buffer := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	return lines{buffer, encoder}
}

// Header implements cycle.Output.
func (lines) Header(*cycle.Header) error { return nil }

// Async implements cycle.Output.
func (lines) Async(*cycle.Async) error { return nil }

// Stuck implements cycle.Output.
func (lines) Stuck(*cycle.Stuck) error { return nil }

// Summary implements cycle.Output.
func (lines) Summary(*cycle.Summary) error { return nil }

// Flush implements cycle.Output.
func (l lines) Flush() error { return l.buffer.Flush() }
