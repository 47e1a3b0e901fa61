package budget

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// The object tier is of use for whole cycles. Where it cannot stay armed, its windows are
// as short as is worth their arming, so that they are many and spread evenly over time.

const (
	// When cycles turn slow, the reserve lends up to what they earn in loanFor, which is
	// 6 ms by default. Later windows pay it back.
	loanFor = 200 * time.Millisecond
	// maxSaving is the longest that the object tier saves for a whole cycle.
	maxSaving = 10 * time.Second
	// windowEvery is the shortest time between the starts of two windows.
	windowEvery = 250 * time.Millisecond
)

// loan is the most that a tier may borrow.
func (l Limit) loan() time.Duration { return part(l.share(), loanFor) }

// An objectTier is the state of the object tier's windows.
type objectTier struct {
	account
	// armed is set if it is armed for its own sake, and paysForHits if it was when last armed.
	armed, paysForHits bool
	// openedAt is the count of cycles when its window opened.
	openedAt uint64
	// loanSpent is set when a loan has run out in the present run of slow cycles.
	loanSpent bool
	// spent and cycles give what it costs a cycle. They fade, so that this follows the load.
	spent, cycles float64
	overrun       overrun
}

func (o *objectTier) measure(spent time.Duration, cycles float64, elapsed time.Duration) {
	if cycles > 0 {
		fade := max(1-elapsed.Seconds(), 0)
		o.spent *= fade
		o.cycles = o.cycles*fade + cycles
	}
	o.spent += spent.Seconds()
}

func (o *objectTier) costOfCycle() time.Duration { return part(o.spent/max(o.cycles, 1), time.Second) }

// objectShare is the object tier's part of the deeper tiers' income.
func (p *Policy) objectShare() float64 {
	shareToStayArmed := p.objects.costOfCycle().Seconds() * float64(p.cycles) / max(float64(p.income), 1e-9)
	canStayArmed := shareToStayArmed <= 0.85
	hasReserve := p.objects.armed && p.objects.credit >= 2*p.objects.costOfCycle()+switchCost
	switch {
	case p.Tiers <= cycle.TierNode:
		return 1
	case p.SavesForAskedWalk():
		return 0
	// If it can stay armed, it takes what that costs, and builds up a reserve for two cycles.
	case canStayArmed && !hasReserve:
		return 0.95
	case canStayArmed:
		return shareToStayArmed + 0.05
	// It gives up half for walks only if it can borrow, or still afford a window every second.
	case p.last.Walks.Cost > 0 && (p.isSlow() || p.objectWindow(p.hasIdleTime()) <= p.earnedIn(time.Second/2)):
		return 0.5
	default:
		return 0.8
	}
}

// hasIdleTime reports whether the scheduler spends a fair part of its time between cycles.
func (p *Policy) hasIdleTime() bool { return p.busy < 0.8 }

// isBetweenCycles reports whether a window that opens now is likely to open between two cycles.
func (p *Policy) isBetweenCycles() bool {
	return p.last.Open == 0 && p.hasIdleTime() && p.last.Cycles > 0
}

// objectWindow is what to save for a window. One that opens inside a cycle sees only the next one whole.
func (p *Policy) objectWindow(betweenCycles bool) time.Duration {
	cycles := 2.25
	if betweenCycles {
		cycles = 1.25
	}
	arming := p.armingCost(cycle.TierObject)
	hits := min(part(cycles, p.objects.costOfCycle()), p.earnedIn(maxSaving/2))
	if !betweenCycles {
		hits += switchCost
	}
	return arming + max(hits, arming/2, p.earnedIn(windowEvery)) + p.objects.overrun.usual
}

// objectSavings is the most that the object tier saves.
func (p *Policy) objectSavings() time.Duration {
	return max(part(1.5, p.objectWindow(false)), p.ArmingCosts[cycle.TierObject]+initialCredit)
}

// objectAllowance returns what the object tier may spend from now on. With 0 it is not armed.
func (p *Policy) objectAllowance() time.Duration {
	o, slow := &p.objects, p.isSlow()
	o.loanSpent = o.loanSpent && slow
	var loan time.Duration
	if slow && !o.loanSpent && !p.SavesForAskedWalk() {
		loan = p.loan(&p.nodes.account)
	}
	overrun := o.overrun.usual
	if slow { // The usual overrun was measured on quicker cycles.
		overrun = 0
	}
	kept := overrun + p.keptForBurst()
	if o.armed {
		return p.continueObjectWindow(o.credit + loan - kept)
	}
	return p.openObjectWindow(loan, kept)
}

// continueObjectWindow returns the allowance that is left, or 0 if the open window must close.
func (p *Policy) continueObjectWindow(left time.Duration) time.Duration {
	o := &p.objects
	// A cycle that is traced only in part is of little use, so stop before one that cannot be paid for.
	hasTracedOne := p.last.Cycles > o.openedAt
	stopsEarly := hasTracedOne && p.isBetweenCycles() && left < o.costOfCycle()
	if left <= 0 || stopsEarly {
		o.loanSpent = p.isSlow()
		return 0
	}
	return left
}

// openObjectWindow returns the allowance of a new window, or 0 if neither savings nor a loan pay for one.
// kept is the part of the credit that the window may not spend.
func (p *Policy) openObjectWindow(loan, kept time.Duration) time.Duration {
	o := &p.objects
	o.openedAt = p.last.Cycles
	arming := p.armingCost(cycle.TierObject)
	left := o.credit + loan - arming - kept
	// Until it has been tried, the tier may be cheap enough to stay. Slow cycles earn it quickly.
	isUntried := o.spent == 0 && o.cycles == 0 && left > partialWalkCost
	saved := isUntried || o.credit >= part(1+p.jitter/3, p.objectWindow(p.isBetweenCycles()))
	opensOnSavings := saved && (p.QuickDetach || p.isSlow())
	opensOnLoan := loan > 0 && o.credit > -loan/2 && left > arming/2
	if opensOnSavings || opensOnLoan {
		return max(left, 0)
	}
	return 0
}
