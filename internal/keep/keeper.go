package keep

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Keeper applies the keep rules to cycles as they end, and passes on those that are
// kept, each with its async work.
type Keeper struct {
	// Kept counts the cycles that were passed on.
	Kept uint64
	// Capped counts those that the rules wanted, and the cap on their rate refused.
	Capped uint64

	selector selector
	to       Destination
	// limit is the most that are kept. 0 is no limit.
	limit   uint64
	limiter *rate.Limiter
	now     time.Duration

	// recent is a ring of the latest kept cycles, and places leads from a cycle's
	// number to its place there.
	recent [rememberedCycles]keptCycle
	places map[uint64]int

	slowest   slowestCycle
	periodEnd time.Duration
}

// A Destination takes what a Keeper keeps.
type Destination interface {
	Cycle(*cycle.Cycle)
	Async(*cycle.Async)
}

// rememberedCycles is how many later cycles may be kept before the async work of one ends.
const rememberedCycles = 1 << 14

// A keptCycle is what async work needs to know of its cycle.
type keptCycle struct {
	number uint64
	start  cycle.Time
}

// A slowestCycle is the slowest so far of the current period, which is cycle.SlowestPeriod long.
type slowestCycle struct {
	length time.Duration
	// held waits with its async work for the period to end. It is nil if it was kept at once.
	held  *cycle.Cycle
	async []*cycle.Async
	// capped is set if it is counted in Capped.
	capped bool
}

// NewKeeper returns a keeper of at most limit cycles, or of any number if that is 0.
// Its first period begins at time 0.
func NewKeeper(rules cycle.Keep, limit uint64, to Destination, seed uint64) *Keeper {
	return &Keeper{
		selector: newSelector(rules, seed), to: to, limit: limit,
		places: map[uint64]int{}, periodEnd: cycle.SlowestPeriod,
	}
}

// Full reports whether no more cycles will be kept.
func (k *Keeper) Full() bool { return k.limit > 0 && k.Kept >= k.limit }

// capBurst is the time whose cycles a cap lets through at once.
const capBurst = 10 * time.Second

// Cap keeps at most so many cycles a second, and the slowest of every period. 0 is no cap.
func (k *Keeper) Cap(perSecond float64) { k.limiter = newLimiter(perSecond) }

// newLimiter returns nil for a rate of 0.
func newLimiter(perSecond float64) *rate.Limiter {
	if perSecond == 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(perSecond), max(int(perSecond*capBurst.Seconds()), 1))
}

// Offer builds the cycle if it may be kept.
func (k *Keeper) Offer(c cycle.Ended) {
	if k.Full() {
		return
	}
	stats := c.Stats()
	wanted := k.wants(stats)
	isSlowest := stats.Duration > k.slowest.length && !stats.IsLengthInferred()
	if wanted && k.withinCap() {
		if isSlowest {
			k.slowest = slowestCycle{length: stats.Duration}
		}
		k.keep(c.Build())
		return
	}
	if wanted {
		k.Capped++
	}
	if isSlowest && (wanted || k.selector.rules.IsDefault()) {
		k.slowest = slowestCycle{length: stats.Duration, held: c.Build(), capped: wanted}
	}
}

func (k *Keeper) wants(c *cycle.Stats) bool {
	if k.selector.rules.IsDefault() {
		return c.Duration > k.selector.rules.Threshold()
	}
	return k.selector.accepts(c, k.now)
}

// withinCap reports whether the cap lets one more cycle through, and counts that one.
func (k *Keeper) withinCap() bool {
	return k.limiter == nil || k.limiter.AllowN(time.Unix(0, int64(k.now)), 1)
}

func (k *Keeper) keep(c *cycle.Cycle) {
	place := int(k.Kept % rememberedCycles)
	if k.Kept >= rememberedCycles {
		delete(k.places, k.recent[place].number)
	}
	k.Kept++
	k.recent[place] = keptCycle{c.Number, c.Start}
	k.places[c.Number] = place
	k.to.Cycle(c)
}

// OfferAsync keeps work that has outlived a kept cycle.
func (k *Keeper) OfferAsync(work cycle.EndedAsync) {
	if place, kept := k.places[work.Number()]; kept {
		a := work.Build()
		a.Start = k.recent[place].start
		k.to.Async(a)
		return
	}
	held := k.slowest.held
	if held != nil && held.Number == work.Number() && len(k.slowest.async) < rememberedCycles {
		a := work.Build()
		a.Start = held.Start
		k.slowest.async = append(k.slowest.async, a)
	}
}

// Tick tells the time since the attach, and keeps the slowest cycle of a period that has ended.
func (k *Keeper) Tick(now time.Duration) {
	k.now = now
	if now >= k.periodEnd {
		k.periodEnd = now.Truncate(cycle.SlowestPeriod) + cycle.SlowestPeriod
		k.Flush()
	}
}

// Flush ends the period at once.
func (k *Keeper) Flush() {
	slowest := k.slowest
	k.slowest = slowestCycle{}
	if slowest.held == nil || k.Full() {
		return
	}
	k.keep(slowest.held)
	if slowest.capped {
		k.Capped--
	}
	for _, a := range slowest.async {
		k.to.Async(a)
	}
}
