package budget

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// The root is paid first. It is in one of three states, by what it costs:
//
//   - Timed. The whole cycle tier is armed. A burst may use up what the other tiers have saved.
//   - Counted. Only the root's exits stay. What is left of the budget pays for timing windows, in which
//     the cycle tier is armed again, and for the deeper tiers' windows inside those.
//   - Rationed. Even the exits cost too much, and the root is armed only in long windows.

const (
	// timingEvery is about the time between two timing windows.
	timingEvery = 200 * time.Millisecond
	// timedAgainAfter is how long a timing window must last for the root to count as timed again.
	timedAgainAfter = time.Second
	// rationedFor is how long the root counts as rationed after it has last been disarmed, and as
	// counted after its exits were last armed alone.
	rationedFor = 5 * time.Second
)

// A rootTier is the state of the cycle tier, the root's exits included.
type rootTier struct {
	account
	// inWindow is set while the cycle tier is armed for a window, which has opened at openedAt.
	inWindow bool
	openedAt time.Duration
	// endsCost is what the exits cost in a second. It stands still while they are not armed.
	endsCost rate
	// earned is what the whole budget earns in a second. It follows the load even while nothing is armed.
	earned rate
	// endsLoss is by how much the exits, while armed alone, have lately cost more than all that was
	// earned. It shows a load that cannot be paid for sooner than endsCost, which is an average.
	endsLoss      time.Duration
	rationedUntil time.Duration
	// countedUntil is how long the root counts as one that may soon need its exits alone again.
	countedUntil time.Duration
	// isQuiet is set if no cycle has ended since the previous reading.
	isQuiet bool
}

// Rationed reports whether even the root's exits have lately been armed only in windows.
func (p *Policy) Rationed() bool { return p.last.Now < p.root.rationedUntil }

// payRoot takes what has been earned and what the root has spent. It returns what is left for the deeper tiers.
func (p *Policy) payRoot(earned, spent time.Duration) (rest time.Duration) {
	root := &p.root
	kept := part(p.margin(), earned)
	if root.credit < 0 {
		kept = 0
	}
	p.reserve.earn(kept, p.reserveSavings())
	root.endsLoss = max(root.endsLoss+spent-earned, 0)
	if p.armed == cycle.ArmedEnds {
		root.countedUntil = p.last.Now + rationedFor
	} else {
		root.endsLoss = 0
	}
	net := earned - kept - spent
	switch {
	case p.Tiers == 1 || p.Rationed():
	case p.armed == cycle.ArmedEnds && root.credit >= 0:
		saved := min(max(net/2, 0), max(p.keptForExits()-p.reserve.credit, 0))
		p.reserve.credit += saved
		net -= saved
		rest = max(net/2, 0)
	case p.armed >= cycle.ArmedCycle && !root.inWindow && p.givesWayToNames():
		rest = part(leastForNames, earned)
	}
	rest += root.earn(net-rest, p.rootSavings())
	if root.inWindow && p.last.Now-root.openedAt > timedAgainAfter && !p.Rationed() {
		root.inWindow = false
	}
	if p.armed >= cycle.ArmedCycle && !root.inWindow {
		for _, from := range p.savings() {
			from.cover(&root.account, p.keptIn(from))
		}
	}
	return rest
}

// keptForExits is a part of the reserve, with which counting lasts through a burst
// of cycles too quick to pay for them. Timing gives way to it.
func (p *Policy) keptForExits() time.Duration {
	if p.last.Now >= p.root.countedUntil {
		return 0
	}
	return p.Limit.loan() / 2
}

// keptIn returns what timing must leave in an account.
func (p *Policy) keptIn(a *account) time.Duration {
	if a == &p.reserve {
		return p.keptForExits()
	}
	return 0
}

// leastForNames is the part of the earnings that timing every cycle must leave, if it gives way to names.
const leastForNames = 0.15

// givesWayToNames reports whether names are worth more than the lengths of all cycles, and
// not only of a sample. That is so if only the object tier reads them.
func (p *Policy) givesWayToNames() bool { return p.CountsByExits && !p.RootHasNames && p.Tiers > 1 }

// savings returns the accounts that the root may fall back on while it is timed.
func (p *Policy) savings() []*account {
	if p.givesWayToNames() {
		return p.accounts[:2]
	}
	return p.accounts[:]
}

// rootSavings is the most that the root saves.
func (p *Policy) rootSavings() time.Duration {
	switch {
	case p.Rationed():
		return part(max(min(p.allowedRate(), float64(p.root.earned)), floor), time.Second)
	case p.armed == cycle.ArmedEnds || p.root.inWindow:
		return 2 * p.timingWindow()
	default:
		return p.ArmingCosts[cycle.TierCycle]
	}
}

// timingWindow is what to save for a window in which cycles are timed.
func (p *Policy) timingWindow() time.Duration {
	surplus := max((1-p.margin())*p.allowedRate()-float64(p.root.endsCost), 0)
	return max(3*p.ArmingCosts[cycle.TierCycle], part(surplus/2, timingEvery))
}

// chooseRoot returns how much of the cycle tier to have armed.
func (p *Policy) chooseRoot() cycle.Arming {
	root := &p.root
	endsPay := float64(root.endsCost) < p.allowedRate() && root.endsLoss < switchCost/2
	canCount := p.CountsByExits && (endsPay || root.credit+p.reserve.credit > 0)
	// A long cycle costs nothing while it runs, and is worth seeing to its end.
	mayFinishLongCycle := root.isQuiet && root.credit > -switchCost
	switch {
	case p.armed >= cycle.ArmedCycle && (root.credit >= 0 || mayFinishLongCycle):
		return cycle.ArmedCycle
	case p.armed == cycle.ArmedNone && !p.Rationed() && root.credit >= 0:
		root.inWindow = false
		return cycle.ArmedCycle
	case p.armed == cycle.ArmedNone && p.Rationed():
		return p.openTiming(root.credit >= part((1+p.jitter)/2, p.rootSavings()), cycle.ArmedNone)
	case !canCount:
		root.rationedUntil = p.last.Now + rationedFor
		return cycle.ArmedNone
	case p.armed != cycle.ArmedEnds:
		root.rationedUntil = 0
		return cycle.ArmedEnds
	// The scheduler is in a slow cycle, or at rest. Either way, its next cycle is worth timing.
	case root.isQuiet && root.credit+max(p.reserve.credit, 0) >= p.armingCost(cycle.TierCycle):
		root.inWindow = false
		return cycle.ArmedCycle
	default:
		return p.openTiming(root.credit >= part(1+p.jitter/2, p.timingWindow()), cycle.ArmedEnds)
	}
}

// openTiming opens a window of the cycle tier if that is paid for, and else leaves what is armed.
func (p *Policy) openTiming(isPaidFor bool, otherwise cycle.Arming) cycle.Arming {
	if !isPaidFor {
		if otherwise == cycle.ArmedNone {
			p.root.rationedUntil = p.last.Now + rationedFor
		}
		return otherwise
	}
	p.root.inWindow = true
	p.root.openedAt = p.last.Now
	return cycle.ArmedCycle
}

// limitRoot enters in an order what the root may do if the next reading is late.
func (p *Policy) limitRoot(o *Order) {
	cutoff := max(p.root.credit, 0) + part(p.allowedRate(), 4*Poll) + switchCost/2
	if p.Rationed() {
		o.Cutoffs[cycle.ArmedEnds], o.Cutoffs[cycle.ArmedCycle] = cutoff, cutoff
		return
	}
	if !p.root.inWindow {
		for _, from := range p.savings() {
			cutoff += max(from.credit-p.keptIn(from), 0)
		}
	}
	o.Cutoffs[cycle.ArmedCycle] = cutoff
	// The exits may go on at a rate that the budget is known to pay for, or that it would if the scheduler were busy.
	extra := max(part(float64(p.root.endsCost), time.Second), part(p.Limit.share(), 2*Poll))
	o.Cutoffs[cycle.ArmedEnds] = cutoff + extra + min(max(p.reserve.credit, 0), p.keptForExits())
}
