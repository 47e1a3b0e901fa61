package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Diff is what changed from one attachment to another.
type Diff struct {
	// Factor is the least change that is told from noise.
	Factor float64 `json:"factor"`
	// Changes begins with the one that explains the others, if one does.
	Changes []Comparison `json:"changes"`
	// Unsure is set if there is none, and yet the mean cycle or the mean async work differs by the factor.
	Unsure bool `json:"unsure"`
	// Gaps say why either attachment may have had cycles or async work that were not timed.
	Gaps cycle.Gaps `json:"gaps,omitzero"`
	// Unchanged holds the other levels and phases.
	Unchanged []Comparison `json:"unchanged"`
	// Shifts holds the strains, and then the causes. Lead is the one that explains the Changes, or nil.
	Shifts []Shift `json:"shifts,omitempty"`
	Lead   *Shift  `json:"lead,omitempty"`
}

// A Comparison is one level and phase, or one name of those, before and after.
type Comparison struct {
	cycle.Tags
	// Async is set if its calls belong to work that outlives its cycle. They are then
	// counted for each such piece of work, and not for each cycle.
	Async  bool `json:"async,omitempty"`
	Before Load `json:"before"`
	After  Load `json:"after"`
	// Time and Calls are each empty if that did not change.
	Time  Change `json:"time,omitempty"`
	Calls Change `json:"calls,omitempty"`
	// Added is the time that it adds to a cycle, or to a piece of async work. It is 0
	// if the calls were not counted.
	Added time.Duration `json:"addedNs"`

	// factor is that of its largest change. roughlyAdded is Added or, without that, a
	// guess that serves only to choose and order the changes.
	factor       float64
	roughlyAdded time.Duration
}

// A Change is the direction in which the time or the number of calls moved.
type Change string

// The changes.
const (
	Slower Change = "slower"
	Faster Change = "faster"
	More   Change = "more"
	Fewer  Change = "fewer"
)

// A Load is how often a call is made, and how long it takes.
type Load struct {
	// Each is the mean time of a call without the probes' cost, and PerCall is its bare value.
	PerCall time.Duration `json:"perCallNs"`
	Each    cycle.Figure  `json:"eachNs"`
	// Seen counts the calls that were seen.
	Seen uint64 `json:"seen"`
	// PerCycle, PerAsync and PerPlacement count calls. Each is nil if that is not known.
	PerCycle     *float64 `json:"perCycle"`
	PerAsync     *float64 `json:"perAsync,omitempty"`
	PerPlacement *float64 `json:"perPlacement"`
	// Estimated is set if they rest on only some of the cycles.
	Estimated bool `json:"estimated,omitempty"`

	// units is how many cycles, or pieces of async work, the rate rests on. It is 0 if
	// the rate cannot be tested. roughRate is the rate, or a guess at it.
	units, roughRate float64
}

// Rate is its calls for each cycle, or for each piece of async work. It is nil if that is not known.
func (l *Load) Rate() *float64 { return cmp.Or(l.PerCycle, l.PerAsync) }

// DefaultFactor is above what two runs of one load differ by on a busy machine.
const DefaultFactor = 1.5

const (
	// minSamples is how many calls, or cycles, a figure must rest on.
	minSamples = 10
	// materialShare is the part of a cycle that a change must add or take away.
	materialShare = 0.1
)

// Comparable reports whether an assessment has the totals that Compare needs.
func (a *Assessment) Comparable() bool { return a.Summary != nil && a.Summary.Root() != nil }

// gapsForDiff says why some cycles or async work may have gone untimed. With any such gap, a diff
// cannot say that nothing changed.
func (a *Assessment) gapsForDiff() cycle.Gaps {
	hasAsync := slices.ContainsFunc(a.Header.Kinds, func(k cycle.Kind) bool { return k.Async })
	isPartial := slices.ContainsFunc(a.Header.Kinds, func(k cycle.Kind) bool { return k.Partial })
	async := a.asyncRoot()
	asyncGaps := cycle.NotPlanned.If(isPartial && async.Calls() == 0)
	asyncGaps |= cycle.EventsLost.If(a.Summary.MissedAsync > 0 || a.Summary.LostEvents > 0)
	asyncGaps |= cycle.NotArmed.If(async.Sampled && !a.sawAsyncEnd())
	// The estimate for an untimed cycle may include idle time, and a few such cycles can make up most of the mean.
	root := a.Summary.Root()
	restsOnEstimates := root.Untimed > 0 && float64(root.Mean) > DefaultFactor*float64(root.P90)
	return a.Summary.CycleGaps() | asyncGaps.If(hasAsync) | cycle.NotArmed.If(restsOnEstimates)
}

// sawAsyncEnd reports whether the outermost async call was seen to return. Windows that are
// shorter than a binding see only its steps.
func (a *Assessment) sawAsyncEnd() bool {
	for _, k := range a.Header.Kinds {
		if k.Async {
			op := cycle.FindOperation(a.Summary.Operations, k.Level, k.Phase)
			return op != nil && op.Calls() > 0
		}
	}
	return false
}

// A whole is the mean length of what some calls are part of: a cycle, or a piece of async work.
type whole struct{ before, after time.Duration }

// explainedBy reports whether a comparison accounts for most of the whole's change.
func (w whole) explainedBy(c *Comparison) bool {
	return w.after != w.before && float64(c.roughlyAdded)/float64(w.after-w.before) >= majority
}

// matters reports whether a change is large enough for the whole.
func (w whole) matters(c *Comparison) bool {
	least := time.Duration(materialShare * float64(min(w.before, w.after)))
	isUnchanged := c.Time == "" && c.Calls == ""
	if isUnchanged || c.roughlyAdded.Abs() < least {
		return false
	}
	if !c.Before.Estimated && !c.After.Estimated {
		return true
	}
	// Windows see a few calls, with cold caches, so the mean of the whole must confirm the change.
	moved := w.after - w.before
	return moved.Abs() >= 2*least && float64(moved)/float64(cmp.Or(c.roughlyAdded, 1)) >= majority
}

func (w whole) differsBy(factor float64) bool {
	return min(w.before, w.after) > 0 && ratio(float64(w.before), float64(w.after)) >= factor
}

// Compare tells change from noise. A change must reach a factor, rest on enough calls,
// lie outside the range of each run's own interval means, and matter to the cycle or the async work.
func Compare(a, b *Assessment, factor float64) *Diff {
	d := &Diff{
		Factor: factor, Changes: []Comparison{}, Unchanged: []Comparison{},
		Gaps: a.gapsForDiff() | b.gapsForDiff(),
	}
	// The key is Comparison.Async.
	wholes := map[bool]whole{
		false: {a.Summary.Root().Mean, b.Summary.Root().Mean},
		true:  {a.asyncRoot().Mean, b.asyncRoot().Mean},
	}
	for _, c := range slices.Concat(compareKinds(a, b, factor), compareNames(a, b, factor)) {
		switch {
		case wholes[c.Async].matters(&c):
			d.Changes = append(d.Changes, c)
		case c.Name == "":
			c.Time, c.Calls = "", ""
			d.Unchanged = append(d.Unchanged, c)
		}
	}
	d.Shifts = slices.Concat(compareStrains(a, b, factor), compareCauses(a, b, factor))
	d.Lead = leadingShift(d.Shifts, wholes[false])
	isUnexplained := len(d.Changes) == 0 && d.Lead == nil
	d.Unsure = isUnexplained && (wholes[false].differsBy(factor) || wholes[true].differsBy(factor))
	orderChanges(d.Changes, wholes, b.Header)
	return d
}

// orderChanges puts first the change that explains the others.
func orderChanges(changes []Comparison, wholes map[bool]whole, header *cycle.Header) {
	// A slower call slows all the spans around it, each by a smaller factor.
	explains := func(c *Comparison) float64 {
		if !wholes[c.Async].explainedBy(c) {
			return 0
		}
		return c.factor
	}
	slices.SortFunc(changes, func(a, b Comparison) int {
		return cmp.Or(
			cmp.Compare(explains(&b), explains(&a)),
			cmp.Compare(b.roughlyAdded.Abs(), a.roughlyAdded.Abs()),
			cmp.Compare(a.Title()+a.Name, b.Title()+b.Name),
		)
	})
	// Each tier has a sample of its own, so a span's factor may by chance pass that of a deeper one inside it.
	for i := 1; i < len(changes) && changes[0].Calls == ""; i++ {
		lead, c := changes[0], changes[i]
		isDeeper := header.TierOf(c.Level, c.Phase) > header.TierOf(lead.Level, lead.Phase)
		if isDeeper && c.Async == lead.Async && explains(&c) > 0 {
			copy(changes[1:], changes[:i])
			changes[0] = c
		}
	}
}

// ratio is the larger of two numbers divided by the smaller.
func ratio(a, b float64) float64 { return max(a, b) / max(min(a, b), 1e-9) }

// PerCycle is a counter's mean over the cycles that measured it.
func PerCycle(s *cycle.Summary, name cycle.Counter) (mean float64, known bool) {
	t := s.Counters[name]
	return float64(t.Sum.N) / float64(max(t.Cycles, 1)), t.Sum.Known
}
