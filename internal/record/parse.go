package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// limits bound the memory that one entry takes. Its length alone does not, since an
// object of two bytes can take two hundred in memory.
type limits struct{ bytes, objects int }

var (
	// A final summary has the totals of every name.
	summaryLimits = limits{bytes: 128 << 20, objects: 1_000_000}
	otherLimits   = limits{bytes: 16 << 20, objects: 250_000}
)

const maxDepth = 512

// An entry is one JSON object of a recording. One of an unknown type has only its label.
type entry struct {
	label
	header *cycle.Header
	// write gives any other entry to the output of its attachment.
	write func(*attachment) error
	at    cycle.Time
	final bool
}

// A schemaError is the schema of a recording that is too new.
type schemaError int

func (e schemaError) Error() string {
	return fmt.Sprintf("it has schema %d, but this release of probe reads only up to schema %d", int(e), cycle.Schema)
}

// This decoder is three times as quick as encoding/json's, and reads the same with these options.
var lenient = json.JoinOptions(
	jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
)

// A parser turns text into entries. It keeps its decoder's buffers from one to the next.
type parser struct{ tokens jsontext.Decoder }

func (p *parser) parse(text []byte) (e entry, err error) {
	e.label, err = p.readLabel(text)
	if err != nil {
		return e, err
	}
	allowed := otherLimits
	if e.Type == "summary" {
		allowed = summaryLimits
	}
	if err := p.checkSize(text, allowed); err != nil {
		return e, err
	}
	switch e.Type {
	case "header":
		e.header, err = parseHeader(text)
	case "cycle":
		c := &cycle.Cycle{}
		err = json.Unmarshal(text, c, lenient)
		err = cmp.Or(err, checkTree(c.Root), checkTimes(c.Duration))
		e.at, e.write = c.Start, func(o *attachment) error { return o.Cycle(c) }
	case "async":
		a := &cycle.Async{}
		err = json.Unmarshal(text, a, lenient)
		err = cmp.Or(err, checkTree(a.Root))
		e.at, e.write = a.Start, func(o *attachment) error { return o.Async(a) }
	case "stuck":
		s := &cycle.Stuck{}
		err = json.Unmarshal(text, s, lenient)
		err = cmp.Or(err, checkTree(s.Root))
		e.at, e.write = s.Start, func(o *attachment) error { return o.Stuck(s) }
	case "wait":
		w := &cycle.Wait{}
		err = json.Unmarshal(text, w, lenient)
		err = cmp.Or(err, checkWaits(w))
		e.at, e.write = w.Start, func(o *attachment) error { return o.Wait(w) }
	case "pending":
		part := &listingPart{}
		err = json.Unmarshal(text, part, lenient)
		err = cmp.Or(err, checkWaits(part.Requests...), checkWaits(part.Found...))
		e.at, e.write = part.Time, func(o *attachment) error { return o.addPart(part) }
	case "overdue":
		b := &cycle.OpenBindings{}
		err = json.Unmarshal(text, b, lenient)
		e.at, e.write = b.Time, func(o *attachment) error { return o.Overdue(b) }
	case "summary":
		s := &cycle.Summary{}
		err = json.Unmarshal(text, s, lenient)
		e.at, e.final = s.Time, s.Final
		e.write = func(o *attachment) error { return o.Summary(s) }
	}
	return e, err
}

func parseHeader(text []byte) (*cycle.Header, error) {
	// Any other key of a later schema may mean something else.
	var version struct {
		Schema int `json:"schema"`
	}
	if json.Unmarshal(text, &version, lenient) == nil && version.Schema > cycle.Schema {
		return nil, schemaError(version.Schema)
	}
	h := &cycle.Header{}
	return h, json.Unmarshal(text, h, lenient)
}

// readLabel reads no further than the label, which probe writes first.
func (p *parser) readLabel(text []byte) (l label, _ error) {
	d := &p.tokens
	d.Reset(bytes.NewBuffer(text), lenient)
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return l, errors.New("it is not a JSON object")
	}
	for (l.Type == "" || l.Target == "") && d.PeekKind() != '}' {
		key, err := d.ReadToken()
		switch {
		case err != nil:
		case key.String() == "type":
			err = json.UnmarshalDecode(d, &l.Type)
		case key.String() == "target":
			err = json.UnmarshalDecode(d, &l.Target)
		default:
			err = d.SkipValue()
		}
		if err != nil {
			return l, err
		}
	}
	if l.Type == "" {
		return l, errors.New("it has no type")
	}
	return l, nil
}

// checkSize refuses an entry before it takes any memory. Every element of a list counts as
// an object, and so does every member of a map at the top, since even a null becomes one.
func (p *parser) checkSize(text []byte, allowed limits) error {
	if len(text) > allowed.bytes {
		return fmt.Errorf("it is longer than %d MiB", allowed.bytes>>20)
	}
	if len(text) <= 2*allowed.objects {
		return nil // No object takes less than two bytes.
	}
	d := &p.tokens
	d.Reset(bytes.NewBuffer(text), lenient)
	for objects := 0; objects <= allowed.objects; {
		depth := d.StackDepth()
		parent, tokensInParent := d.StackIndex(depth)
		token, err := d.ReadToken()
		if err != nil || d.StackDepth() == 0 {
			return err
		}
		isMapValue := parent == '{' && depth == 2 && tokensInParent%2 == 1
		isElement := parent == '[' && token.Kind() != ']'
		if token.Kind() == '{' || isElement || isMapValue {
			objects++
		}
	}
	return fmt.Errorf("it has more than %d objects", allowed.objects)
}

// checkTree refuses a tree that the outputs could not handle: one that is incomplete, too large or too deep.
func checkTree(root *cycle.Span) error {
	spans := 0
	var check func(*cycle.Span, int) error
	check = func(s *cycle.Span, depth int) error {
		spans++
		if s == nil || s.Count < 1 {
			return errors.New("a span is missing, or has no count")
		}
		if spans > cycle.MaxSpans || depth > maxDepth {
			return fmt.Errorf("it has more than %d spans, or is deeper than %d", cycle.MaxSpans, maxDepth)
		}
		for _, child := range s.Children {
			if err := check(child, depth+1); err != nil {
				return err
			}
		}
		return checkTimes(s.Offset, s.Duration, s.EndOffset)
	}
	return check(root, 1)
}

// maxTime leaves room to add up the times of a tree.
const maxTime = 1000 * time.Hour

func checkTimes(times ...time.Duration) error {
	for _, t := range times {
		if t < 0 || t > maxTime {
			return fmt.Errorf("it has a duration of %v, which is out of range", t)
		}
	}
	return nil
}
