package totals

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// A breakdown adds up calls by name, by kind and by reason. What a cycle's calls add is
// pending until the cycle ends, since only then is it known whether all of them were seen.
type breakdown struct {
	header       *cycle.Header
	maxNames     int
	since        time.Duration
	missedBefore missed

	kinds  []*kind
	tables []*table
	// requests is the table of the level that tries requests, or nil if there is none.
	requests *table
	reasons  reasons
	// unreadable holds the attempts whose outcome or reason was not read, which may have had any.
	unreadable sum
	bindings   cycle.FailedBindings

	samples [cycle.NumTiers]estimate.Sample
	// cycleGaps and asyncGaps say, by tier, why some of its calls were not seen.
	cycleGaps, asyncGaps [cycle.NumTiers]cycle.Gaps
	async                asyncLengths
	cycles               uint64
	time                 time.Duration
	// mayBeLonger is by how much the untimed cycles may pass their estimated lengths.
	mayBeLonger time.Duration
	// now is the start of the latest cycle.
	now time.Time

	open openCycles[pendingCycle]
	// serial tells one pendingCycle from another. A cycle's number does not, since that
	// of a dropped cycle is used again.
	serial uint64
}

// A kind is one level and phase.
type kind struct {
	cycle.Kind
	// level is the same for all kinds of one level.
	level     int
	isRequest bool
	isMain    bool
	isNode    bool
	// table holds the names of its calls in cycles, and asyncTable those in async work.
	table, asyncTable *table
	sum               sum
}

// A sum is a series of a sample, with the place of what is pending for it.
type sum struct {
	series estimate.Series
	serial uint64
	index  int
}

// A pendingCycle holds what the calls of an open cycle will add to the sums.
type pendingCycle struct {
	serial uint64
	parts  []part
	// attempts has one for each request that it has tried.
	attempts []attempt
	// succeeded is the latest owner of requests whose call succeeded, and successes counts those.
	succeeded   *entry
	succeededIn *table
	successes   int
}

// A part is what one cycle adds to one sum.
type part struct {
	sum    *sum
	tier   cycle.Tier
	amount estimate.Amount
	// phase is set if the sum is a name's, which has the rest too.
	phase  *phase
	timing estimate.Timing
	failed uint64
}

func newBreakdown(header *cycle.Header) *breakdown {
	b := &breakdown{header: header, maxNames: maxNames}
	for _, k := range header.Kinds {
		b.addKind(k)
	}
	return b
}

func (b *breakdown) addKind(k cycle.Kind) {
	added := &kind{
		Kind: k, level: len(b.kinds), isRequest: k.Level == b.header.Levels.Request,
		isMain: b.header.IsMainPhase(k.Level, k.Phase), isNode: k.Level == b.header.Levels.Node,
	}
	for _, earlier := range b.kinds {
		if earlier.Level == k.Level {
			added.level = earlier.level
		}
	}
	scope := cycle.InCycles
	if k.Tier == cycle.TierNode {
		scope = cycle.OnNodes
	}
	added.table = b.tableOf(k.Level, scope)
	added.table.admitKind(k)
	added.table.namesCode = added.table.namesCode || k.NamesCode
	if added.isRequest && scope == cycle.InCycles {
		b.requests = added.table
	}
	b.kinds = append(b.kinds, added)
}

func (b *breakdown) pending(number uint64) *pendingCycle {
	p := b.open.of(number)
	if p.serial == 0 {
		b.serial++
		p.serial = b.serial
	}
	return p
}

// partOf returns what the cycle adds to a sum. It is valid until the next call.
func (p *pendingCycle) partOf(s *sum, tier cycle.Tier) *part {
	if s.serial != p.serial {
		s.serial, s.index = p.serial, len(p.parts)
		p.parts = slices.Grow(p.parts, 1)[:s.index+1]
		added := &p.parts[s.index]
		added.sum, added.tier = s, tier
		added.amount = estimate.Amount{}
		added.phase = nil
	}
	return &p.parts[s.index]
}

func amountOf(c *cycle.Call) estimate.Amount {
	return estimate.Amount{Count: c.Count, Time: c.Duration, Overhead: c.Overhead}
}

func (b *breakdown) addCall(c *cycle.Call) {
	k := b.kinds[c.Kind]
	switch {
	case c.Stray:
		// A plugin also runs in async work, so it is no sign of a cycle.
		if k.Level != cycle.PluginLevel {
			b.entryOf(k.table, c)
		}
		return
	case c.Async:
		b.addAsyncCall(k, c)
		return
	case k.Tier == cycle.TierNode:
		b.addCallOnNode(k, c)
		return
	}
	p := b.pending(c.Cycle)
	if !isInsideItsKind(c) {
		p.partOf(&k.sum, k.Tier).amount.Add(amountOf(c))
	}
	own := b.entryOf(k.table, c)
	if own != nil {
		b.addNamedCall(p, own, k, c)
		b.linkOwner(p, own, k, c)
	}
	b.addAttempt(p, own, k, c)
	b.addRefusal(p, own, k, c)
}

// addCallOnNode takes one of the calls that are made for each node, which are nearly all calls.
// Plugins are counted by name. Nodes are too many, so only those that were asked for are.
func (b *breakdown) addCallOnNode(k *kind, c *cycle.Call) {
	if k.isNode && !b.isAsked(c.Name) {
		k.table.nameGaps |= cycle.Folded
		return
	}
	if own := b.entryOf(k.table, c); own != nil {
		b.addNamedCall(b.pending(c.Cycle), own, k, c)
	}
}

func isInsideItsKind(c *cycle.Call) bool {
	for outer := c.Parent; outer != nil; outer = outer.Parent {
		if outer.Kind == c.Kind {
			return true
		}
	}
	return false
}

func (b *breakdown) addNamedCall(p *pendingCycle, own *entry, k *kind, c *cycle.Call) {
	part := p.partOfPhase(own.phaseOf(k), k.table)
	part.amount.Add(amountOf(c))
	if c.Result != cycle.NoReturn {
		part.timing.Add(c.Count, c.Duration, c.Overhead)
	}
	if c.Result == cycle.Failed {
		part.failed += uint64(c.Count)
	}
	own.weight += c.Duration + 1
	if own.serial != p.serial {
		own.serial = p.serial
		own.cycles++
	}

	// A queue's time is not its parent's too, or the shares of one level would add up to more than all.
	for outer := c.Parent; outer != nil && !c.Parallel; outer = outer.Parent {
		outerKind := b.kinds[outer.Kind]
		if outerKind.table != k.table || outer.Name == "" {
			continue
		}
		if e := b.entryOf(k.table, outer); e != nil {
			inner := estimate.Amount{Time: -c.Duration, Overhead: -c.Overhead}
			p.partOfPhase(e.phaseOf(outerKind), k.table).amount.Add(inner)
		}
		return
	}
}

func (p *pendingCycle) partOfPhase(ph *phase, t *table) *part {
	part := p.partOf(&ph.sum, t.tier)
	if part.phase == nil {
		part.phase = ph
		part.timing = estimate.Timing{}
		part.failed = 0
	}
	return part
}

// linkOwner notes the nearest name of another level above a call.
func (b *breakdown) linkOwner(p *pendingCycle, own *entry, k *kind, c *cycle.Call) {
	var owner *cycle.Call
	depth := 0
	for outer := c.Parent; outer != nil; outer = outer.Parent {
		outerKind := b.kinds[outer.Kind]
		k.table.belowRequests = k.table.belowRequests || outerKind.isRequest && !k.isRequest
		depth++
		isAnother := outerKind.level != k.level || !k.isRequest && outer.Name != c.Name
		canOwn := outer.Name != "" && !outerKind.NamesCode
		if owner == nil && canOwn && isAnother {
			owner = outer
		}
	}
	k.table.depth = max(k.table.depth, depth)
	if owner != nil && (own.owner == nil || own.owner.name != owner.Name) {
		own.owner = b.entryOf(b.kinds[owner.Kind].table, owner)
	}
	if k.isRequest && owner != nil {
		b.kinds[owner.Kind].table.ownsRequests = true
	}
	if c.Result == cycle.Succeeded && c.State != "" && b.isAbove(k.table) {
		p.noteSuccess(own, k.table)
	}
}

// noteSuccess takes a name above the requests whose call succeeded. Until a request has been
// seen, it is not known which level owns them. The innermost is then taken, whose call ends first.
func (p *pendingCycle) noteSuccess(e *entry, t *table) {
	switch {
	case p.succeededIn == nil, t.ownsRequests && t != p.succeededIn:
		p.succeeded, p.succeededIn, p.successes = e, t, 1
	case t == p.succeededIn && e != p.succeeded:
		p.succeeded = e
		p.successes++
	}
}

// addAsyncCall takes a call of async work. That is reported only once it has ended, so nothing is pending.
func (b *breakdown) addAsyncCall(k *kind, c *cycle.Call) {
	if k.asyncTable == nil && c.Name != "" {
		k.asyncTable = b.tableOf(k.Level, cycle.AfterCycles)
		k.asyncTable.admitKind(k.Kind)
	}
	if own := b.entryOf(k.asyncTable, c); own != nil {
		own.addAsyncCall(k, c)
	}
	if c.Parent != nil {
		return
	}
	for tier := range cycle.NumTiers {
		switch {
		case c.Result == cycle.NoReturn:
			b.asyncGaps[tier] |= cycle.Unfinished
		case tier > c.Traced:
			b.asyncGaps[tier] |= cycle.NotArmed
		}
	}
	b.async.add(c)
	b.addBinding(c)
}

func (b *breakdown) addCycle(s *cycle.Stats) {
	b.cycles++
	b.time += estimate.Amount{Time: s.Duration, Overhead: s.Overhead}.Net()
	b.now = s.Start
	if s.Untimed != nil {
		b.mayBeLonger += max(s.Untimed.Longest-s.Duration, 0)
	}
	for tier := range cycle.NumTiers {
		b.samples[tier].AddCycle(s.Duration, s.Overhead, s.Failed, s.Sees(tier))
		if !s.Sees(tier) {
			b.cycleGaps[tier] |= cycle.NotArmed.If(s.Detail < tier || s.Untimed != nil)
			b.cycleGaps[tier] |= cycle.EventsLost.If(!s.Complete && s.LostEvents > 0)
			b.cycleGaps[tier] |= cycle.Unfinished.If(!s.Complete && s.LostEvents == 0)
		}
	}
	p := b.pending(s.Number)
	for i := range p.parts {
		part := &p.parts[i]
		b.samples[part.tier].Add(&part.sum.series, part.amount)
		if part.phase != nil {
			part.phase.timing.Merge(&part.timing)
			part.phase.failed += part.failed
		}
	}
	b.settleAttempts(p, s)
	b.close(p, s.Number)
}

// drop forgets what a cycle's calls would have added. Their names stay known.
func (b *breakdown) drop(number uint64) {
	p := b.pending(number)
	for i := range p.parts {
		if ph := p.parts[i].phase; ph != nil && ph.entry.serial == p.serial {
			ph.entry.serial = 0
			ph.entry.cycles--
		}
	}
	b.close(p, number)
}

func (b *breakdown) close(p *pendingCycle, number uint64) {
	for i := range p.attempts {
		p.attempts[i].entry = nil
	}
	*p = pendingCycle{parts: p.parts[:0], attempts: p.attempts[:0]}
	b.open.close(number)
}
