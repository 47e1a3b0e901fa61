package analyze

import (
	"slices"
	"sync"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Board is an output that holds what a screen shows of one attachment. Another
// goroutine may look at it.
type Board struct {
	cycle.Discard
	// Live keeps what is recent. Otherwise it keeps what stands out in the whole.
	Live bool

	mu sync.Mutex
	// A live board's younger tally takes over from the older, so that it ranks recent cycles.
	older, younger *Tally
	pulse          Pulse
	cycles         []*cycle.Cycle
	spans          int
	stuck          *cycle.Stuck
}

// A Snapshot is a board at one moment. It never changes.
type Snapshot struct {
	Header *cycle.Header
	// Summary is nil until the first has come.
	Summary *cycle.Summary
	Pulse   Pulse
	// Rankings are of the latest so much time, which is Ranked.
	Rankings []Ranking
	Ranked   time.Duration
	// Cycles holds the slow ones, and the slowest of every few seconds.
	Cycles []*cycle.Cycle
	// Stuck is the latest report, or nil. On a live board, its cycle is still open.
	Stuck *cycle.Stuck
}

const (
	rankedFor   = 30 * time.Second
	boardCycles = 500
	boardSpans  = 50_000
)

// Header implements cycle.Output.
func (b *Board) Header(h *cycle.Header) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.older = NewTally(h, nil)
	return nil
}

// Cycle implements cycle.Output.
func (b *Board) Cycle(c *cycle.Cycle) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.older.Add(c); b.younger != nil {
		b.younger.Add(c)
	}
	if last := len(b.cycles) - 1; last >= 0 && b.cycles[last].Start.Truncate(SlowestOf).Equal(c.Start.Truncate(SlowestOf)) {
		switch longer := c.Duration > b.cycles[last].Duration; {
		case c.Verdict == "" && !longer:
			return nil
		case b.cycles[last].Verdict == "":
			b.remove(last)
		}
	}
	b.cycles, b.spans = append(b.cycles, c), b.spans+c.Root.Size()
	for len(b.cycles) > boardCycles || b.spans > boardSpans {
		if b.Live {
			b.remove(0)
		} else {
			b.remove(slices.Index(b.cycles, slices.MaxFunc(b.cycles, Longer)))
		}
	}
	return nil
}

func (b *Board) remove(i int) {
	b.spans -= b.cycles[i].Root.Size()
	b.cycles = slices.Delete(b.cycles, i, i+1)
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
	b.older.Summary = s
	if b.Live && len(b.pulse) == maxBeats {
		b.pulse = b.pulse[maxBeats/2:]
	}
	if b.pulse.add(s); !b.Live {
		return nil
	}
	if b.stuck != nil && s.Open < b.stuck.Age {
		b.stuck = nil
	}
	if b.younger != nil && s.Elapsed-b.younger.since.Elapsed >= rankedFor {
		b.older, b.younger = b.younger, nil
		b.older.Summary = s
	}
	if b.younger == nil && s.Elapsed >= rankedFor {
		b.younger = NewTally(b.older.Header, s)
	}
	return nil
}

// Snapshot returns nil before the header.
func (b *Board) Snapshot() *Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.older
	if t == nil {
		return nil
	}
	s := &Snapshot{Header: t.Header, Summary: t.Summary, Pulse: slices.Clip(b.pulse), Rankings: t.Rankings(), Cycles: slices.Clone(b.cycles), Stuck: b.stuck}
	if t.Summary != nil {
		s.Ranked = t.Summary.Elapsed
	}
	if t.since != nil {
		s.Ranked -= t.since.Elapsed
	}
	return s
}
