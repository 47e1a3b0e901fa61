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
	// Probes take a grace period longer to go if none has been placed or removed for as long.
	// Kernels have one of these, by whether they expedite it.
	shortGrace, longGrace = 200 * us, 16 * ms
)

// A load is cycles of one kind, with a rest after each.
type load struct {
	work, rest           time.Duration
	objectHits, nodeHits float64
	// walks is how many requests each cycle tries on every node in vain.
	walks int
	// waiting is the share of a cycle's time for which it has no CPU.
	waiting float64
}

var (
	idle      = load{work: 20 * us, rest: 100 * ms, objectHits: 6}
	steady    = load{work: 80 * us, rest: 20 * us, objectHits: 26, nodeHits: 6}
	brisk     = load{work: 120 * us, rest: 20 * us, objectHits: 26, nodeHits: 6}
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
	placed      cycle.Arming // whose breakpoints are in place, armed or not
	// changedAt is when breakpoints were last placed or removed, and cutoffs the totals at which steps are disarmed.
	changedAt time.Duration
	cutoffs   BySteps
	// late is how long the reader is kept from running after each reading.
	late       time.Duration
	wakeAt     time.Duration
	done, rest time.Duration // of the present cycle
	whole      cycle.Arming
	// seenInPart and counted say when some nodes, and all nodes, were last seen to refuse each request.
	seenInPart, counted map[int]time.Duration
	// request is the one being tried. requestWhole is set if all its nodes have been seen so far, and
	// requestInPart if some have. Those are lost unless the object tier stays until the walk ends.
	request                     int
	requestWhole, requestInPart bool
	// wanted is what the present cycle has shown of its walks.
	wanted cycle.WalkActivity
}

// An outcome is what happened in a stretch of time.
type outcome struct {
	elapsed, work, cost time.Duration
	// cycles counts them by how many tiers were armed throughout, and uncounted those whose exit was not.
	cycles    [cycle.NumTiers + 1]int
	uncounted int
	// windows holds how far the cycle had come when each node window opened.
	windows []float64
	// longestUnnamed is the most cycles in a row that did not have the object tier throughout.
	longestUnnamed, unnamed int
}

func (o outcome) share() float64 { return o.cost.Seconds() / o.work.Seconds() }

func newWorld(limit Limit, seed uint64) *world {
	windows := [...]time.Duration{WindowCost(2), WindowCost(70), WindowCost(28)}
	config := Config{
		Limit: limit, Tiers: cycle.NumTiers, ArmingCosts: windows, Slow: 50 * ms, QuickDetach: true, Seed: seed,
		Grace: shortGrace, CountsByExits: true,
	}
	w := &world{policy: New(config), seenInPart: map[int]time.Duration{}, counted: map[int]time.Duration{}}
	w.CPU, w.whole = time.Minute, cycle.ArmedNode
	return w
}

func (w *world) run(l load, d time.Duration) (o outcome) {
	for ; o.elapsed < d; o.elapsed += tick {
		if w.Now >= w.due {
			w.steer(l, &o)
		}
		if w.Now >= w.goneAt && w.placed > w.Armed {
			w.placed, w.changedAt = w.Armed, w.Now
		}
		w.Now += tick
		if w.rest > 0 {
			w.rest, w.whole = w.rest-tick, w.Armed
		} else {
			w.work(l, &o)
		}
		if w.order.Allowance > 0 && w.deepSpent() >= w.wakeAt && w.late == 0 {
			w.due = min(w.due, w.Now+wakeLag)
		}
		for step := w.Armed; step > cycle.ArmedNone; step-- {
			if w.order.Cutoffs[step] > 0 && w.Spent[step] >= w.cutoffs[step] {
				w.disarmTo(step - 1)
			}
		}
	}
	return o
}

func (w *world) deepSpent() time.Duration {
	return w.Spent[cycle.ArmedObject] + w.Spent[cycle.ArmedNode]
}

func (w *world) disarmTo(a cycle.Arming) {
	if w.placed == w.Armed {
		w.goneAt = w.Now + detachLag
		if w.Now-w.changedAt > w.policy.Grace {
			w.goneAt += w.policy.Grace
		}
	}
	w.Armed = a
}

func (w *world) steer(l load, o *outcome) {
	before := w.Armed
	w.order = w.policy.Next(w.Reading, cycle.NumTiers)
	w.due, w.wakeAt = w.Now+w.order.Wait+w.late, w.deepSpent()+w.order.Allowance
	for step := range w.cutoffs {
		w.cutoffs[step] = w.Spent[step] + w.order.Cutoffs[step]
	}
	switch a := w.order.Arming; {
	case a < before:
		w.disarmTo(a)
	case a > before:
		w.Armed, w.placed, w.changedAt = a, max(a, w.placed), w.Now
		o.cost += w.order.ArmingCost
	}
	if before < cycle.ArmedNode && w.Armed == cycle.ArmedNode {
		o.windows = append(o.windows, w.done.Seconds()/l.work.Seconds())
	}
}

// work shares a tick between the cycle, the probes that it hits, and its wait for a CPU.
func (w *world) work(l load, o *outcome) {
	ran := part(1-l.waiting, tick)
	w.CPU += ran
	var costs [cycle.ArmedNode + 1]float64
	total := 1.0
	for step, hits := range []float64{0, 1, 1, l.objectHits, l.nodeHits}[:w.placed+1] {
		costs[step] = hits * hitCost.Seconds() / l.work.Seconds()
		total += costs[step]
	}
	for step, cost := range costs {
		w.Spent[step] += part(cost/total, ran)
		o.cost += part(cost/total, ran)
	}
	w.done, o.work, w.whole = w.done+part(1/total, ran), o.work+part(1/total, ran), min(w.whole, w.Armed)
	if w.Armed > cycle.ArmedNone {
		// Half of each of the root's hits lies outside the cycle.
		inside := tick - part((costs[cycle.ArmedEnds]+costs[cycle.ArmedCycle])/total/2, ran)
		w.Busy += inside
		w.Open += inside
	}
	w.walk(l)
	if w.done >= l.work {
		w.endCycle(l, o)
	}
}

func (w *world) endCycle(l load, o *outcome) {
	o.cycles[w.whole.Tiers()]++
	if w.whole > cycle.ArmedNone {
		w.Cycles++
	} else {
		o.uncounted++
	}
	o.unnamed++
	if w.whole >= cycle.ArmedObject {
		o.unnamed = 0
		w.Walks.Cost, w.Walks.Reach = w.wanted.Cost, w.wanted.Reach
		w.Walks.AnyUnseen, w.Walks.FirstUnseen = w.wanted.AnyUnseen, w.wanted.FirstUnseen
	}
	o.longestUnnamed = max(o.longestUnnamed, o.unnamed)
	w.Last, w.Open, w.rest, w.whole = w.Open, 0, l.rest, w.Armed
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
	nodesArmed := w.Armed == cycle.ArmedNode
	w.requestWhole = w.requestWhole && nodesArmed
	walks.Walking = w.Armed >= cycle.ArmedObject
	w.requestInPart = nodesArmed || w.requestInPart && walks.Walking
	walks.Wanted = walks.Walking && w.isStale(w.counted)
	walks.Unseen = walks.Wanted && w.isStale(w.seenInPart)
	next := int(float64(l.walks) * w.done.Seconds() / l.work.Seconds())
	if next == w.request {
		return
	}
	if w.requestInPart {
		w.seenInPart[w.request] = w.Now
		walks.Unseen = false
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
	w.request, w.requestWhole, w.requestInPart = next, true, false
}
