package analyze

import (
	"slices"
	"sync"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Board is an output that holds what a screen shows of one attachment. Another
// goroutine may take snapshots of it.
type Board struct {
	cycle.Discard
	// Live keeps what is recent. Otherwise it keeps what stands out in the whole.
	Live bool

	mu      sync.Mutex
	header  *cycle.Header
	summary *cycle.Summary
	ranker  ranker
	trend   Trend
	backlog BacklogTrend
	cycles  []*cycle.Cycle
	spans   int
	stuck   *cycle.Stuck
}

// A Snapshot is a board at one moment. It never changes.
type Snapshot struct {
	Header *cycle.Header
	// Summary is nil until the first has come.
	Summary *cycle.Summary
	Trend   Trend
	// Overview may be nil.
	Overview *Overview
	Backlog  BacklogTrend
	// Breakdown is never nil. Ranked is the time that it covers, up to the summary.
	Breakdown *cycle.Breakdown
	Ranked    time.Duration
	// Cycles holds the slow ones, and the slowest of every few seconds.
	Cycles []*cycle.Cycle
	// Stuck is the latest report, or nil. On a live board, its cycle is still open.
	Stuck *cycle.Stuck
}

const (
	boardCycles = 500
	boardSpans  = 50_000
)

// Header implements cycle.Output.
func (b *Board) Header(h *cycle.Header) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.header, b.ranker = h, newRanker(h)
	return nil
}

// Cycle implements cycle.Output.
func (b *Board) Cycle(c *cycle.Cycle) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ranker.addCycle(c)
	if last := len(b.cycles) - 1; last >= 0 && inOnePeriod(b.cycles[last], c) {
		previous := b.cycles[last]
		if c.Verdict == "" && c.Duration <= previous.Duration {
			return nil
		}
		if previous.Verdict == "" {
			b.remove(last)
		}
	}
	b.cycles = append(b.cycles, c)
	b.spans += c.Root.Size()
	for len(b.cycles) > boardCycles || b.spans > boardSpans {
		if b.Live {
			b.remove(0)
		} else {
			shortest := slices.MaxFunc(b.cycles, Longer)
			b.remove(slices.Index(b.cycles, shortest))
		}
	}
	return nil
}

func inOnePeriod(a, b *cycle.Cycle) bool {
	return a.Start.Truncate(cycle.SlowestPeriod).Equal(b.Start.Truncate(cycle.SlowestPeriod))
}

func (b *Board) remove(i int) {
	b.spans -= b.cycles[i].Root.Size()
	b.cycles = slices.Delete(b.cycles, i, i+1)
}

// Async implements cycle.Output.
func (b *Board) Async(a *cycle.Async) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ranker.addAsync(a)
	return nil
}

// Stuck implements cycle.Output.
func (b *Board) Stuck(s *cycle.Stuck) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stuck = s
	return nil
}

// Summary implements cycle.Output.
func (b *Board) Summary(s *cycle.Summary) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.summary = s
	b.ranker.addSummary(s)
	if b.Live && len(b.trend) == maxPeriods {
		b.trend = b.trend[maxPeriods/2:]
	}
	b.trend.add(s)
	if b.Live && len(b.backlog) > maxBacklogPoints/2 {
		b.backlog = slices.Clone(b.backlog[maxBacklogPoints/4:])
	}
	b.backlog.add(s)
	if b.Live && b.stuck != nil && s.Open < b.stuck.Age {
		b.stuck = nil
	}
	return nil
}

// Snapshot returns nil before the header.
func (b *Board) Snapshot() *Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.header == nil {
		return nil
	}
	s := &Snapshot{
		Header: b.header, Summary: b.summary, Trend: slices.Clip(b.trend), Breakdown: b.ranker.breakdown(),
		Cycles: slices.Clone(b.cycles), Stuck: b.stuck,
		Overview: OverviewOf(b.summary, b.Live), Backlog: slices.Clip(b.backlog),
	}
	if b.summary != nil {
		s.Ranked = b.summary.Elapsed - s.Breakdown.Since
	}
	return s
}
