// Package api serves what the agent has seen lately, over HTTP.
package api

import (
	"slices"
	"sync"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// A Memory holds the recent results of all attachments, within bounds.
type Memory struct {
	mu       sync.Mutex
	targets  []*target
	failures []failure
	cycles   []kept
	// weight is the spans and frames of the cycles.
	weight int
}

const (
	maxCycles = 1000
	maxWeight = 50_000
	// maxEnded is how many attachments are remembered past their end, and how many failures.
	maxEnded = 8
	// maxSummaries is ten minutes of them.
	maxSummaries = 60
)

type kept struct {
	target *target
	*cycle.Cycle
}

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
	memory *Memory
	remembered

	// latest has a lock of its own, which no request holds for long.
	latestMu sync.Mutex
	latest   *cycle.Figures
}

type remembered struct {
	header    *cycle.Header
	summaries []*cycle.Summary
	stuck     *cycle.Stuck
	// forgot is set once one of its cycles has been.
	forgot bool
}

func (r *remembered) summary() *cycle.Summary {
	if len(r.summaries) == 0 {
		return nil
	}
	return r.summaries[len(r.summaries)-1]
}

func (r *remembered) ended() bool { return r.summary() != nil && r.summary().Final }

// Attachment returns the output for another.
func (m *Memory) Attachment() cycle.Output { return &target{memory: m} }

// Failed remembers a scheduler that could not be traced.
func (m *Memory) Failed(pid int, path string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forgive(pid)
	m.failures = append(m.failures[max(len(m.failures)+1-maxEnded, 0):], failure{pid, path, cycle.Time{Time: time.Now()}, err.Error(), diag.FixOf(err)})
}

func (m *Memory) forgive(pid int) {
	m.failures = slices.DeleteFunc(m.failures, func(f failure) bool { return f.PID == pid })
}

func (t *target) locked(change func(*Memory)) error {
	t.memory.mu.Lock()
	defer t.memory.mu.Unlock()
	change(t.memory)
	return nil
}

func (t *target) Header(h *cycle.Header) error {
	return t.locked(func(m *Memory) {
		m.forgive(h.Process.PID)
		t.header, m.targets = h, append(m.targets, t)
	})
}

func weightOf(c *cycle.Cycle) int {
	n := c.Root.Size() + len(c.Placements)
	for _, s := range c.Stacks {
		n += len(s.Frames)
	}
	return n
}

func (t *target) Cycle(c *cycle.Cycle) error {
	return t.locked(func(m *Memory) {
		m.cycles, m.weight = append(m.cycles, kept{t, c}), m.weight+weightOf(c)
		for len(m.cycles) > maxCycles || m.weight > maxWeight {
			m.weight, m.cycles[0].target.forgot = m.weight-weightOf(m.cycles[0].Cycle), true
			m.cycles[0], m.cycles = kept{}, m.cycles[1:]
		}
		if s := t.stuck; s != nil && (s.Number == nil || *s.Number <= c.Number) && c.Start.Add(c.Duration).After(s.Start.Time) {
			t.stuck = nil
		}
	})
}

func (t *target) Stuck(s *cycle.Stuck) error { return t.locked(func(*Memory) { t.stuck = s }) }

func (t *target) Summary(s *cycle.Summary) error {
	return t.locked(func(m *Memory) {
		t.summaries = append(t.summaries[max(len(t.summaries)+1-maxSummaries, 0):], s)
		if t.stuck != nil && s.Open < t.stuck.Age && !s.Final {
			t.stuck = nil
		}
		if ended := slices.DeleteFunc(slices.Clone(m.targets), func(t *target) bool { return !t.ended() }); len(ended) > maxEnded {
			m.forget(ended[0])
		}
	})
}

func (m *Memory) forget(old *target) {
	m.targets = slices.DeleteFunc(m.targets, func(t *target) bool { return t == old })
	m.cycles = slices.DeleteFunc(m.cycles, func(k kept) bool {
		if k.target == old {
			m.weight -= weightOf(k.Cycle)
		}
		return k.target == old
	})
}

func (*target) ObserveCall(cycle.KindID, time.Duration, bool) {}

func (*target) ObserveLoss(uint64) {}

// ObserveCycle keeps the latest that measured its counters, or the latest while none has.
func (t *target) ObserveCycle(f *cycle.Figures) {
	t.latestMu.Lock()
	defer t.latestMu.Unlock()
	if t.latest == nil {
		t.latest = &cycle.Figures{}
	}
	if f.Counters != (cycle.Counters{}) || t.latest.Counters == (cycle.Counters{}) {
		*t.latest = *f
	}
}

// An attachment is a copy of what is remembered of one attachment.
type attachment struct {
	remembered
	cycles []*cycle.Cycle
	latest *cycle.Figures
}

// recall returns the attachments, the oldest first.
func (m *Memory) recall() (all []attachment, failures []failure) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.targets {
		a := attachment{remembered: t.remembered}
		for _, k := range m.cycles {
			if k.target == t {
				a.cycles = append(a.cycles, k.Cycle)
			}
		}
		t.latestMu.Lock()
		if t.latest != nil {
			a.latest = new(*t.latest)
		}
		t.latestMu.Unlock()
		all = append(all, a)
	}
	return all, append([]failure{}, m.failures...)
}
