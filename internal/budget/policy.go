package budget

import (
	"math/rand/v2"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	// Poll is how long records may wait in the ring. Every 20 ms costs the reader
	// about 1% of a core. quickPoll, at eight times that, is for catching a walk.
	Poll      = 20 * time.Millisecond
	quickPoll = time.Millisecond

	// switchCost is what a hot tier spends while it is being armed and disarmed.
	switchCost = 600 * time.Microsecond
	// slowFor is how long after a slow cycle the next is expected to be slow.
	slowFor = time.Second
	// manyCycles, in a second, is a rate at which most of them are quick.
	manyCycles = 50
)

// Config is what a Policy works within.
type Config struct {
	Limit Limit
	// Tiers is how many tiers there are to arm.
	Tiers cycle.Tier
	// ArmingCosts holds what it costs to arm and disarm each, while the scheduler is in a cycle.
	ArmingCosts [cycle.NumTiers]time.Duration
	// Slow is the length from which a cycle is slow.
	Slow time.Duration
	// Duration is how long tracing will last, or 0 if that is not known.
	Duration time.Duration
	// QuickDetach is set if probes go within a millisecond. Without it there are
	// no short windows: the node tier stays off, and objects wait for slow cycles.
	QuickDetach bool
	// Grace is how much longer they take if they have been armed for about as long.
	Grace time.Duration
	// CountsByExits is set if the root's exits can stay armed alone.
	CountsByExits bool
	// RootHasNames is set if the cycle tier names the requests.
	RootHasNames bool
	// Running is the share of a core that the scheduler was using just before the start.
	Running float64
	Seed    uint64
}

// BySteps holds a time for each step of arming, that is, for the probes which it adds to the step before.
type BySteps [cycle.ArmedNode + 1]time.Duration

// A Reading holds totals since the start, and what the scheduler is doing.
type Reading struct {
	Now time.Duration
	// Armed is what is armed now. It is less than was ordered if a cutoff has been reached, or the lease has run out.
	Armed cycle.Arming
	// Spent is the time that hits have taken.
	Spent BySteps
	// Sampling is what sampling overdue cycles has taken, which the deeper tiers pay.
	Sampling time.Duration
	Cycles   uint64
	cycle.Activity
	// CPU is the CPU time of the scheduler's process, or 0 if that is not known.
	CPU time.Duration
	// These are the shares of the recent time in cycles for which their thread waited for a CPU, for
	// which their goroutine waited for a thread, and for which they waited for anything else.
	Waiting, Runnable, Blocked float64
}

// An Order says what to do until the next Reading.
type Order struct {
	Arming cycle.Arming
	// The next Reading is due after Wait or, if Allowance is not 0, as soon as the
	// tiers below the root have spent that much.
	Wait, Allowance time.Duration
	// If it is late, each step must be disarmed once it has spent its cutoff, unless that is 0.
	Cutoffs BySteps
	// ArmingCost is what the tiers that this order adds take to be armed and disarmed.
	ArmingCost time.Duration
}

// A Policy keeps an account for each tier, and a reserve. The root is paid first, and the object and
// node tiers share the rest. A tier stays armed while its account lasts, which is for good where
// it is cheap. Otherwise it is armed for a window whenever it has saved enough for one. Nothing is
// spent before it has been earned, but for the initial credit.
type Policy struct {
	Config
	random *rand.Rand
	last   Reading
	armed  cycle.Arming
	// halted is set while nothing may be armed.
	halted bool

	reserve account
	root    rootTier
	objects objectTier
	nodes   nodeTier
	// accounts lists the reserve, the node tier's and the object tier's, in the order in which the root draws on them.
	accounts [3]*account

	// busy is the share of wall time in cycles, earning the share that earns, and cycles how many end in a
	// second. income is what the deeper tiers get. All but that stand still while cycles are not counted.
	busy, earning, cycles, income rate
	// floorDue and unmatchedCPU carry over from one reading's earnings to the next's.
	floorDue, unmatchedCPU time.Duration

	// jitter, between 0 and 1, stretches each wait for savings, so that windows do not
	// fall into step with the cycles.
	jitter    float64
	slowUntil time.Duration
	burst     burstCount
}

// New returns a policy that has only the initial credit.
func New(c Config) *Policy {
	if !c.QuickDetach && !c.Limit.Off {
		c.Tiers = min(c.Tiers, cycle.TierNode)
	}
	p := &Policy{Config: c, random: rand.New(rand.NewPCG(c.Seed, 0)), income: floor}
	p.accounts = [...]*account{&p.reserve, &p.nodes.account, &p.objects.account}
	p.reserve.credit = -initialCredit
	p.root.credit = p.armingCost(cycle.TierCycle)
	p.objects.credit = initialCredit - p.root.credit
	return p
}

// Next takes a reading and says what to arm. At most ceiling tiers are.
func (p *Policy) Next(r Reading, ceiling cycle.Tier) Order {
	ceiling = min(ceiling, p.Tiers)
	order := Order{Arming: cycle.ArmingOf(ceiling), Wait: Poll}
	if !p.Limit.Off {
		if p.halted { // It has earned nothing meanwhile.
			p.last.Now, p.last.CPU = r.Now, r.CPU
		}
		p.halted = ceiling == 0
		p.settleAccounts(r)
	}
	p.armed = r.Armed
	if !p.Limit.Off {
		order = p.choose(ceiling)
		order.Wait = part(0.75+p.random.Float64()/2, order.Wait)
	}
	for tier := p.armed.Tiers(); tier < order.Arming.Tiers(); tier++ {
		order.ArmingCost += p.payForArming(tier)
	}
	p.armed = order.Arming
	return order
}

func (p *Policy) payForArming(tier cycle.Tier) time.Duration {
	cost := p.armingCost(tier)
	switch {
	case tier == cycle.TierCycle:
		p.root.credit -= cost
	case tier == cycle.TierObject && p.objects.armed:
		p.objects.credit -= cost
		p.objects.overrun.open(p.last.Now)
	// The object tier must be armed for any node window. If it is armed for that alone, the node tier pays.
	case tier == cycle.TierObject:
		p.nodes.credit -= cost
	default:
		p.nodes.credit -= cost
		p.nodes.overrun.open(p.last.Now)
	}
	p.jitter = p.random.Float64()
	return cost
}

// armingCost is what a window of a tier takes from the scheduler, besides its hits. Its threads are held
// up, and then find their code's pages changed. Only one that is nearly idle is spared most of that.
func (p *Policy) armingCost(tier cycle.Tier) time.Duration {
	active := max(float64(p.busy), p.allowedRate()/floor-1)
	switch {
	case p.last.Open > 0:
		active = 1
	case p.last.Now < time.Second: // Little is known of its cycles yet.
		active = max(active, p.Running)
	}
	return part(0.25+0.75*min(active, 1), p.ArmingCosts[tier])
}

func (p *Policy) isSlow() bool { return p.last.Now < p.slowUntil }

// earnedIn is what the deeper tiers earn in some time, at the present rate.
func (p *Policy) earnedIn(d time.Duration) time.Duration { return part(max(float64(p.income), 0), d) }

func (p *Policy) choose(ceiling cycle.Tier) Order {
	order := Order{Wait: Poll}
	if ceiling > 0 {
		order.Arming = p.chooseRoot()
	}
	switch {
	case order.Arming < cycle.ArmedCycle:
		ceiling = 0
	case !p.root.inWindow && p.isSlow() && p.cycles > manyCycles:
		// Stalls among quick cycles tend to recur, and the next should be found as soon as it is overdue.
		order.Wait = min(max(p.Slow/5, Poll/2), Poll)
	case !p.root.inWindow:
		// The wait is short enough to find a slow cycle before it ends.
		order.Wait = min(max(part(0.6, p.Slow), Poll), 2*Poll)
	}
	p.limitRoot(&order)
	var objects, nodes time.Duration
	if ceiling > cycle.TierObject {
		objects = p.objectAllowance()
	}
	p.objects.armed = objects > 0
	if ceiling > cycle.TierNode {
		nodes = p.nodeAllowance()
		objects = max(objects, p.walkEndAllowance())
	} else {
		p.nodes.closeWindow()
	}
	switch {
	case nodes > 0:
		order.Arming, order.Wait, order.Allowance = cycle.ArmedNode, Poll, nodes
	case objects > 0:
		order.Arming, order.Wait, order.Allowance = cycle.ArmedObject, Poll, objects
		if p.nodes.waitsForWalk {
			order.Wait = quickPoll
		}
	default:
		return order
	}
	p.objects.paysForHits = p.objects.armed
	p.limitDeepTiers(&order, objects, nodes)
	return order
}

// limitDeepTiers lets each go on, if the next reading is late, until its credit is spent.
func (p *Policy) limitDeepTiers(o *Order, objects, nodes time.Duration) {
	if nodes > 0 && p.nodes.window == walkWindow {
		nodes = max(nodes, p.nodes.credit+p.walkLoan(p.nodes.cost))
	}
	o.Cutoffs[cycle.ArmedNode] = nodes + partialWalkCost
	o.Cutoffs[cycle.ArmedObject] = objects + nodes + p.earnedIn(2*Poll) + switchCost
}
