package state

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// ErrNoRoot means that no goroutine is in a call of the profile's root.
var ErrNoRoot = errors.New("the process is not scheduling: it is starting, paused, or a standby that is not the leader")

// A Reader reads the state of one process. It is for one goroutine.
type Reader struct {
	plan    *plan.State
	memory  io.ReaderAt
	process *memory.Process
	// direct reads with no cache.
	direct evaluator

	roots, calls callFinder
	// root holds the root's pointer, which is good while rootCall stays open. Both may be nil.
	root     []byte
	rootCall *openCall
	rootSeen goroutineRecord
}

// NewReader returns the reader of a process. The memory is the one that the process reads.
func NewReader(p *plan.State, from io.ReaderAt, process *memory.Process) *Reader {
	r := &Reader{plan: p, memory: from, process: process, direct: newEvaluator(from)}
	r.roots = callFinder{process: process, functions: p.Roots, known: map[uint64]*goroutineRecord{}}
	r.calls = callFinder{process: process, known: map[uint64]*goroutineRecord{}}
	for _, l := range p.Lists {
		r.calls.functions = append(r.calls.functions, l.Calls...)
		r.calls.causes = append(r.calls.causes, l.Causes...)
	}
	return r
}

// findRoot reports whether the root is known. Go's heap does not move, so the pointer stays
// good while the call that holds it is open.
func (r *Reader) findRoot() bool {
	if r.rootCall != nil && r.isRootCallOpen() {
		return true
	}
	r.root, r.rootCall = nil, nil
	calls, _ := r.roots.scan(time.Now().Add(MaxTime), true)
	for _, call := range calls {
		if receiver := call.arguments; len(receiver.bytes) >= 8 && !receiver.isDead(0) {
			r.root, r.rootCall = receiver.bytes[:8], call
			r.rootSeen = *r.roots.known[call.ID]
			clear(r.roots.known)
			return true
		}
	}
	return false
}

// isRootCallOpen reports whether the call that holds the root is still open. If the stack cannot
// be read just now, the call is assumed to be open.
func (r *Reader) isRootCallOpen() bool {
	if r.process.State(r.rootCall.G) != r.rootSeen.state {
		r.roots.look(&r.rootSeen, r.rootCall.Goroutine)
	}
	return r.rootSeen.call != nil
}

// maxLength is above that of any queue that fits in memory.
const maxLength = 1 << 32

// Lengths reads the lengths of the lists and the channels. It fails only with ErrNoRoot.
func (r *Reader) Lengths() (Lengths, error) {
	if !r.findRoot() {
		return Lengths{}, ErrNoRoot
	}
	lengths := Lengths{Requests: r.listLengths()}
	for i := range r.plan.Channels {
		if c, ok := r.channel(&r.plan.Channels[i]); ok {
			lengths.Channels = append(lengths.Channels, c)
		}
	}
	return lengths, nil
}

// listLengths returns nil unless every list of waiting requests has a length.
func (r *Reader) listLengths() map[cycle.Status]int64 {
	if r.plan.Gaps != 0 {
		return nil
	}
	e := &r.direct
	counts := map[cycle.Status]int64{}
	for _, l := range r.plan.Lists {
		if l.Call != "" || l.Status == cycle.StatusBound {
			continue
		}
		e.begin()
		e.variables = append(e.variables[:0], variable{bytes: r.root})
		for _, v := range l.Walk {
			e.variables = append(e.variables, variable{is: v.Is})
		}
		n, _ := e.number(l.Length)
		isPlausible := n >= 0 && n <= maxLength
		if l.Length == nil || e.failed || !isPlausible {
			return nil
		}
		counts[l.Status] += n
	}
	return counts
}

func (r *Reader) channel(c *plan.Channel) (_ Channel, ok bool) {
	e, layout := &r.direct, &r.plan.Layout
	e.begin()
	e.variables = append(e.variables[:0], variable{bytes: r.root})
	at, _ := e.number(c.Is)
	b := e.read(uint64(at), max(layout.Length, layout.Capacity, layout.Head)+8)
	if at == 0 || b == nil {
		return Channel{}, false
	}
	length, capacity, head := le.Uint64(b[layout.Length:]), le.Uint64(b[layout.Capacity:]), le.Uint64(b[layout.Head:])
	read := Channel{
		Name: c.Name, Carries: c.Carries, Length: int64(length), Capacity: int64(capacity), Head: int64(head),
	}
	return read, length <= capacity && head < capacity && capacity <= maxLength
}

// Bindings returns those that are open, the oldest first, and how many there are. The count
// is unknown if the profile does not say where they are.
func (r *Reader) Bindings() ([]Binding, cycle.Figure) {
	i := slices.IndexFunc(r.plan.Lists, func(l *plan.RequestList) bool {
		return l.Status == cycle.StatusBinding && l.Call != "" && len(l.Walk) == 0
	})
	if i < 0 {
		return nil, cycle.Figure{Gaps: cycle.NotPlanned}
	}
	l := r.plan.Lists[i]
	deadline := time.Now().Add(MaxTime)
	calls, complete := r.calls.scan(deadline, false)
	var open []Binding
	count := 0
	for _, call := range calls {
		if !slices.Contains(l.Calls, call.entry) {
			continue
		}
		count++
		if call.request == "" && time.Now().Before(deadline) {
			r.identify(l, call)
		}
		if call.request != "" {
			open = append(open, Binding{call.Goroutine, call.request, call.since, call.cause})
		}
	}
	slices.SortFunc(open, func(a, b Binding) int { return a.Since.Compare(b.Since) })
	return open, cycle.Seen(count, cycle.NotReadable.If(!complete))
}

// identify reads whose binding a call is. As in a listing, two readings must agree.
func (r *Reader) identify(l *plan.RequestList, call *openCall) {
	e := &r.direct
	e.variables = append(e.variables[:0], call.arguments)
	e.begin()
	text, _ := e.phrase(l.Name, maxName)
	name := string(text)
	since := e.time(l.Since)
	if e.failed || !e.stillHolds(&e.readLog.reading) || !r.calls.isUnmoved(call) {
		return
	}
	// The scheduler's own time may be that of the attempt before the binding.
	if since.Before(call.notBefore) {
		since = call.notBefore
	}
	if since.IsZero() {
		since = time.Now()
	}
	call.request, call.since = name, since
}
