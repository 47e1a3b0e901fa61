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
	explained   map[int]time.Duration
	wantedAt    time.Duration
}

// An outcome is what happened in a stretch of time.
type outcome struct {
	elapsed, work, cost time.Duration
	// cycles counts them by how many tiers were armed throughout.
	cycles [cycle.NumTiers + 1]int
	// windows holds how far the cycle had come when each node window opened.
	windows []float64
}

func (o outcome) share() float64 { return o.cost.Seconds() / o.work.Seconds() }

func newWorld(limit Limit, seed uint64) *world {
	windows := [...]time.Duration{WindowCost(4), WindowCost(70), WindowCost(28)}
	config := Config{Limit: limit, Tiers: cycle.NumTiers, Windows: windows, Slow: 50 * ms, QuickDetach: true, Seed: seed}
	return &world{policy: New(config), explained: map[int]time.Duration{}}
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
	for tier := before; tier < w.order.Tiers; tier++ {
		w.placed, o.cost = w.order.Tiers, o.cost+w.policy.Windows[tier]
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
		w.Busy, w.Open = w.Busy+tick, w.Open+tick
	}
	w.walk(l)
	if w.done >= l.work {
		if o.cycles[w.whole]++; w.whole > 0 {
			w.Cycles++
		}
		w.Last, w.Open, w.done, w.rest, w.whole = w.Open, 0, min(w.done-l.work, tick), l.rest, w.order.Tiers
		w.Walking, w.Unexplained = false, false
	}
}

func (w *world) walk(l load) {
	w.Walking = l.walks > 0 && w.order.Tiers > cycle.TierObject
	request := min(int(float64(l.walks)*w.done.Seconds()/l.work.Seconds()), l.walks-1)
	if w.Walking && w.order.Tiers == cycle.NumTiers {
		w.explained[request] = w.Now
	}
	at, ok := w.explained[request]
	if w.Unexplained = w.Walking && (!ok || w.Now-at > 10*time.Second); w.Unexplained {
		w.wantedAt = w.Now
	}
	w.Wanting = w.wantedAt > 0 && w.Now-w.wantedAt < time.Second
}
