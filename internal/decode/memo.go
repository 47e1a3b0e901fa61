package decode

import (
	"hash/maphash"
	"math"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
)

// A request that fits nowhere is tried again in every cycle, but a window sees
// it only now and then. Its reasons are shown for memoLife, and are worth
// sampling anew after memoFresh.
const (
	memoLife  = 30 * time.Second
	memoFresh = 10 * time.Second
)

// A memo is why nodes refused one request, the commonest reasons first.
type memo struct {
	request uint64
	at      bpf.Ktime
	// seen counts the refusals, those whose reason found no room here too.
	seen    int64
	n       int
	reasons [shownReasons + 1]reason
}

// memos is a cache of fixed size, in which a request has a few possible places.
type memos struct {
	sets [512][4]memo
	// texts holds each reason once, outside any cycle's arena.
	texts map[string]string
}

const maxTexts = 1024

var seed = maphash.MakeSeed()

// identifyRequest goes by a request's name and its address, since either alone may
// pass to another. It returns 0 if the call has no address.
func (f *frame) identifyRequest() uint64 {
	address, ok := f.identity(f.hook.Tries)
	if !ok {
		return 0
	}
	return maphash.String(seed, f.text(f.hook.Name)) ^ maphash.Comparable(seed, address)
}

// find returns a request's memo or else, as not found, the oldest that it could replace.
func (m *memos) find(request uint64) (_ *memo, found bool) {
	if request == 0 {
		return nil, false
	}
	set := &m.sets[request%uint64(len(m.sets))]
	oldest := &set[0]
	for i := range set {
		if set[i].request == request {
			return &set[i], true
		}
		if set[i].at < oldest.at {
			oldest = &set[i]
		}
	}
	return oldest, false
}

// recall returns the request's memo, unless it is older than age.
func (m *memos) recall(f *frame, age time.Duration) *memo {
	if earlier, found := m.find(f.request); found && f.start.Sub(earlier.at) <= age {
		return earlier
	}
	return nil
}

// blend adds a request's earlier samples to a new one. A window sees only
// neighbours in the scheduler's order of nodes, so one alone can mislead.
func (m *memos) blend(f *frame, reasons []reason, seen int64) ([]reason, int64) {
	earlier := m.recall(f, memoLife)
	if earlier == nil {
		return reasons, seen
	}
	weight := 1.0
	if seen > 0 {
		weight = math.Exp(-f.start.Sub(earlier.at).Seconds() / memoFresh.Seconds())
	}
	rest := earlier.seen
	for _, r := range earlier.reasons[:earlier.n] {
		if nodes := int64(weight * float64(r.nodes)); nodes > 0 {
			reasons, seen = addReason(reasons, r.info, nodes), seen+nodes
		}
		rest -= r.nodes
	}
	return reasons, seen + int64(weight*float64(rest))
}

func (m *memos) store(f *frame, reasons []reason, seen int64) {
	place, _ := m.find(f.request)
	if place == nil {
		return
	}
	*place = memo{request: f.request, at: f.start, seen: seen}
	place.n = copy(place.reasons[:], reasons)
	for i := range place.n {
		place.reasons[i].info = m.keep(place.reasons[i].info)
	}
}

func (m *memos) keep(text string) string {
	kept, ok := m.texts[text]
	if !ok {
		if m.texts == nil || len(m.texts) == maxTexts {
			m.texts = map[string]string{}
		}
		kept = strings.Clone(text)
		m.texts[kept] = kept
	}
	return kept
}
