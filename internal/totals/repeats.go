package totals

import (
	"cmp"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// repeatedFrom is how many cycles must have refused a request for it to count as repeated.
const repeatedFrom = 3

// maxRepeats is how many groups of repeated requests a summary holds.
const maxRepeats = 50

// repeats groups the requests that are refused again and again, by their owner and reason.
func (b *breakdown) repeats(gaps cycle.Gaps) []cycle.Repeat {
	list := []cycle.Repeat{}
	if b.requests == nil {
		return list
	}
	gaps |= b.requests.nameGaps&cycle.NotReadable | cycle.NotPlanned.If(b.requests.partial)
	type group struct{ owner, reason string }
	places := map[group]int{}
	for _, e := range b.requests.entries {
		r := e.request
		if r == nil || r.refusedIn < repeatedFrom {
			continue
		}
		one := cycle.Repeat{
			Request: e.name, Requests: 1, Reason: cmp.Or(r.latest.Info, r.latest.State), To: r.latest.At,
			From:   cycle.Time{Time: r.from},
			Cycles: cycle.Seen(r.refusedIn, gaps|cycle.Folded.If(e.late)|cycle.NotReadable.If(r.unreadable)),
		}
		key := group{reason: r.latest.State}
		if e.owner != nil {
			one.Owner, key.owner = e.owner.name, e.owner.name
		}
		if r.reason != nil {
			key.reason = r.reason.key
		}
		if place, known := places[key]; known {
			mergeRepeat(&list[place], &one)
		} else {
			places[key] = len(list)
			list = append(list, one)
		}
	}
	slices.SortFunc(list, func(a, b cycle.Repeat) int { return compareRepeats(&a, &b) })
	return slices.Clone(list[:min(len(list), maxRepeats)])
}

// compareRepeats puts the most repeated first.
func compareRepeats(a, b *cycle.Repeat) int {
	return cmp.Or(cmp.Compare(b.Cycles.Value, a.Cycles.Value), cmp.Compare(a.Request, b.Request))
}

func mergeRepeat(into, one *cycle.Repeat) {
	into.Requests++
	if compareRepeats(one, into) < 0 {
		into.Request, into.Cycles, into.Reason = one.Request, one.Cycles, one.Reason
	}
	if one.From.Before(into.From.Time) {
		into.From = one.From
	}
	if one.To.After(into.To.Time) {
		into.To = one.To
	}
}
