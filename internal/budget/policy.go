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
	// glimpse is enough for some tens of trials, which give a request its reasons.
	glimpse = 150 * time.Microsecond

	// When cycles turn slow, what they would earn in loanFor is lent at once.
	loanFor = 200 * time.Millisecond
	// slowFor is how long after a slow cycle the next is expected to be slow.
	slowFor = time.Second
	// maxSaving is the longest that the object tier waits to afford a whole cycle.
	maxSaving = 10 * time.Second
)

// Config is what a Policy works within.
type Config struct {
	Limit Limit
	// Tiers is how many tiers there are to arm.
	Tiers cycle.Tier
	// Windows holds what it costs to arm and disarm each.
	Windows [cycle.NumTiers]time.Duration
	// Slow is the length from which a cycle is slow.
	Slow time.Duration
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
	Cycles   uint64
	cycle.Activity
}

// An Order says what to do until the next Reading.
type Order struct {
	// Tiers is how many tiers to have armed, from the root down.
	Tiers cycle.Tier
	// The next Reading is due after Wait or, if Allowance is not 0, as soon as the
	// tiers below the root have spent that much.
	Wait, Allowance time.Duration
}

// A Policy keeps two accounts, one for the root and one for the tiers below it.
// A tier stays armed while its account lasts, which is for good where it is
// cheap, and is armed again once enough has been saved for a useful window.
type Policy struct {
	Config
	random *rand.Rand
	last   Reading
	tiers  cycle.Tier

	root, deep account
	// overdraft is what node windows took from the object tier's reserve, or
	// borrowed. It delays the next window, but never costs a cycle its names.
	overdraft time.Duration
	// busy is the share of wall time in cycles; rootCost and income are the root's
	// cost and the deeper tiers' earnings. They stand still while the root is off.
	busy, rootCost, income rate
	// objectCost is what the object tier costs a cycle. The sums that it comes
	// from fade, so that it follows the load.
	objectSpent, objectCycles float64

	// luck, between 1 and 2, stretches each wait for savings, so that windows do
	// not fall into step with the cycles.
	luck          float64
	slowUntil     time.Duration
	rationedUntil time.Duration
	// closeAt, unless 0, is the node tier's total spending at which a glimpse ends.
	closeAt time.Duration
	// defaulted is set when a loan ran out in the present run of slow cycles.
	defaulted bool
	halted    bool
}

// New returns a policy that starts with a little credit, so that the first
// cycles are seen in detail.
func New(c Config) *Policy {
	if !c.QuickDetach && !c.Limit.Off {
		c.Tiers = min(c.Tiers, cycle.TierNode)
	}
	return &Policy{
		Config: c, random: rand.New(rand.NewPCG(c.Seed, 0)), luck: 1, income: floor,
		root: account{2 * time.Millisecond}, deep: account{c.Windows[cycle.TierObject] + c.Windows[cycle.TierNode] + 2*time.Millisecond},
	}
}

// RootShare is what the root alone costs, as a share of the time in cycles, if
// that is more than the floor; else 0.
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
	if p.Limit.Off {
		return Order{Tiers: ceiling, Wait: Poll}
	}
	if p.halted { // and so earning nothing
		p.last.Now = r.Now
	}
	p.halted = ceiling == 0
	p.book(r)
	order := p.choose(r, ceiling)
	for t := p.tiers; t < order.Tiers; t++ {
		p.luck = 1 + p.random.Float64()
		switch t {
		case cycle.TierCycle:
			p.root.credit -= p.Windows[t]
		case cycle.TierNode:
			p.overdraft += p.Windows[t]
			fallthrough
		default:
			p.deep.credit -= p.Windows[t]
		}
	}
	p.tiers = order.Tiers
	order.Wait = part(0.75+p.random.Float64()/2, order.Wait)
	return order
}

// book settles both accounts for the time since the last reading.
func (p *Policy) book(r Reading) {
	elapsed := r.Now - p.last.Now
	rootSpent := r.Spent[cycle.TierCycle] - p.last.Spent[cycle.TierCycle]
	objectSpent := r.Spent[cycle.TierObject] - p.last.Spent[cycle.TierObject]
	nodeSpent := r.Spent[cycle.TierNode] - p.last.Spent[cycle.TierNode]
	deepSpent := objectSpent + nodeSpent + r.Sampling - p.last.Sampling

	// Probes earn nothing by making a cycle longer.
	busy := min(r.Busy-p.last.Busy, elapsed) - deepSpent - rootSpent/2
	if busy = max(busy, 0); p.tiers > 0 {
		p.busy.add(busy, elapsed)
		p.rootCost.add(rootSpent, elapsed)
	} else {
		busy = part(float64(p.busy), elapsed)
	}
	earned := func(share float64) time.Duration {
		return part(share, busy) + part(max(floor-share*float64(p.busy), 0), elapsed)
	}
	share, rootShare := p.Limit.shares()
	p.root.settle(earned(rootShare), rootSpent, p.rootSavings())

	// The root is paid first. By default, it leaves the others the floor at least.
	income := earned(share) - rootSpent
	if p.Rationed() {
		income = 0
	}
	if p.Limit.Share == 0 {
		income = max(income, min(rootSpent, part(floor, elapsed)))
	}
	p.income.add(income, elapsed)
	p.deep.settle(income, deepSpent, 2*(p.reserve()+p.window())+part(float64(p.income), time.Second/4))
	p.overdraft = min(p.overdraft+nodeSpent, max(p.reserve()-p.deep.credit, 0))

	if p.tiers > cycle.TierObject {
		fade := max(1-elapsed.Seconds(), 0)
		if cycles := float64(r.Cycles - p.last.Cycles); cycles > 0 {
			p.objectSpent, p.objectCycles = p.objectSpent*fade, p.objectCycles*fade+cycles
		}
		p.objectSpent += objectSpent.Seconds()
	}
	if r.Open >= p.Slow/5 || r.Cycles != p.last.Cycles && r.Last >= p.Slow/5 {
		p.slowUntil = r.Now + slowFor
	}
	p.defaulted = p.defaulted && r.Now < p.slowUntil
	p.last = r
}

// rootSavings is what the root earns in a second, which makes its windows long.
func (p *Policy) rootSavings() time.Duration {
	_, share := p.Limit.shares()
	return max(part(share*float64(p.busy), time.Second), 2*time.Millisecond)
}

// reserve is what the node tier leaves to the object tier: enough for two
// cycles, since a window that opens inside one sees only the next whole.
func (p *Policy) reserve() time.Duration {
	perCycle := part(p.objectSpent/max(p.objectCycles, 1), time.Second)
	return max(min(2*perCycle, part(float64(p.income), maxSaving/2)), closing)
}

// window is what to save, above the reserve, before arming a tier again.
func (p *Policy) window() time.Duration {
	if p.tiers > cycle.TierObject {
		return p.Windows[cycle.TierNode] + closing + glimpse
	}
	// Arming costs the same however short the window, so have few of them.
	return max(p.Windows[cycle.TierObject]+closing+glimpse, part(float64(p.income), time.Second/2))
}

func (p *Policy) choose(r Reading, ceiling cycle.Tier) Order {
	if !p.rootAffordable() {
		p.rationedUntil = r.Now + 5*time.Second
		return Order{Wait: Poll}
	}
	slow := r.Now < p.slowUntil
	var empty time.Duration // the credit at which the object tier is disarmed
	if share, _ := p.Limit.shares(); slow && !p.defaulted {
		empty = -part(share, loanFor)
	}
	credit := p.deep.credit
	saved := credit >= p.reserve()+part(p.luck, p.window())

	objects := saved && p.QuickDetach || slow && (saved || credit > empty/2 && empty < 0)
	if p.tiers > cycle.TierObject {
		objects = credit+p.overdraft > empty
		p.defaulted = p.defaulted || slow && !objects
	}
	if !objects || ceiling <= cycle.TierObject {
		// Often enough to find a slow cycle before it ends.
		return Order{Tiers: min(ceiling, 1), Wait: min(max(part(0.6, p.Slow), Poll), 2*Poll)}
	}
	order := Order{Tiers: 2, Wait: Poll, Allowance: credit + p.overdraft - empty}
	if ceiling <= cycle.TierNode || r.Cycles == 0 && !slow && r.Now < time.Second/2 { // nothing is known of the load yet
		return order
	}

	spent, surplus := r.Spent[cycle.TierNode], credit-p.reserve()-closing
	switch wanted := r.Wanting && slow && credit > empty+p.window(); {
	case p.tiers > cycle.TierNode && p.closeAt == 0: // for as long as it can be afforded
	case p.tiers > cycle.TierNode:
		surplus = p.closeAt - spent
	// Between slow cycles a window would always catch the start of the next. So
	// wait for a walk, and for one whose reasons are not known, if there is such.
	case wanted && r.Unexplained:
		p.closeAt, surplus = spent+glimpse, glimpse
	case wanted:
		order.Wait, surplus = quickPoll, 0
	case saved && !slow && (p.tiers > cycle.TierObject || surplus > p.Windows[cycle.TierObject]+p.Windows[cycle.TierNode]):
		p.closeAt = 0
	case credit >= p.reserve()+2*p.window() && r.Open > 0 && (r.Walking || p.random.IntN(4) == 0):
		p.closeAt = 0
	default:
		surplus = 0
	}
	if surplus > 0 {
		order.Tiers, order.Allowance = cycle.NumTiers, surplus
	}
	return order
}

func (p *Policy) rootAffordable() bool {
	if p.tiers > 0 || !p.Rationed() {
		return p.root.credit > 0
	}
	return p.root.credit >= part(p.luck/2, p.rootSavings())
}
