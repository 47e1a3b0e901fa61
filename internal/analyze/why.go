package analyze

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Why is an output that follows one name through an attachment. It joins three sources:
// the kept cycles, which have the detail, the summary's breakdown, which has every name that
// was seen, and the waits and listings, which have the time between cycles.
type Why struct {
	cycle.Discard
	// FirstListing, unless it is nil, is given what the first listing alone tells.
	FirstListing func(*Answer)

	name    string
	header  *cycle.Header
	summary *cycle.Summary
	// searched are the levels at which a denial must be true.
	searched []string

	// kept counts the cycles that it was given, and keptInFull those that had all requests' names.
	kept, keptInFull uint64
	// nameGaps say why a kept cycle may hide the name, and attachGaps why a cycle may be missing.
	nameGaps, attachGaps cycle.Gaps
	hasAsync             bool

	// seen is what the kept cycles show of the name.
	seen     nameTotals
	attempts Timeline[Attempts]
	requests requestTable
	similar  []string
	waits    waitSearch
	// ownerHeight is 1 if some listing had the name as a request's nearest owner, 2 if as the next, and so on.
	ownerHeight int
	// stuckSince is the start of the latest stuck cycle that had the name, and so was counted.
	stuckSince time.Time
}

// nameTotals holds what one source shows of a name.
type nameTotals struct {
	levels         []string
	cycles, placed uint64
	time           time.Duration
	reason         string
	// gaps say why the source's own counts may be too low.
	gaps cycle.Gaps
}

const (
	maxLevels  = 32
	maxSimilar = 5
)

func (s *nameTotals) addLevel(level string) {
	if !slices.Contains(s.levels, level) && len(s.levels) < maxLevels {
		s.levels = append(s.levels, level)
	}
}

// NewWhy returns the output for a name as the user typed it.
func NewWhy(name string) *Why { return &Why{name: cycle.Escaped(name)} }

// Match selects the cycles that a Why needs while tracing.
func (w *Why) Match() cycle.Match { return cycle.Match{Name: w.name} }

// Header implements cycle.Output.
func (w *Why) Header(h *cycle.Header) error {
	w.header = h
	w.searched = searchedLevels(h)
	w.requests = requestTable{header: h, byName: map[string]*Request{}}
	w.attempts = NewTimeline[Attempts](h.Start.Time, 250*time.Millisecond, 60)
	return nil
}

// Summary implements cycle.Output.
func (w *Why) Summary(s *cycle.Summary) error {
	w.summary = s
	w.attempts.At(s.Time.Time) // The timeline must reach the end.
	return nil
}

// Cycle implements cycle.Output.
func (w *Why) Cycle(c *cycle.Cycle) error {
	w.kept++
	if c.Sees(RequestTier(w.header)) {
		w.keptInFull++
	}
	w.noteNames(c)
	var spans []*cycle.Span
	w.search(c, c.Root, &spans)
	for _, s := range spans {
		// What a span of several names took cannot be told apart.
		if s.Name != "" {
			w.seen.time += s.Duration
		}
	}
	placed := w.notePlacements(c, spans)
	// A request that is placed with no call of its own may have been refused unseen.
	w.seen.gaps |= cycle.NotPlanned.If(placed && len(spans) == 0)
	if (len(spans) > 0 || placed) && !c.Start.Equal(w.stuckSince) {
		w.countCycle(c.Start.Time)
	}
	trimmed := trim(w.requests.byName, func(r *Request) uint64 { return r.Cycle })
	w.seen.gaps |= cycle.Folded.If(trimmed)
	return nil
}

func (w *Why) countCycle(start time.Time) {
	w.seen.cycles++
	*w.attempts.At(start)++
}

// Stuck notes a name that is being tried in a cycle that has not ended.
func (w *Why) Stuck(s *cycle.Stuck) error {
	if s.Number == nil {
		w.attachGaps |= cycle.BeforeAttach
		return nil
	}
	if s.Start.Equal(w.stuckSince) {
		return nil
	}
	var spans []*cycle.Span
	w.search(&cycle.Cycle{Number: *s.Number, Start: s.Start}, s.Root, &spans)
	if len(spans) > 0 {
		w.stuckSince = s.Start.Time
		w.countCycle(s.Start.Time)
	}
	return nil
}

// Async implements cycle.Output.
func (w *Why) Async(a *cycle.Async) error {
	w.hasAsync = true
	w.requests.noteBinding(a)
	return nil
}

// search collects the outermost spans that have the name, and notes the attempts in them.
func (w *Why) search(c *cycle.Cycle, s *cycle.Span, found *[]*cycle.Span) {
	i := slices.IndexFunc(s.SomeNames(), w.isWanted)
	if i < 0 {
		for _, child := range s.Children {
			w.search(c, child, found)
		}
		return
	}
	*found = append(*found, s)
	w.seen.addLevel(s.Level)
	switch {
	case s.Level == w.header.Levels.Node:
	case s.Name != "":
		w.seen.gaps |= w.requests.noteTree(c, s)
	default:
		// What lies below a span of several names may be another's.
		w.seen.gaps |= cycle.Folded
		w.requests.noteAttempt(c, s, s.Names[i])
	}
}

func (w *Why) isWanted(name string) bool { return cycle.IsNamed(name, w.name) }

// notePlacements reports whether any is of the name, given the spans that have it.
func (w *Why) notePlacements(c *cycle.Cycle, spans []*cycle.Span) (found bool) {
	for _, p := range c.Placements {
		switch {
		case w.isWanted(p.Request):
			w.seen.addLevel(w.header.Levels.Request)
		case p.Node == w.name:
			w.seen.addLevel(nodeLevel(w.header))
		case w.placedInside(c, spans, p.Request), w.placedWithoutSpan(c, spans, p.Request):
		default:
			continue
		}
		found = true
		w.seen.placed++
		w.requests.notePlacement(c, p)
	}
	return found
}

// placedInside reports whether a request that was placed was tried below the name. If its own
// name was not read whole, it may share that with a request elsewhere, so the name must not have failed.
func (w *Why) placedInside(c *cycle.Cycle, spans []*cycle.Span, request string) bool {
	mayBeShared := cycle.NameGaps(request).Has(cycle.TextCut | cycle.NotReadable)
	succeeded := func(s *cycle.Span) bool { return s.Result() == cycle.Succeeded }
	return w.requests.wasTriedIn(c, request) && (!mayBeShared || slices.ContainsFunc(spans, succeeded))
}

// placedWithoutSpan reports whether a request that has no span of its own was placed below
// the name, as one that replaces a placeholder is. It must be the only name of its level
// that succeeded.
func (w *Why) placedWithoutSpan(c *cycle.Cycle, spans []*cycle.Span, request string) bool {
	succeeded := func(s *cycle.Span) bool { return s.State != "" && s.Result() == cycle.Succeeded }
	i := slices.IndexFunc(spans, succeeded)
	if i < 0 {
		return false
	}
	owner := spans[i]
	if owner.Level == w.header.Levels.Request || !slices.Contains(w.searched, owner.Level) {
		return false
	}
	inside := map[*cycle.Span]bool{}
	for s := range owner.All() {
		inside[s] = true
	}
	for s := range c.Root.All() {
		if s.Level == w.header.Levels.Request && slices.Contains(s.SomeNames(), request) {
			return false
		}
		isOtherSuccess := s.Level == owner.Level && s.Name != owner.Name && succeeded(s)
		if isOtherSuccess && !inside[s] && !contains(s, owner) {
			w.seen.gaps |= cycle.NotPlanned
			return false
		}
	}
	return true
}

func contains(outer, inner *cycle.Span) bool {
	for s := range outer.All() {
		if s == inner {
			return true
		}
	}
	return false
}

// noteNames looks for names like the wanted one, and for signs that a cycle may hide it.
func (w *Why) noteNames(c *cycle.Cycle) {
	requests := map[string]bool{}
	folded := false
	for s := range c.Root.All() {
		folded = folded || s.Pruned
		searched := slices.Contains(w.searched, s.Level)
		isRequest := s.Level == w.header.Levels.Request
		for _, name := range s.SomeNames() {
			w.noteSimilar(name)
			if searched {
				w.nameGaps |= cycle.NameGaps(name) &^ cycle.OnlyUIDs.If(!isRequest)
			}
			if isRequest {
				requests[name] = true
			}
		}
		folded = folded || searched && hidesNames(s)
		if w.header.IsMainPhase(s.Level, s.Phase) && len(s.SomeNames()) == 0 {
			w.nameGaps |= cycle.NotPlanned
		}
	}
	for _, p := range c.Placements {
		requests[p.Request] = true
		w.noteSimilar(p.Request)
		w.nameGaps |= cycle.NameGaps(p.Request)
	}
	w.nameGaps |= cycle.Folded.If(folded)
	// A request can be tried in a call that is named after something else.
	tried := c.Counters.RequestsTried
	w.nameGaps |= cycle.NotPlanned.If(!folded && tried.Known && tried.N > int64(len(requests)))
}

// hidesNames reports whether a folded span may stand for more names than it kept.
func hidesNames(s *cycle.Span) bool {
	return len(s.Names) == cycle.SampleNames && s.Count > cycle.SampleNames
}

func (w *Why) noteSimilar(name string) {
	if w.seen.cycles > 0 || slices.Contains(w.similar, name) {
		return
	}
	start, isCut := strings.CutSuffix(name, cycle.Cut)
	if cycle.IsLike(name, w.name) || isCut && strings.HasPrefix(w.name, start) {
		w.similar = closest(append(w.similar, name), w.name)
	}
}

// Answer returns the answer. The Why must have had its header, and takes nothing more.
func (w *Why) Answer() *Answer {
	inTotals := w.searchBreakdown()
	a := &Answer{
		Name: w.name, Target: w.header.Target, Header: w.header, Outcome: Tried,
		Start: cycle.Time{Time: w.attempts.Start}, Step: w.attempts.Step,
		Levels: w.seen.levels, Tried: max(w.seen.cycles, inTotals.cycles),
		Placed: max(w.seen.placed, inTotals.placed), Time: cmp.Or(inTotals.time, w.seen.time),
		Reason: inTotals.reason,
	}
	for _, level := range inTotals.levels {
		if !slices.Contains(a.Levels, level) {
			a.Levels = append(a.Levels, level)
		}
	}
	w.addCoverage(a, &inTotals)
	switch {
	case len(a.Levels) > 0:
		a.Attempts = w.attempts.Slots
		a.Requests = w.requests.list(w.bindsAfterCycles())
	case a.Gaps != 0:
		a.Outcome, a.Similar = NotSeen, w.similar
	default:
		a.Outcome, a.Similar, a.Searched = NeverTried, w.similar, w.searched
		a.MayBeNode = w.summary.Cycles > 0 && w.header.Levels.Node != ""
	}
	w.addWait(a)
	a.addHolds(w.waits.holds)
	return a
}

func (w *Why) bindsAfterCycles() bool {
	// Older recordings do not mark their async kinds.
	return w.hasAsync || slices.ContainsFunc(w.header.Kinds, func(k cycle.Kind) bool { return k.Async })
}
