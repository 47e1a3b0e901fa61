package session

import (
	"cmp"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// An armer carries out the budget's orders, and adds up what they cost.
type armer struct {
	config   *Config
	pipeline *pipeline
	start    bpf.Ktime

	// counts are the tracer's, as last read.
	counts bpf.ProbeCounts
	// wait is how long the next read may take, by the order that was given at orderedAt.
	wait      time.Duration
	orderedAt bpf.Ktime

	// armed is what was armed when the armer last looked. groups has the history of each of its steps.
	armed  cycle.Arming
	groups [cycle.ArmedNode + 1]groupHistory
	// wasLate is set if the latest order came long after it was due.
	wasLate bool
	// windowCosts is what placing and removing probes has taken.
	windowCosts time.Duration

	notifiedUntimed, notifiedUncounted bool
}

// A groupHistory says when one group of probes has been armed.
type groupHistory struct {
	// armedAt is 0 while it is disarmed, and disarmedAt before it has ever been.
	armedAt, disarmedAt bpf.Ktime
	// before is how long it was armed in the windows that have closed, and windows how many have opened.
	before  time.Duration
	windows uint64
}

func (h *groupHistory) armedFor(now bpf.Ktime) time.Duration {
	if h.armedAt == 0 {
		return h.before
	}
	return h.before + max(now.Sub(h.armedAt), 0)
}

// pauses counts the times that it has been disarmed, the present one included.
func (h *groupHistory) pauses() uint64 {
	if h.armedAt == 0 {
		return max(h.windows, 1)
	}
	return h.windows - 1
}

// changes counts how often it has been armed or disarmed.
func (h *groupHistory) changes() uint64 { return h.windows + h.pauses() }

// groupOf returns the group that an arming adds to the one before it.
func groupOf(a cycle.Arming) bpf.Group { return bpf.Groups[a-1] }

func (a *armer) readCounts() (err error) {
	a.counts, err = a.config.Tracer.Counts()
	return err
}

// refresh takes in what is armed, which may be less than was ordered. Whatever is new counts from armedAt.
func (a *armer) refresh(armedAt bpf.Ktime) {
	closed := a.config.Tracer.Refresh()
	armed := a.config.Tracer.Armed()
	for step := armed + 1; step <= a.armed; step++ {
		h := &a.groups[step]
		h.disarmedAt = max(closed[groupOf(step)], h.armedAt)
		h.before = h.armedFor(h.disarmedAt)
		h.armedAt = 0
	}
	for step := a.armed + 1; step <= armed; step++ {
		a.groups[step].armedAt = armedAt
		a.groups[step].windows++
	}
	a.armed = armed
}

// noteLapses takes in what has been disarmed without the session, and tells the user if cycles go uncounted.
func (a *armer) noteLapses() {
	before := a.armed
	a.refresh(a.config.Clock.Now())
	switch {
	case before == cycle.ArmedNone || a.armed > cycle.ArmedNone:
	// probe may have been held up at any point of its loop, also just before its latest order.
	case a.wasLate || a.isLate(a.config.Clock.Now()):
		const text = "probe was stopped or had no CPU, so its probes were removed to protect the scheduler; " +
			"the cycles in that time went unseen"
		a.config.Notify(diag.Notice{Warning: true, Text: text})
	case !a.pipeline.policy.Rationed():
		const text = "the probes were removed for a moment, so some cycles went unseen: " +
			"either the probes used up the budget, or the child process that holds them died"
		a.config.Notify(diag.Notice{Warning: true, Text: text})
	}
}

// isLate reports whether much more time has passed since the latest order than that allowed.
func (a *armer) isLate(now bpf.Ktime) bool { return now.Sub(a.orderedAt) >= a.wait+longHoldUp/2 }

// arm arms what the budget affords, but no more than ceiling tiers.
func (a *armer) arm(ceiling cycle.Tier) error {
	tracer, process := a.config.Tracer, a.config.Process
	now := a.config.Clock.Now()
	o := a.pipeline.nextOrder(now, a.reading(now), a.config.Stalls.Status().OpenAge, ceiling)
	a.wasLate = a.orderedAt != 0 && a.isLate(now)
	a.wait = o.Wait
	a.orderedAt = now
	if err := tracer.Renew(a.termsOf(&o), &a.counts); err != nil {
		return err
	}
	if o.Arming == a.armed {
		return nil
	}
	// Once the scheduler has exited, its pid may be another process's.
	if o.Arming > a.armed && process.Exited() {
		return nil
	}
	if err := tracer.Arm(o.Arming); err != nil && !process.Exited() {
		return err
	}
	a.windowCosts += o.ArmingCost
	if a.groups[cycle.ArmedEnds].windows == 0 {
		now = a.start
	} else {
		now = a.config.Clock.Now()
	}
	a.refresh(now)
	a.noteCostOfRoot(o.Arming)
	return nil
}

func (a *armer) reading(now bpf.Ktime) budget.Reading {
	r := budget.Reading{
		Now: now.Sub(a.start), Armed: a.armed, Sampling: a.config.Stalls.Status().Spent,
		CPU: a.config.Process.CPUTime(),
	}
	r.Spent, _ = a.spent()
	return r
}

// hitCost is that of the probes which a step of arming adds.
func (a *armer) hitCost(step cycle.Arming) cycle.HitCost {
	cost := a.config.HitCost
	extra := a.config.SparseCosts[max(step.Tiers(), 1)-1]
	return cycle.HitCost{Emulated: cost.Emulated + extra, Stepped: cost.Stepped + extra}
}

// spent returns what the hits of each step have taken so far, and how many those are in all.
func (a *armer) spent() (times budget.BySteps, hits uint64) {
	for step := cycle.ArmedEnds; step <= cycle.ArmedNode; step++ {
		counts := a.counts.Hits[groupOf(step)]
		times[step] = a.hitCost(step).Of(counts[0], counts[1])
		hits += counts[0] + counts[1]
	}
	return times, hits
}

// termsOf turns the times of an order into hits.
func (a *armer) termsOf(o *budget.Order) bpf.Terms {
	hitsIn := func(d, each time.Duration) uint64 {
		if d <= 0 {
			return 0
		}
		return uint64(d/max(each, 1)) + 1
	}
	terms := bpf.Terms{WakeAfter: hitsIn(o.Allowance, a.meanHitCost(max(o.Arming, cycle.ArmedObject)))}
	for step := cycle.ArmedEnds; step <= cycle.ArmedNode; step++ {
		terms.Cutoffs[groupOf(step)] = hitsIn(o.Cutoffs[step], a.hitCost(step).Emulated)
	}
	return terms
}

// meanHitCost is the mean cost of a step's hits so far.
func (a *armer) meanHitCost(step cycle.Arming) time.Duration {
	counts := a.counts.Hits[groupOf(step)]
	if counts[0]+counts[1] == 0 {
		return a.hitCost(step).Emulated
	}
	return a.hitCost(step).Of(counts[0], counts[1]) / time.Duration(counts[0]+counts[1])
}

// cost returns what tracing has cost in the time since the start.
func (a *armer) cost(elapsed time.Duration) cycle.Cost {
	times, hits := a.spent()
	var inHits time.Duration
	for _, spent := range times {
		inHits += spent
	}
	c := cycle.Cost{
		Hits:     hits,
		HitCost:  cmp.Or(inHits/time.Duration(max(hits, 1)), a.config.HitCost.Emulated),
		Overhead: inHits + a.windowCosts + a.config.Stalls.Status().Spent,
		Busy:     a.pipeline.busy(a.config.Clock.Now()),
		Armed:    map[cycle.Tier]time.Duration{},
	}
	for tier := range a.config.Plan.Detail + 1 {
		step := cycle.ArmingOf(tier + 1)
		if tier == cycle.TierCycle {
			step = cycle.ArmedEnds
		}
		c.Armed[tier] = min(a.groups[step].armedFor(a.start+bpf.Ktime(elapsed)), elapsed)
	}
	return c
}

// noteCostOfRoot tells the user, once for each case, that the budget does not pay for the whole root.
func (a *armer) noteCostOfRoot(ordered cycle.Arming) {
	switch {
	case ordered == cycle.ArmedNone && a.pipeline.policy.Rationed() && !a.notifiedUncounted:
		a.notifiedUncounted = true
		a.config.Notify(diag.Notice{
			Warning: true,
			Text:    "the scheduler's cycles are too short to count them all within the budget, so some go uncounted",
			Fix:     "to count every cycle, raise --budget",
		})
	case ordered == cycle.ArmedEnds && !a.notifiedUntimed:
		a.notifiedUntimed = true
		a.config.Notify(diag.Notice{
			Text: "timing every cycle would exceed the budget for now, so probe times only a sample; " +
				"it still counts every cycle and watches for slow ones",
		})
	}
}
