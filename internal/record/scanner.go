package record

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxZstdWindow is the largest that zstd --long uses.
const maxZstdWindow = 128 << 20

var gzipMagic = []byte{0x1f, 0x8b}

// decompress returns the text of a recording. It knows gzip and zstd by their first
// bytes, whatever the file's name.
func decompress(from io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(from, 64<<10)
	first, _ := buffered.Peek(zstd.HeaderMaxSize) // The next read returns any error.
	if bytes.HasPrefix(first, gzipMagic) {
		return gzip.NewReader(buffered)
	}
	if new(zstd.Header).Decode(first) != nil {
		return io.NopCloser(buffered), nil
	}
	decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// A scanner splits text into entries, each of which should be one JSON object.
//
// probe writes each on one line. A formatter such as jq spreads it over several, from a
// line that holds only "{" to the next line that is indented no deeper. Going by lines
// and not by JSON's syntax means that a damaged entry spoils no other.
type scanner struct {
	text *bufio.Reader
	// line is the last line read, and lineNumber its number. unread is set if it belongs to the next entry.
	line       []byte
	lineNumber int
	unread     bool

	// entry is valid until the next call of scan, and begins on line entryLine.
	entry     []byte
	entryLine int
	// err is what ended the text: io.EOF, errTooLong or an error of reading.
	err error
}

var errTooLong = errors.New("an entry is too long")

func newScanner(text io.Reader) *scanner {
	utf8 := transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	return &scanner{text: bufio.NewReaderSize(utf8, 256<<10)}
}

// scan advances to the next entry, and reports whether there is one.
func (s *scanner) scan() bool {
	line, indent, ok := s.nextLine()
	// jq --slurp puts all entries in one list.
	for ok && (string(line) == "[" || string(line) == "]") {
		line, indent, ok = s.nextLine()
	}
	if !ok {
		return false
	}
	s.entry, s.entryLine = line, s.lineNumber
	if string(line) == "{" {
		s.entry = s.joinLines(indent)
	}
	return !errors.Is(s.err, errTooLong)
}

// joinLines returns the object that began with a "{" at some indentation.
func (s *scanner) joinLines(opening int) []byte {
	object := []byte("{")
	for {
		line, indent, ok := s.nextLine()
		switch {
		case !ok:
			return object
		case indent <= opening && (string(line) == "}" || string(line) == "},"):
			return append(object, '}')
		case indent <= opening: // the object was cut off
			s.unread = true
			return object
		case len(object)+len(line) > summaryLimits.bytes:
			s.err = errTooLong
			return nil
		}
		object = append(object, line...)
	}
}

// nextLine returns the next line that is not blank, without the space around it.
func (s *scanner) nextLine() (line []byte, indent int, ok bool) {
	for s.advance() {
		// Where files were joined, a BOM can begin any line.
		indented := bytes.TrimRight(bytes.TrimLeft(s.line, "\uFEFF"), "\uFEFF \t\r\n")
		line = bytes.TrimLeft(indented, " \t")
		if len(line) > 0 {
			return line, len(indented) - len(line), true
		}
	}
	return nil, 0, false
}

func (s *scanner) advance() bool {
	if s.unread {
		s.unread = false
		return true
	}
	if s.err != nil {
		return false
	}
	s.line, s.err = s.readLine()
	if len(s.line) == 0 {
		return false
	}
	s.lineNumber++
	return true
}

// readLine returns the next line or, with an error, what there is of it. A bufio.Scanner
// would search a long line anew after each read, which takes minutes for the longest.
func (s *scanner) readLine() ([]byte, error) {
	var parts [][]byte
	for length := 0; length <= summaryLimits.bytes; {
		part, err := s.text.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			parts = append(parts, bytes.Clone(part))
			length += len(part)
			continue
		}
		if parts == nil {
			return part, err
		}
		return bytes.Join(append(parts, part), nil), err
	}
	return nil, errTooLong
}

// failure returns what ended the scan, or nil at the end of the text.
func (s *scanner) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}
