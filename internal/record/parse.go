package record

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Limits of one line. An object of two bytes can take two hundred in memory.
const (
	maxObjects = 250_000
	maxDepth   = 512
)

// A line is what one line of text holds. One of an unknown type has only its label.
type line struct {
	label
	header *cycle.Header
	// write gives any other line to an output.
	write func(cycle.Output) error
	at    cycle.Time
	final bool
}

type schemaError int

func (e schemaError) Error() string {
	return fmt.Sprintf("it has schema %d, and this probe reads up to %d\nread it with the release that wrote it, or a later one", int(e), cycle.Schema)
}

// This decoder is three times as quick as encoding/json's, and reads the same with these.
var lenient = json.JoinOptions(jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

type parser struct{ tokens jsontext.Decoder }

func (p *parser) parse(text []byte) (l line, err error) {
	if l.label, err = p.peek(text); err != nil {
		return l, err
	}
	if bytes.Count(text, []byte("{")) > maxObjects {
		return l, fmt.Errorf("it has more than %d objects", maxObjects)
	}
	switch l.Type {
	case "header":
		// Any other key of a later schema may mean something else.
		var version struct {
			Schema int `json:"schema"`
		}
		if json.Unmarshal(text, &version, lenient) == nil && version.Schema > cycle.Schema {
			return l, schemaError(version.Schema)
		}
		l.header = &cycle.Header{}
		err = json.Unmarshal(text, l.header, lenient)
	case "cycle":
		c := &cycle.Cycle{}
		if err = json.Unmarshal(text, c, lenient); err == nil {
			err = errors.Join(checkTree(c.Root), checkTimes(c.Duration))
		}
		l.at, l.write = c.Start, func(o cycle.Output) error { return o.Cycle(c) }
	case "async":
		a := &cycle.Async{}
		if err = json.Unmarshal(text, a, lenient); err == nil {
			err = checkTree(a.Root)
		}
		l.at, l.write = a.Start, func(o cycle.Output) error { return o.Async(a) }
	case "stuck":
		s := &cycle.Stuck{}
		if err = json.Unmarshal(text, s, lenient); err == nil {
			err = checkTree(s.Root)
		}
		l.at, l.write = s.Start, func(o cycle.Output) error { return o.Stuck(s) }
	case "summary":
		s := &cycle.Summary{}
		err = json.Unmarshal(text, s, lenient)
		l.at, l.final, l.write = s.Time, s.Final, func(o cycle.Output) error { return o.Summary(s) }
	}
	return l, err
}

// peek reads no further than the label, which probe writes first.
func (p *parser) peek(text []byte) (l label, _ error) {
	d := &p.tokens
	d.Reset(bytes.NewBuffer(text), lenient)
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return l, errors.New("it is no JSON object")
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

// checkTree refuses what no output could take.
func checkTree(root *cycle.Span) error {
	spans := 0
	var check func(*cycle.Span, int) error
	check = func(s *cycle.Span, depth int) error {
		switch spans++; {
		case s == nil || s.Count < 1:
			return errors.New("a span is missing, or has no count")
		case spans > cycle.MaxSpans || depth > maxDepth:
			return fmt.Errorf("it has more than %d spans, or is deeper than %d", cycle.MaxSpans, maxDepth)
		}
		err := checkTimes(s.Offset, s.Duration, s.EndOffset)
		for i := 0; i < len(s.Children) && err == nil; i++ {
			err = check(s.Children[i], depth+1)
		}
		return err
	}
	return check(root, 1)
}

// maxTime leaves room to add up the times of a tree.
const maxTime = 1000 * time.Hour

func checkTimes(times ...time.Duration) error {
	for _, t := range times {
		if t < 0 || t > maxTime {
			return fmt.Errorf("it has a time of %v", t)
		}
	}
	return nil
}
