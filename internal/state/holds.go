package state

import (
	"cmp"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// namedOwners is how many owners a hold names.
const namedOwners = 5

// readHolds adds what keeps room from the waiting requests, if there are any.
func (l *lister) readHolds() {
	if !slices.ContainsFunc(l.snapshot.Entries, func(e *Entry) bool { return !e.OnlyAskedFor }) {
		return
	}
	for _, list := range l.reader.plan.Holds {
		l.holding = nil
		doubtful, gaps := l.readLists(func(other *plan.RequestList) bool { return other == list })
		if len(l.holding) == 0 {
			continue
		}
		l.snapshot.Holds = append(l.snapshot.Holds, cycle.Hold{
			What: list.Holds.What, Explains: list.Holds.Explains, Advice: list.Holds.Advice,
			Count: cycle.Seen(len(l.holding), gaps|cycle.NotReadable.If(doubtful > 0)), Owners: ownersOf(l.holding),
		})
	}
}

// ownersOf returns those that have the most entries, in that order.
func ownersOf(entries []*Entry) (owners []cycle.HoldOwner) {
	places := map[string]int{}
	for _, e := range entries {
		if len(e.Owners) == 0 {
			continue
		}
		place, known := places[e.Owners[0]]
		if !known {
			place = len(owners)
			owners = append(owners, cycle.HoldOwner{Names: e.Owners})
			places[e.Owners[0]] = place
		}
		owners[place].Count++
	}
	slices.SortFunc(owners, func(a, b cycle.HoldOwner) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), slices.Compare(a.Names, b.Names))
	})
	return slices.Clone(owners[:min(len(owners), namedOwners)])
}
