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
	cycle.Discard
	buffer  *bufio.Writer
	encoder *json.Encoder
}

func newLines(w io.Writer) lines {
	buffer := bufio.NewWriter(w)
	return lines{buffer: buffer, encoder: cycle.NewEncoder(buffer)}
}

// Flush implements cycle.Output.
func (l lines) Flush() error { return l.buffer.Flush() }
