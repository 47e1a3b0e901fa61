package cycle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
)

// NewEncoder returns the encoder of every JSON output. JSON escapes only the controls
// below the space, and a terminal obeys the others too.
func NewEncoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(escaper{w})
	e.SetEscapeHTML(false)
	return e
}

// An escaper escapes the control characters that JSON leaves as they are. Each Write must hold whole values.
type escaper struct{ io.Writer }

var controls = regexp.MustCompile(`[\x7f-\x9f]`)

func (e escaper) Write(value []byte) (int, error) {
	text := value
	// The byte 0xc2 begins U+0080 to U+00BF.
	if bytes.IndexByte(text, 0x7f) >= 0 || bytes.IndexByte(text, 0xc2) >= 0 {
		text = controls.ReplaceAllFunc(text, func(control []byte) []byte {
			return fmt.Appendf(nil, `\u%04x`, control[len(control)-1])
		})
	}
	_, err := e.Writer.Write(text)
	return len(value), err
}
