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

	// closing is what a hot tier spends while it is being armed and disarmed.
	closing = 600 * time.Microsecond
	// startCredit lets the first cycles be seen in detail, before anything has been earned.
	startCredit = 2 * time.Millisecond
	// slowFor is how long after a slow cycle the next is expected to be slow.
	slowFor = time.Second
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
	Seed        uint64
}

// A Reading holds totals since the start, and what the scheduler is doing.
type Reading struct {
	Now time.Duration
	// Spent is the time that each tier's hits have taken.
	Spent [cycle.NumTiers]time.Duration
	// Sampling is what sampling overdue cycles has taken, which the deeper tiers pay.
	Sampling time.Duration
	// Events is the part of the root's spending that went to the events of requests.
	Events time.Duration
	Cycles uint64
	cycle.Activity
}

// An Order says what to do until the next Reading.
type Order struct {
	// Tiers is how many tiers to have armed, from the root down.
	Tiers cycle.Tier
	// The next Reading is due after Wait or, if Allowance is not 0, as soon as the
	// tiers below the root have spent that much.
	Wait, Allowance time.Duration
	// ArmingCost is what the tiers that this order adds take to be armed and disarmed.
	ArmingCost time.Duration
}

// A Policy keeps an account for each tier. The root is paid first, and the object and node
// tiers share the rest. A tier stays armed while its account lasts, which is for good where
// it is cheap. Otherwise it is armed for a window whenever it has saved enough for one.
type Policy struct {
	Config
	random *rand.Rand
	last   Reading
	tiers  cycle.Tier
	halted bool

	root account
	// deferred is what events have cost that the root has not paid yet.
	deferred time.Duration
	objects  objectTier
	nodes    nodeTier

	// busy is the share of wall time in cycles, and cycles how many end in a second. rootCost and
	// income are the root's cost and the deeper tiers' earnings. All stand still while the root is off.
	busy, cycles, rootCost, income rate

	// jitter, between 0 and 1, stretches each wait for savings, so that windows do not
	// fall into step with the cycles.
	jitter        float64
	slowUntil     time.Duration
	rationedUntil time.Duration
}

// New returns a policy that starts with a little credit.
func New(c Config) *Policy {
	if !c.QuickDetach && !c.Limit.Off {
		c.Tiers = min(c.Tiers, cycle.TierNode)
	}
	p := &Policy{Config: c, random: rand.New(rand.NewPCG(c.Seed, 0)), income: floor}
	p.root.credit = startCredit
	p.objects.credit = c.ArmingCosts[cycle.TierObject] + startCredit/2
	p.nodes.credit = c.ArmingCosts[cycle.TierNode] + startCredit/2
	return p
}

// RootShare is what the root alone costs, as a share of the time in cycles, if
// that is more than the floor. Otherwise it is 0.
func (p *Policy) RootShare() float64 {
	if p.rootCost <= floor || p.busy <= 0 {
		return 0
	}
	return float64(p.rootCost / p.busy)
}

// RootOverBudget reports whether the root takes more than the whole budget.
func (p *Policy) RootOverBudget() bool {
	share, _ := p.Limit.shares()
	return p.RootShare() > share
}

// Rationed reports whether even the root has lately been armed only in windows.
func (p *Policy) Rationed() bool { return p.last.Now < p.rationedUntil }

// Next takes a reading and says what to arm. At most ceiling tiers are.
func (p *Policy) Next(r Reading, ceiling cycle.Tier) Order {
	ceiling = min(ceiling, p.Tiers)
	order := Order{Tiers: ceiling, Wait: Poll}
	if !p.Limit.Off {
		if p.halted { // It has earned nothing meanwhile.
			p.last.Now = r.Now
		}
		p.halted = ceiling == 0
		p.book(r)
		order = p.choose(ceiling)
		order.Wait = part(0.75+p.random.Float64()/2, order.Wait)
	}
	for tier := p.tiers; tier < order.Tiers; tier++ {
		cost := p.armingCost(tier)
		p.payerOf(tier).credit -= cost
		order.ArmingCost += cost
		p.jitter = p.random.Float64()
	}
	p.tiers = order.Tiers
	return order
}

// armingCost is what a window of a tier takes from the scheduler, besides its hits. Most of
// that is time for which its threads are held up, so one that rests loses little.
func (p *Policy) armingCost(tier cycle.Tier) time.Duration {
	if p.last.Cycles == 0 && p.tiers == 0 || p.last.Open > 0 {
		return p.ArmingCosts[tier]
	}
	return part(0.25+0.75*min(float64(p.busy), 1), p.ArmingCosts[tier])
}

// payerOf returns the account that pays for a tier. The object tier must be armed
// for any node window, and if it is armed for that alone, the node tier pays.
func (p *Policy) payerOf(tier cycle.Tier) *account {
	switch {
	case tier == cycle.TierCycle:
		return &p.root
	case tier == cycle.TierObject && p.objects.armed:
		return &p.objects.account
	default:
		return &p.nodes.account
	}
}

// book settles the accounts for the time since the last reading.
func (p *Policy) book(r Reading) {
	elapsed, cycles := r.Now-p.last.Now, float64(r.Cycles-p.last.Cycles)
	var spent [cycle.NumTiers]time.Duration
	for tier := range spent {
		spent[tier] = r.Spent[tier] - p.last.Spent[tier]
	}
	sampling, rootSpent := r.Sampling-p.last.Sampling, spent[cycle.TierCycle]
	rootSpent += p.settleEvents(r.Events-p.last.Events, rootSpent, elapsed)

	// Probes earn nothing by making a cycle longer.
	deepSpent := spent[cycle.TierObject] + spent[cycle.TierNode] + sampling
	busy := max(min(r.Busy-p.last.Busy, elapsed)-deepSpent-rootSpent/2, 0)
	if p.tiers > 0 {
		p.busy.add(busy.Seconds(), elapsed)
		p.cycles.add(cycles, elapsed)
		p.rootCost.add(rootSpent.Seconds(), elapsed)
	} else {
		busy = part(float64(p.busy), elapsed)
	}
	earned := func(share float64) time.Duration {
		return part(share, busy) + part(max(floor-share*float64(p.busy), 0), elapsed)
	}
	share, rootShare := p.Limit.shares()
	p.root.earn(earned(rootShare), p.rootSavings())
	p.root.credit -= rootSpent

	// By default, the root leaves the other tiers the floor at least.
	income := earned(share) - rootSpent
	if p.Rationed() {
		income = 0
	}
	if p.Limit.Share == 0 {
		income = max(income, min(rootSpent, part(floor, elapsed)))
	}
	p.income.add(income.Seconds(), elapsed)

	if p.tiers > cycle.TierObject {
		p.objects.measure(spent[cycle.TierObject], cycles, elapsed)
	}
	// Hits go on for a moment after a tier is disarmed, and whoever armed it pays for those too.
	if p.objects.paysForHits {
		p.objects.credit -= spent[cycle.TierObject]
	} else {
		p.nodes.credit -= spent[cycle.TierObject]
	}
	p.nodes.credit -= spent[cycle.TierNode]
	p.noteSlowCycles(r, spent[cycle.TierNode])
	p.last = r
	p.share(income - sampling)
}

// maxDeferred is what waking about 25,000 requests costs.
const maxDeferred = 100 * time.Millisecond

// settleEvents returns what to add to the root's spending, which includes that of new events. One
// change in the cluster can wake thousands of requests at once, and each then gets a cycle. So
// their events are paid for as those cycles run, and the root need not be disarmed for them.
func (p *Policy) settleEvents(fresh, rootSpent, elapsed time.Duration) time.Duration {
	fresh = min(fresh, rootSpent)
	p.deferred += fresh
	instalment := max((rootSpent-fresh)/2, part(floor/4, elapsed), p.deferred-maxDeferred)
	instalment = min(instalment, p.deferred)
	p.deferred -= instalment
	return instalment - fresh
}

// noteSlowCycles does not take a cycle for slow that only a node window has made so.
func (p *Policy) noteSlowCycles(r Reading, nodesSpent time.Duration) {
	p.nodes.added += nodesSpent
	ended := r.Cycles != p.last.Cycles
	limit := p.Slow/5 + 2*p.nodes.added
	if r.Open >= limit || ended && r.Last >= limit {
		p.slowUntil = r.Now + slowFor
	}
	if ended && p.tiers < cycle.NumTiers {
		p.nodes.added = 0
	}
}

// share divides the deeper tiers' income. What one has no room for goes to the other.
func (p *Policy) share(income time.Duration) {
	// Until the walk that was asked for has been seen, the object tier gives way to it.
	if p.savesForAskedWalk() {
		p.nodes.credit += max(p.objects.credit, 0)
		p.objects.credit = min(p.objects.credit, 0)
	}
	forObjects := part(p.objectShare(), income)
	rest := p.objects.earn(forObjects, p.objectSavings())
	rest = p.nodes.earn(income-forObjects+rest, p.nodeSavings())
	if rest > 0 {
		p.objects.credit = min(p.objects.credit+rest, max(p.objectSavings(), p.objects.credit))
	}
}

// rootSavings is what the root earns in a second, which makes its windows long.
func (p *Policy) rootSavings() time.Duration {
	_, share := p.Limit.shares()
	return max(part(share*float64(p.busy), time.Second), startCredit)
}

func (p *Policy) isSlow() bool { return p.last.Now < p.slowUntil }

// earnedIn is what the deeper tiers earn in some time, at the present rate.
func (p *Policy) earnedIn(d time.Duration) time.Duration { return part(max(float64(p.income), 0), d) }

func (p *Policy) choose(ceiling cycle.Tier) Order {
	if !p.rootAffordable() {
		p.rationedUntil = p.last.Now + 5*time.Second
		ceiling = 0
	}
	// The wait is short enough to find a slow cycle before it ends.
	order := Order{Tiers: min(ceiling, 1), Wait: min(max(part(0.6, p.Slow), Poll), 2*Poll)}
	var objects, nodes time.Duration
	if ceiling > cycle.TierObject {
		objects = p.objectAllowance()
	}
	p.objects.armed = objects > 0
	if ceiling > cycle.TierNode {
		nodes = p.nodeAllowance()
	} else {
		p.nodes.window = noWindow
	}
	switch {
	case nodes > 0:
		order = Order{Tiers: cycle.NumTiers, Wait: Poll, Allowance: nodes}
	case objects > 0:
		order = Order{Tiers: cycle.TierObject + 1, Wait: Poll, Allowance: objects}
		if p.nodes.waitsForWalk {
			order.Wait = quickPoll
		}
	case ceiling == 0:
		order.Wait = Poll
	}
	if order.Tiers > cycle.TierObject {
		p.objects.paysForHits = p.objects.armed
	}
	return order
}

func (p *Policy) rootAffordable() bool {
	if p.tiers > 0 || !p.Rationed() {
		return p.root.credit > 0
	}
	return p.root.credit >= part((1+p.jitter)/2, p.rootSavings())
}
