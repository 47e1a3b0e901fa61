package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// outputs gives each result to every queue, and to one output that neither blocks nor fails.
type outputs struct {
	queues []*queue
	direct cycle.Output
}

func (all outputs) header(h *cycle.Header) {
	for _, q := range all.queues {
		q.offer(item{write: func(o cycle.Output) error { return o.Header(h) }})
	}
}

// Cycle implements analyze.Destination.
func (all outputs) Cycle(c *cycle.Cycle) {
	_ = all.direct.Cycle(c)
	for _, q := range all.queues {
		q.cycle(c)
	}
}

// Async implements analyze.Destination. Work that finds a queue full counts as a dropped cycle.
func (all outputs) Async(a *cycle.Async) {
	_ = all.direct.Async(a)
	for _, q := range all.queues {
		q.tree(a.Root, func(o cycle.Output) error { return o.Async(a) })
	}
}

func (all outputs) stuck(s *cycle.Stuck) {
	_ = all.direct.Stuck(s)
	for _, q := range all.queues {
		q.offer(item{write: func(o cycle.Output) error { return o.Stuck(s) }})
	}
}

// summary may skip an output that has been stalled for hours; a later one has its totals.
func (all outputs) summary(s *cycle.Summary) {
	_ = all.direct.Summary(s)
	for _, q := range all.queues {
		q.offer(item{write: func(o cycle.Output) error { return o.Summary(s) }})
	}
}

// dropped is the most cycles that any one output did not get.
func (all outputs) dropped() (n uint64) {
	for _, q := range all.queues {
		n = max(n, q.dropped.Load())
	}
	return n
}

// stalled reports whether there are outputs, and none of them takes anything.
func (all outputs) stalled() bool {
	_, alone := all.direct.(cycle.Discard)
	return alone && len(all.queues) > 0 && !slices.ContainsFunc(all.queues, func(q *queue) bool { return !q.stalled() })
}

func (all outputs) failure() error {
	for _, q := range all.queues {
		if err := q.failure(); err != nil {
			return err
		}
	}
	return nil
}

// patience is how long an output may hold up the exit once the user has asked for it.
const patience = 6 * time.Second

var errBlocked = errors.New("write the last results: an output has not taken them\nwhatever reads it has stopped; to lose nothing, give --write a file")

// close writes out what is queued and then the final summary, which is made only
// then so that it counts every drop. It waits for as long as that takes, unless
// ctx ends.
func (all outputs) close(ctx context.Context, summarize func() *cycle.Summary) (*cycle.Summary, error) {
	all.await(ctx, patience, cycle.Output.Flush)
	s := summarize()
	written := all.await(ctx, patience/2, func(o cycle.Output) error { return o.Summary(s) })
	if !written {
		return s, errBlocked
	}
	return s, all.failure()
}

// abandon lets each queue end once it is empty.
func (all outputs) abandon() {
	for _, q := range all.queues {
		close(q.items)
	}
}

// await reports whether every output took the write within a time that runs from
// the end of ctx.
func (all outputs) await(ctx context.Context, within time.Duration, write func(cycle.Output) error) bool {
	late := make(chan struct{})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(within, func() { close(late) }) })()
	var writes []<-chan struct{}
	for _, q := range all.queues {
		writes = append(writes, q.last(write))
	}
	for _, done := range writes {
		select {
		case <-done:
		case <-late:
			return false
		}
	}
	return true
}
