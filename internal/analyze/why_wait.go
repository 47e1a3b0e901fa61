package analyze

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// waitSearch is what the waits and the listings show of a name.
type waitSearch struct {
	// own holds the latest wait of each request that has the name.
	own map[string]*cycle.Wait
	// These are of the latest listing. listings counts them all.
	listings int
	listedAt cycle.Time
	listed   map[string]bool
	owned    []*cycle.Wait
	similar  []string
	ahead    *Ahead
	holds    []cycle.Hold
	// isAbsent is set if the scheduler surely held no request that has the name or belongs to it.
	isAbsent bool
}

// maxOwn bounds the requests of one name, which differ in their namespaces.
const maxOwn = 1000

// Wait implements cycle.Output.
func (w *Why) Wait(wait *cycle.Wait) error {
	if wait.IsNamed(w.name) {
		w.waits.note(wait)
	}
	return nil
}

func (s *waitSearch) note(w *cycle.Wait) {
	if s.own == nil {
		s.own = map[string]*cycle.Wait{}
	}
	if len(s.own) < maxOwn || s.own[w.Name] != nil {
		s.own[w.Name] = w
	}
}

// Listing implements cycle.Output.
func (w *Why) Listing(l *cycle.Listing) error {
	s := &w.waits
	*s = waitSearch{own: s.own, listings: s.listings + 1, listedAt: l.Time, listed: map[string]bool{}, holds: l.Holds}
	s.searchPending(l.Requests, w.name)
	s.searchBound(l.Found, w.name)
	for _, r := range s.owned {
		rank := slices.IndexFunc(r.Owners, func(owner string) bool { return cycle.IsWithin(owner, w.name) })
		w.ownerHeight = max(w.ownerHeight, rank+1)
	}
	if l.Searched == w.name {
		s.similar = append(s.similar, l.Similar...)
		// An entry that was dropped once is hardly dropped again.
		s.isAbsent = len(s.own)+len(s.owned)+len(l.Found) == 0 && (l.Dropped == 0 || s.listings > 1)
	}
	if first := s.first(); first != nil && s.listed[first.Name] && first.Status == cycle.StatusQueued {
		s.ahead = newQueueOrder(l).aheadOf(first)
	}
	if w.FirstListing != nil && s.listings == 1 && !l.Final {
		a := &Answer{Name: w.name, Target: w.header.Target, Header: w.header}
		w.addWait(a)
		a.addHolds(l.Holds)
		w.FirstListing(a)
	}
	return nil
}

// searchPending notes the waiting requests that have a name, belong to it, or have a similar one.
func (s *waitSearch) searchPending(requests []*cycle.Wait, name string) {
	for _, r := range requests {
		switch {
		case r.IsOwnedBy(name):
			s.owned = append(s.owned, r)
		case !r.IsNamed(name):
			s.noteSimilar(r, name)
		case !s.isBound(r.Name) || r.Start.After(s.own[r.Name].Start.Time):
			// A listing may be older than the end of a wait that came before it.
			s.noteListed(r)
		}
	}
}

// searchBound notes the requests with a name that no longer wait. One that the probes saw being bound
// is skipped, since they know more of a binding than the scheduler keeps.
func (s *waitSearch) searchBound(found []*cycle.Wait, name string) {
	for _, r := range found {
		if r.IsNamed(name) && !s.isBound(r.Name) {
			s.noteListed(r)
		}
	}
}

func (s *waitSearch) isBound(request string) bool {
	w := s.own[request]
	return w != nil && w.Status == cycle.StatusBound
}

func (s *waitSearch) noteListed(w *cycle.Wait) {
	s.note(w)
	s.listed[w.Name] = true
}

func (s *waitSearch) noteSimilar(r *cycle.Wait, name string) {
	for _, other := range slices.Concat([]string{r.Title()}, r.Owners) {
		if !slices.Contains(s.similar, other) && cycle.IsLike(other, name) {
			s.similar = closest(append(s.similar, other), name)
		}
	}
}

// sorted returns the requests that have the name. Those that still wait come first, and of those the longest.
func (s *waitSearch) sorted() []*cycle.Wait {
	waits := func(w *cycle.Wait) int {
		if s.listed[w.Name] && w.Status != cycle.StatusBound {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Values(s.own), func(a, b *cycle.Wait) int {
		return cmp.Or(cmp.Compare(waits(a), waits(b)), cycle.LongerWait(a, b))
	})
}

func (s *waitSearch) first() *cycle.Wait {
	if all := s.sorted(); len(all) > 0 {
		return all[0]
	}
	return nil
}

// addWait says where the request is, if the name is a request's, and else which of its requests wait.
func (w *Why) addWait(a *Answer) {
	s := &w.waits
	a.Timeline = []cycle.Step{}
	a.Waiting, a.ListedAt = s.owned, s.listedAt
	all := s.sorted()
	if len(all) == 0 {
		a.Unknown = s.isAbsent && len(a.Levels) == 0 && !w.attachGaps.Has(cycle.BeforeAttach)
		if len(a.Levels)+len(s.owned) == 0 {
			a.Similar = closest(slices.Concat(a.Similar, s.similar), w.name)
		}
		a.Status = statusFromCycles(a)
		return
	}
	wait := *all[0]
	a.Similar = nil
	a.Namesakes = all[1:]
	a.Timeline = append(a.Timeline, wait.Timeline...)
	wait.Timeline = nil
	// A scheduler that counts no attempts keeps little of their outcomes, and the probes know more.
	i := slices.IndexFunc(a.Requests, func(r Request) bool { return r.Name == wait.Name && r.Node == "" })
	if i >= 0 && wait.Status == cycle.StatusQueued && !wait.Attempts.Known {
		wait.Reason = cmp.Or(a.Requests[i].Info, wait.Reason)
	}
	a.Wait = &wait
	a.Reason = cmp.Or(a.Reason, wait.Reason)
	a.Gone = wait.Status != cycle.StatusBound && !s.listed[wait.Name]
	if !a.Gone && wait.Status != "" {
		a.Status = &wait.Status
	}
	// What is ahead matters to a request that the scheduler has not reached yet.
	isQueued := !a.Gone && wait.Status == cycle.StatusQueued
	awaitsTurn := wait.Place > 0 || len(a.Levels) == 0
	if s.ahead != nil && isQueued && awaitsTurn {
		a.Ahead = new(*s.ahead)
		if w.summary != nil && w.summary.Breakdown != nil {
			a.Ahead.setConsumer(w.summary.Breakdown)
		}
	}
}

// statusFromCycles returns what the cycles alone tell of the one request that has the name, or nil.
func statusFromCycles(a *Answer) *cycle.Status {
	if len(a.Requests) != 1 || !cycle.IsNamed(a.Requests[0].Name, a.Name) {
		return nil
	}
	switch r := &a.Requests[0]; {
	case r.Binding == cycle.Failed:
		return new(cycle.StatusBindFailed)
	case r.Node != "" && (r.Binding == 0 || r.Binding == cycle.Succeeded):
		return new(cycle.StatusBound)
	default:
		return nil
	}
}

// WholeWait returns the answer's wait with its timeline, or nil.
func (a *Answer) WholeWait() *cycle.Wait {
	if a.Wait == nil {
		return nil
	}
	w := *a.Wait
	w.Timeline = a.Timeline
	return &w
}

// LongestStage returns the stage that took most of a wait, and its time. It is empty if the wait has none.
func LongestStage(w *cycle.Wait) (longest cycle.Stage, length time.Duration) {
	sums := w.ByStage(map[cycle.Stage]time.Duration{})
	for _, stage := range cycle.Stages {
		if sums[stage] > length {
			longest, length = stage, sums[stage]
		}
	}
	return longest, length
}

// MainBindingCause returns what the bindings among some steps were seen to wait for most, or "".
func MainBindingCause(steps ...cycle.Step) (main cycle.BindingCause) {
	sums := map[cycle.BindingCause]time.Duration{}
	for _, step := range steps {
		for cause, length := range step.Causes {
			sums[cause] += length
		}
	}
	for _, cause := range cycle.BindingCauses {
		// One look at a quick binding says nothing of it.
		if sums[cause] > max(sums[main], cycle.SlowBinding/2) {
			main = cause
		}
	}
	return main
}
