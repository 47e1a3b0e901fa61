package analyze

import (
	"cmp"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Ahead describes what a scheduler serves before a queued request.
type Ahead struct {
	// Requests counts the queued ones that come first. It is unknown if the scheduler's order is not known.
	Requests cycle.Count `json:"requests"`
	// Higher counts those of them that have a higher priority.
	Higher int `json:"higherPriority,omitempty"`
	// Next names the first few.
	Next []string `json:"next,omitempty"`
	// Consumer, unless it is nil, has taken the most time in cycles at its Level.
	Consumer *cycle.Consumer `json:"consumer,omitempty"`
	Level    string          `json:"level,omitempty"`
}

// setConsumer names the leader of the first ranking whose leader takes a tenth of the time in cycles or more.
func (a *Ahead) setConsumer(b *cycle.Breakdown) {
	for _, r := range b.Rankings {
		if r.Scope == cycle.InCycles && len(r.Consumers) > 0 && r.Consumers[0].Share.Least() >= lastingShare {
			a.Consumer, a.Level = &r.Consumers[0], r.Level
			return
		}
	}
}

// namedAhead is how many requests an Ahead names.
const namedAhead = 3

// A queueOrder says what is ahead of each request of one listing. It takes n log n time to make,
// and constant time for each answer.
type queueOrder struct {
	// front names the requests in the first few places.
	front []string
	// higher counts, for each request, those that have an earlier place and a higher priority.
	higher map[*cycle.Wait]int
}

// newQueueOrder does not rely on the places being distinct or in order of priority, since a
// recording may hold anything.
func newQueueOrder(l *cycle.Listing) *queueOrder {
	front := make([]string, min(namedAhead, len(l.Requests)))
	var queue []*cycle.Wait
	for _, r := range l.Requests {
		if r.Place <= 0 {
			continue
		}
		if r.Place <= len(front) {
			front[r.Place-1] = r.Title()
		}
		if r.Priority != nil {
			queue = append(queue, r)
		}
	}
	return &queueOrder{front: front, higher: countHigherAhead(queue)}
}

// aheadOf describes what is ahead of one of the listing's requests.
func (q *queueOrder) aheadOf(w *cycle.Wait) *Ahead {
	if w.Place <= 0 {
		return &Ahead{}
	}
	before := w.Place - 1
	return &Ahead{
		Requests: cycle.Counted(int64(before)),
		Higher:   q.higher[w],
		Next:     slices.Clone(q.front[:min(before, len(q.front))]),
	}
}

// countHigherAhead counts, for each request, those that have an earlier place and a higher priority.
// Each request must have a priority. It reorders the queue.
func countHigherAhead(queue []*cycle.Wait) map[*cycle.Wait]int {
	priorities := make([]int64, len(queue))
	for i, w := range queue {
		priorities[i] = *w.Priority
	}
	slices.Sort(priorities)
	// Within one place the lowest priority comes first, so that no request counts another of its own place.
	slices.SortFunc(queue, func(a, b *cycle.Wait) int {
		return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(*a.Priority, *b.Priority))
	})
	higher := make(map[*cycle.Wait]int, len(queue))
	ranksSeen := make(fenwickTree, len(queue))
	for earlier, w := range queue {
		rank, _ := slices.BinarySearch(priorities, *w.Priority)
		higher[w] = earlier - ranksSeen.countUpTo(rank)
		ranksSeen.add(rank)
	}
	return higher
}

// A fenwickTree counts numbers that are below its length. Both of its methods take logarithmic time.
type fenwickTree []int

func (t fenwickTree) add(number int) {
	for i := number; i < len(t); i |= i + 1 {
		t[i]++
	}
}

// countUpTo returns how many of the numbers that were added are at most limit.
func (t fenwickTree) countUpTo(limit int) (count int) {
	for i := limit; i >= 0; i = i&(i+1) - 1 {
		count += t[i]
	}
	return count
}
