package state

import (
	"cmp"
	"errors"
	"hash/maphash"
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
	// maxPasses gives an entry that has changed another chance.
	maxPasses = 6
	// cacheBytes holds most of the small objects of 10,000 pods.
	cacheBytes = 8 << 20
	// maxBound and maxSimilar bound the bound requests that a name, or one like it, brings in.
	maxBound, maxSimilar = 20, 5
)

// A lister makes one Snapshot.
//
// The scheduler takes no lock for it. An object may be freed, and its memory used for any other
// text, between the reading of a pointer and of what that leads to. So the lister passes over
// the lists several times, each time from the root and with an empty cache. One pass reads an
// entry, and the next confirms it: the entry must still be in its list, and every pointer and
// value that was read for it must be the same. Its objects were then alive in between.
//
// That goes even for an object that never changes. The same pointer in two passes proves nothing
// about it: it may have been freed between them, and its successor put at the same address.
type lister struct {
	evaluator
	reader *Reader
	cache  *memory.Cache
	// deadline is the cache's.
	deadline time.Time
	wanted   string
	snapshot *Snapshot

	// candidates holds each entry by its identity, which is a digest of the elements that lead to it.
	candidates map[uint64]*candidate
	// passes counts them, and unsettled the entries of the current one that are still in doubt.
	passes, unsettled int
	// places leads from a request to its place in the snapshot.
	places map[requestKey]int
	shared sharedTexts
	// holding has the entries of the list of holds that is being read.
	holding []*Entry

	list           *plan.RequestList
	rawEntry       rawEntry
	visited        int
	bound, similar int
}

// A candidate is what the passes so far have found of one entry.
type candidate struct {
	// pass is the latest that has seen it.
	pass int
	// reading has all that was read for it.
	reading reading
	// entry is nil until all of it has been read.
	entry *Entry
}

var identitySeed = maphash.MakeSeed()

func addToDigest(digest uint64, b []byte) uint64 {
	return bits.RotateLeft64(digest, 7) ^ maphash.Bytes(identitySeed, b)
}

// settled stands for every entry that has been added, or is not wanted.
var settled = &candidate{}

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
		snapshot:   &Snapshot{Start: start, Statuses: r.statuses()},
		candidates: map[uint64]*candidate{}, places: map[requestKey]int{}, shared: sharedTexts{},
	}
	l.cache = memory.NewCache(r.memory, cacheBytes, l.deadline)
	l.evaluator = newEvaluator(l.cache)
	s := l.snapshot

	isBound := func(list *plan.RequestList) bool { return list.Status == cycle.StatusBound }
	isWaiting := func(list *plan.RequestList) bool { return !isBound(list) && list.Holds == nil }
	s.Dropped, s.Gaps = l.readLists(isWaiting)
	s.Gaps |= r.plan.Gaps
	s.End = time.Now()
	defer l.readHolds()
	if wanted == "" {
		return s, nil
	}
	var doubtful int
	var gaps cycle.Gaps
	if !slices.ContainsFunc(s.Entries, func(e *Entry) bool { return cycle.IsNamed(e.Name, wanted) }) {
		doubtful, gaps = l.readLists(isBound)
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
	for range maxPasses {
		l.passes++
		l.unsettled, l.visited, l.bound, l.similar = 0, 0, 0, 0
		l.cache.Forget()
		gaps = l.pass(chosen)
		if l.cache.Expired() {
			return 0, cycle.Folded
		}
		if l.unsettled == 0 && !gaps.Has(cycle.NotReadable) {
			break
		}
	}
	return l.unsettled, gaps
}

func (l *lister) pass(chosen func(*plan.RequestList) bool) (gaps cycle.Gaps) {
	var calls []*openCall
	scanned := false
	for i, list := range slices.Concat(l.reader.plan.Lists, l.reader.plan.Holds) {
		if !chosen(list) {
			continue
		}
		l.list = list
		l.rawEntry.InCall = list.Call != ""
		l.rawEntry.Cause = ""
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
					l.rawEntry.Cause = call.cause
				}
				gaps |= l.walk(addToDigest(uint64(i)+call.ID<<8, call.arguments.bytes), nil)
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
		return l.walkIf(step, identity, key)
	}

	l.begin()
	elements, err := l.elements(step.In, max(maxVisited-l.visited, 0), false)
	l.visited += len(elements)
	gaps = cycle.Folded.If(errors.Is(err, memory.ErrTooLarge))
	gaps |= cycle.NotReadable.If(l.failed || errors.Is(err, memory.ErrUnreadable))
	for _, next := range l.inOrder(identity, elements) {
		if l.cache.Expired() {
			break
		}
		element := &elements[next.index]
		l.variables[depth].bytes = element.Value
		gaps |= l.walkIf(step, next.identity, element.Key)
	}
	return gaps
}

// walkIf goes on from a step's latest value, if its conditions hold for that.
func (l *lister) walkIf(step *plan.Variable, identity uint64, key []byte) cycle.Gaps {
	if len(step.When) > 0 {
		l.begin()
		holds := l.meets(step.When)
		if !holds || l.failed {
			return cycle.NotReadable.If(l.failed)
		}
	}
	return l.walk(identity, key)
}

// An orderedElement is one element of a collection, in the order in which they are visited.
type orderedElement struct {
	index             int
	identity, address uint64
}

// inOrder leaves out the elements that are settled, and sorts the rest by where their objects
// lie. Objects that were allocated together are then read one after another, from the cache.
func (l *lister) inOrder(outer uint64, elements []memory.Element) []orderedElement {
	ordered := make([]orderedElement, 0, len(elements))
	for i, element := range elements {
		next := orderedElement{index: i, identity: addToDigest(addToDigest(outer, element.Key), element.Value)}
		if l.candidates[next.identity] == settled {
			continue
		}
		if len(element.Value) >= 8 {
			next.address = le.Uint64(element.Value)
		}
		ordered = append(ordered, next)
	}
	slices.SortFunc(ordered, func(a, b orderedElement) int { return cmp.Compare(a.address, b.address) })
	return ordered
}

// visit takes the entry that the variables lead to one step further.
func (l *lister) visit(identity uint64, key []byte) cycle.Gaps {
	c := l.candidates[identity]
	switch {
	case c == settled || c != nil && c.pass == l.passes: // A map that grows may show an entry twice.
		return 0
	case c == nil && !l.isSearching() && len(l.snapshot.Entries)+l.unsettled >= MaxEntries:
		return cycle.Folded
	case c == nil:
		c = &candidate{}
	}
	seenInLastPass := c.pass == l.passes-1 && c.pass > 0
	c.pass = l.passes
	switch {
	case seenInLastPass && c.entry != nil && l.stillHolds(&c.reading):
		l.add(c.entry)
		c = settled
	case !l.read(c, key):
		c = settled
	default:
		l.unsettled++
	}
	l.candidates[identity] = c
	return 0
}

// isSearching reports whether the current list is read only for the name that was asked for.
func (l *lister) isSearching() bool { return l.list.Status == cycle.StatusBound }

// read reads a candidate anew. It reports whether the entry is wanted.
func (l *lister) read(c *candidate, key []byte) bool {
	l.begin()
	c.entry = nil
	d := &l.rawEntry
	var rule *plan.Rule
	d.Status, rule = l.status(l.list, l.snapshot.Start)
	d.OnlyAskedFor = d.Status == cycle.StatusBound || l.isSearching()
	if !d.OnlyAskedFor || l.wanted != "" {
		l.readNames(l.list, d)
	}
	if d.OnlyAskedFor && !l.failed && !l.isWanted(d) {
		return false
	}
	l.readDetails(l.list, rule, key, d)
	c.reading.set(&l.readLog.reading)
	if !l.failed {
		c.entry = d.entry(l.shared)
	}
	return true
}

// isWanted reports whether a bound request is one of the few that are worth reading.
func (l *lister) isWanted(d *rawEntry) bool {
	if l.wanted == "" {
		return false
	}
	names := cycle.Wait{Name: string(d.name), Alias: string(d.alias)}
	for _, owner := range d.owners {
		names.Owners = append(names.Owners, l.shared.of(owner))
	}
	d.isOnlySimilar = !names.IsNamed(l.wanted) && !names.IsOwnedBy(l.wanted)
	switch {
	case !d.isOnlySimilar:
		l.bound++
		return l.bound <= maxBound
	case l.similar < maxSimilar && cycle.IsLike(names.Title(), l.wanted):
		l.similar++
		return true
	default:
		return false
	}
}

// add enters a request. One that has moved between two passes is where it was found last.
func (l *lister) add(e *Entry) {
	s := l.snapshot
	if l.list.Holds != nil {
		l.holding = append(l.holding, e)
		return
	}
	if e.OnlyAskedFor && e.isOnlySimilar {
		s.Similar = append(s.Similar, cmp.Or(e.Alias, e.Name))
		return
	}
	key := requestKey{name: e.Name}
	if len(e.Owners) > 0 {
		key.owner = e.Owners[0]
	}
	if i, ok := l.places[key]; ok {
		s.Entries[i] = e
		return
	}
	l.places[key] = len(s.Entries)
	s.Entries = append(s.Entries, e)
}
