package session

import (
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// spending is what tracing has taken from the scheduler since the start.
type spending struct {
	elapsed  time.Duration
	hits     [cycle.NumTiers]time.Duration
	sampling time.Duration
}

// An order is the budget's decision.
type order struct {
	// tiers is how many to have armed, from the root down.
	tiers cycle.Tier
	// The budget must be asked again after wait or, if allowance is not 0, as soon as
	// the tiers below the root have spent that much.
	wait, allowance time.Duration
	// armingCost is what arming and disarming the tiers that it adds takes from the scheduler.
	armingCost time.Duration
	// rootInWindows is set if the budget cannot afford to keep even the root armed.
	rootInWindows bool
	// rootOverBudget is set if the root alone takes more than the budget: rootShare of the time in cycles.
	rootOverBudget bool
	rootShare      float64
}

// An armer carries out the budget's orders, and adds up what they cost.
type armer struct {
	config   *Config
	pipeline *pipeline
	start    bpf.Ktime

	// counts are the tracer's, as last read.
	counts bpf.ProbeCounts
	// wait is how long the next read may take.
	wait time.Duration

	// armed is how long each tier was armed up to lastOrder, which counts from the start.
	armed     [cycle.NumTiers]time.Duration
	lastOrder time.Duration
	// windowCosts is what placing and removing probes has taken.
	windowCosts    time.Duration
	rootDisarmedAt bpf.Ktime
	// pauses counts how often the root has been armed again.
	pauses uint64

	saidOverBudget, saidRootInWindows bool
}

func (a *armer) readCounts() (err error) {
	a.counts, err = a.config.Tracer.Counts()
	return err
}

// arm arms what the budget affords, but no more than ceiling tiers.
func (a *armer) arm(ceiling cycle.Tier) error {
	tracer, process := a.config.Tracer, a.config.Process
	now := a.config.Clock.Now()
	spent := a.spending(now)
	before := tracer.Tiers()
	for tier := range before {
		a.armed[tier] += spent.elapsed - a.lastOrder
	}
	o := a.pipeline.nextOrder(now, spent, ceiling)
	a.lastOrder, a.wait = spent.elapsed, o.wait

	var allowedHits uint64
	if o.allowance > 0 {
		allowedHits = uint64(o.allowance/a.meanHitCost()) + 1
	}
	if err := tracer.WakeAfter(allowedHits, &a.counts); err != nil {
		return err
	}
	// Once the scheduler has exited, its pid may be another process's.
	if o.tiers > before && process.Exited() {
		return nil
	}
	if err := tracer.Arm(o.tiers); err != nil && !process.Exited() {
		return err
	}
	a.windowCosts += o.armingCost
	if o.tiers > 0 && before == 0 && a.rootDisarmedAt != 0 {
		a.pauses++
	}
	if o.tiers == 0 && before > 0 {
		a.rootDisarmedAt = a.config.Clock.Now()
	}
	a.noteCostOfRoot(o)
	return nil
}

func (a *armer) spending(now bpf.Ktime) spending {
	s := spending{elapsed: now.Sub(a.start), sampling: a.config.Stalls.Status().Spent}
	for tier, hits := range a.counts.Hits {
		s.hits[tier] = a.config.HitCost.Of(hits[0], hits[1])
	}
	return s
}

func (a *armer) totalHits() (emulated, stepped uint64) {
	for _, hits := range a.counts.Hits {
		emulated += hits[0]
		stepped += hits[1]
	}
	return emulated, stepped
}

// meanHitCost is the mean cost of the hits so far. It is never 0, so that it can divide.
func (a *armer) meanHitCost() time.Duration {
	emulated, stepped := a.totalHits()
	mean := a.config.HitCost.Emulated
	if emulated+stepped > 0 {
		mean = a.config.HitCost.Of(emulated, stepped) / time.Duration(emulated+stepped)
	}
	return max(mean, 1)
}

// pausesSoFar counts the times that cycles have gone uncounted, the present one included.
func (a *armer) pausesSoFar() uint64 {
	if a.config.Tracer.Tiers() == 0 {
		return a.pauses + 1
	}
	return a.pauses
}

// cost returns what tracing has cost in the time since the start.
func (a *armer) cost(elapsed time.Duration) cycle.Cost {
	emulated, stepped := a.totalHits()
	c := cycle.Cost{
		Hits:     emulated + stepped,
		HitCost:  a.meanHitCost(),
		Overhead: a.config.HitCost.Of(emulated, stepped) + a.windowCosts + a.config.Stalls.Status().Spent,
		Busy:     a.pipeline.busy(a.config.Clock.Now()),
		Armed:    map[cycle.Tier]time.Duration{},
	}
	for tier := range a.config.Plan.Detail + 1 {
		armed := a.armed[tier]
		if tier < a.config.Tracer.Tiers() {
			armed += elapsed - a.lastOrder
		}
		c.Armed[tier] = min(armed, elapsed)
	}
	return c
}

// noteSlowDetach tells the user if this kernel keeps the budget from using short windows.
func (a *armer) noteSlowDetach() {
	c := a.config
	if c.Tracer.QuickDetach() || c.Budget.Off || c.Plan.Detail == cycle.TierCycle {
		return
	}
	c.Notify(diag.Notice{
		Text: "this kernel removes probes too slowly for short windows, " +
			"so names are read only while cycles are slow, and node trials are only estimated",
		Fix: "more needs uprobe_multi (Linux 6.10, or 6.6.35), " +
			"or --budget off, which costs far less with --detail object",
	})
}

// settlingTime is how long the root's share of the time is measured before the user hears of it.
const settlingTime = 2 * time.Second

// noteCostOfRoot tells the user, once for each case, that the root alone costs too much.
func (a *armer) noteCostOfRoot(o order) {
	if o.rootInWindows && !a.saidRootInWindows {
		a.saidRootInWindows, a.saidOverBudget = true, true
		a.config.Notify(diag.Notice{
			Warning: true,
			Text:    "these cycles are too short to time every one within the budget, so some go unseen and uncounted",
			Fix:     "to see them all, raise --budget",
		})
	}
	isSoftLimit := a.config.Budget.Share == 0
	if a.saidOverBudget || !isSoftLimit || a.lastOrder <= settlingTime {
		return
	}
	if o.rootOverBudget {
		a.saidOverBudget = true
		a.config.Notify(diag.Notice{
			Text: fmt.Sprintf("these cycles are so short that timing them costs %s, above the budget of %s; "+
				"deeper probes get 1 ms a second", words.Percent(o.rootShare), a.config.Budget),
			Fix: "give --budget to make it a hard limit",
		})
	}
}
