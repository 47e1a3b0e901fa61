package export

import (
	"bufio"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// jsonLines is the part of an output that writes one JSON value for each cycle, and nothing else.
type jsonLines struct {
	cycle.Discard
	out *bufio.Writer
}

func (l jsonLines) Flush() error { return l.out.Flush() }
