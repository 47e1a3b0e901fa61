package budget

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// settleAccounts enters the earnings and the spending of the time since the last reading.
func (p *Policy) settleAccounts(r Reading) {
	elapsed := r.Now - p.last.Now
	cycles := float64(r.Cycles - p.last.Cycles)
	var spent BySteps
	for step := range spent {
		spent[step] = r.Spent[step] - p.last.Spent[step]
	}
	sampling := r.Sampling - p.last.Sampling
	rootSpent := spent[cycle.ArmedEnds] + spent[cycle.ArmedCycle]
	deepSpent := spent[cycle.ArmedObject] + spent[cycle.ArmedNode] + sampling

	// Probes earn nothing by making a cycle longer.
	busy := max(min(r.Busy-p.last.Busy, elapsed)-deepSpent-rootSpent/2, 0)
	earning := p.earningTime(&r, busy, rootSpent+deepSpent)
	if p.armed > cycle.ArmedNone {
		p.busy.add(busy.Seconds(), elapsed)
		p.earning.add(earning.Seconds(), elapsed)
		p.cycles.add(cycles, elapsed)
		p.root.endsCost.add(spent[cycle.ArmedEnds].Seconds(), elapsed)
	} else {
		earning = p.earningWhileUnseen(&r, elapsed)
	}
	p.burst.add(cycles, elapsed)
	p.root.isQuiet = cycles == 0 && elapsed > Poll/4
	earned := p.earned(earning, elapsed)
	p.root.earned.add(earned.Seconds(), elapsed)
	income := p.payRoot(earned, rootSpent)
	p.income.add(income.Seconds(), elapsed)

	p.chargeDeepTiers(&r, &spent, cycles, elapsed)
	p.noteSlowCycles(r, spent[cycle.ArmedNode])
	if p.last.Walks.Cost > 0 {
		p.nodes.wantedFor += elapsed
	}
	p.last = r
	p.divideIncome(income - sampling)
}

// earningWhileUnseen takes the load to be as it was, unless the scheduler's CPU time says that it is less.
func (p *Policy) earningWhileUnseen(r *Reading, elapsed time.Duration) time.Duration {
	earning := part(float64(p.earning), elapsed)
	if r.CPU == 0 {
		return earning
	}
	ran := min(earning, p.unmatchedCPU)
	p.unmatchedCPU -= ran
	return min(ran+part(blockedShare(r), earning), earning)
}

func (p *Policy) chargeDeepTiers(r *Reading, spent *BySteps, cycles float64, elapsed time.Duration) {
	objects, nodes := spent[cycle.ArmedObject], spent[cycle.ArmedNode]
	if p.armed >= cycle.ArmedObject && r.Armed >= cycle.ArmedObject {
		p.objects.measure(objects, cycles, elapsed)
	}
	p.objects.overrun.measure(objects, r.Now, p.Grace, p.armed >= cycle.ArmedObject)
	p.nodes.overrun.measure(nodes, r.Now, p.Grace, p.armed >= cycle.ArmedNode)
	// Hits go on for a moment after a tier is disarmed, and whoever armed it pays for those too.
	if p.objects.paysForHits {
		p.objects.credit -= objects
	} else {
		p.nodes.credit -= objects
	}
	p.nodes.credit -= nodes

	// A window that was closed without the policy is over all the same.
	if r.Armed < cycle.ArmedObject {
		p.objects.armed = false
	}
	if r.Armed < cycle.ArmedNode {
		p.nodes.closeWindow()
	}
}

// noteSlowCycles notes whether cycles are slow. It leaves out the time that node windows have added to them.
func (p *Policy) noteSlowCycles(r Reading, nodesSpent time.Duration) {
	p.nodes.added += nodesSpent
	ended := r.Cycles != p.last.Cycles
	limit := p.Slow/5 + 2*p.nodes.added
	if r.Open >= limit || ended && r.Last >= limit {
		p.slowUntil = r.Now + slowFor
	}
	if ended && p.armed < cycle.ArmedNode {
		p.nodes.added = 0
	}
}

// divideIncome divides the deeper tiers' income. What one has no room for goes to the other, and then to the reserve.
func (p *Policy) divideIncome(income time.Duration) {
	// Until the walk that was asked for has been seen, the object tier gives way to it.
	if p.SavesForAskedWalk() {
		p.nodes.credit += max(p.objects.credit, 0)
		p.objects.credit = min(p.objects.credit, 0)
	}
	forObjects := part(p.objectShare(), income)
	rest := p.objects.earn(forObjects, p.objectSavings())
	rest = p.nodes.earn(income-forObjects+rest, p.nodeSavings())
	if rest > 0 {
		rest = p.objects.earn(rest, max(p.objectSavings(), p.objects.credit))
		p.reserve.earn(rest, p.reserveSavings())
	}
}
