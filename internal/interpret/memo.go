package interpret

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// A request that fits nowhere is tried again in every cycle, but its nodes are traced only now
// and then. What was seen is shown for memoLife, and is worth tracing again after memoFresh.
const (
	memoLife  = 30 * time.Second
	memoFresh = 10 * time.Second
)

// A memo is why nodes refused one request, or the requests of one owner.
// The nil memo is that of a request which cannot be told from others. It remembers nothing.
type memo struct {
	id uint64
	// used is when it was last asked for, and at when its refusals were seen.
	used uint64
	at   bpf.Ktime
	// whole is set if the refusals are of all the nodes, and not only of some.
	whole    bool
	offered  cycle.Count
	refusals []cycle.Refusal
	// An owner's memo has the refusals of one request. agreed is set if those of the
	// request before it were the same, and disputed if two have ever differed.
	request          uint64
	agreed, disputed bool
}

// memos is a set-associative cache of fixed size: each id has four possible places.
//
// It is not a general LRU cache, because those allocate an entry for each new key. New requests come all
// the time, and a cycle that is not kept must allocate nothing. Here a new memo reuses the memory of the
// one that it replaces, and it replaces an empty memo before any that holds refusals.
type memos struct {
	sets  [512][4]memo
	clock uint64
}

var memoSeed = maphash.MakeSeed()

// identifyRequest goes by a request's name and its address, since either alone may
// pass to another. It returns 0 if the call has no address.
func identifyRequest(c *decode.Call) uint64 {
	address, ok := c.Identity(c.Hook.Tries)
	if !ok {
		return 0
	}
	return maphash.String(memoSeed, c.Text(c.Hook.Name)) ^ maphash.Comparable(memoSeed, address)
}

// ownerID identifies the nearest name above a request. It is 0 if there is none to rely on.
func (f *frame) ownerID(kinds []cycle.Kind) uint64 {
	for outer := f.parent; outer != nil && !f.inRequest; outer = outer.parent {
		name := outer.name()
		if name == "" || kinds[outer.Hook.Kind].NamesCode {
			continue
		}
		if cycle.NameGaps(name).Has(cycle.NotReadable | cycle.TextCut) {
			return 0
		}
		return maphash.String(memoSeed, name)
	}
	return 0
}

// find returns the memo of an id, or nil.
func (all *memos) find(id uint64) *memo {
	set := &all.sets[id%uint64(len(all.sets))]
	for i := range set {
		if set[i].id == id && id != 0 {
			return &set[i]
		}
	}
	return nil
}

// of returns the memo of an id. A new one replaces an empty one, or else the least recently used.
func (all *memos) of(id uint64) *memo {
	if id == 0 {
		return nil
	}
	m := all.find(id)
	if m == nil {
		m = memoToReplace(&all.sets[id%uint64(len(all.sets))])
		*m = memo{id: id, refusals: m.refusals[:0]}
	}
	all.clock++
	m.used = all.clock
	return m
}

func memoToReplace(set *[4]memo) *memo {
	least := &set[0]
	for i := range set {
		m := &set[i]
		if len(m.refusals) == 0 {
			return m
		}
		if m.used < least.used {
			least = m
		}
	}
	return least
}

// isWanted reports whether a whole walk would tell something new.
func (m *memo) isWanted(now bpf.Ktime) bool { return m == nil || !m.whole || now.Sub(m.at) > memoFresh }

// isUnseen reports whether not even a few nodes have been seen lately.
func (m *memo) isUnseen(now bpf.Ktime) bool {
	return m == nil || len(m.refusals) == 0 || !m.whole && now.Sub(m.at) > memoFresh
}

func (m *memo) remember(w *cycle.FailedWalk, now bpf.Ktime) {
	if m == nil {
		return
	}
	m.at = now
	m.whole = true
	m.offered = w.Offered
	m.refusals = append(m.refusals[:0], w.Refusals...)
}

func (m *memo) rememberSibling(w *cycle.FailedWalk, now bpf.Ktime, request uint64) {
	if m == nil {
		return
	}
	if m.whole && m.request != request && now.Sub(m.at) <= memoLife {
		m.agreed = slices.EqualFunc(m.refusals, w.Refusals, func(a, b cycle.Refusal) bool {
			// The counts may differ by 2% of the nodes on offer.
			difference := max(a.Nodes.N-b.Nodes.N, b.Nodes.N-a.Nodes.N)
			return a.Reason == b.Reason && 50*difference <= w.Offered.N
		})
		m.disputed = m.disputed || !m.agreed
	}
	m.request = request
	m.remember(w, now)
}

// fits reports whether what was seen of a walk agrees with the memo.
func (m *memo) fits(w *cycle.FailedWalk, now bpf.Ktime) bool {
	// Nodes that come or go may have any reason. So no more may do so than an estimate's margin allows.
	change := max(w.Offered.N-m.offered.N, m.offered.N-w.Offered.N)
	hasSameNodes := w.Offered.Known == m.offered.Known && 100*change <= m.offered.N
	if now.Sub(m.at) > memoLife || !hasSameNodes {
		return false
	}
	for _, seen := range w.Refusals {
		i := slices.IndexFunc(m.refusals, func(r cycle.Refusal) bool { return r.Reason == seen.Reason })
		if m.whole && (i < 0 || seen.Low > max(m.refusals[i].Nodes.N, m.refusals[i].High)) {
			return false
		}
	}
	return true
}

// emptyIfStale empties a memo that is out of date.
func (m *memo) emptyIfStale(w *cycle.FailedWalk, now bpf.Ktime) {
	if m != nil && !m.fits(w, now) {
		m.empty()
		m.offered = w.Offered
		m.at = now
	}
}

func (m *memo) empty() {
	m.whole = false
	m.refusals = m.refusals[:0]
}

// recall gives a walk the refusals of an earlier whole one, if there is one.
func (m *memo) recall(w *cycle.FailedWalk, now bpf.Ktime) bool {
	if m == nil || !m.whole || len(m.refusals) == 0 {
		return false
	}
	w.Evidence = cycle.RecentWalk
	w.Refusals = w.Refusals[:0]
	for _, r := range m.refusals {
		w.Refusals = append(w.Refusals, estimate.Recalled(r, now.Sub(m.at), w.Offered.N, false))
	}
	return true
}

// recallSibling gives a walk the refusals of another request of its owner. Unless two such
// requests agree, that is only a hint, and its interval allows any number of nodes.
func (m *memo) recallSibling(w *cycle.FailedWalk, now bpf.Ktime) bool {
	isReliable := m.whole && !m.disputed && len(m.refusals) > 0
	if !isReliable || !w.Offered.Known || !m.fits(w, now) {
		return false
	}
	w.Evidence = cycle.SiblingWalk
	w.Refusals = w.Refusals[:0]
	for _, r := range m.refusals {
		r = estimate.Recalled(r, now.Sub(m.at), w.Offered.N, true)
		if !m.agreed {
			r = estimate.Hinted(r, w.Offered.N)
		}
		w.Refusals = append(w.Refusals, r)
	}
	return true
}

// rememberPartial remembers the reasons of the few nodes that were seen of a walk.
func (m *memo) rememberPartial(w *cycle.FailedWalk, now bpf.Ktime) {
	if m == nil || len(w.Refusals) == 0 {
		return
	}
	if m.whole || now.Sub(m.at) > memoFresh {
		m.empty()
	}
	if len(m.refusals) == 0 {
		m.at = now
	}
	m.refusals = addReasons(m.refusals, w.Refusals)
}

// recallPartial adds to a walk the reasons that earlier attempts have shown.
func (m *memo) recallPartial(w *cycle.FailedWalk) {
	if m == nil || len(m.refusals) == 0 {
		return
	}
	w.Evidence = cycle.FewNodes
	w.Refusals = addReasons(w.Refusals, m.refusals)
}

// addReasons adds those reasons to a list that it lacks, with no number of nodes.
func addReasons(list, more []cycle.Refusal) []cycle.Refusal {
	for _, r := range more {
		known := slices.ContainsFunc(list, func(own cycle.Refusal) bool { return own.Reason == r.Reason })
		if !known && len(list) <= maxReasons {
			list = append(list, cycle.Refusal{Reason: r.Reason, Estimated: true})
		}
	}
	return list
}
