package interpret

import (
	"cmp"
	"math"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// Limits on what one cycle may try and place.
const (
	maxTried       = 1 << 20
	maxPlaced      = 1 << 16
	maxPlacedBytes = 8 << 20
)

// counterTiers holds the tier that each counter needs armed for a whole cycle.
// It is NumTiers if the plan cannot give the counter.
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
	walksAll := slices.ContainsFunc(p.Profile.Spans, func(s profile.Span) bool { return s.Walks == profile.WalkAll })
	estimable := p.Measures.Trials && (counted || !walksAll || p.Measures.Offers)
	return counterTiers{
		counted:   counted,
		tried:     deepest(p.Measures.Tried, func(s *profile.Span) bool { return s.Tries != nil }),
		placed:    deepest(p.Measures.Placed, func(s *profile.Span) bool { return s.Places != nil }),
		trials:    deepest(p.Measures.Trials, func(s *profile.Span) bool { return s.Trial }),
		estimates: deepest(estimable, func(s *profile.Span) bool { return s.Counts() || s.Walks != "" && !counted }),
	}
}

// A trialCount is some checks of a request against a node, and those of them that failed.
type trialCount struct{ all, rejected int64 }

// cycleCounters holds a cycle's counters while they grow.
type cycleCounters struct {
	counterValues
	// tried holds the requests' addresses, of which the first distinct are sorted.
	tried      []int64
	placements []cycle.Placement
	// placedText holds the texts of the placements.
	placedText []byte
}

type counterValues struct {
	distinct   int
	seenTrials trialCount
	// These are estimates of the trials that were not seen.
	unseenTrials, unseenRejections float64
	// unknown says which counters are not known, because a value could not be read.
	unknown struct{ tried, placed, trials, rejections, estimates bool }
}

func (t *cycleCounters) resetCounters() {
	*t = cycleCounters{tried: t.tried[:0], placements: t.placements[:0], placedText: t.placedText[:0]}
}

// count adds a call that is ending to the counters.
func (t *tree) count(f *frame, v *callResult) {
	hook, main := f.Hook, t.main
	waits := !isExempt(f.Call)
	if hook.Tries != plan.NoSlot && waits {
		main.countRequest(f)
	}
	offersToParent := hook.Offers != plan.NoSlot && hook.Walks == ""
	if offersToParent && f.parent != nil && f.Has(hook.Offers) {
		f.parent.offer = offerOf(f.Call)
	}
	if hook.PlacedRequest != plan.NoSlot && waits && v.result != cycle.Failed {
		main.countPlacement(f)
	}
	// A fallback counts as a trial only when settleFallback keeps it.
	isTrial := hook.Trial && hook.Shape != profile.Fallback && !v.drop
	if isTrial && f.Ended == "" && f.parent != nil {
		main.countTrial(f.parent, f.counting, v)
	}
	switch {
	case hook.Counts:
		main.takeCounts(f, v)
	case hook.Walks != "" && f.Ended == "" && !t.in.needs.counted:
		main.estimateWalk(f, v)
	}
	if hook.Walks == profile.WalkAll && f.Ended == "" {
		t.in.wanted.endWalk(f, v, &main.walks)
	}
}

func (t *tree) countRequest(f *frame) {
	request, ok := f.Identity(f.Hook.Tries)
	if !ok {
		t.unknown.tried = t.unknown.tried || f.Value(f.Hook.Tries).Unreadable
		return
	}
	if n := len(t.tried); n > 0 && t.tried[n-1] == request {
		return
	}
	if len(t.tried) >= 2*t.distinct+1024 {
		t.dedupe()
	}
	if t.distinct >= maxTried {
		t.unknown.tried = true
		return
	}
	t.tried = append(t.tried, request)
}

func (t *cycleCounters) dedupe() {
	slices.Sort(t.tried)
	t.tried = slices.Compact(t.tried)
	t.distinct = len(t.tried)
}

func (t *tree) countPlacement(f *frame) {
	if !f.Has(f.Hook.PlacedRequest) {
		return
	}
	request, node := f.Value(f.Hook.PlacedRequest), f.Value(f.Hook.PlacedNode)
	switch {
	case node.Unreadable:
		t.unknown.placed = true
	case node.Text == "":
	case len(t.placements) == maxPlaced || len(t.placedText) > maxPlacedBytes:
		t.cut = true
	default:
		t.placements = append(t.placements, cycle.Placement{
			Scope:   t.keepPlaced(f.Text(f.Hook.Name)),
			Request: t.keepPlaced(request.Text),
			Node:    t.keepPlaced(node.Text),
		})
	}
}

// keepPlaced returns a copy of a text that is valid until the cycle has ended.
func (t *cycleCounters) keepPlaced(text string) string {
	start := len(t.placedText)
	t.placedText = append(t.placedText, text...)
	return stringView(t.placedText[start:])
}

func (t *tree) countTrial(walk *frame, counting bool, v *callResult) {
	var rejected int64
	if v.result == cycle.Failed {
		rejected = 1
	}
	unread := v.result == cycle.ResultUnknown
	if !v.mayBeDropped {
		walk.trials.all++
		walk.trials.rejected += rejected
	}
	switch {
	case unread:
		walk.unreadTrials = true
	case rejected == 1:
		walk.addReason(v.info, 1)
	}
	if !counting && t.in.needs.counted {
		return
	}
	t.seenTrials.all++
	t.seenTrials.rejected += rejected
	t.unknown.trials = t.unknown.trials || v.mayBeDropped
	t.unknown.rejections = t.unknown.rejections || unread
}

// estimateWalk accounts for the trials of a walk that were not seen.
func (t *tree) estimateWalk(f *frame, v *callResult) {
	model := &t.in.walkModel
	offered := max(f.offer.count-f.withheld, 0)
	allRefused := v.result == cycle.Failed || v.walk != nil
	doubtful := v.result == cycle.ResultUnknown || f.offer.unreadable
	if f.Traced >= t.in.needs.trials {
		if f.Hook.Walks == profile.WalkAll && !doubtful {
			model.Learn(offered, f.trials.all, allRefused)
		}
		return
	}
	t.unknown.estimates = t.unknown.estimates || doubtful
	trials := 1.0
	if f.Hook.Walks == profile.WalkAll {
		trials = model.Trials(offered, allRefused)
	}
	unseen := max(trials-float64(f.trials.all), 0)
	t.unseenTrials += unseen
	fitWasSeen := f.trials.all > f.trials.rejected
	if !allRefused && !fitWasSeen {
		unseen = max(unseen-1, 0)
	}
	t.unseenRejections += unseen
}

// takeCounts makes up the trials that were seen in a call to the scheduler's own
// counts. Those are estimates too, since parallel workers try a few more than are needed.
func (t *tree) takeCounts(f *frame, v *callResult) {
	switch {
	case f.Traced >= t.in.needs.trials && f.Ended == "":
	case !v.counted:
		t.unknown.estimates = true
	default:
		t.unseenTrials += float64(max(v.fit+v.refused-(t.seenTrials.all-f.before.all), 0))
		t.unseenRejections += float64(max(v.refused-(t.seenTrials.rejected-f.before.rejected), 0))
	}
}

// nodesUsed counts the distinct nodes of the placements. It sorts the placements by node.
func (t *cycleCounters) nodesUsed() (n int64) {
	slices.SortStableFunc(t.placements, func(a, b cycle.Placement) int { return cmp.Compare(a.Node, b.Node) })
	for i, p := range t.placements {
		if i == 0 || p.Node != t.placements[i-1].Node {
			n++
		}
	}
	return n
}

// trialCounters are the counters that may be estimates.
var trialCounters = []cycle.Counter{cycle.NodeTrials, cycle.NodesRejected}

// counters returns those that a complete cycle of some detail has, and which of them are estimates.
func (t *tree) counters(detail cycle.Tier) (c cycle.Counters, estimated []cycle.Counter) {
	needs := &t.in.needs
	if detail >= needs.tried && !t.unknown.tried {
		t.dedupe()
		c.RequestsTried = cycle.Counted(int64(t.distinct))
	}
	if detail >= needs.placed && !t.unknown.placed {
		c.RequestsPlaced = cycle.Counted(int64(len(t.placements)))
		c.NodesUsed = cycle.Counted(t.nodesUsed())
	}
	isExact := detail >= needs.trials
	canEstimate := detail >= needs.estimates && !t.unknown.estimates
	if t.unknown.trials || !isExact && !canEstimate {
		return c, nil
	}
	c.NodeTrials = cycle.Counted(t.seenTrials.all + int64(math.Round(t.unseenTrials)))
	estimated = trialCounters[:1]
	if !t.unknown.rejections {
		c.NodesRejected = cycle.Counted(t.seenTrials.rejected + int64(math.Round(t.unseenRejections)))
		estimated = trialCounters
	}
	if isExact {
		return c, nil
	}
	return c, estimated
}
