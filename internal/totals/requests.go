package totals

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A request is what is remembered of one request's attempts.
type request struct {
	// latest is that of a cycle that has ended. It is valid only if tried is set.
	latest cycle.Attempt
	tried  bool
	// serial is that of the latest cycle to try it, and index its place among that one's attempts.
	serial uint64
	index  int
	// reason is that of its latest refusal.
	reason *reason
	// refusedIn counts the cycles that have refused it since it was last seen to be placed.
	refusedIn uint64
	from      time.Time
	// unreadable is set if the outcome of an attempt since then could not be read.
	unreadable bool
	// walks holds its failed walks that were not seen whole, and walkReason is the best
	// that is known of their reasons.
	walks      *sum
	walkReason *reason
}

// An attempt is what an open cycle has done with a request. It counts only if that cycle does.
type attempt struct {
	entry       *entry
	state, info string
	result      cycle.Result
	refusals    []cycle.Refusal
	// fromMain is set if its state is that of the main phase, and refused if it ended in a refusal.
	fromMain, refused bool
	reason            *reason
}

// attemptOf returns the cycle's attempt for a request. It is valid until the next call.
func (p *pendingCycle) attemptOf(e *entry) *attempt {
	r := e.asRequest()
	if r.serial != p.serial {
		r.serial, r.index = p.serial, len(p.attempts)
		p.attempts = slices.Grow(p.attempts, 1)[:r.index+1]
		// The memory of an earlier cycle's refusals serves again.
		p.attempts[r.index] = attempt{entry: e, refusals: p.attempts[r.index].refusals[:0]}
	}
	return &p.attempts[r.index]
}

func (e *entry) asRequest() *request {
	if e.request == nil {
		e.request = &request{}
	}
	return e.request
}

// requestOf returns the entry of the request that a call is part of, if there is one.
func (b *breakdown) requestOf(own *entry, k *kind, c *cycle.Call) *entry {
	if k.isRequest {
		return own
	}
	for outer := c.Parent; outer != nil; outer = outer.Parent {
		if outerKind := b.kinds[outer.Kind]; outerKind.isRequest {
			return b.entryOf(outerKind.table, outer)
		}
	}
	return nil
}

// addAttempt notes what a call says of its request: its state, or why the nodes refused it.
func (b *breakdown) addAttempt(p *pendingCycle, own *entry, k *kind, c *cycle.Call) {
	if !k.isRequest && c.Walk == nil {
		return
	}
	e := b.requestOf(own, k, c)
	if e == nil || e.name == "" || c.Result == cycle.NoReturn && e.request != nil {
		return
	}
	a := p.attemptOf(e)
	if c.Walk != nil {
		a.refusals = append(a.refusals[:0], c.Walk.Refusals...)
	}
	// The main phase says why it was refused. Preemption and the like say only why that could not be helped.
	succeeded := c.Result == cycle.Succeeded && c.State != ""
	decidesState := k.isMain || !a.fromMain || succeeded
	if k.isRequest && decidesState {
		a.state, a.info, a.result = c.State, c.Info, c.Result
		a.fromMain, a.refused = k.isMain, isRefusal(c)
		a.reason = b.reasons.of(c)
	}
}

func isRefusal(c *cycle.Call) bool { return c.Result == cycle.Failed || c.Walk != nil }

// settleAttempts ends the attempts of a cycle, and takes its placements.
func (b *breakdown) settleAttempts(p *pendingCycle, s *cycle.Stats) {
	for i := range p.attempts {
		p.attempts[i].settle(s)
	}
	if s.UnreadablePlacement && b.requests != nil {
		b.requests.nameGaps |= cycle.NotReadable
	}
	for i := range s.Placements {
		b.addPlacement(p, s, &s.Placements[i])
	}
	b.checkRequestsHaveNames(p, s)
}

// settle makes an attempt its request's latest.
func (a *attempt) settle(s *cycle.Stats) {
	r := a.entry.request
	r.tried, r.reason = true, a.reason
	r.latest = cycle.Attempt{
		Cycle: s.Number, At: cycle.Time{Time: s.Start}, State: a.state, Info: a.info,
		Refusals: append(r.latest.Refusals[:0], a.refusals...),
	}
	switch {
	case a.refused:
		if r.refusedIn == 0 {
			r.from = s.Start
		}
		r.refusedIn++
	case a.result == cycle.Succeeded:
		r.refusedIn, r.unreadable = 0, false
	case a.result == cycle.ResultUnknown:
		r.unreadable = true
	}
}

// checkRequestsHaveNames notes a gap if a request was tried only in calls that are named after
// something else, as is one that is checked against its placeholder's node.
func (b *breakdown) checkRequestsHaveNames(p *pendingCycle, s *cycle.Stats) {
	t, tried := b.requests, s.Counters.RequestsTried
	if t == nil || !tried.Known || t.nameGaps.Has(cycle.Folded|cycle.NotReadable|cycle.TextCut) {
		return
	}
	named := len(p.attempts)
	for i := range s.Placements {
		if e := t.entries[s.Placements[i].Request]; e != nil && e.serial != p.serial {
			named++
		}
	}
	t.nameGaps |= cycle.NotPlanned.If(tried.N > int64(named))
}

// maxOwners bounds a chain of owners, which a target could make circular.
const maxOwners = 64

func (b *breakdown) addPlacement(p *pendingCycle, s *cycle.Stats, placement *cycle.Placement) {
	node := cycle.Unreadable
	if level := b.header.Levels.Node; level != "" {
		if e := b.entryNamed(b.tableOf(level, cycle.OnNodes), placement.Node, 0); e != nil {
			e.placed++
			node = e.name
		}
	}
	if b.requests == nil {
		return
	}
	e := b.entryNamed(b.requests, placement.Request, 0)
	// A request that takes a placeholder's node has no call of its own, but its owner has.
	var owner *entry
	if p.successes == 1 && len(s.Placements) == 1 {
		owner = p.succeeded
	}
	if e == nil || e == b.requests.nameless {
		countPlacement(owner)
		return
	}
	if node != placement.Node {
		node = strings.Clone(placement.Node)
	}
	r := e.asRequest()
	// hadCall is set if the call that placed it was seen.
	hadCall := r.serial == p.serial && !p.attempts[r.index].refused
	if !hadCall {
		r.latest = cycle.Attempt{Cycle: s.Number, At: cycle.Time{Time: s.Start}}
	}
	r.latest.Node, r.latest.Refusals = node, nil
	r.tried = true
	r.refusedIn, r.unreadable = 0, false
	// Names that were cut share an entry, so the owner from an earlier cycle may be another's.
	mayHaveNewOwner := !hadCall && (owner != nil || strings.Contains(e.name, cycle.Cut))
	if e.owner == nil || mayHaveNewOwner {
		e.owner = owner
	}
	hasEarlierOwner := !hadCall && owner == nil && e.owner != nil
	if hasEarlierOwner && strings.Contains(e.owner.name, cycle.Cut) {
		e.placed++ // What lies above that owner may be another's too.
		return
	}
	countPlacement(e)
}

// countPlacement adds one to a name and to those above it.
func countPlacement(e *entry) {
	var counted [maxOwners]*entry
	for i := 0; e != nil && i < maxOwners && !slices.Contains(counted[:i], e); i++ {
		e.placed++
		counted[i] = e
		e = e.owner
	}
}

// addBinding takes the outermost call of async work, which bears its request's name.
func (b *breakdown) addBinding(c *cycle.Call) {
	if c.Result == cycle.Failed {
		b.bindings.Count.Value++
		b.bindings.Request, b.bindings.Error = strings.Clone(c.Name), cmp.Or(c.Info, c.State)
	}
	if c.Result == cycle.ResultUnknown {
		b.bindings.Count.Gaps |= cycle.NotReadable
	}
	if b.requests == nil {
		return
	}
	e := b.requests.entries[c.Name]
	if e == nil || e.request == nil {
		return
	}
	if c.Result == cycle.Failed && len(e.phases) > 0 {
		e.phases[0].failed++
	}
	if latest := &e.request.latest; e.request.tried && latest.Cycle == c.Cycle {
		latest.Binding = c.Result
		if c.Result == cycle.Failed {
			latest.State, latest.Info = c.State, c.Info
		}
	}
}
