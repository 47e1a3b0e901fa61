package budget

import (
	"math"
	"time"
)

// A rate is an amount of time per time, averaged over about the last second.
type rate float64

func (r *rate) add(amount, over time.Duration) {
	if over > 0 {
		*r += rate((amount.Seconds()/over.Seconds() - float64(*r)) * -math.Expm1(-over.Seconds()))
	}
}

func part(share float64, of time.Duration) time.Duration { return time.Duration(share * float64(of)) }

// An account is time that probes may still take. It can go into debt.
type account struct{ credit time.Duration }

// settle books a period. Savings stop at limit, which bounds any burst, but a
// limit that has fallen takes nothing away at once.
func (a *account) settle(earned, spent, limit time.Duration) {
	a.credit = min(a.credit+earned, max(limit, a.credit-a.credit/16)) - spent
}
