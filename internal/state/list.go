package state

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// Limits of one listing. Past them it has the gap cycle.Folded.
const (
	// MaxEntries bounds the waiting requests. Kubernetes supports 150,000 pods, few of which wait.
	MaxEntries = 100_000
	// maxVisited bounds the elements that one pass looks at, bound requests included.
	maxVisited = 500_000
	// MaxTime bounds the time.
	MaxTime = 2 * time.Second
)

const (
	// maxPasses gives an entry that has changed two more chances.
	maxPasses = 4
	// maxBound and maxSimilar bound the bound requests that a name, or one like it, brings in.
	maxBound, maxSimilar = 20, 5
)

// A lister makes one Snapshot.
//
// The scheduler takes no lock for it. An object may be freed, and its memory used for any other
// text, between the reading of a pointer and of what that leads to. So the lister passes over
// the lists several times, each time from the root and with an empty cache. An entry counts
// once two passes in a row have found the same pointers on the whole way to it, and the same
// values behind them. Its objects were then alive from the first reading to the second.
type lister struct {
	evaluator
	reader *Reader
	cache  *memory.Cache
	// deadline is the cache's.
	deadline time.Time
	wanted   string
	snapshot *Snapshot

	// An entry is known by a digest of the elements that lead to it. previous and current
	// hold the digests of the contents of those that are not settled, in two passes.
	previous, current map[uint64]uint64
	settled           map[uint64]struct{}
	// places leads from a request to its place in the snapshot.
	places map[requestKey]int
	shared sharedTexts

	list           *plan.RequestList
	draft          draft
	visited        int
	bound, similar int
}

type requestKey struct{ name, owner string }

// List returns the requests that wait. If wanted is not empty, it also looks for that name
// among the bound ones. It fails only with ErrNoRoot.
func (r *Reader) List(wanted string) (*Snapshot, error) {
	if !r.findRoot() {
		return nil, ErrNoRoot
	}
	start := time.Now()
	l := &lister{
		reader: r, deadline: start.Add(MaxTime), wanted: wanted,
		snapshot: &Snapshot{Start: start, Statuses: r.statuses()},
		settled:  map[uint64]struct{}{}, places: map[requestKey]int{}, shared: sharedTexts{},
	}
	l.cache = memory.NewCache(r.memory, l.deadline)
	l.memory = memory.NewReader(l.cache)
	s := l.snapshot

	s.Dropped, s.Gaps = l.readLists(func(list *plan.RequestList) bool { return list.Status != cycle.StatusBound })
	s.Gaps |= r.plan.Gaps
	s.End = time.Now()
	if wanted == "" {
		return s, nil
	}
	var doubtful int
	var gaps cycle.Gaps
	if !slices.ContainsFunc(s.Entries, func(e Entry) bool { return cycle.IsNamed(e.Name, wanted) }) {
		doubtful, gaps = l.readLists(func(list *plan.RequestList) bool { return list.Status == cycle.StatusBound })
	}
	if s.Gaps|gaps == 0 && doubtful == 0 && r.listsBound() {
		s.Searched = wanted
	}
	return s, nil
}

func (r *Reader) statuses() (all []cycle.Status) {
	for _, l := range r.plan.Lists {
		if l.Call != "" || l.Status == cycle.StatusBound {
			continue
		}
		all = append(all, l.Status)
		for _, rule := range l.Rules {
			all = append(all, rule.Status)
		}
	}
	all = slices.DeleteFunc(all, func(s cycle.Status) bool { return s == "" || s == cycle.StatusBound })
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// listsBound reports whether the profile says where bound requests are.
func (r *Reader) listsBound() bool {
	return slices.ContainsFunc(r.plan.Lists, func(l *plan.RequestList) bool {
		isBound := func(r plan.Rule) bool { return r.Status == cycle.StatusBound }
		return l.Status == cycle.StatusBound || slices.ContainsFunc(l.Rules, isBound)
	})
}

// readLists adds the entries of some lists. It returns how many are left in doubt, and why
// the last pass may have missed others.
func (l *lister) readLists(chosen func(*plan.RequestList) bool) (doubtful int, gaps cycle.Gaps) {
	l.current = nil
	for pass := range maxPasses {
		l.previous, l.current = l.current, make(map[uint64]uint64)
		l.visited, l.bound, l.similar = 0, 0, 0
		l.cache.Forget()
		gaps = l.pass(chosen)
		if l.cache.Expired() {
			return 0, cycle.Folded
		}
		isDone := len(l.current) == 0 && !gaps.Has(cycle.NotReadable)
		if isDone || pass > 0 && gaps.Has(cycle.Folded) {
			break
		}
	}
	return len(l.current), gaps
}

func (l *lister) pass(chosen func(*plan.RequestList) bool) (gaps cycle.Gaps) {
	var calls []*openCall
	scanned := false
	for i, list := range l.reader.plan.Lists {
		if !chosen(list) {
			continue
		}
		l.list, l.draft.InCall, l.draft.Cause = list, list.Call != "", ""
		l.variables = append(l.variables[:0], variable{bytes: l.reader.root})
		if list.Call == "" {
			gaps |= l.walk(uint64(i), nil)
			continue
		}
		if !scanned {
			var complete bool
			calls, complete = l.reader.calls.scan(l.deadline, true)
			gaps |= cycle.NotReadable.If(!complete)
			scanned = true
		}
		for _, call := range calls {
			if slices.Contains(list.Calls, call.entry) {
				l.variables[0] = call.arguments
				if list.Status == cycle.StatusBinding {
					l.draft.Cause = call.cause
				}
				gaps |= l.walk(uint64(i)+call.ID<<8, nil)
			}
		}
	}
	return gaps
}

// walk gives the next variable each of its values, and visits the entries behind them. The
// key is that of the latest loop's element.
func (l *lister) walk(identity uint64, key []byte) (gaps cycle.Gaps) {
	depth := len(l.variables)
	if depth > len(l.list.Walk) {
		return l.visit(identity, key)
	}
	defer func() { l.variables = l.variables[:depth] }()
	step := &l.list.Walk[depth-1]
	l.variables = append(l.variables, variable{is: step.Is})
	if step.In == nil {
		return l.walk(identity, key)
	}

	l.begin()
	elements, err := l.elements(step.In, max(maxVisited-l.visited, 0))
	l.visited += len(elements)
	gaps = cycle.Folded.If(errors.Is(err, memory.ErrTooLarge))
	gaps |= cycle.NotReadable.If(l.failed || errors.Is(err, memory.ErrUnreadable))
	if step.In.Map != nil && step.In.ElementBytes >= 8 {
		// Objects that lie side by side are then read one after another, from the cache.
		slices.SortFunc(elements, func(a, b memory.Element) int {
			return cmp.Compare(le.Uint64(a.Value), le.Uint64(b.Value))
		})
	}
	// A slice's length is among what led here, and an element is the same whatever that is.
	if step.In.Map != nil {
		identity ^= bits.RotateLeft64(l.digest, depth)
	}
	for _, element := range elements {
		if l.cache.Expired() {
			break
		}
		l.variables[depth].bytes = element.Value
		gaps |= l.walk(mix(mix(identity, element.Key), element.Value), element.Key)
	}
	return gaps
}

// visit reads the entry that the variables lead to.
func (l *lister) visit(identity uint64, key []byte) cycle.Gaps {
	if _, settled := l.settled[identity]; settled {
		return 0
	}
	if len(l.snapshot.Entries)+len(l.current) >= MaxEntries {
		return cycle.Folded
	}
	l.begin()
	d := &l.draft
	var rule *plan.Rule
	d.Status, rule = l.status(l.list, l.snapshot.Start)
	isBound := d.Status == cycle.StatusBound || l.list.Status == cycle.StatusBound
	if !isBound || l.wanted != "" {
		l.readNames(l.list, d)
	}
	if isBound && !l.failed && !l.isWanted(d) {
		l.settled[identity] = struct{}{}
		return 0
	}
	l.readDetails(l.list, rule, key, d)

	earlier, wasSeen := l.previous[identity]
	switch {
	case l.failed:
		l.current[identity] = 0
	case !wasSeen || earlier != l.digest:
		l.current[identity] = l.digest
	case isBound && !d.concerns(l.wanted):
		l.settled[identity] = struct{}{}
		l.snapshot.Similar = append(l.snapshot.Similar, d.title())
	default:
		l.settled[identity] = struct{}{}
		l.add(d.entry(l.shared), isBound)
	}
	return 0
}

// isWanted reports whether a bound request is one of the few that are worth reading.
func (l *lister) isWanted(d *draft) bool {
	switch {
	case l.wanted == "":
		return false
	case d.concerns(l.wanted):
		l.bound++
		return l.bound <= maxBound
	case l.similar < maxSimilar && cycle.IsLike(d.title(), l.wanted):
		l.similar++
		return true
	default:
		return false
	}
}

// add enters a request. One that has moved between two passes is where it was found last.
func (l *lister) add(e Entry, isBound bool) {
	key := requestKey{name: e.Name}
	if len(e.Owners) > 0 {
		key.owner = e.Owners[0]
	}
	e.Sought = isBound
	if i, ok := l.places[key]; ok {
		l.snapshot.Entries[i] = e
		return
	}
	l.places[key] = len(l.snapshot.Entries)
	l.snapshot.Entries = append(l.snapshot.Entries, e)
}
