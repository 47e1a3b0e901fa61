package decode

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Build returns the cycle with its tree, which shares no memory with the decoder.
func (d *draft) Build() *cycle.Cycle {
	f, start := &d.figures, d.nodes[d.root].start
	c := &cycle.Cycle{
		Number: d.number, TraceID: traceID(d.dec.opts.Seed, d.number), Start: cycle.Time{Time: d.dec.opts.Wall(start)},
		Duration: f.Duration, Detail: f.Detail, Complete: f.Complete, LostEvents: d.lostEvents, Overhead: f.Overhead,
		Counters: f.Counters, Estimated: []cycle.Counter{},
	}
	if d.gap >= 0 {
		c.Gap = new(d.gap)
	}
	for _, name := range cycle.CounterNames {
		if f.IsEstimate(name) {
			c.Estimated = append(c.Estimated, name)
		}
	}
	for _, p := range d.placements {
		c.Placements = append(c.Placements, cycle.Placement{Scope: own(p.Scope), Request: own(p.Request), Node: own(p.Node)})
	}
	var whole bool
	c.Root, whole = cycle.Shrink(d.span(d.root, start), cycle.MaxSpans)
	c.Complete = c.Complete && whole
	return c
}

// traceID is a function of the number, so that work which outlives its cycle
// can join its trace.
func traceID(seed, number uint64) (id cycle.TraceID) {
	random := rand.NewPCG(seed, number)
	binary.BigEndian.PutUint64(id[:], random.Uint64())
	binary.BigEndian.PutUint64(id[8:], random.Uint64()|1) // all zeros is no id
	return id
}

// own copies text out of the arena. One string that is not UTF-8 would lose a
// whole OTLP request.
func own(text string) string { return strings.Clone(strings.ToValidUTF8(text, "\uFFFD")) }

func (d *draft) span(r ref, origin bpf.Ktime) *cycle.Span {
	n := &d.nodes[r]
	s := &cycle.Span{
		Tags:     cycle.Tags{Level: n.hook.Level, Phase: n.hook.Phase, State: own(n.state), Info: own(n.info)},
		Function: n.hook.Function, Offset: n.start.Sub(origin), Duration: n.total, Count: n.count,
		Sampled: n.hook.Tier > d.detail, Parallel: n.parallel, Failed: n.failed, Ended: n.ended, Children: []*cycle.Span{},
	}
	if n.count > 1 {
		s.Max, s.EndOffset = n.longest, n.end.Sub(origin)
	}
	if n.named == 1 && !n.unnamed {
		s.Name = own(n.names[0])
	} else {
		for _, name := range n.names[:n.named] {
			s.Names = append(s.Names, own(name))
		}
	}
	self, known := n.total, !n.holed
	for c := n.children.first; c != none; c = d.nodes[c].next {
		child := d.span(c, origin)
		s.Children = append(s.Children, child)
		self, known = self-child.Duration, known && !child.Sampled
	}
	if known {
		s.Self = new(max(self, time.Duration(0)))
	}
	return s
}
