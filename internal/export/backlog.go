package export

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A parcel is trees of one trace, which are delivered or dropped together.
type parcel struct {
	stream *Stream
	id     cycle.TraceID
	kind   parcelKind
	trees  []tree
	bytes  int
	// interest is the cycle's band of lengths, or above all of those.
	interest int
}

type parcelKind uint8

const (
	wholeCycle parcelKind = iota
	stuckReport
	// lateWork is async work whose cycle has left the backlog.
	lateWork
)

type tree struct {
	root       *cycle.Span
	origin     time.Time
	attributes []attribute.KeyValue
}

// size is above both what a tree takes in memory and what it takes on the wire.
func (t *tree) size() (n int) {
	const perSpan, perAttribute = 320, 128
	for s := range t.root.All() {
		n += perSpan + 2*(len(s.Level)+len(s.Phase)) + len(s.Name) + len(s.State) + len(s.Info) + len(s.Function)
		for _, name := range s.Names {
			n += 16 + len(name)
		}
	}
	for _, a := range t.attributes {
		n += perAttribute + len(a.Value.AsString())
	}
	return n
}

// A backlog holds the parcels that wait, within a bound. Slower cycles are the more
// interesting: they go first, and are dropped last.
type backlog struct {
	bound, bytes int
	byInterest   [int(cycle.NumBands) + int(lateWork)][]*parcel
	// waiting holds the cycles among them, and gone those that have been taken lately.
	waiting map[cycle.TraceID]*parcel
	gone    [2]map[cycle.TraceID]bool
}

// goneFor is how many more cycles may be taken before one's async work is passed over.
const goneFor = 1 << 14

func newBacklog(bound int) backlog {
	return backlog{bound: bound, waiting: map[cycle.TraceID]*parcel{}, gone: [2]map[cycle.TraceID]bool{{}, {}}}
}

// add returns the parcels that no longer fit. Work whose cycle was dropped goes with it.
func (b *backlog) add(s *Stream, id cycle.TraceID, kind parcelKind, t tree) (dropped []*parcel) {
	p := b.waiting[id]
	if kind != lateWork || p == nil {
		if kind == lateWork && !b.left(id) {
			return nil
		}
		p = &parcel{stream: s, id: id, kind: kind, interest: int(cycle.NumBands) + int(kind) - 1}
		if kind == wholeCycle {
			p.interest, b.waiting[id] = int(cycle.BandOf(t.root.Duration)), p
		}
		b.byInterest[p.interest] = append(b.byInterest[p.interest], p)
	}
	size := t.size()
	p.trees, p.bytes, b.bytes = append(p.trees, t), p.bytes+size, b.bytes+size
	for interest := range b.byInterest {
		for b.bytes > b.bound && len(b.byInterest[interest]) > 0 {
			dropped = append(dropped, b.shift(interest))
		}
	}
	return dropped
}

func (b *backlog) shift(interest int) *parcel {
	list := b.byInterest[interest]
	p := list[0]
	if list[0], b.byInterest[interest], b.bytes = nil, list[1:], b.bytes-p.bytes; p.kind == wholeCycle {
		delete(b.waiting, p.id)
	}
	return p
}

// take returns at least one parcel if there is any, and then as many as fit in so many bytes.
func (b *backlog) take(room int) (batch []*parcel) {
	for interest := range slices.Backward(b.byInterest[:]) {
		for len(b.byInterest[interest]) > 0 {
			if room -= b.byInterest[interest][0].bytes; room < 0 && len(batch) > 0 {
				return batch
			}
			switch p := b.shift(interest); {
			case p.kind == wholeCycle:
				if len(b.gone[0]) == goneFor {
					b.gone = [2]map[cycle.TraceID]bool{{}, b.gone[0]}
				}
				b.gone[0][p.id], batch = true, append(batch, p)
			case p.kind == stuckReport || b.left(p.id):
				batch = append(batch, p)
			}
		}
	}
	return batch
}

func (b *backlog) left(id cycle.TraceID) bool { return b.gone[0][id] || b.gone[1][id] }

// disown forgets a cycle that was taken, and then not delivered.
func (b *backlog) disown(id cycle.TraceID) {
	delete(b.gone[0], id)
	delete(b.gone[1], id)
}
