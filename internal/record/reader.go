package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Limits of a recording, each far above what probe writes.
const (
	maxLine        = 16 << 20
	maxWindow      = 128 << 20 // of zstd, which --long stays within
	maxAttachments = 1000
	// maxStrange is how many lines may be bad before the first good one.
	maxStrange = 10
)

// A Reader gives the lines of a recording to outputs, one for each attachment.
type Reader struct {
	// Open is called for each attachment, before its header is given to what it returns.
	Open func(*cycle.Header) (cycle.Output, error)
	// Warn is told of what could not be read.
	Warn func(string)

	// attachments holds them in order, and current the latest for each target.
	attachments []*attachment
	current     map[string]*attachment
	bad         int
	firstBad    error
}

// An Error is one of the recording, and not of an output.
type Error struct{ error }

type attachment struct {
	cycle.Output
	headless, ended bool
}

// Read streams a recording, which may be compressed, and flushes the outputs. It
// passes over a line that is damaged.
func (r *Reader) Read(from io.Reader) error {
	buffered := bufio.NewReaderSize(from, 64<<10)
	from = buffered
	if magic, _ := buffered.Peek(zstd.HeaderMaxSize); new(zstd.Header).Decode(magic) == nil {
		// It fails only for a bad option.
		decoder, _ := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		defer decoder.Close()
		from = decoder
	}
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 256<<10), maxLine)
	r.current = map[string]*attachment{}
	var p parser
	n := 0
	for lines.Scan() && (len(r.attachments) > 0 || r.bad < maxStrange) {
		n++
		if err := r.take(&p, lines.Bytes(), n); err != nil {
			return err
		}
	}
	return r.finish(n, lines.Err())
}

func (r *Reader) take(p *parser, text []byte, n int) error {
	// Where files were joined, a BOM can begin any line.
	if text = bytes.Trim(text, "\uFEFF \t\r"); len(text) == 0 {
		return nil
	}
	l, err := p.parse(text)
	if _, newer := errors.AsType[schemaError](err); newer {
		return Error{err}
	}
	if err != nil {
		if r.bad++; r.bad == 1 {
			r.firstBad = fmt.Errorf("line %d: %w", n, err)
		}
		// A recording may follow one that was cut off, or that lacks its last newline.
		if next := bytes.LastIndex(text, []byte(`{"type":"header"`)); next > 0 {
			return r.takeJoined(p, text[:next], text[next:], n)
		}
		return nil
	}
	return r.give(l)
}

func (r *Reader) takeJoined(p *parser, first, second []byte, n int) error {
	if l, err := p.parse(bytes.TrimSuffix(first, []byte("\uFEFF"))); err == nil {
		r.bad--
		if err := r.give(l); err != nil {
			return err
		}
	}
	return r.take(p, second, n)
}

func (r *Reader) give(l line) error {
	if l.write == nil && l.header == nil { // of a later release
		return nil
	}
	a := r.current[l.Target]
	if a == nil || l.header != nil {
		var err error
		if a, err = r.begin(l); err != nil || l.header != nil {
			return err
		}
	}
	a.ended = a.ended || l.final
	return l.write(a)
}

func (r *Reader) begin(l line) (_ *attachment, err error) {
	if len(r.attachments) == maxAttachments {
		return nil, Error{fmt.Errorf("it holds more than %d attachments\nsplit it, or pick the lines of one target with grep", maxAttachments)}
	}
	a, h := &attachment{headless: l.header == nil}, l.header
	if a.headless {
		h = &cycle.Header{Schema: cycle.Schema, Start: l.at, Detail: cycle.TierNode}
	}
	h.Target = l.Target
	if a.Output, err = r.Open(h); err != nil {
		return nil, err
	}
	r.attachments, r.current[l.Target] = append(r.attachments, a), a
	return a, a.Header(h)
}

func (r *Reader) finish(lines int, readErr error) error {
	const fix = "\ngive a file that probe wrote with --write or --format json, with one JSON object on each line"
	switch {
	case errors.Is(readErr, bufio.ErrTooLong):
		return Error{fmt.Errorf("line %d is longer than %d MiB"+fix, lines+1, maxLine>>20)}
	case len(r.attachments) > 0:
	case readErr != nil:
		return Error{fmt.Errorf("%w"+fix, readErr)}
	case r.bad > 0:
		return Error{fmt.Errorf("it is no recording: %w"+fix, r.firstBad)}
	default:
		return Error{errors.New("it holds no recording" + fix)}
	}
	var headless, unended bool
	for _, a := range r.attachments {
		if err := a.Flush(); err != nil {
			return err
		}
		headless, unended = headless || a.headless, unended || !a.ended
	}
	if r.bad > 0 {
		r.Warn(fmt.Sprintf("%d of its lines could not be read, and the others were; %v", r.bad, r.firstBad))
	}
	if headless {
		r.Warn("it lacks its header, and so does not say what was traced")
	}
	if readErr != nil {
		r.Warn(fmt.Sprintf("it is cut off after line %d: %v", lines, readErr))
	} else if unended {
		r.Warn("it is cut off, or still being written: it lacks its final summary")
	}
	return nil
}
