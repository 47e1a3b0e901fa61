package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// outputs gives each result to every queue.
type outputs []*queue

func (all outputs) header(h *cycle.Header) {
	for _, q := range all {
		q.offer(item{write: func(o cycle.Output) error { return o.Header(h) }})
	}
}

// Cycle implements analyze.Destination.
func (all outputs) Cycle(c *cycle.Cycle) {
	for _, q := range all {
		q.cycle(c)
	}
}

// Async implements analyze.Destination. Work that finds a queue full counts as a dropped cycle.
func (all outputs) Async(a *cycle.Async) {
	for _, q := range all {
		q.tree(a.Root, func(o cycle.Output) error { return o.Async(a) })
	}
}

func (all outputs) stuck(s *cycle.Stuck) {
	for _, q := range all {
		q.offer(item{write: func(o cycle.Output) error { return o.Stuck(s) }})
	}
}

// summary may skip an output that has been stalled for hours; a later one has its totals.
func (all outputs) summary(s *cycle.Summary) {
	for _, q := range all {
		q.offer(item{write: func(o cycle.Output) error { return o.Summary(s) }})
	}
}

// dropped is the most cycles that any one output did not get.
func (all outputs) dropped() (n uint64) {
	for _, q := range all {
		n = max(n, q.dropped.Load())
	}
	return n
}

// stalled reports whether there are outputs, and none of them takes anything.
func (all outputs) stalled() bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(q *queue) bool { return !q.stalled() })
}

func (all outputs) failure() error {
	for _, q := range all {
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
	for _, q := range all {
		close(q.items)
	}
	if !written {
		return s, errBlocked
	}
	return s, all.failure()
}

// await reports whether every output took the write within a time that runs from
// the end of ctx.
func (all outputs) await(ctx context.Context, within time.Duration, write func(cycle.Output) error) bool {
	late := make(chan struct{})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(within, func() { close(late) }) })()
	var writes []<-chan struct{}
	for _, q := range all {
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
