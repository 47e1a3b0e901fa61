package budget

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	us = time.Microsecond
	ms = time.Millisecond

	tick    = 20 * us
	hitCost = 1500 * time.Nanosecond
	// A reader that is woken takes so long to act, and probes so long to go.
	wakeLag, detachLag = 100 * us, 400 * us
)

// A load is cycles of one kind, with a rest after each.
type load struct {
	work, rest           time.Duration
	objectHits, nodeHits float64
	// walks is how many requests each cycle tries on every node in vain.
	walks int
}

var (
	idle      = load{work: 20 * us, rest: 100 * ms, objectHits: 6}
	steady    = load{work: 80 * us, rest: 20 * us, objectHits: 26, nodeHits: 6}
	frantic   = load{work: 20 * us, rest: 0, objectHits: 6}
	small     = load{work: 1200 * us, rest: 100 * ms, objectHits: 150, nodeHits: 10_000, walks: 20}
	fruitless = load{work: 60 * ms, rest: 100 * ms, objectHits: 150, nodeHits: 300_000, walks: 20}
	crowded   = load{work: 60 * ms, rest: 100 * ms, objectHits: 30_000}
	// zoned has one request, which 1,000 nodes refuse ten times a second.
	zoned = load{work: 600 * us, rest: 100 * ms, objectHits: 40, nodeHits: 6_000, walks: 1}
	// tenHertz is too costly for its names to be read in every cycle.
	tenHertz = load{work: 2 * ms, rest: 98 * ms, objectHits: 250}
)

// A world is a scheduler and a kernel, as far as a policy can tell.
type world struct {
	policy *Policy
	Reading

	order       Order
	due, goneAt time.Duration
	placed      cycle.Tier // tiers whose breakpoints are in place, armed or not
	wakeAt      time.Duration
	done, rest  time.Duration // of the present cycle
	whole       cycle.Tier
	// glimpsed and counted say when some nodes, and all nodes, were last seen to refuse each request.
	glimpsed, counted map[int]time.Duration
	// request is the one being tried, and requestWhole is set if all its nodes have been seen so far.
	request      int
	requestWhole bool
	// wanted is what the present cycle has shown of its walks.
	wanted cycle.WalkActivity
}

// An outcome is what happened in a stretch of time.
type outcome struct {
	elapsed, work, cost time.Duration
	// cycles counts them by how many tiers were armed throughout.
	cycles [cycle.NumTiers + 1]int
	// windows holds how far the cycle had come when each node window opened.
	windows []float64
	// longestUnnamed is the most cycles in a row that did not have the object tier throughout.
	longestUnnamed, unnamed int
}

func (o outcome) share() float64 { return o.cost.Seconds() / o.work.Seconds() }

func newWorld(limit Limit, seed uint64) *world {
	windows := [...]time.Duration{WindowCost(4), WindowCost(70), WindowCost(28)}
	config := Config{
		Limit: limit, Tiers: cycle.NumTiers, ArmingCosts: windows, Slow: 50 * ms, QuickDetach: true, Seed: seed,
	}
	return &world{policy: New(config), glimpsed: map[int]time.Duration{}, counted: map[int]time.Duration{}}
}

func (w *world) run(l load, d time.Duration) (o outcome) {
	for ; o.elapsed < d; o.elapsed += tick {
		if w.Now >= w.due {
			w.steer(l, &o)
		}
		if w.Now >= w.goneAt {
			w.placed = w.order.Tiers
		}
		w.Now += tick
		if w.rest > 0 {
			w.rest, w.whole = w.rest-tick, w.order.Tiers
		} else {
			w.work(l, &o)
		}
		if w.order.Allowance > 0 && w.Spent[cycle.TierObject]+w.Spent[cycle.TierNode] >= w.wakeAt {
			w.due = min(w.due, w.Now+wakeLag)
		}
	}
	return o
}

func (w *world) steer(l load, o *outcome) {
	before := w.order.Tiers
	w.order = w.policy.Next(w.Reading, cycle.NumTiers)
	w.due, w.wakeAt = w.Now+w.order.Wait, w.Spent[cycle.TierObject]+w.Spent[cycle.TierNode]+w.order.Allowance
	if w.order.Tiers < before {
		w.goneAt = w.Now + detachLag
	}
	if before < w.order.Tiers {
		w.placed = w.order.Tiers
		o.cost += w.order.ArmingCost
	}
	if before < cycle.NumTiers && w.order.Tiers == cycle.NumTiers {
		o.windows = append(o.windows, w.done.Seconds()/l.work.Seconds())
	}
}

// work shares a tick between the cycle and the probes that it hits.
func (w *world) work(l load, o *outcome) {
	var costs [cycle.NumTiers]float64
	total := 1.0
	for tier, hits := range []float64{2, l.objectHits, l.nodeHits}[:w.placed] {
		costs[tier] = hits * hitCost.Seconds() / l.work.Seconds()
		total += costs[tier]
	}
	for tier, cost := range costs {
		w.Spent[tier] += part(cost/total, tick)
		o.cost += part(cost/total, tick)
	}
	w.done, o.work, w.whole = w.done+part(1/total, tick), o.work+part(1/total, tick), min(w.whole, w.order.Tiers)
	if w.order.Tiers > 0 {
		// Half of each of the root's hits lies outside the cycle.
		inside := tick - part(costs[cycle.TierCycle]/total/2, tick)
		w.Busy += inside
		w.Open += inside
	}
	w.walk(l)
	if w.done >= l.work {
		w.endCycle(l, o)
	}
}

func (w *world) endCycle(l load, o *outcome) {
	o.cycles[w.whole]++
	if w.whole > 0 {
		w.Cycles++
	}
	o.unnamed++
	if w.whole > cycle.TierObject {
		o.unnamed = 0
		w.Walks.Cost, w.Walks.Reach = w.wanted.Cost, w.wanted.Reach
		w.Walks.AnyUnseen, w.Walks.FirstUnseen = w.wanted.AnyUnseen, w.wanted.FirstUnseen
	}
	o.longestUnnamed = max(o.longestUnnamed, o.unnamed)
	w.Last, w.Open, w.rest, w.whole = w.Open, 0, l.rest, w.order.Tiers
	w.done, w.wanted = min(w.done-l.work, tick), cycle.WalkActivity{}
	w.Walks.Walking, w.Walks.Wanted, w.Walks.Unseen = false, false, false
	w.request, w.requestWhole = 0, true
}

func (w *world) isStale(seen map[int]time.Duration) bool {
	at, ok := seen[w.request]
	return !ok || w.Now-at > 10*time.Second
}

// walk plays the interpreter's part for the request that is being tried.
func (w *world) walk(l load) {
	if l.walks == 0 {
		return
	}
	walks := &w.Walks
	nodesArmed := w.order.Tiers == cycle.NumTiers
	w.requestWhole = w.requestWhole && nodesArmed
	if nodesArmed {
		w.glimpsed[w.request] = w.Now
	}
	walks.Walking = w.order.Tiers > cycle.TierObject
	walks.Wanted = walks.Walking && w.isStale(w.counted)
	walks.Unseen = walks.Wanted && w.isStale(w.glimpsed)
	next := int(float64(l.walks) * w.done.Seconds() / l.work.Seconds())
	if next == w.request {
		return
	}
	cost := part(l.nodeHits/float64(l.walks), hitCost)
	switch {
	case w.requestWhole && walks.Wanted:
		w.counted[w.request] = w.Now
		*walks = cycle.WalkActivity{Asked: walks.Asked, Counted: walks.Counted + 1}
	case walks.Wanted:
		if w.wanted.Cost == 0 {
			w.wanted.Cost, w.wanted.Reach = cost, cost*time.Duration(w.request+1)
		}
		w.wanted.AnyUnseen = w.wanted.AnyUnseen || walks.Unseen
		w.wanted.FirstUnseen = w.wanted.FirstUnseen || walks.Unseen && w.request == 0
	}
	w.request, w.requestWhole = next, true
}
