package otlp

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An item is some trees of one trace, which are delivered or dropped together.
type item struct {
	stream *Stream
	id     cycle.TraceID
	kind   itemKind
	trees  []tree
	bytes  int
	// priority is a cycle's band of lengths. A wait ranks with the shortest, and the other kinds above all.
	priority int
}

type itemKind uint8

const (
	// wholeCycle is a cycle, with the async work that ended while it waited.
	wholeCycle itemKind = iota
	stuckReport
	// asyncWork is async work whose cycle has left the backlog.
	asyncWork
	// wholeWait is the wait of one request.
	wholeWait
)

const (
	stuckPriority = int(cycle.NumBands) + iota
	asyncPriority
	numPriorities
)

// A tree is spans whose offsets count from origin, and further attributes for their root.
type tree struct {
	root       *cycle.Span
	origin     time.Time
	attributes []attribute.KeyValue
	// wait, unless it is nil, stands in place of the rest. sent holds those of its cycles that have a trace.
	wait *cycle.Wait
	sent map[cycle.TraceID]bool
}

// size is above both what a tree takes in memory and what it takes on the wire.
func (t *tree) size() (n int) {
	if t.wait != nil {
		return waitSize(t.wait)
	}
	const perSpan, perName, perRefusal, perAttribute = 400, 16, 128, 128
	for s := range t.root.All() {
		n += perSpan + 2*(len(s.Level)+len(s.Phase)) + len(s.Name) + len(s.State) + len(s.Info) + len(s.Function)
		for _, name := range s.Names {
			n += perName + len(name)
		}
		for _, r := range s.Refusals {
			n += perRefusal + len(r.Reason)
		}
	}
	for _, a := range t.attributes {
		n += perAttribute + len(a.Value.AsString())
	}
	return n
}

// A backlog holds the items that wait, within a bound. Slower cycles matter more:
// they are sent first, and dropped last.
type backlog struct {
	maxBytes, bytes int
	byPriority      [numPriorities][]*item
	// waiting holds the cycles among them.
	waiting map[cycle.TraceID]*item
	// taken holds the cycles that were taken lately, and takenBefore the generation before those.
	taken, takenBefore map[cycle.TraceID]bool
}

// generationSize is how many more cycles may be taken before one's async work is passed over.
const generationSize = 1 << 14

func newBacklog(maxBytes int) backlog {
	return backlog{maxBytes: maxBytes, waiting: map[cycle.TraceID]*item{}, taken: map[cycle.TraceID]bool{}}
}

// add queues a tree, and returns the items that no longer fit. It skips async work whose cycle was dropped.
func (b *backlog) add(s *Stream, id cycle.TraceID, kind itemKind, t tree) (dropped []*item) {
	var it *item
	switch {
	case kind == wholeCycle:
		it = b.push(&item{stream: s, id: id, kind: kind, priority: int(cycle.BandOf(t.root.Duration))})
		b.waiting[id] = it
	case kind == stuckReport:
		it = b.push(&item{stream: s, id: id, kind: kind, priority: stuckPriority})
	case kind == wholeWait:
		it = b.push(&item{stream: s, id: id, kind: kind})
		t.sent = b.cyclesOf(t.wait)
	case b.waiting[id] != nil:
		it = b.waiting[id]
	case b.wasTaken(id):
		it = b.push(&item{stream: s, id: id, kind: kind, priority: asyncPriority})
	default:
		return nil
	}
	size := t.size()
	it.trees = append(it.trees, t)
	it.bytes += size
	b.bytes += size
	for priority := range b.byPriority {
		for b.bytes > b.maxBytes && len(b.byPriority[priority]) > 0 {
			dropped = append(dropped, b.pop(priority))
		}
	}
	return dropped
}

// cyclesOf returns those of a wait's cycles that have been sent, or are about to be.
func (b *backlog) cyclesOf(w *cycle.Wait) map[cycle.TraceID]bool {
	sent := map[cycle.TraceID]bool{}
	for i := range w.Timeline {
		if id := w.Timeline[i].TraceID; b.waiting[id] != nil || b.wasTaken(id) {
			sent[id] = true
		}
	}
	return sent
}

func (b *backlog) push(it *item) *item {
	b.byPriority[it.priority] = append(b.byPriority[it.priority], it)
	return it
}

// pop removes the oldest item of a priority.
func (b *backlog) pop(priority int) *item {
	list := b.byPriority[priority]
	it := list[0]
	list[0] = nil // so that it can be collected
	b.byPriority[priority] = list[1:]
	b.bytes -= it.bytes
	if it.kind == wholeCycle {
		delete(b.waiting, it.id)
	}
	return it
}

// take returns at least one item if there is any, and then as many as fit in so many bytes.
func (b *backlog) take(room int) (batch []*item) {
	for priority := range slices.Backward(b.byPriority[:]) {
		for len(b.byPriority[priority]) > 0 {
			room -= b.byPriority[priority][0].bytes
			if room < 0 && len(batch) > 0 {
				return batch
			}
			it := b.pop(priority)
			if it.kind == wholeCycle {
				b.rememberTaken(it.id)
			}
			if it.kind != asyncWork || b.wasTaken(it.id) {
				batch = append(batch, it)
			}
		}
	}
	return batch
}

func (b *backlog) rememberTaken(id cycle.TraceID) {
	if len(b.taken) == generationSize {
		b.takenBefore, b.taken = b.taken, map[cycle.TraceID]bool{}
	}
	b.taken[id] = true
}

func (b *backlog) wasTaken(id cycle.TraceID) bool { return b.taken[id] || b.takenBefore[id] }

// forgetTaken is for a cycle that was taken, and then not delivered.
func (b *backlog) forgetTaken(id cycle.TraceID) {
	delete(b.taken, id)
	delete(b.takenBefore, id)
}
