package analyze

import (
	"cmp"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// searchedLevels returns the requests' level, and those that are seen whenever it is.
// Nodes are left out, since their names are folded as they come.
func searchedLevels(h *cycle.Header) (levels []string) {
	needed := RequestTier(h)
	for i, k := range h.Kinds {
		isRequest := k.Level == h.Levels.Request
		alongside := i > 0 && k.Level != h.Levels.Node && levelTier(h, k.Level) <= needed
		if (isRequest || alongside) && !slices.Contains(levels, k.Level) {
			levels = append(levels, k.Level)
		}
	}
	return levels
}

// wholeBreakdown returns that of all calls that were seen since the attach, or nil.
func (w *Why) wholeBreakdown() *cycle.Breakdown {
	if w.summary == nil || w.summary.Breakdown == nil || w.summary.Breakdown.Since > 0 {
		return nil
	}
	return w.summary.Breakdown
}

// searchBreakdown returns what the breakdown shows of the name, and notes its requests.
func (w *Why) searchBreakdown() (found nameTotals) {
	if w.summary == nil || w.summary.Breakdown == nil {
		return found
	}
	b := w.summary.Breakdown
	found.gaps = cycle.NotKept.If(b.Since > 0)
	for i := range b.Rankings {
		r := &b.Rankings[i]
		// A request's binding has its name too, and is no further attempt.
		if r.Scope != cycle.AfterCycles || len(found.levels)+len(w.seen.levels) == 0 {
			w.searchRanking(r, &found)
		}
	}
	owners := w.ownersBelow(b)
	for _, r := range b.Rankings {
		if r.Level != w.header.Levels.Request || r.Scope != cycle.InCycles {
			continue
		}
		for i := range r.Consumers {
			if c := &r.Consumers[i]; w.isWanted(c.Name) || owners[c.Owner] {
				w.requests.noteConsumer(c)
			}
		}
	}
	return found
}

func (w *Why) searchRanking(r *cycle.Ranking, found *nameTotals) {
	var here nameTotals
	matches := 0
	for _, c := range r.Consumers {
		if !w.isWanted(c.Name) {
			w.noteSimilar(c.Name)
			continue
		}
		matches++
		// A name with no cycle was seen in one that tracing cut off, or was placed with no call of its own.
		if c.Cycles == 0 {
			here.gaps |= cycle.Unfinished.If(c.Placed == 0) | cycle.NotPlanned.If(c.Placed > 0)
		}
		here.cycles = max(here.cycles, c.Cycles, 1)
		here.placed += c.Placed
		found.reason = cmp.Or(found.reason, c.Reason)
		here.time += c.Time
	}
	if matches == 0 {
		return
	}
	found.addLevel(r.Level)
	found.cycles = max(found.cycles, here.cycles)
	found.placed = max(found.placed, here.placed)
	found.time = max(found.time, here.time)
	found.gaps |= here.gaps | r.Gaps&^cycle.ProbeCost | r.NameGaps&(cycle.Folded|cycle.NotReadable)
	// Names in several namespaces may or may not have been tried in the same cycles.
	found.gaps |= cycle.Folded.If(matches > 1 || len(found.levels) > 1)
}

// ownersBelow returns the wanted name and the names below it, down to those that own requests.
func (w *Why) ownersBelow(b *cycle.Breakdown) map[string]bool {
	owners := map[string]bool{}
	// Each round reaches at least one step further down.
	for range maxLevels {
		before := len(owners)
		for _, r := range b.Rankings {
			for _, c := range r.Consumers {
				if r.Above && (w.isWanted(c.Name) || owners[c.Owner]) {
					owners[c.Name] = true
				}
			}
		}
		if len(owners) == before {
			break
		}
	}
	return owners
}

// addCoverage says in which cycles the name could not have been missed, and why it could in others.
func (w *Why) addCoverage(a *Answer, inTotals *nameTotals) {
	s := w.summary
	tier := RequestTier(w.header)
	for _, level := range a.Levels {
		tier = max(tier, levelTier(w.header, level))
	}
	a.Examined = w.keptInFull
	if s == nil {
		a.Gaps = cycle.Unfinished
		return
	}
	a.Cycles = &s.Cycles
	a.Period = max(s.Elapsed-s.Open, 0)
	// A cycle that is open at the end is outside the period, unless that leaves little of it.
	longOpen := s.Open > s.Elapsed/10 || s.Open > 0 && s.Cycles == 0
	a.Gaps = s.Coverage(tier).Gaps | w.attachGaps | w.planGaps() | cycle.Unfinished.If(!s.Final || longOpen)

	switch {
	case a.IsNode():
		a.Gaps |= cycle.Folded
	case len(a.Levels) == 0:
		a.IsUntracedOwner = w.isUntracedOwner()
		a.Gaps |= w.absenceGaps() | cycle.NotPlanned.If(a.IsUntracedOwner)
	case w.keptCyclesHaveAllCalls(a):
		a.Gaps |= w.nameGaps & cycle.NotReadable
	case len(inTotals.levels) > 0:
		a.Gaps |= inTotals.gaps
	default:
		a.Gaps |= w.seen.gaps | w.nameGaps&cycle.Folded | cycle.NotKept.If(!w.keptEveryCycleWithName())
	}
	if len(a.Levels) > 0 {
		a.Gaps |= w.unreadableNameGaps()
	}
	if w.wholeBreakdown() != nil && !a.Gaps.Has(cycle.NotKept) {
		a.Examined = s.Traced[tier]
	}
}

// isUntracedOwner reports whether the listings know the name as an owner, while requests were tried with no
// span of such an owner around them. Any of those requests may then have been its own.
func (w *Why) isUntracedOwner() bool {
	if w.summary.Breakdown == nil {
		return false
	}
	ownerLevels, someTried := 0, false
	for _, r := range w.summary.Breakdown.Rankings {
		if r.Scope != cycle.InCycles || len(r.Consumers) == 0 {
			continue
		}
		namesCode := func(k cycle.Kind) bool { return k.Level == r.Level && k.NamesCode }
		if r.Above && !slices.ContainsFunc(w.header.Kinds, namesCode) {
			ownerLevels++
		}
		someTried = someTried || r.Level == w.header.Levels.Request
	}
	return someTried && w.ownerHeight > ownerLevels
}

// unreadableNameGaps says whether some call or placement, kept or not, may have been the name's unnoticed.
func (w *Why) unreadableNameGaps() (gaps cycle.Gaps) {
	if w.summary.Breakdown == nil {
		return 0
	}
	for _, r := range w.summary.Breakdown.Rankings {
		if r.Scope == cycle.InCycles && slices.Contains(w.searched, r.Level) {
			gaps |= r.NameGaps & cycle.NotReadable
		}
	}
	return gaps
}

// keptCyclesHaveAllCalls reports whether the kept cycles alone have every call of the name that was seen.
func (w *Why) keptCyclesHaveAllCalls(a *Answer) bool {
	nothingHidden := w.seen.gaps == 0 && !w.nameGaps.Has(cycle.Folded)
	return nothingHidden && w.keptEveryCycleWithName() && w.seen.cycles == a.Tried
}

// planGaps says whether this binary gives all names at the searched levels.
func (w *Why) planGaps() cycle.Gaps {
	h := w.header
	partial := slices.ContainsFunc(h.Kinds, func(k cycle.Kind) bool {
		return k.Partial && slices.Contains(w.searched, k.Level)
	})
	noRequests := len(w.searched) == 0 || h.Levels.Request != "" && !slices.Contains(w.searched, h.Levels.Request)
	// A recording with no breakdown does not say which kinds its warnings are about.
	doubtful := w.summary.Breakdown == nil && len(h.Warnings) > 0
	return cycle.NotPlanned.If(partial || noRequests || doubtful)
}

// keptEveryCycleWithName reports whether every cycle in which the name was read is among the kept ones.
func (w *Why) keptEveryCycleWithName() bool {
	s := w.summary
	// Only a breakdown of the whole time can tell that the cycles which did not match had readable names.
	matched := slices.Contains(w.header.Keep.Matches, w.Match()) && w.wholeBreakdown() != nil
	hasAllKept := w.kept == s.Kept && s.Capped == 0
	return w.kept == s.Cycles || matched && hasAllKept
}

// absenceGaps says why a name that neither source has may still have been tried.
func (w *Why) absenceGaps() cycle.Gaps {
	// One source that holds every name is enough. But a name that was not read whole is so in both.
	const ofOneSource = cycle.Folded | cycle.NotKept
	inKept := w.nameGaps | cycle.NotKept.If(!w.keptEveryCycleWithName())
	inTotals := cycle.NotKept
	if b := w.wholeBreakdown(); b != nil {
		inTotals = 0
		for _, r := range b.Rankings {
			if r.Scope != cycle.InCycles || !slices.Contains(w.searched, r.Level) {
				continue
			}
			inTotals |= r.Gaps &^ cycle.ProbeCost
			inTotals |= r.NameGaps &^ cycle.OnlyUIDs.If(r.Level != w.header.Levels.Request)
			inTotals |= cycle.Folded.If(len(r.Consumers) < r.Names)
		}
	}
	gaps := (inKept | inTotals) &^ ofOneSource
	if inKept.Has(ofOneSource) && inTotals.Has(ofOneSource) {
		gaps |= inKept&ofOneSource | inTotals&cycle.Folded
	}
	if !cycle.IsUID(w.name) {
		return gaps
	}
	wasKept := slices.ContainsFunc(w.header.Keep.Matches, func(m cycle.Match) bool { return m.Name == w.name })
	return gaps&^cycle.OnlyUIDs | cycle.NoUIDs.If(w.header.HasAliases && !wasKept)
}
