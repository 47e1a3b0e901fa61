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
