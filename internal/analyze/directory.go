package analyze

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Directory gathers what it takes to answer for every name of an attachment at once. Its answers
// are a Why's, but from the waits, the listings and the totals alone. So they never deny an attempt.
type Directory struct {
	// waits holds the latest wait of each request, apart from those of the latest listing.
	waits   map[string]*cycle.Wait
	listing *cycle.Listing
	// gaps say why a cycle may be missing from the totals.
	gaps cycle.Gaps
}

// Wait takes a wait that has ended.
func (d *Directory) Wait(w *cycle.Wait) {
	if d.waits == nil {
		d.waits = map[string]*cycle.Wait{}
	}
	d.waits[w.Name] = w
	trim(d.waits, func(w *cycle.Wait) time.Duration { return w.Waited })
}

// Listing takes the next listing.
func (d *Directory) Listing(l *cycle.Listing) {
	if d.listing != nil {
		for _, w := range d.listing.Requests {
			if earlier := d.waits[w.Name]; earlier == nil || earlier.Status != cycle.StatusBound {
				d.Wait(w)
			}
		}
	}
	d.listing = l
}

// Latest returns the latest listing, or nil.
func (d *Directory) Latest() *cycle.Listing { return d.listing }

// Stuck takes a report of a stuck cycle.
func (d *Directory) Stuck(s *cycle.Stuck) { d.gaps |= cycle.BeforeAttach.If(s.Number == nil) }

// A record is all that is known under one name.
type record struct {
	wait *cycle.Wait
	// listed holds the pending requests that have the name or belong to it.
	listed []*cycle.Wait
	// consumers holds, by the index of their ranking, those that have the name or belong to it.
	consumers map[int][]cycle.Consumer
}

// An index holds the records, and their names in the order in which they came.
type index struct {
	records map[string]*record
	names   []string
	// queue is that of the latest listing, or nil if there is no listing.
	queue *queueOrder
}

func (x *index) of(name string) *record {
	if x.records[name] == nil {
		x.records[name] = &record{consumers: map[int][]cycle.Consumer{}}
		x.names = append(x.names, name)
	}
	return x.records[name]
}

// Answers returns how many names there are, and the answer for each. Those of what is pending come first.
func (d *Directory) Answers(a *Assessment) (names int, _ iter.Seq[*Answer]) {
	x := d.index(a.Breakdown)
	return len(x.names), func(yield func(*Answer) bool) {
		for _, name := range x.names {
			if !yield(d.answer(a, name, x)) {
				return
			}
		}
	}
}

func (d *Directory) index(b *cycle.Breakdown) *index {
	x := &index{records: map[string]*record{}}
	if d.listing != nil {
		x.queue = newQueueOrder(d.listing)
		for _, w := range d.listing.Requests {
			for _, name := range namesOf(w) {
				x.of(name).listed = append(x.of(name).listed, w)
			}
		}
	}
	for i, r := range b.Rankings {
		for _, c := range r.Consumers {
			for _, name := range slices.Compact([]string{c.Name, c.Owner}) {
				if name != "" {
					x.of(name).consumers[i] = append(x.of(name).consumers[i], c)
				}
			}
		}
	}
	for _, w := range slices.SortedFunc(maps.Values(d.waits), cycle.LongerWait) {
		x.of(w.Title()).wait = w
	}
	return x
}

// namesOf returns a request's own name, and those of all that it belongs to, such as its queue's parents.
func namesOf(w *cycle.Wait) []string {
	names := []string{w.Title()}
	for i, owner := range w.Owners {
		for depth := 0; owner != "" && depth < maxLevels; depth++ {
			if !slices.Contains(names, owner) {
				names = append(names, owner)
			}
			// Only the last owner can be a queue, whose dots part its parents. It has no namespace.
			if i < len(w.Owners)-1 || strings.Contains(owner, "/") {
				break
			}
			owner = owner[:max(strings.LastIndex(owner, "."), 0)]
		}
	}
	return names
}

// answer gives a Why only the name's own part of the waits, the listing and the totals, which keeps
// each answer cheap. What is ahead of a queued request comes from the index, which has the whole listing.
func (d *Directory) answer(a *Assessment, name string, x *index) *Answer {
	r := x.records[name]
	// The methods of a Why never fail.
	why := &Why{name: name, attachGaps: d.gaps | cycle.NotKept.If(!a.RanksAllCycles())}
	_ = why.Header(a.Header)
	if r.wait != nil {
		_ = why.Wait(r.wait)
	}
	if d.listing != nil {
		_ = why.Listing(&cycle.Listing{Time: d.listing.Time, Requests: r.listed, Holds: d.listing.Holds})
		if why.waits.ahead != nil {
			why.waits.ahead = x.queue.aheadOf(why.waits.first())
		}
	}
	if a.Summary != nil {
		summary := *a.Summary
		summary.Breakdown = partOf(a.Breakdown, r)
		_ = why.Summary(&summary)
	}
	answer := why.Answer()
	answer.Similar = nil
	if answer.Outcome != Tried {
		answer.Outcome = NotSeen
	}
	if answer.Ahead != nil {
		answer.Ahead.Consumer = nil
		answer.Ahead.setConsumer(a.Breakdown)
	}
	return answer
}

func partOf(whole *cycle.Breakdown, r *record) *cycle.Breakdown {
	part := *whole
	part.Rankings = slices.Clone(whole.Rankings)
	for i := range part.Rankings {
		part.Rankings[i].Consumers = r.consumers[i]
	}
	return &part
}
