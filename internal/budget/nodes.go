package budget

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// The node tier has three kinds of window. While some request is refused by every node, it
// saves for a whole walk of that request, which gives exact counts of the reasons. Where that
// takes long, a partial walk of some tens of nodes first gives a reason or two. At other times its
// windows open at random, and time the nodes and plugins.

const (
	// partialWalkCost is enough for some tens of trials.
	partialWalkCost = 150 * time.Microsecond
	// walkEndCost is enough for the few hits of the object tier that end a walk.
	walkEndCost = 30 * time.Microsecond
	// maxWindow is the most that one node window adds to a cycle.
	maxWindow = 40 * time.Millisecond
	// longCycle is the length from which a walk can be caught while it is under way.
	longCycle = 5 * time.Millisecond
)

// A windowKind is what a node window was opened for.
type windowKind uint8

const (
	noWindow windowKind = iota
	randomWindow
	partialWalkWindow
	walkWindow
)

// A nodeTier is the state of the node tier's windows.
type nodeTier struct {
	account
	window windowKind
	// closeAt is the tier's total spending at which a partial walk ends.
	closeAt time.Duration
	// counted is how many walks had been counted when a walk window opened, and cost what one was to take.
	counted uint64
	cost    time.Duration
	// partialSpent is what partial walks have taken since the latest walk window.
	partialSpent time.Duration
	// wantedFor is for how long some walk has been wanted, in all.
	wantedFor time.Duration
	// askedTries counts the walk windows that have closed.
	askedTries int
	// added is what its windows have added to the cycles that are open, or have just ended.
	added time.Duration
	// waitsForWalk is set if a window is paid for, and only the right walk is missing.
	waitsForWalk bool
	// awaitsWalkEnd is set from when a window for a walk has closed until that walk has ended, or the object
	// tier's total spending has reached giveUpAt.
	awaitsWalkEnd bool
	giveUpAt      time.Duration
	overrun       overrun
}

func (n *nodeTier) closeWindow() {
	if n.window == walkWindow {
		n.askedTries++
	}
	if n.window == walkWindow || n.window == partialWalkWindow {
		n.awaitsWalkEnd, n.giveUpAt = true, 0
	}
	n.window = noWindow
	n.cost = 0
}

// idleHeadroom is what the node tier must keep unspent while its window waits for work. With the reserve,
// it pays for the grace period of a sudden load.
func (p *Policy) idleHeadroom() time.Duration {
	const mostlyIdle = 0.05
	if p.busy >= mostlyIdle {
		return 0
	}
	return max(p.worstOverrun()-switchCost-max(p.reserve.credit, 0), 0)
}

// nodeArming is what opening a node window takes, with the object tier if that is not armed.
func (p *Policy) nodeArming() time.Duration {
	cost := p.armingCost(cycle.TierNode)
	if p.armed < cycle.ArmedObject && !p.objects.armed {
		cost += p.armingCost(cycle.TierObject)
	}
	return cost
}

// randomNeed is what to save for a window that opens at a random moment.
func (p *Policy) randomNeed() time.Duration {
	return p.nodeArming() + switchCost + max(partialWalkCost, p.earnedIn(windowEvery/2), p.nodes.overrun.usual)
}

// partialWalkNeed is what to save for a partial walk.
func (p *Policy) partialWalkNeed() time.Duration {
	need := p.nodeArming() + switchCost + partialWalkCost
	if p.hasIdleTime() { // It may have to wait for a cycle.
		need += p.expectedOverrun(p.last.Walks.Cost)
	}
	return need
}

// expectedOverrun is what a long window will take after it is closed, if at least so much of its
// cycle's work is left then.
func (p *Policy) expectedOverrun(left time.Duration) time.Duration {
	if p.nodes.overrun.isKnown {
		return max(p.nodes.overrun.usual-switchCost, 0)
	}
	return max(min(left, p.worstOverrun())-switchCost, 0)
}

// walkNeed is what to save for a whole walk, if the window opens at the best moment.
// One that opens during a walk sees only the next whole.
func (p *Policy) walkNeed() time.Duration {
	walks := &p.last.Walks
	need := walks.Reach
	if !p.hasIdleTime() {
		need *= 2
	}
	if p.last.Last >= longCycle {
		need = min(need, 2*walks.Cost)
	}
	return need
}

// walkHeadroom is what to save beyond a walk's need, which is an estimate, as far as no loan could make up for that.
// A window that ends just short of the walk's end has been for nothing.
func (p *Policy) walkHeadroom(need time.Duration) time.Duration {
	return max(need/2-p.walkLoan(need), 0)
}

func (p *Policy) wantsWholeWalk() bool { return p.last.Walks.Cost > 0 && p.walkNeed() <= maxWindow }

// finalTryLead is how long before the end of a trace a walk that was asked for is tried
// with whatever has been saved. That leaves time for several cycles.
const finalTryLead = time.Second

// SavesForAskedWalk reports whether a walk that was asked for needs all that the deeper tiers earn.
// That is so only for the first, and only if it may then be paid for before the trace ends.
func (p *Policy) SavesForAskedWalk() bool {
	walks := &p.last.Walks
	isOutstanding := walks.Asked && walks.Counted == 0
	hasTriesLeft := p.nodes.askedTries < maxAskedTries
	if !isOutstanding || !hasTriesLeft || !p.wantsWholeWalk() {
		return false
	}
	need := p.walkNeed()
	// A cheap walk is mostly paid for by the node tier's usual share, so it first waits a while for that.
	isCheap := need+p.walkHeadroom(need) <= p.earnedIn(cheapWalkWait)
	if isCheap && p.nodes.wantedFor < cheapWalkWait {
		return false
	}
	left := maxSaving
	if p.Duration > 0 {
		left = p.Duration - finalTryLead - p.last.Now
	}
	atMost := p.nodes.credit + p.objects.credit + p.earnedIn(max(left, 0)) + p.loan(&p.objects.account)
	return part(minCostRatio, need) <= atMost
}

// cheapWalkWait is the time in which a cheap walk is earned, and for which it takes nothing from the object tier.
const cheapWalkWait = 2 * time.Second

// minCostRatio is how little of its estimated cost a walk may turn out to take.
const minCostRatio = 0.7

// maxAskedTries is how many windows may fail to see that walk before names are read again.
const maxAskedTries = 2

// nodeSavings is the most that the node tier saves.
func (p *Policy) nodeSavings() time.Duration {
	savings := max(2*p.randomNeed(), p.partialWalkNeed(), p.ArmingCosts[cycle.TierNode]+2*initialCredit)
	savings += p.idleHeadroom()
	if p.wantsWholeWalk() || p.nodes.window == walkWindow {
		savings += max(p.walkNeed(), p.nodes.cost) + p.walkHeadroom(p.walkNeed()) + p.expectedOverrun(p.last.Walks.Cost)
	}
	return savings
}

// walkLoan is what may be borrowed to finish a walk.
func (p *Policy) walkLoan(cost time.Duration) time.Duration {
	return min(p.loan(&p.objects.account), cost)
}

// nodeAllowance returns what may be spent before the next reading, if the node tier is to be armed.
func (p *Policy) nodeAllowance() time.Duration {
	n := &p.nodes
	n.waitsForWalk = false
	var arming time.Duration
	if n.window == noWindow {
		p.openNodeWindow()
		arming = p.nodeArming()
	}
	allowance := n.credit - arming - switchCost
	switch n.window {
	case noWindow:
		allowance = 0
	case randomWindow:
		allowance -= p.idleHeadroom()
		// If there is a walk to save for, the window stays open only while the credit would still pay for that walk.
		mustSave := p.wantsWholeWalk() && p.walkNeed() > allowance
		if mustSave || !p.objects.armed {
			allowance = 0
		}
	case partialWalkWindow:
		allowance = n.closeAt - p.last.Spent[cycle.ArmedNode]
		maxDebt := switchCost + partialWalkCost + p.walkLoan(maxWindow)
		if p.last.Walks.Cost == 0 || n.credit < -maxDebt {
			allowance = 0
		}
	case walkWindow:
		allowance = p.walkAllowance(n.credit - arming)
	}
	if allowance <= 0 {
		n.closeWindow()
	}
	return max(allowance, 0)
}

func (p *Policy) walkAllowance(credit time.Duration) time.Duration {
	n, walks := &p.nodes, &p.last.Walks
	if walks.Counted > n.counted || walks.Cost == 0 {
		// The walk has been seen, or will not come. If walks are cheap, the tier can stay armed.
		if credit > 2*n.cost+switchCost && p.objects.armed {
			n.window = randomWindow
			return credit - switchCost
		}
		return 0
	}
	// Several readings fall in one walk, so that its end is noticed soon.
	return min(credit+p.walkLoan(n.cost), max(n.cost/8, partialWalkCost))
}

// walkEndAllowance returns what the object tier may spend to see the end of a walk that has outlasted its
// window. Only that end says that the request was refused, so without it the nodes that were seen are lost.
func (p *Policy) walkEndAllowance() time.Duration {
	n, spent := &p.nodes, p.last.Spent[cycle.ArmedObject]
	if n.giveUpAt == 0 {
		n.giveUpAt = spent + walkEndCost
	}
	isWatched := p.last.Walks.Walking && p.armed >= cycle.ArmedObject
	n.awaitsWalkEnd = n.awaitsWalkEnd && isWatched && spent < n.giveUpAt
	if !n.awaitsWalkEnd {
		return 0
	}
	return n.giveUpAt - spent
}

// openNodeWindow decides whether a window opens now, and of which kind.
func (p *Policy) openNodeWindow() {
	n, r := &p.nodes, &p.last
	isLoadUnknown := r.Cycles == 0 && !p.isSlow() && r.Now < time.Second/2
	if isLoadUnknown {
		return
	}
	switch {
	case p.wantsPartialWalk():
		p.openPartialWalk()
	case p.wantsWholeWalk():
		p.openWalkWindow()
	case p.canAffordRandomWindow() && p.isMomentForRandomWindow():
		n.window = randomWindow
	}
}

func (p *Policy) canAffordRandomWindow() bool {
	return p.objects.armed && p.nodes.credit-p.idleHeadroom() >= part(1+p.jitter/2, p.randomNeed())
}

// isMomentForRandomWindow may draw a random number. While cycles are slow, it chooses only moments
// inside one, because a window that opened between two would always catch the start of the next.
func (p *Policy) isMomentForRandomWindow() bool {
	if !p.isSlow() {
		return true
	}
	return p.last.Open > 0 && (p.last.Walks.Walking || p.random.IntN(4) == 0)
}

// wantsPartialWalk reports whether some request has no reason yet, and a whole walk would not give one soon.
func (p *Policy) wantsPartialWalk() bool {
	n, walks := &p.nodes, &p.last.Walks
	canSeeWalk := walks.FirstUnseen || walks.AnyUnseen && p.last.Last >= longCycle
	if !canSeeWalk || !p.wantsWholeWalk() {
		return canSeeWalk
	}
	need := p.walkNeed()
	if need <= 2*p.randomNeed() || n.partialSpent > 3*need || p.SavesForAskedWalk() {
		return false
	}
	longestWait := 3 * time.Second
	if n.partialSpent > 0 {
		longestWait = 30 * time.Second
	}
	isCheap := p.partialWalkNeed() <= p.earnedIn(time.Second/2)
	return isCheap || n.credit+p.earnedIn(longestWait) < need
}

func (p *Policy) openPartialWalk() {
	n, r := &p.nodes, &p.last
	cost := p.partialWalkNeed()
	if n.credit < cost {
		return
	}
	inUnseenWalk := r.Walks.Walking && r.Walks.Unseen
	beforeUnseenWalk := r.Walks.FirstUnseen && r.Open == 0
	if inUnseenWalk || beforeUnseenWalk {
		n.window = partialWalkWindow
		n.closeAt = r.Spent[cycle.ArmedNode] + partialWalkCost
		n.partialSpent += cost
		return
	}
	n.waitsForWalk = r.Last >= longCycle
}

func (p *Policy) openWalkWindow() {
	n, r := &p.nodes, &p.last
	walks := &r.Walks
	credit := n.credit - p.nodeArming() - p.expectedOverrun(0)
	// The need is only an estimate, and even a part of the walk gives some of its reasons.
	isFinalTry := p.SavesForAskedWalk() && p.Duration > 0 && r.Now >= p.Duration-finalTryLead
	need := 2 * walks.Reach
	switch {
	case p.isBetweenCycles():
		need = walks.Reach
	case walks.Walking && walks.Wanted && r.Last >= longCycle:
		need = min(need, 2*walks.Cost)
	// The rest of a long cycle may check nodes outside any walk, as preemption does, and use up the window.
	case p.hasIdleTime() && r.Last >= longCycle:
		n.waitsForWalk = credit >= 2*walks.Cost
		return
	}
	// In the final try, the window waits only for a moment from which it can see a walk whole.
	isPaidFor := credit >= need+p.walkHeadroom(need) || isFinalTry && need <= p.walkNeed()
	if isPaidFor && need <= maxWindow {
		n.window = walkWindow
		n.counted, n.cost = walks.Counted, walks.Cost
		n.partialSpent = 0
		return
	}
	n.waitsForWalk = r.Last >= longCycle && credit >= 2*walks.Cost
}
