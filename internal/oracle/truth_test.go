package oracle

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// The truth is all that the scheduler did, whether or not a probe saw it.
type truth struct {
	// cycles are in the order of their starts.
	cycles []*trueCycle
	calls  int
	// attached is when the root was first armed, and detached when the tracer was last told what to arm.
	attached, detached bpf.Ktime
	// armings lists each change of the gate.
	armings []arming
}

// An arming is one change of the gate: its time, and how many tiers were armed from then on.
type arming struct {
	at    bpf.Ktime
	tiers cycle.Tier
}

func (t *truth) noteArming(before, now cycle.Arming, at bpf.Ktime) {
	t.detached = at
	if before == now {
		return
	}
	t.armings = append(t.armings, arming{at, now.Tiers()})
	if t.attached == 0 {
		t.attached = at
	}
}

// A trueCycle is one cycle, with the work that outlived it.
type trueCycle struct {
	root *call
	// tried holds the distinct requests, by name.
	tried            []string
	trials, rejected int
	// request and node name the cycle's placement. They are empty if it placed nothing.
	request, node string
	// binding is nil if there was none.
	binding *call
}

// A call is one call of a function, other than those that a walk makes for each node.
type call struct {
	*function
	name     string
	parent   *call
	children []*call
	// start and end are the times that the call's records have, or would have if it were probed.
	start, end bpf.Ktime
	// returned is when the function returned. A root's end is later than that if it has a follower.
	returned bpf.Ktime
	// startSeen and endSeen are set if those records were written.
	startSeen, endSeen bool
	// startLost is set for a root whose entry probe was armed, but whose entry record was lost.
	startLost bool
	// length is the call's duration without the probes' cost.
	length time.Duration
	verdict
	// walk has no route if the call visited no nodes.
	walk walk
}

// A verdict is how a call turned out.
type verdict struct {
	state string
	// reason is empty if the call has none of its own, or if nodes refused it.
	reason string
	failed bool
}

// each calls do for c, and for every call inside c.
func (c *call) each(do func(*call)) {
	do(c)
	for _, child := range c.children {
		child.each(do)
	}
}

// begin enters a call and notes it in the truth.
func (g *goroutine) begin(f *function, s *subject) *call {
	c := &call{function: f, name: s.fullName(), parent: g.open, length: -g.worked}
	if g.open != nil {
		g.open.children = append(g.open.children, c)
	}
	g.open = c
	g.truth.calls++
	lostBefore := g.kernel.counts.LostStarts
	c.start, c.startSeen = g.enter(f, s)
	c.startLost = !c.startSeen && g.kernel.counts.LostStarts > lostBefore
	return c
}

// end leaves the open call.
func (g *goroutine) end(o *outcome, v verdict) {
	c := g.open
	c.length += g.worked
	c.verdict = v
	c.end, c.endSeen = g.leave(c.function, o)
	c.returned = c.end
	g.open = c.parent
}

// mark makes a call that its profile shows with no length.
func (g *goroutine) mark(f *function, s *subject, v verdict) {
	c := g.begin(f, s)
	g.end(nil, v)
	c.end = c.start
}

// beginCycle enters the root.
func (g *goroutine) beginCycle(f *function, s *subject) *trueCycle {
	c := &trueCycle{}
	g.truth.cycles = append(g.truth.cycles, c)
	c.root = g.begin(f, s)
	return c
}
