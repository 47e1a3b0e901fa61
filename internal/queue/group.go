package queue

import (
	"context"
	"errors"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// A Group is a cycle.Output that queues each result for several others. Its methods
// neither block nor fail: Err has the error of an output. It is for one goroutine.
type Group struct{ queues []*queue }

// NewGroup starts a goroutine for each output. Close ends them.
func NewGroup(outputs ...cycle.Output) *Group {
	g := &Group{}
	for _, output := range outputs {
		g.queues = append(g.queues, newQueue(output))
	}
	return g
}

func (g *Group) add(w write) error {
	for _, q := range g.queues {
		q.add(w)
	}
	return nil
}

func (g *Group) addTree(root *cycle.Span, w write) error {
	spans := int64(root.Size())
	for _, q := range g.queues {
		q.addTree(spans, w)
	}
	return nil
}

// Header implements cycle.Output.
func (g *Group) Header(h *cycle.Header) error {
	return g.add(func(o cycle.Output) error { return o.Header(h) })
}

// Cycle implements cycle.Output.
func (g *Group) Cycle(c *cycle.Cycle) error {
	return g.addTree(c.Root, func(o cycle.Output) error { return o.Cycle(c) })
}

// Async implements cycle.Output. Work that finds a queue full counts as a dropped cycle.
func (g *Group) Async(a *cycle.Async) error {
	return g.addTree(a.Root, func(o cycle.Output) error { return o.Async(a) })
}

// Stuck implements cycle.Output.
func (g *Group) Stuck(s *cycle.Stuck) error {
	return g.add(func(o cycle.Output) error { return o.Stuck(s) })
}

// Wait implements cycle.Output.
func (g *Group) Wait(w *cycle.Wait) error {
	for _, q := range g.queues {
		if !q.addIfRoom(int64(len(w.Timeline)), func(o cycle.Output) error { return o.Wait(w) }) {
			q.droppedWaits++
		}
	}
	return nil
}

// Listing implements cycle.Output. An output that is stalled may miss any but the final one.
func (g *Group) Listing(l *cycle.Listing) error {
	write := func(o cycle.Output) error { return o.Listing(l) }
	if l.Final {
		return g.add(write)
	}
	for _, q := range g.queues {
		q.addIfRoom(min(int64(len(l.Requests)), maxSpans/2), write)
	}
	return nil
}

// Overdue implements cycle.Output.
func (g *Group) Overdue(b *cycle.OpenBindings) error {
	return g.add(func(o cycle.Output) error { return o.Overdue(b) })
}

// Summary implements cycle.Output. An output that has been stalled for hours may miss
// one, whose totals are also in the next.
func (g *Group) Summary(s *cycle.Summary) error {
	return g.add(func(o cycle.Output) error { return o.Summary(s) })
}

// Flush implements cycle.Output. It has nothing to do, since a queue flushes its output
// whenever it is empty.
func (g *Group) Flush() error { return nil }

// Dropped is the most cycles that any one output did not get.
func (g *Group) Dropped() (n uint64) {
	for _, q := range g.queues {
		n = max(n, q.dropped.Load())
	}
	return n
}

// DroppedWaits is the most waits that any one output did not get.
func (g *Group) DroppedWaits() (n uint64) {
	for _, q := range g.queues {
		n = max(n, q.droppedWaits)
	}
	return n
}

// Stalled reports whether there are outputs, and none of them takes anything.
func (g *Group) Stalled() bool {
	for _, q := range g.queues {
		if !q.stalled() {
			return false
		}
	}
	return len(g.queues) > 0
}

// Err returns the error of an output that has failed.
func (g *Group) Err() error {
	for _, q := range g.queues {
		if err := q.failure(); err != nil {
			return err
		}
	}
	return nil
}

// exitTimeout is how long an output may hold up the exit once the user has asked for it.
const exitTimeout = 6 * time.Second

var errBlocked = &diag.Error{
	Step:  "write the last results",
	Cause: errors.New("an output is blocked, and did not accept the results in time"),
	Fix:   "check the program that reads probe's output; to lose no results, use --write with a file",
}

// Finish writes what is queued, and then the final summary. It waits for as long as that
// takes or, once ctx has ended, for a few seconds more.
func (g *Group) Finish(ctx context.Context, final *cycle.Summary) error {
	g.writeAndWait(ctx, exitTimeout, cycle.Output.Flush)
	written := g.writeAndWait(ctx, exitTimeout/2, func(o cycle.Output) error { return o.Summary(final) })
	if !written {
		return errBlocked
	}
	return g.Err()
}

// writeAndWait reports whether every output took the write. The timeout runs from the end of ctx.
func (g *Group) writeAndWait(ctx context.Context, timeout time.Duration, w write) bool {
	late := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(timeout, func() { close(late) })
	})
	defer stop()
	var pending []<-chan struct{}
	for _, q := range g.queues {
		pending = append(pending, q.addClosing(w))
	}
	for _, done := range pending {
		select {
		case <-done:
		case <-late:
			return false
		}
	}
	return true
}

// Close lets each queue's goroutine end once the queue is empty.
func (g *Group) Close() {
	for _, q := range g.queues {
		close(q.items)
	}
}
