package budget

import (
	"math"
	"time"
)

// A rate is an amount per second, averaged over about the last second.
type rate float64

func (r *rate) add(amount float64, over time.Duration) {
	if over > 0 {
		*r += rate((amount/over.Seconds() - float64(*r)) * -math.Expm1(-over.Seconds()))
	}
}

// part returns a share of a duration.
func part(share float64, of time.Duration) time.Duration { return time.Duration(share * float64(of)) }

// An account is time that probes may still take. It can go into debt.
type account struct{ credit time.Duration }

// earn adds to the savings, and returns what does not fit under their limit. The limit
// bounds any burst, but one that has fallen takes nothing away at once.
func (a *account) earn(amount, limit time.Duration) (rest time.Duration) {
	total := a.credit + amount
	a.credit = min(total, max(limit, a.credit-a.credit/16))
	return min(total-a.credit, max(amount, 0))
}

// cover pays as much of another account's debt as this one can, and still keep some credit.
func (a *account) cover(other *account, keep time.Duration) {
	amount := max(min(a.credit-keep, -other.credit), 0)
	a.credit -= amount
	other.credit += amount
}

// An overrun is what a tier's probes go on to take once its window has been closed.
type overrun struct {
	// usual is that of the latest long windows, and latest what the last one has taken so far.
	usual, latest time.Duration
	// openedAt is when the last window opened, and wasLong is set if it lasted for half a grace period.
	openedAt time.Duration
	wasLong  bool
	// isKnown is set once a long window has been closed.
	isKnown bool
}

// measure takes what the tier has spent up to a reading, having been armed since the one before or not.
func (o *overrun) measure(spent, now, grace time.Duration, wasArmed bool) {
	if wasArmed {
		o.wasLong = now-o.openedAt > grace/2
		return
	}
	o.latest += spent
	if o.wasLong {
		o.usual = max(o.usual, o.latest)
		o.isKnown = true
	}
}

// open begins a window. What is usual fades with each long one, unless that shows it again.
func (o *overrun) open(now time.Duration) {
	if o.wasLong {
		o.usual = (o.usual + o.latest) / 2
	}
	*o = overrun{usual: o.usual, isKnown: o.isKnown, openedAt: now}
}
