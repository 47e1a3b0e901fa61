package analyze

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Why is an output that follows one name through an attachment.
type Why struct {
	cycle.Discard
	name     string
	sample   Sample
	answer   Answer
	attempts Timeline[Attempts]
	requests bounded[string, Request, *Request]
	// folded is set if a span stood for more names than it kept.
	folded bool
}

// An Answer says whether a name was tried, and what came of it.
type Answer struct {
	Name    string  `json:"name"`
	Target  string  `json:"target"`
	Outcome Outcome `json:"outcome"`
	// Levels are those of the spans that have the name.
	Levels []string `json:"levels,omitempty"`
	// Cycles counts all of them, and is nil without a summary. Examined counts those
	// in which the name could not have been missed, and Tried those that had it.
	Cycles   *uint64       `json:"cycles"`
	Examined uint64        `json:"examined"`
	Tried    uint64        `json:"tried"`
	Placed   uint64        `json:"placed"`
	Time     time.Duration `json:"timeNs"`
	// Attempts has one entry for each Step from Start.
	Start    cycle.Time    `json:"start"`
	Step     time.Duration `json:"stepNs"`
	Attempts []Attempts    `json:"attempts,omitempty"`
	// Requests begins with those that are not placed, the latest first.
	Requests []Request `json:"requests,omitempty"`
	// Gaps say why a name could have been missed, and Similar holds names like it.
	Gaps    []Gap    `json:"gaps,omitempty"`
	Similar []string `json:"similar,omitempty"`
}

// An Outcome is the short answer.
type Outcome string

// The outcomes. Only NeverTried says that the scheduler did not try it.
const (
	Tried      Outcome = "tried"
	NeverTried Outcome = "neverTried"
	NotSeen    Outcome = "notSeen"
)

// A Gap is a reason for which cycles were not examined.
type Gap string

// The gaps.
const (
	NotKept    Gap = "notKept"
	NotArmed   Gap = "notArmed"
	Folded     Gap = "folded"
	Unfinished Gap = "unfinished"
)

// Attempts counts the cycles that tried a name.
type Attempts uint64

// Merge adds those of another slot of time.
func (a Attempts) Merge(b Attempts) Attempts { return a + b }

// A Request is the latest attempt for one. If nothing below a name was tried, it is that name's.
type Request struct {
	cycle.Tags
	Cycle    uint64     `json:"cycle"`
	At       cycle.Time `json:"at"`
	Attempts uint64     `json:"attempts"`
	// Node is where it was placed.
	Node string `json:"node,omitempty"`
	// Nodes are from the latest attempt that saw any refuse it.
	Nodes []Nodes `json:"nodes,omitempty"`

	longest time.Duration
}

func (r *Request) weight() float64 { return float64(r.Cycle) }

// Nodes are those that refused a request for one reason.
type Nodes struct {
	Reason string   `json:"reason"`
	Count  int64    `json:"count"`
	Names  []string `json:"names,omitempty"`
	// Sampled is set if a window saw only some of them.
	Sampled bool `json:"sampled,omitempty"`
}

// NewWhy returns the output for a name.
func NewWhy(name string) *Why { return &Why{name: name} }

// Header implements cycle.Output.
func (w *Why) Header(h *cycle.Header) error {
	w.sample.Header, w.attempts = h, NewTimeline[Attempts](h.Start.Time, 250*time.Millisecond, 60)
	return nil
}

// Summary implements cycle.Output.
func (w *Why) Summary(s *cycle.Summary) error {
	w.sample.Summary = s
	w.attempts.At(s.Time.Time) // so that it reaches the end
	return nil
}

// Cycle implements cycle.Output.
func (w *Why) Cycle(c *cycle.Cycle) error {
	w.sample.Add(c)
	if !w.search(c, c.Root) {
		return nil
	}
	w.answer.Tried++
	*w.attempts.At(c.Start.Time)++
	for _, p := range c.Placements {
		if r := w.requests.entries[p.Request]; r != nil && r.Cycle == c.Number {
			r.Node, r.Nodes, w.answer.Placed = p.Node, nil, w.answer.Placed+1
		}
	}
	w.requests.trim()
	return nil
}

// search reports whether a tree has the name.
func (w *Why) search(c *cycle.Cycle, s *cycle.Span) (found bool) {
	if s.Name == "" && s.Count > int64(len(s.Names)) && len(s.Names) == cycle.SampleNames && s.Level != w.sample.Header.Levels.Node {
		w.folded = true
	}
	name := ""
	for _, n := range s.SomeNames() {
		if cycle.IsNamed(n, w.name) {
			name = n
		} else if w.answer.Tried == 0 && len(w.answer.Similar) < 5 && !slices.Contains(w.answer.Similar, n) && strings.Contains(strings.ToLower(n), strings.ToLower(w.name)) {
			w.answer.Similar = append(w.answer.Similar, n)
		}
	}
	if name != "" {
		if !slices.Contains(w.answer.Levels, s.Level) && len(w.answer.Levels) < maxLevels {
			w.answer.Levels = append(w.answer.Levels, s.Level)
		}
		// What lies below a span of several names may be another's.
		if s.Name == "" {
			w.answer.Time += s.Duration / time.Duration(s.Count)
			w.attempt(c, &cycle.Span{Tags: s.Tags}, name)
			return true
		}
		w.answer.Time += s.Duration
		w.below(c, s)
		return true
	}
	for _, child := range s.Children {
		found = w.search(c, child) || found
	}
	return found
}

// below notes the requests in a tree, or else the deepest refusals that give a
// reason. It reports whether there were any.
func (w *Why) below(c *cycle.Cycle, s *cycle.Span) (found bool) {
	switch s.Level {
	case w.sample.Header.Levels.Request:
		for _, name := range s.SomeNames() {
			w.attempt(c, s, name)
		}
		return true
	case w.sample.Header.Levels.Node:
		return false
	}
	for _, child := range s.Children {
		found = w.below(c, child) || found
	}
	if !found && s.Failed && s.Info != "" && s.Name != "" {
		w.attempt(c, s, s.Name)
		return true
	}
	return found
}

// attempt lets a success speak for a cycle, or else the span with the loudest voice.
func (w *Why) attempt(c *cycle.Cycle, s *cycle.Span, name string) {
	r := w.requests.at(name)
	if r.Attempts == 0 || c.Number != r.Cycle {
		if r.Attempts++; c.Number < r.Cycle { // the slowest of a period comes late
			return
		}
		r.Cycle, r.At, r.Node, r.longest = c.Number, c.Start, "", -1
	}
	length := voice(w.sample.Header, s)
	if !s.Failed && s.Ended == "" {
		length += 2 * firstVoice
	}
	if length <= r.longest || s.Ended != "" && r.State != "" {
		return
	}
	earlier := r.Info
	if r.longest, r.Tags, r.Name = length, s.Tags, name; s.Failed && s.Info != "" {
		r.Info = fuller(earlier, s.Info)
	}
	if nodes := w.refusals(s, nil); len(nodes) > 0 && s.Name != "" || !strings.HasPrefix(r.Info, generalOf(earlier)) {
		slices.SortStableFunc(nodes, func(a, b Nodes) int { return cmp.Compare(b.Count, a.Count) })
		r.Nodes = nodes
	}
}

// refusals groups the nodes in a tree by their reason. Those of a later phase, such as
// preemption's, would count again.
func (w *Why) refusals(s *cycle.Span, all []Nodes) []Nodes {
	for _, c := range s.Children {
		switch {
		case c.Level != w.sample.Header.Levels.Node:
			if len(all) == 0 {
				all = w.refusals(c, all)
			}
		case c.Failed:
			i := slices.IndexFunc(all, func(n Nodes) bool { return n.Reason == c.Info })
			if i < 0 {
				i, all = len(all), append(all, Nodes{Reason: c.Info, Names: c.SomeNames()})
			}
			all[i].Count, all[i].Sampled = all[i].Count+c.Count, all[i].Sampled || c.Sampled
		}
	}
	return all
}
