package agent

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

// A valve is an output that takes cycles only once it is opened.
type valve struct {
	cycle.Discard
	open   chan struct{}
	err    error
	cycles uint64
	final  *cycle.Summary
}

func (v *valve) Summary(s *cycle.Summary) error {
	v.final = s
	return nil
}

func (v *valve) Cycle(*cycle.Cycle) error {
	<-v.open
	v.cycles++
	return v.err
}

func queued(valves ...*valve) outputs {
	all := outputs{direct: cycle.Discard{}}
	for _, v := range valves {
		all.queues = append(all.queues, newQueue(v))
	}
	return all
}

func finish(ctx context.Context, all outputs) error {
	defer all.abandon()
	_, err := all.close(ctx, func() *cycle.Summary { return &cycle.Summary{Dropped: all.dropped()} })
	return err
}

func TestStalledOutputDropsWholeCyclesAndCountsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const offered, size = 500, 1000
		v, c := &valve{open: make(chan struct{})}, cycletest.Random(1, size)
		all := queued(v)
		for range offered {
			all.Cycle(c)
		}
		if time.Sleep(2 * stallAfter); !all.stalled() {
			t.Error("the stall went unnoticed")
		}
		close(v.open)
		if err := finish(t.Context(), all); err != nil || v.cycles != maxQueuedSpans/size || v.cycles+v.final.Dropped != offered {
			t.Errorf("%d cycles arrived and %d were dropped: %v", v.cycles, v.final.Dropped, err)
		}
	})
}

func TestBlockedOutputCannotHoldUpCtrlC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := &valve{open: make(chan struct{})}
		defer close(v.open)
		all := queued(v)
		all.Cycle(cycletest.Example())
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start := time.Now()
		if err := finish(ctx, all); !errors.Is(err, errBlocked) || time.Since(start) < time.Hour || time.Since(start) > time.Hour+2*patience {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestFailedOutputSparesTheOthers(t *testing.T) {
	open, full := make(chan struct{}), errors.New("disk full")
	close(open)
	bad, good := &valve{open: open, err: full}, &valve{open: open}
	all := queued(bad, good)
	all.Cycle(cycletest.Example())
	all.Cycle(cycletest.Example())
	if err := finish(t.Context(), all); !errors.Is(err, full) || bad.cycles != 1 || good.cycles != 2 || good.final == nil {
		t.Errorf("%d and %d cycles: %v", bad.cycles, good.cycles, err)
	}
}
