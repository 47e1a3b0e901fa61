package decode

import (
	"hash/maphash"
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

// A memo is why nodes refused one request, as shares.
type memo struct {
	request uint64
	at      bpf.Ktime
	shares  []byte
}

// memos is a cache of fixed size, in which a request has a few possible places.
type memos struct {
	sets [512][4]memo
}

var memoSeed = maphash.MakeSeed()

// setOf identifies a request by its name and its address, since either alone
// may pass to another request. It returns no set for a span that has neither.
func (m *memos) setOf(f *frame) (set []memo, request uint64) {
	address, ok := f.number(f.hook.Tries)
	if !ok {
		return nil, 0
	}
	request = maphash.String(memoSeed, f.text(f.hook.Name)) ^ maphash.Comparable(memoSeed, address)
	return m.sets[request%uint64(len(m.sets))][:], request
}

func (m *memos) store(f *frame, shares []byte) {
	set, request := m.setOf(f)
	var place *memo
	for i := range set {
		if set[i].request == request {
			place = &set[i]
			break
		}
		if place == nil || set[i].at < place.at {
			place = &set[i]
		}
	}
	if place != nil {
		*place = memo{request, f.start, append(place.shares[:0], shares...)}
	}
}

// recall returns the request's reasons, unless they are older than age.
func (m *memos) recall(f *frame, age time.Duration) []byte {
	set, request := m.setOf(f)
	for i := range set {
		if set[i].request == request && f.start.Sub(set[i].at) <= age {
			return set[i].shares
		}
	}
	return nil
}
