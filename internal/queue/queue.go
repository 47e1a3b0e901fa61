// Package queue puts a bounded queue and a goroutine in front of each output, so that
// tracing never waits for one.
package queue

import (
	"sync/atomic"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	// maxSpans bounds the trees in a queue to about 25 MB.
	maxSpans = 100_000
	maxItems = 1 << 14
	// Trees leave so many items free for the summaries of a long stall.
	roomForSummaries = 1024
	// Everything leaves so many free for the last flush and the final summary.
	roomForClosing = 2
)

// stallAfter is how long one write may block before its output counts as stalled.
const stallAfter = time.Second

// A write is one call of an output.
type write func(cycle.Output) error

// A queue holds the writes that wait for one output. When it is full it drops whole
// cycles, and counts them. Only one goroutine may add to it.
type queue struct {
	output cycle.Output
	items  chan item

	spans        atomic.Int64
	dropped      atomic.Uint64
	droppedWaits uint64
	// writingSince is when the output was last called, or nil once it has returned.
	writingSince atomic.Pointer[time.Time]
	// failed is closed once err is set. The output is then given nothing more.
	failed chan struct{}
	err    error
}

type item struct {
	write write
	spans int64
	// done, if set, is closed once the output has been flushed after the write.
	done chan struct{}
}

func newQueue(output cycle.Output) *queue {
	q := &queue{output: output, items: make(chan item, maxItems), failed: make(chan struct{})}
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

func (q *queue) call(w write) {
	if q.err != nil {
		return
	}
	q.writingSince.Store(new(time.Now()))
	err := w(q.output)
	q.writingSince.Store(nil)
	if err != nil {
		q.err = err
		close(q.failed)
	}
}

// add queues a write unless there is no room.
func (q *queue) add(w write) {
	if len(q.items) < maxItems-roomForClosing {
		q.items <- item{write: w}
	}
}

// addTree queues the write of a tree with so many spans, or counts it as dropped.
func (q *queue) addTree(spans int64, w write) {
	if !q.addIfRoom(spans, w) {
		q.dropped.Add(1)
	}
}

// addIfRoom queues a write that takes as much memory as so many spans, and reports whether there was room.
func (q *queue) addIfRoom(spans int64, w write) bool {
	if q.spans.Load()+spans > maxSpans || len(q.items) >= maxItems-roomForSummaries {
		return false
	}
	q.spans.Add(spans)
	q.items <- item{write: w, spans: spans}
	return true
}

// addClosing queues one of the two writes for which there is always room. It returns
// a channel that is closed once the write is done.
func (q *queue) addClosing(w write) <-chan struct{} {
	done := make(chan struct{})
	q.items <- item{write: w, done: done}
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
