package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

const (
	maxAttachments = 1000
	// maxBadAtStart is how many entries may be bad before the first good one.
	maxBadAtStart = 10
)

// A Reader gives the entries of a recording to outputs, one output for each attachment.
type Reader struct {
	// Open is called for each attachment, before its header is given to what it returns.
	Open func(*cycle.Header) (cycle.Output, error)
	// Warn is told of what could not be read.
	Warn func(string)

	parser parser
	// attachments holds all attachments in order, and current the latest one for each target.
	attachments []*attachment
	current     map[string]*attachment
	// bad counts the entries that could not be read, and firstBad says why the first could not.
	bad      int
	firstBad error
}

// An Error is a fault of the recording, and not of an output.
type Error struct{ error }

// Unwrap returns the cause, which has the fix.
func (e Error) Unwrap() error { return e.error }

func notARecording(cause error) error {
	return Error{diag.WithFix(cause, "give a file that probe wrote with --write or --format json")}
}

type attachment struct {
	cycle.Output
	lacksHeader, hasFinalSummary bool
	// listing is the listing that is being put together, or nil. parts counts the parts that it has so far.
	listing *cycle.Listing
	parts   int
}

// Read streams a recording, which may be compressed, and flushes the outputs. It
// passes over an entry that is damaged.
func (r *Reader) Read(from io.Reader) error {
	text, err := decompress(from)
	if err != nil {
		return notARecording(err)
	}
	defer text.Close()
	r.current = map[string]*attachment{}
	entries := newScanner(text)
	for r.mayBeRecording() && entries.scan() {
		if err := r.readEntry(entries.entry, entries.entryLine); err != nil {
			return err
		}
	}
	return r.finish(entries.lineNumber, entries.failure())
}

func (r *Reader) mayBeRecording() bool { return len(r.attachments) > 0 || r.bad < maxBadAtStart }

func (r *Reader) readEntry(text []byte, line int) error {
	e, err := r.parser.parse(text)
	if err == nil {
		return r.write(e)
	}
	if _, newer := errors.AsType[schemaError](err); newer {
		return Error{diag.WithFix(err, "read it with the release of probe that wrote it, or a later one")}
	}
	r.bad++
	if r.bad == 1 {
		r.firstBad = fmt.Errorf("line %d: %w", line, err)
	}
	// A recording may follow one that was cut off, or that lacks its last newline.
	if next := bytes.LastIndex(text, []byte(`{"type":"header"`)); next > 0 {
		return r.readJoined(text[:next], text[next:], line)
	}
	return nil
}

// readJoined reads a line that holds the end of one recording and the header of the next.
func (r *Reader) readJoined(end, header []byte, line int) error {
	if e, err := r.parser.parse(bytes.TrimSuffix(end, []byte("\uFEFF"))); err == nil {
		r.bad--
		if err := r.write(e); err != nil {
			return err
		}
	}
	return r.readEntry(header, line)
}

// write gives an entry to the output of its attachment.
func (r *Reader) write(e entry) error {
	switch {
	case e.header != nil:
		return r.begin(e.Target, e.header, false)
	case e.write == nil: // The entry has a type that a later release added.
		return nil
	case r.current[e.Target] == nil:
		standIn := &cycle.Header{Schema: cycle.Schema, Start: e.at, Detail: cycle.TierNode}
		if err := r.begin(e.Target, standIn, true); err != nil {
			return err
		}
	}
	a := r.current[e.Target]
	a.hasFinalSummary = a.hasFinalSummary || e.final
	return e.write(a)
}

// begin opens the output for a new attachment.
func (r *Reader) begin(target string, h *cycle.Header, lacksHeader bool) error {
	if len(r.attachments) == maxAttachments {
		cause := fmt.Errorf("it holds more than %d attachments (traces of one process)", maxAttachments)
		return Error{diag.WithFix(cause, "split it, or pick the lines of one target with grep")}
	}
	h.Target = target
	output, err := r.Open(h)
	if err != nil {
		return err
	}
	a := &attachment{Output: output, lacksHeader: lacksHeader}
	r.attachments = append(r.attachments, a)
	r.current[target] = a
	return a.Header(h)
}

func (r *Reader) finish(lines int, readErr error) error {
	switch {
	case errors.Is(readErr, errTooLong):
		return notARecording(fmt.Errorf("line %d is longer than %d MiB", lines+1, summaryLimits.bytes>>20))
	case len(r.attachments) > 0:
	case readErr != nil:
		return notARecording(readErr)
	case r.bad > 0:
		return notARecording(fmt.Errorf("it is not a recording: %w", r.firstBad))
	default:
		return notARecording(errors.New("it holds no recording"))
	}
	for _, a := range r.attachments {
		if err := a.Flush(); err != nil {
			return err
		}
	}
	r.warnOfWhatIsMissing(lines, readErr)
	return nil
}

func (r *Reader) warnOfWhatIsMissing(lines int, readErr error) {
	var lacksHeader, lacksEnd bool
	for _, a := range r.attachments {
		lacksHeader = lacksHeader || a.lacksHeader
		lacksEnd = lacksEnd || !a.hasFinalSummary
	}
	if r.bad > 0 {
		r.Warn(fmt.Sprintf("%d of its lines could not be read and were skipped; the first is %v", r.bad, r.firstBad))
	}
	if lacksHeader {
		r.Warn("it lacks its header, and so does not say what was traced")
	}
	switch {
	case errors.Is(readErr, io.ErrUnexpectedEOF):
		r.Warn(fmt.Sprintf("it is cut off after line %d: %v", lines, readErr))
	case readErr != nil:
		r.Warn(fmt.Sprintf("it is damaged, and was read up to line %d: %v", lines, readErr))
	case lacksEnd:
		r.Warn("it is cut off, or still being written: it lacks its final summary")
	}
}
