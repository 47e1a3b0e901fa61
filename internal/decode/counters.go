package decode

import (
	"cmp"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// Limits on what one cycle may try and place.
const (
	maxTried  = 1 << 20
	maxPlaced = 1 << 16
)

// counterTiers holds the tier that each counter needs armed for a whole cycle;
// NumTiers if the plan cannot give it.
type counterTiers struct {
	tried, placed, trials, estimates cycle.Tier
	// counted is set if the scheduler's own counts give the estimates. A trial
	// outside the calls that they cover is then a simulation, and does not count.
	counted bool
}

func tiersOfCounters(p *plan.Plan) counterTiers {
	deepest := func(measured bool, feeds func(*profile.Span) bool) cycle.Tier {
		tier, found := cycle.TierCycle, false
		for i := range p.Profile.Spans {
			if s := &p.Profile.Spans[i]; feeds(s) {
				tier, found = max(tier, s.Tier), true
			}
		}
		if !measured || !found {
			return cycle.NumTiers
		}
		return tier
	}
	counted := slices.ContainsFunc(p.Profile.Spans, func(s profile.Span) bool { return s.Counts() })
	return counterTiers{
		counted:   counted,
		tried:     deepest(p.Measures.Tried, func(s *profile.Span) bool { return s.Tries != nil }),
		placed:    deepest(p.Measures.Placed, func(s *profile.Span) bool { return s.Places != nil }),
		trials:    deepest(p.Measures.Trials, func(s *profile.Span) bool { return s.Trial }),
		estimates: deepest(p.Measures.Trials, func(s *profile.Span) bool { return s.Counts() || s.Walks != "" && !counted }),
	}
}

// A tally holds a cycle's counters while they grow.
type tally struct {
	// tried holds the requests' addresses; the first distinct are sorted.
	tried      []int64
	distinct   int
	placements []cycle.Placement
	// trials and rejections were seen; the unseen ones are estimates.
	trials, rejections             int64
	unseenTrials, unseenRejections float64
	// uncounted is set if some trials can be neither seen nor estimated.
	uncounted bool
	matched   bool
}

func (t *tally) cleared() tally { return tally{tried: t.tried[:0], placements: t.placements[:0]} }

// count adds a call that is ending to the counters.
func (d *draft) count(f, parent *frame, v *verdict, ended cycle.Ending) {
	h := f.hook
	if request, ok := f.identity(h.Tries); ok {
		d.try(request)
	}
	if n, ok := f.number(h.Offers); ok && parent != nil && h.Walks == "" {
		parent.offer = offer{n, h}
	}
	if f.has(h.PlacedRequest) && f.text(h.PlacedNode) != "" {
		d.place(cycle.Placement{Scope: f.text(h.Name), Request: f.text(h.PlacedRequest), Node: f.text(h.PlacedNode)})
	}
	if h.Trial && !v.drop && ended == "" && parent != nil {
		var rejected int64
		if v.failed {
			rejected = 1
		}
		parent.trials, parent.rejections = parent.trials+1, parent.rejections+rejected
		if f.counting || !d.dec.needs.counted {
			d.trials, d.rejections = d.trials+1, d.rejections+rejected
		}
	}
	switch {
	case h.Counts:
		d.takeCounts(f, v, ended == "")
	case h.Walks != "" && ended == "" && !d.dec.needs.counted:
		d.estimateWalk(f, v)
	}
}

func (d *draft) try(request int64) {
	if n := len(d.tried); n > 0 && d.tried[n-1] == request {
		return
	}
	if len(d.tried) >= 2*d.distinct+1024 {
		d.dedupe()
	}
	if d.distinct >= maxTried {
		d.damaged = true
		return
	}
	d.tried = append(d.tried, request)
}

func (t *tally) dedupe() {
	slices.Sort(t.tried)
	t.tried = slices.Compact(t.tried)
	t.distinct = len(t.tried)
}

func (d *draft) place(p cycle.Placement) {
	if len(d.placements) == maxPlaced {
		d.damaged = true
		return
	}
	d.placements, d.pinned = append(d.placements, p), len(d.text)
}

// nodesUsed leaves the placements in order of node.
func (t *tally) nodesUsed() (n int64) {
	slices.SortStableFunc(t.placements, func(a, b cycle.Placement) int { return cmp.Compare(a.Node, b.Node) })
	for i, p := range t.placements {
		if i == 0 || p.Node != t.placements[i-1].Node {
			n++
		}
	}
	return n
}

func (d *draft) complete() bool {
	ended := d.nodes[d.root].ended
	return !d.damaged && (ended == "" || ended == cycle.Unwound)
}

// conclude works out the figures of a cycle whose root has closed.
func (d *draft) conclude() {
	root, needs := &d.nodes[d.root], d.dec.needs
	f := &d.figures
	*f = cycle.Figures{
		Number: d.number, Duration: root.total, Overhead: d.dec.Cost.Of(d.emulated, d.stepped), Detail: d.detail, Matched: d.matched,
		Complete: d.complete(), Returned: root.ended == "",
	}
	if !f.Complete {
		return
	}
	if d.detail >= needs.tried {
		d.dedupe()
		f.Counters.RequestsTried = cycle.Counted(int64(d.distinct))
	}
	if d.detail >= needs.placed {
		f.Counters.RequestsPlaced, f.Counters.NodesUsed = cycle.Counted(int64(len(d.placements))), cycle.Counted(d.nodesUsed())
	}
	if f.Estimated = d.detail < needs.trials && d.detail >= needs.estimates && !d.uncounted; f.Estimated || d.detail >= needs.trials {
		f.Counters.NodeTrials = cycle.Counted(d.trials + int64(d.unseenTrials+0.5))
		f.Counters.NodesRejected = cycle.Counted(d.rejections + int64(d.unseenRejections+0.5))
	}
}

// Figures returns what is known of the cycle without its tree.
func (d *draft) Figures() *cycle.Figures { return &d.figures }
