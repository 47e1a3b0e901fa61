package view

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A Tree is the output that draws each cycle.
type Tree struct {
	cycle.Discard
	out    *bufio.Writer
	screen Screen
}

// NewTree returns a tree output that buffers until Flush.
func NewTree(w io.Writer, s Screen) *Tree { return &Tree{out: bufio.NewWriter(w), screen: s} }

// Flush implements cycle.Output.
func (t *Tree) Flush() error { return t.out.Flush() }

// Cycle implements cycle.Output.
func (t *Tree) Cycle(c *cycle.Cycle) error {
	_, err := fmt.Fprintln(t.out, t.screen.cycle(c))
	return err
}

// cycle draws a headline, a line for each span, and the counters.
func (s Screen) cycle(c *cycle.Cycle) string {
	return s.wrap(s.headline(c), "  ") + "\n" + s.verdict("slow because: ", c.Verdict) +
		s.layOut(rowsOf(folded(c.Root))) + s.causes(&c.Diagnosis, c.Duration) + s.footer(c) + "\n"
}

// Async draws work that has outlived its cycle.
func (t *Tree) Async(a *cycle.Async) error {
	s := t.screen
	text := s.paint(bold, fmt.Sprintf("after cycle %d", a.Number))
	text += s.paint(faint, "  began "+words.Duration(a.Root.Offset)+" after its start") + "\n"
	text += s.layOut(rowsOf(folded(a.Root)))
	if !a.Complete {
		text += s.incomplete(a.LostEvents) + "\n"
	}
	_, err := fmt.Fprintln(t.out, text)
	return err
}

// folded returns a tree as it is drawn, with like siblings in one row.
func folded(root *cycle.Span) *cycle.Span { return cycle.Fold(root, standouts(root)) }

// standouts picks the spans that folding would hide: those that take a notable
// part of the cycle, and much longer than their like.
func standouts(root *cycle.Span) func(*cycle.Span) bool {
	apart := map[*cycle.Span]bool{}
	for parent := range root.All() {
		lengths := map[string][]time.Duration{}
		for _, c := range parent.Children {
			lengths[c.Title()] = append(lengths[c.Title()], c.Duration)
		}
		for _, l := range lengths {
			slices.Sort(l)
		}
		for _, c := range parent.Children {
			like := lengths[c.Title()]
			median := like[(len(like)-1)/2]
			apart[c] = c.Count == 1 && c.Duration >= root.Duration/10 && c.Duration > 3*median
		}
	}
	return func(s *cycle.Span) bool { return apart[s] }
}

// shownPlacements is how many placements a headline names.
const shownPlacements = 3

func (s Screen) headline(c *cycle.Cycle) string {
	parts := []string{s.paint(bold, fmt.Sprintf("cycle %d  %s", c.Number, length(c.Length())))}
	if state, colour := stateOf(c.Root); state != "" {
		parts = append(parts, s.paint(colour, state))
	}
	for i, p := range c.Placements {
		if i == shownPlacements {
			parts = append(parts, fmt.Sprintf("and %d more", len(c.Placements)-i))
			break
		}
		parts = append(parts, cycle.Printable(p.Request+" → "+p.Node))
	}
	return strings.Join(append(parts, s.paint(faint, c.Start.Format("15:04:05.000"))), "  ")
}

func (s Screen) footer(c *cycle.Cycle) string {
	value := func(name cycle.Counter) (cycle.Count, bool) {
		i := slices.IndexFunc(cycle.CounterTable[:], func(info cycle.CounterInfo) bool { return info.Name == name })
		return *cycle.CounterTable[i].In(&c.Counters), c.IsEstimate(name)
	}
	var parts []string
	for _, counter := range counterTexts(value) {
		parts = append(parts, counter.text)
	}
	switch {
	case c.Untimed != nil:
		parts = append(parts, "its start was not probed, so its length is an estimate"+s.hint(" (see --budget)"))
	case c.Detail == cycle.TierCycle && c.Root.Size() == 1:
		parts = append(parts, "its steps were not traced"+s.hint(" (see --budget, --detail)"))
	case c.Detail == cycle.TierCycle:
		parts = append(parts, "only some of its steps were traced")
	}
	parts = append(parts, "tracing cost "+words.Duration(c.Overhead))
	footer := "  " + s.paint(faint, s.wrap(strings.Join(parts, " · "), "  "))
	if !c.Complete {
		footer += "\n" + s.incomplete(c.LostEvents)
	}
	return footer
}

func (s Screen) incomplete(lost uint64) string {
	if lost > 0 {
		return "  " + s.paint(red, "incomplete: "+words.Plural(lost, "event")+" lost")
	}
	return "  " + s.paint(red, "incomplete: not all of it was seen")
}
