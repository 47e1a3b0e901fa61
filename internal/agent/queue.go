package agent

import (
	"sync/atomic"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A queue holds at most this many spans, about 25 MB, in at most so many items.
const (
	maxQueuedSpans = 100_000
	maxQueuedItems = 1 << 14
)

// stallAfter is how long one write may block before its output counts as stalled.
const stallAfter = time.Second

// A queue stands between the loop and one output, so that the loop never waits
// for it. When it is full it drops whole cycles, and counts them.
type queue struct {
	output cycle.Output
	items  chan item

	spans   atomic.Int64
	dropped atomic.Uint64
	// writingSince is when the output was last called, or nil once it has returned.
	writingSince atomic.Pointer[time.Time]
	// failed is closed once err is set. The output is then given nothing more.
	failed chan struct{}
	err    error
}

// An item is one call of the output.
type item struct {
	write func(cycle.Output) error
	spans int64
	// done, if set, is closed once the output has been flushed after it.
	done chan struct{}
}

func newQueue(output cycle.Output) *queue {
	q := &queue{output: output, items: make(chan item, maxQueuedItems), failed: make(chan struct{})}
	go q.serve()
	return q
}

func (q *queue) serve() {
	for it := range q.items {
		q.call(it.write)
		q.spans.Add(-it.spans)
		if len(q.items) == 0 || it.done != nil {
			q.call(cycle.Output.Flush)
		}
		if it.done != nil {
			close(it.done)
		}
	}
}

func (q *queue) call(write func(cycle.Output) error) {
	if q.err != nil {
		return
	}
	q.writingSince.Store(new(time.Now()))
	err := write(q.output)
	q.writingSince.Store(nil)
	if err != nil {
		q.err = err
		close(q.failed)
	}
}

// offer queues an item unless there is no room. Only the loop calls it.
func (q *queue) offer(it item) bool {
	// Cycles leave room for the summaries of a long stall.
	if it.spans > 0 && (q.spans.Load()+it.spans > maxQueuedSpans || len(q.items) >= maxQueuedItems-1024) || len(q.items) >= maxQueuedItems-2 {
		return false
	}
	q.spans.Add(it.spans)
	q.items <- it
	return true
}

func (q *queue) cycle(c *cycle.Cycle) {
	q.tree(c.Root, func(o cycle.Output) error { return o.Cycle(c) })
}

func (q *queue) tree(root *cycle.Span, write func(cycle.Output) error) {
	if !q.offer(item{write: write, spans: int64(root.Size())}) {
		q.dropped.Add(1)
	}
}

// last queues one of the two items for which there is always room, and returns a
// channel that is closed once it has been written.
func (q *queue) last(write func(cycle.Output) error) <-chan struct{} {
	done := make(chan struct{})
	q.items <- item{write: write, done: done}
	return done
}

func (q *queue) stalled() bool {
	since := q.writingSince.Load()
	return since != nil && time.Since(*since) > stallAfter
}

func (q *queue) failure() error {
	select {
	case <-q.failed:
		return q.err
	default:
		return nil
	}
}
