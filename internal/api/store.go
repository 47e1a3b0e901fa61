// Package api serves what the agent has seen lately, over HTTP.
package api

import (
	"slices"
	"sync"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// A Store holds the recent results of all attachments, within bounds.
type Store struct {
	mu       sync.Mutex
	targets  []*target
	failures []failure
	cycles   []keptCycle
	// weight counts the spans, placements and stack frames of the cycles.
	weight int
}

const (
	maxCycles = 1000
	maxWeight = 50_000
	// maxEnded is how many attachments are remembered past their end, and how many failures.
	maxEnded = 8
	// maxSummaries covers ten minutes.
	maxSummaries = 60
	// maxNames is how many names of a ranking are remembered.
	maxNames = 50
	// maxWaits is how many kept waits are remembered.
	maxWaits = 200
	// maxPending is how many requests of a listing are remembered.
	maxPending = 2000
)

type keptCycle struct {
	target *target
	*cycle.Cycle
}

// A failure is a scheduler that could not be traced.
type failure struct {
	PID   int        `json:"pid"`
	Path  string     `json:"path"`
	Time  cycle.Time `json:"time"`
	Error string     `json:"error"`
	Fix   string     `json:"fix,omitempty"`
}

// A target is the output of one attachment, and its observer.
type target struct {
	cycle.Discard
	store *Store
	state

	// latest has a lock of its own, which no request holds for long.
	latestMu sync.Mutex
	latest   *cycle.Stats
}

// A state is what is remembered of an attachment besides its cycles. None of its parts changes in place.
type state struct {
	header *cycle.Header
	// Only the last of the summaries has a breakdown.
	summaries []*cycle.Summary
	stuck     *cycle.Stuck
	// listing is the latest, and waits are the latest that were kept.
	listing *cycle.Listing
	waits   []*cycle.Wait
}

func (s *state) summary() *cycle.Summary {
	if len(s.summaries) == 0 {
		return nil
	}
	return s.summaries[len(s.summaries)-1]
}

func (s *state) ended() bool { return s.summary() != nil && s.summary().Final }

// Attachment returns the output for one more attachment. It is a cycle.Observer too.
func (store *Store) Attachment() cycle.Output { return &target{store: store} }

// Failed remembers a scheduler that could not be traced.
func (store *Store) Failed(pid int, path string, err error) {
	store.mu.Lock()
	defer store.mu.Unlock()
	store.forgetFailure(pid)
	f := failure{PID: pid, Path: path, Time: cycle.Time{Time: time.Now()}, Error: err.Error(), Fix: diag.FixOf(err)}
	store.failures = append(store.failures[max(len(store.failures)+1-maxEnded, 0):], f)
}

func (store *Store) forgetFailure(pid int) {
	store.failures = slices.DeleteFunc(store.failures, func(f failure) bool { return f.PID == pid })
}

func (t *target) locked(change func(*Store)) error {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	change(t.store)
	return nil
}

func (t *target) Header(h *cycle.Header) error {
	return t.locked(func(store *Store) {
		store.forgetFailure(h.Process.PID)
		t.header = h
		store.targets = append(store.targets, t)
	})
}

func weightOf(c *cycle.Cycle) int {
	n := c.Root.Size() + len(c.Placements)
	for _, s := range c.Stacks {
		n += len(s.Frames)
		for _, h := range s.HeldBy {
			n += len(h.Frames)
		}
	}
	return n
}

func (t *target) Cycle(c *cycle.Cycle) error {
	return t.locked(func(store *Store) {
		store.cycles = append(store.cycles, keptCycle{t, c})
		store.weight += weightOf(c)
		for len(store.cycles) > maxCycles || store.weight > maxWeight {
			store.weight -= weightOf(store.cycles[0].Cycle)
			store.cycles[0] = keptCycle{}
			store.cycles = store.cycles[1:]
		}
		if t.stuck != nil && isOver(t.stuck, c) {
			t.stuck = nil
		}
	})
}

// isOver reports whether a cycle that has ended is the stuck one, or a later one.
func isOver(s *cycle.Stuck, c *cycle.Cycle) bool {
	notEarlier := s.Number == nil || *s.Number <= c.Number
	return notEarlier && c.Start.Add(c.Duration).After(s.Start.Time)
}

func (t *target) Stuck(s *cycle.Stuck) error { return t.locked(func(*Store) { t.stuck = s }) }

func (t *target) Wait(w *cycle.Wait) error {
	return t.locked(func(*Store) {
		t.waits = append(slices.Clone(t.waits[max(len(t.waits)+1-maxWaits, 0):]), w)
	})
}

func (t *target) Listing(l *cycle.Listing) error {
	if len(l.Requests) > maxPending {
		l = new(*l)
		l.Requests = slices.Clone(l.Requests[:maxPending])
		l.Gaps |= cycle.Folded
	}
	return t.locked(func(*Store) { t.listing = l })
}

func (t *target) Summary(s *cycle.Summary) error {
	return t.locked(func(store *Store) {
		earlier := slices.Clone(t.summaries[max(len(t.summaries)+1-maxSummaries, 0):])
		if last := len(earlier) - 1; last >= 0 {
			earlier[last] = new(*earlier[last])
			earlier[last].Breakdown, earlier[last].Samples = nil, nil
		}
		t.summaries = append(earlier, withFewNames(s))
		if t.stuck != nil && s.Open < t.stuck.Age && !s.Final {
			t.stuck = nil
		}
		ended := slices.DeleteFunc(slices.Clone(store.targets), func(t *target) bool { return !t.ended() })
		if len(ended) > maxEnded {
			store.forget(ended[0])
		}
	})
}

// withFewNames shortens the rankings of a final summary, which have every name.
func withFewNames(s *cycle.Summary) *cycle.Summary {
	if s.Breakdown == nil {
		return s
	}
	short := new(*s)
	short.Breakdown = new(*s.Breakdown)
	short.Breakdown.Rankings = slices.Clone(s.Breakdown.Rankings)
	for i := range short.Breakdown.Rankings {
		if r := &short.Breakdown.Rankings[i]; len(r.Consumers) > maxNames {
			r.Consumers = slices.Clone(r.Consumers[:maxNames])
		}
	}
	return short
}

func (store *Store) forget(old *target) {
	for _, k := range store.cycles {
		if k.target == old {
			store.weight -= weightOf(k.Cycle)
		}
	}
	store.targets = slices.DeleteFunc(store.targets, func(t *target) bool { return t == old })
	store.cycles = slices.DeleteFunc(store.cycles, func(k keptCycle) bool { return k.target == old })
}

func (*target) ObserveCall(*cycle.Call) {}
func (*target) ObserveDrop(uint64)      {}
func (*target) ObserveLoss(uint64)      {}

// ObserveCycle keeps the latest cycle that measured its counters, or the latest while none has.
func (t *target) ObserveCycle(s *cycle.Stats) {
	t.latestMu.Lock()
	defer t.latestMu.Unlock()
	if t.latest == nil {
		t.latest = &cycle.Stats{}
	}
	var unmeasured cycle.Counters
	if s.Counters != unmeasured || t.latest.Counters == unmeasured {
		// The caller will use its slices again.
		estimated := append(t.latest.Estimated[:0], s.Estimated...)
		*t.latest = cycle.Stats{Number: s.Number, Counters: s.Counters, Estimated: estimated}
	}
}

// An attachment is a copy of what is remembered of one.
type attachment struct {
	state
	cycles []*cycle.Cycle
	// latest has only a cycle's number and counters. It is nil before the first cycle.
	latest *cycle.Stats
}

// snapshot returns the attachments, the oldest first.
func (store *Store) snapshot() (all []attachment, failures []failure) {
	store.mu.Lock()
	defer store.mu.Unlock()
	for _, t := range store.targets {
		a := attachment{state: t.state}
		for _, k := range store.cycles {
			if k.target == t {
				a.cycles = append(a.cycles, k.Cycle)
			}
		}
		t.latestMu.Lock()
		if t.latest != nil {
			a.latest = new(*t.latest)
			a.latest.Estimated = slices.Clone(t.latest.Estimated)
		}
		t.latestMu.Unlock()
		all = append(all, a)
	}
	return all, append([]failure{}, store.failures...)
}
