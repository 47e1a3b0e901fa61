package state

import (
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/plan"
)

var le = binary.LittleEndian

const (
	// maxName and maxReason are the bytes of one string that are read. The first is a probe's
	// limit too, so that both cut a name alike.
	maxName, maxReason = plan.NameBytes, 1024
	// maxSearched bounds a map or a slice that a path searches.
	maxSearched = 256
)

// A variable is a copy of a value that paths begin at.
type variable struct {
	// bytes is nil if a nil pointer was in the way.
	bytes []byte
	// dead has a bit for each word that must not be followed as a pointer.
	dead uint64
	// is, unless it is nil, gives the bytes once an entry needs them. They are good for that entry.
	is    *plan.Access
	entry uint64
}

// isDead reports whether the word at a byte offset must not be followed as a pointer.
func (v *variable) isDead(offset int) bool { return v.dead>>(offset/8)&1 != 0 }

// An evaluator follows a plan's accesses through memory.
type evaluator struct {
	// memory reads through the read log.
	memory    *memory.Reader
	readLog   *readLog
	variables []variable
	// element is the one that a search is looking at.
	element []byte

	// failed is set once something could not be read, or made no sense.
	failed bool
	// entry counts the calls of begin.
	entry uint64
	// scratch holds the values and the texts of the current entry.
	scratch []byte
}

func newEvaluator(from io.ReaderAt) evaluator {
	j := &readLog{from: from}
	return evaluator{memory: memory.NewReader(j), readLog: j}
}

// begin starts on another entry. All texts of the previous one become invalid.
func (e *evaluator) begin() {
	e.failed = false
	e.scratch = e.scratch[:0]
	e.readLog.paused = false
	e.entry++
	e.readLog.set(&reading{})
}

// read returns memory that is valid until the next read, or nil.
func (e *evaluator) read(at uint64, n int) []byte {
	b := e.memory.Bytes(at, n)
	e.failed = e.failed || b == nil
	return b
}

// keep returns a copy that is valid until begin.
func (e *evaluator) keep(b []byte) []byte {
	if b == nil {
		return nil
	}
	start := len(e.scratch)
	e.scratch = append(e.scratch, b...)
	return e.scratch[start:len(e.scratch):len(e.scratch)]
}

// start returns the variable or the element in which an access begins.
func (e *evaluator) start(a *plan.Access) variable {
	switch {
	case a.Search != nil:
		return variable{bytes: e.search(a.Search)}
	case a.Variable == plan.ElementVariable:
		return variable{bytes: e.element}
	}
	return e.valueOf(a.Variable)
}

func (e *evaluator) valueOf(index int) variable {
	v := &e.variables[index]
	if v.is != nil && v.entry != e.entry {
		v.bytes = e.keep(e.load(v.is))
		v.entry = e.entry
	}
	return *v
}

// load returns what an access leads to, which is valid until the next read. It is nil if a
// pointer on the way is nil, if a guard does not hold, or if the evaluator has failed.
func (e *evaluator) load(a *plan.Access) []byte {
	for _, guard := range a.Guards {
		n, ok := e.number(guard.Of)
		holds := n == guard.Is || guard.OrMore && n > guard.Is
		if !ok || !holds {
			return nil
		}
	}
	v := e.start(a)
	offset, hops := a.Offsets[0], a.Offsets[1:]
	if v.bytes == nil {
		return nil
	}
	// This also holds for the bytes of a string or a collection, which the caller reads next.
	e.readLog.paused = false
	size := a.Size
	if len(hops) > 0 {
		size = 8
	}
	isFollowed := len(hops) > 0 || a.IsText
	inBounds := offset >= 0 && offset+size <= len(v.bytes)
	if !inBounds || isFollowed && v.isDead(offset) {
		e.failed = true
		return nil
	}
	b := v.bytes[offset:][:size]
	for i, hop := range hops {
		pointer := le.Uint64(b)
		if i == len(hops)-1 {
			size = a.Size
		}
		if pointer == 0 {
			return nil
		}
		b = e.read(pointer+uint64(hop), size)
		if b == nil {
			return nil
		}
	}
	return b
}

// number reads an integer, a bool or a pointer. An access that is nil has none.
func (e *evaluator) number(a *plan.Access) (_ int64, ok bool) {
	if a == nil {
		return 0, false
	}
	b := e.load(a)
	if b == nil {
		return 0, false
	}
	var word [8]byte
	copy(word[:], b)
	n := le.Uint64(word[:])
	if a.Signed {
		unused := 64 - 8*min(len(b), 8)
		return int64(n<<unused) >> unused, true
	}
	return int64(n), true
}

func (e *evaluator) time(a *plan.Access) time.Time {
	if a == nil {
		return time.Time{}
	}
	b := e.load(a)
	if b == nil {
		return time.Time{}
	}
	return gobin.TimeFrom(le.Uint64(b), int64(le.Uint64(b[8:])))
}

// textAt returns up to limit bytes of a string, given its two words, and whether it has more.
// They are valid until the next read.
func (e *evaluator) textAt(header []byte, limit int) (_ []byte, isCut bool) {
	if header == nil {
		return nil, false
	}
	at, length := le.Uint64(header), le.Uint64(header[8:])
	if length == 0 {
		return nil, false
	}
	return e.read(at, int(min(length, uint64(limit)))), length > uint64(limit)
}

// phrase returns a text that is valid until begin. The text is empty if every part that it reads
// from memory is empty, and whole is set if none of those parts is.
func (e *evaluator) phrase(p *plan.Phrase, limit int) (text []byte, whole bool) {
	if p == nil {
		return nil, false
	}
	// Reading a part may add to the scratch, so the parts are joined only at the end.
	var few [4][]byte
	parts := few[:0]
	var reads, empty int
	for _, part := range p.Parts {
		var read []byte
		if part.Of != nil {
			read = e.text(part.Of, limit)
			reads++
			if len(read) == 0 {
				empty++
			}
		}
		parts = append(parts, read)
	}
	if reads > 0 && empty == reads {
		return nil, false
	}
	start := len(e.scratch)
	for i, part := range p.Parts {
		e.scratch = append(append(e.scratch, part.Literal...), parts[i]...)
	}
	return e.scratch[start:], empty == 0
}

// text returns a string as UTF-8, marked if it was cut. It is valid until begin.
func (e *evaluator) text(a *plan.Access, limit int) []byte {
	raw, isCut := e.textAt(e.load(a), limit)
	start := len(e.scratch)
	e.scratch = cycle.AppendText(e.scratch, raw, isCut)
	return e.scratch[start:]
}

// equals reports whether a string, given by its two words, is a text.
func (e *evaluator) equals(header []byte, text string) bool {
	if header == nil {
		return text == ""
	}
	if le.Uint64(header[8:]) != uint64(len(text)) {
		return false
	}
	read, _ := e.textAt(header, len(text))
	return string(read) == text
}

func (e *evaluator) meets(conditions []plan.Comparison) bool {
	for i := range conditions {
		c := &conditions[i]
		var equal bool
		if c.Of.IsText {
			equal = e.equals(e.load(c.Of), c.Text)
		} else {
			n, _ := e.number(c.Of)
			equal = n == c.Number
		}
		if equal == c.Not {
			return false
		}
	}
	return true
}

// elements copies up to limit elements of a collection. One behind a nil pointer has none.
func (e *evaluator) elements(c *plan.Collection, limit int, isPartOfEntry bool) ([]memory.Element, error) {
	header := e.load(c.Is)
	e.readLog.paused = e.readLog.paused || !isPartOfEntry
	switch {
	case header == nil:
		return nil, nil
	case c.Map != nil:
		return e.memory.Map(le.Uint64(header), c.Map, limit)
	default:
		return e.memory.Slice(header, c.ElementBytes, limit)
	}
}

// search returns the element that it finds, or nil.
func (e *evaluator) search(s *plan.Search) []byte {
	elements, err := e.elements(&s.In, maxSearched, true)
	outer := e.element
	defer func() { e.element = outer }()
	for _, element := range elements {
		e.element = element.Value
		e.readLog.paused = false
		if (s.Key == nil || e.equals(element.Key, *s.Key)) && e.meets(s.Where) {
			return element.Value
		}
	}
	// What was not found among the first elements of a large collection counts as absent.
	e.failed = e.failed || errors.Is(err, memory.ErrUnreadable)
	return nil
}
