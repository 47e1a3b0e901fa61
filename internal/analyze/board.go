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

	mu     sync.Mutex
	report Report
	// recentTrend and recentBacklog are kept only while live. The report's lose their detail as they grow.
	recentTrend   Trend
	recentBacklog BacklogTrend

	cycles  []*cycle.Cycle
	spans   int
	stuck   *cycle.Stuck
	listing *cycle.Listing
	ended   []*cycle.Wait
}

// A Snapshot is a board at one moment. It never changes.
type Snapshot struct {
	// The Assessment is of all the time since the attach, but for the period of its breakdown.
	*Assessment
	// Ranked is the time that the breakdown covers, up to the summary.
	Ranked time.Duration
	// On a live board, these two cover only the latest minutes, second by second.
	FineTrend   Trend
	FineBacklog BacklogTrend
	// SlowCycles also holds the slowest of every few seconds.
	SlowCycles []*cycle.Cycle
	// Stuck is the latest report, or nil. On a live board, its cycle is still open.
	Stuck *cycle.Stuck
	// Listing is the latest, or nil. Ended holds kept waits that are over, in the order of their ends.
	Listing *cycle.Listing
	Ended   []*cycle.Wait
}

const (
	boardCycles = 500
	boardSpans  = 50_000
	boardWaits  = 500
)

// Header implements cycle.Output.
func (b *Board) Header(h *cycle.Header) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.report.Live = b.Live
	return b.report.Header(h)
}

// Cycle implements cycle.Output.
func (b *Board) Cycle(c *cycle.Cycle) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.addCycle(c)
	return b.report.Cycle(c)
}

func (b *Board) addCycle(c *cycle.Cycle) {
	if last := len(b.cycles) - 1; last >= 0 && inOnePeriod(b.cycles[last], c) {
		previous := b.cycles[last]
		if c.Verdict == "" && c.Duration <= previous.Duration {
			return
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
	return b.report.Async(a)
}

// Stuck implements cycle.Output.
func (b *Board) Stuck(s *cycle.Stuck) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stuck = s
	return b.report.Stuck(s)
}

// Overdue implements cycle.Output.
func (b *Board) Overdue(open *cycle.OpenBindings) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.report.Overdue(open)
}

// Listing implements cycle.Output.
func (b *Board) Listing(l *cycle.Listing) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listing = l
	return nil
}

// Wait implements cycle.Output.
func (b *Board) Wait(w *cycle.Wait) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = append(b.ended, w)
	if len(b.ended) <= boardWaits {
		return nil
	}
	drop := 0
	if !b.Live {
		drop = slices.Index(b.ended, slices.MaxFunc(b.ended, cycle.LongerWait))
	}
	b.ended = slices.Delete(b.ended, drop, drop+1)
	return nil
}

// Summary implements cycle.Output.
func (b *Board) Summary(s *cycle.Summary) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Live {
		b.addRecent(s)
		if b.stuck != nil && s.Open < b.stuck.Age {
			b.stuck = nil
		}
	}
	return b.report.Summary(s)
}

// addRecent forgets the oldest points before a series is so full that it would merge them.
func (b *Board) addRecent(s *cycle.Summary) {
	if len(b.recentTrend) == maxPeriods {
		b.recentTrend = b.recentTrend[maxPeriods/2:]
	}
	b.recentTrend.add(s)
	if len(b.recentBacklog) > maxBacklogPoints/2 {
		b.recentBacklog = slices.Clone(b.recentBacklog[maxBacklogPoints/4:])
	}
	b.recentBacklog.add(s)
}

// Snapshot returns nil before the header.
func (b *Board) Snapshot() *Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.report.header == nil {
		return nil
	}
	s := &Snapshot{
		Assessment: b.report.Assess(),
		SlowCycles: slices.Clone(b.cycles), Stuck: b.stuck, Listing: b.listing, Ended: slices.Clone(b.ended),
	}
	s.FineTrend, s.FineBacklog = s.Trend, s.Backlog
	if b.Live {
		s.FineTrend, s.FineBacklog = b.recentTrend, b.recentBacklog
	}
	// The report goes on, and rearranges its own list.
	s.Slowest = slices.Clone(s.Slowest)
	if s.Summary != nil {
		s.Ranked = s.Summary.Elapsed - s.Breakdown.Since
	}
	return s
}

// AnswerFor tells the wait of one request of the listing, or one that has ended. The board has
// only some of the cycles, so the answer says nothing of how often the request was tried.
func (s *Snapshot) AnswerFor(w *cycle.Wait) *Answer {
	// The methods of a Why never fail.
	why := &Why{name: w.Title(), attachGaps: cycle.NotKept}
	_ = why.Header(s.Header)
	if s.Listing == nil || !slices.Contains(s.Listing.Requests, w) {
		_ = why.Wait(w)
		return why.Answer()
	}
	for _, c := range s.SlowCycles {
		_ = why.Cycle(c)
	}
	_ = why.Listing(s.Listing)
	if s.Summary != nil {
		_ = why.Summary(s.Summary)
	}
	return why.Answer()
}
