package stall

import (
	"cmp"
	"math"
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A holderSearch looks through all goroutines for those that may hold a lock which is not being released.
// Such a one is in a call between a lock and its unlock. Which lock that is can only be guessed.
type holderSearch struct {
	wait       *entry
	waiter     observation
	lock       lock
	goroutines goroutineCursor
	// sections remembers the calls that have been examined, and sampled counts the running goroutines that were.
	sections map[insn.Addr]criticalSection
	sampled  int

	// best holds the candidates with the best evidence so far.
	best     []candidate
	evidence evidence
	// waiters holds the others that wait for the lock.
	waiters []observation
}

// A candidate is a goroutine that may hold the lock.
type candidate struct {
	observation
	// since is when it was first found in this state.
	since    bpf.Ktime
	deadlock bool
}

// Evidence says how likely a goroutine is to hold a lock. Each kind is better than the one before.
type evidence uint8

const (
	noEvidence evidence = iota
	// readsAgain means that it waits to read under the lock, and holds a read lock further out.
	// With a writer in between, that never ends.
	readsAgain
	// holdsSomeLock means that the scheduler's own code holds a lock on its stack.
	holdsSomeLock
	// pointsNear means that it holds a lock, and has a pointer to what may be the struct around this one.
	pointsNear
	// pointsAt means that it holds a lock, and that its stack or its code has this one's address.
	pointsAt
)

// These bound what one search remembers, and how many running goroutines it samples.
const maxCandidates, maxSections, maxSampled = 256, 1 << 14, 4

// SearchForHolders begins a search for the holders of the lock that the latest look found to be waited for,
// if there is one.
func (w *Watch) SearchForHolders() {
	for i := range w.seen {
		o := &w.seen[i]
		if awaited := w.lockOf(o); awaited != (lock{}) && w.activeSearch == nil {
			wait := w.entry(o, o.cause, o.stack)
			w.activeSearch = &holderSearch{
				wait: wait, waiter: *o, lock: awaited, sections: map[insn.Addr]criticalSection{},
			}
		}
	}
}

// IsSearchingForHolders reports whether such a search is under way. Each Look takes a step of it.
func (w *Watch) IsSearchingForHolders() bool { return w.activeSearch != nil }

func (w *Watch) stepHolderSearch() {
	search := w.activeSearch
	for start := w.Now(); w.Now().Sub(start) < stepTime; {
		g, ok := search.goroutines.next(w.Process)
		if !ok {
			search.sections = nil
			w.lastSearch, w.activeSearch = search, nil
			return
		}
		w.consider(w.State(g).Goroutine)
	}
}

func (w *Watch) consider(g memory.Goroutine) {
	search := w.activeSearch
	o, alive := w.observe(g)
	if o.OnThread() && alive && search.sampled < maxSampled {
		search.sampled++
		w.sampleOnce(&o)
	}
	// A wait for a condition gives its lock up.
	if !alive || len(o.stack.Calls) == 0 || o.waitReason == condReason {
		return
	}
	awaited := w.lockOf(&o)
	found := noEvidence
	if awaited.start != search.lock.start {
		found = w.evidenceOf(&o, search.lock)
	} else if w.readsAgain(&o) {
		found = readsAgain
	} else if g != search.waiter.Goroutine && len(search.waiters) < maxCandidates {
		search.waiters = append(search.waiters, o)
	}
	if found > search.evidence {
		search.evidence, search.best = found, nil
	}
	if found == noEvidence || found < search.evidence || len(search.best) == maxCandidates {
		return
	}
	c := candidate{observation: o, since: w.foundSince(&o)}
	waitsForCycle := awaited != (lock{}) && w.evidenceOf(&search.waiter, awaited) >= pointsNear
	c.deadlock = found == readsAgain || found >= pointsNear && waitsForCycle
	search.best = append(search.best, c)
}

// foundSince asks the previous search when it found a goroutine in the same state.
func (w *Watch) foundSince(o *observation) bpf.Ktime {
	if w.lastSearch != nil {
		for _, earlier := range w.lastSearch.best {
			if earlier.State == o.State {
				return earlier.since
			}
		}
	}
	return w.Now()
}

func (w *Watch) sectionAt(call insn.Addr) criticalSection {
	known := w.activeSearch.sections
	found, ok := known[call]
	if !ok && len(known) < maxSections {
		found = w.sectionOf(call)
		known[call] = found
	}
	return found
}

func (w *Watch) readsAgain(o *observation) bool {
	holdsForReading := func(call insn.Addr) bool { return w.sectionAt(call).forReading }
	return o.waitReason == readLockReason && slices.ContainsFunc(o.stack.Calls, holdsForReading)
}

func (w *Watch) evidenceOf(o *observation, l lock) (found evidence) {
	holds := false
	for _, call := range o.stack.Calls {
		section := w.sectionAt(call)
		holds = holds || section.holds
		if slices.ContainsFunc(section.globals, func(at insn.Addr) bool { return l.itself().Has(w.Loaded(at)) }) {
			return pointsAt
		}
		if section.holds && w.isOwn(w.FuncOf(call).Name) {
			found = holdsSomeLock
		}
	}
	switch {
	case holds && w.PointsInto(&o.State, math.MaxUint64, l.itself()):
		return pointsAt
	case holds && w.PointsInto(&o.State, math.MaxUint64, l.around()):
		return pointsNear
	default:
		return found
	}
}

// addCandidates gives the stack of a wait what the latest search has found for it, grouped by stack.
func (w *Watch) addCandidates(e *entry, s *cycle.Stack) {
	search := w.lastSearch
	if search == nil || search.wait != e || w.State(search.waiter.G) != search.waiter.State {
		return
	}
	var candidates []cycle.Holder
	for i := range search.best {
		c := &search.best[i]
		h := cycle.Holder{GoroutineGroup: w.groupOf(&c.observation), Candidate: true}
		if !c.OnThread() && w.State(c.G) == c.State {
			h.Still = w.Now().Sub(c.since)
			h.Deadlock = c.deadlock
		}
		j := slices.IndexFunc(candidates, func(other cycle.Holder) bool { return sameCalls(&other.Trace, &h.Trace) })
		if j < 0 {
			candidates = append(candidates, h)
		} else {
			candidates[j].Goroutines++
		}
	}
	slices.SortStableFunc(candidates, func(a, b cycle.Holder) int { return cmp.Compare(b.Still, a.Still) })
	s.HeldBy = append(s.HeldBy, candidates[:min(len(candidates), maxShown)]...)
	s.AlsoWaiting = w.groupsOf(search.waiters)
}

func (s *Sampler) groupOf(o *observation) cycle.GoroutineGroup {
	return cycle.GoroutineGroup{
		Trace: s.trace(o.stack, cycle.Lock), Goroutines: 1, Cause: o.cause, Reason: boundedText(o.waitReason),
	}
}

// groupsOf returns the largest few groups of some goroutines.
func (s *Sampler) groupsOf(all []observation) (groups []cycle.GoroutineGroup) {
	for i := range all {
		g := s.groupOf(&all[i])
		isSame := func(other cycle.GoroutineGroup) bool { return sameCalls(&other.Trace, &g.Trace) }
		j := slices.IndexFunc(groups, isSame)
		if j < 0 {
			groups = append(groups, g)
		} else {
			groups[j].Goroutines++
		}
	}
	slices.SortStableFunc(groups, func(a, b cycle.GoroutineGroup) int {
		return cmp.Compare(b.Goroutines, a.Goroutines)
	})
	return groups[:min(len(groups), maxShown)]
}
