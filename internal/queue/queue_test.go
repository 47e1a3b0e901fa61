package queue

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

// A gatedOutput takes cycles only once its gate channel is closed.
type gatedOutput struct {
	cycle.Discard
	gate   chan struct{}
	err    error
	cycles uint64
	final  *cycle.Summary
}

func (o *gatedOutput) Summary(s *cycle.Summary) error {
	o.final = s
	return nil
}

func (o *gatedOutput) Cycle(*cycle.Cycle) error {
	<-o.gate
	o.cycles++
	return o.err
}

func finish(ctx context.Context, g *Group) error {
	defer g.Close()
	return g.Finish(ctx, &cycle.Summary{Final: true})
}

func TestStalledOutputDropsWholeCyclesAndCountsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const offered, size = 500, 1000
		output := &gatedOutput{gate: make(chan struct{})}
		c := cycletest.Random(1, size)
		g := NewGroup(output)
		for range offered {
			_ = g.Cycle(c)
		}
		time.Sleep(2 * stallAfter)
		if !g.Stalled() {
			t.Error("the stall went unnoticed")
		}
		close(output.gate)
		if err := finish(t.Context(), g); err != nil {
			t.Fatal(err)
		}
		if output.cycles != maxSpans/size || output.cycles+g.Dropped() != offered {
			t.Errorf("%d cycles arrived and %d were dropped", output.cycles, g.Dropped())
		}
	})
}

func TestBlockedOutputCannotHoldUpCtrlC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		output := &gatedOutput{gate: make(chan struct{})}
		defer close(output.gate)
		g := NewGroup(output)
		_ = g.Cycle(cycletest.Example())
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start := time.Now()
		if err := finish(ctx, g); !errors.Is(err, errBlocked) {
			t.Errorf("got %v, want %v", err, errBlocked)
		}
		if waited, want := time.Since(start), time.Hour+9*time.Second; waited != want {
			t.Errorf("it waited for %v, want %v", waited, want)
		}
	})
}

func TestFailedOutputSparesTheOthers(t *testing.T) {
	open := make(chan struct{})
	close(open)
	full := errors.New("disk full")
	bad, good := &gatedOutput{gate: open, err: full}, &gatedOutput{gate: open}
	g := NewGroup(bad, good)
	_ = g.Cycle(cycletest.Example())
	_ = g.Cycle(cycletest.Example())
	if err := finish(t.Context(), g); !errors.Is(err, full) {
		t.Errorf("got %v, want %v", err, full)
	}
	if bad.cycles != 1 {
		t.Errorf("the failed output was given %d cycles, want 1", bad.cycles)
	}
	if good.cycles != 2 || good.final == nil {
		t.Errorf("the other output was given %d cycles and the summary %v", good.cycles, good.final)
	}
}
