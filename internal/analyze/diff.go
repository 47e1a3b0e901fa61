package analyze

import (
	"cmp"
	"math"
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
	// Unsure is set if there is none, and yet the mean cycle differs by the factor.
	Unsure bool `json:"unsure"`
	// Unchanged holds the other levels and phases.
	Unchanged []Comparison `json:"unchanged"`
}

// A Comparison is one level and phase, or one name of those, before and after.
type Comparison struct {
	cycle.Tags
	Before Load `json:"before"`
	After  Load `json:"after"`
	// Time is slower or faster, and Calls more or fewer; each is empty if that did not change.
	Time  string `json:"time,omitempty"`
	Calls string `json:"calls,omitempty"`
	// Added is the time that it adds to a cycle.
	Added time.Duration `json:"addedNs"`

	ratio float64
}

// A Load is how often a call is made, and how long it takes.
type Load struct {
	PerCall time.Duration `json:"perCallNs"`
	// PerCycle and PerPlacement count calls, and are nil if that is not known.
	PerCycle     *float64 `json:"perCycle"`
	PerPlacement *float64 `json:"perPlacement"`
	// Estimated is set if they come from windows, or from kept cycles.
	Estimated bool `json:"estimated,omitempty"`
}

// DefaultFactor is above what two runs of one load differ by on a busy machine.
const DefaultFactor = 1.5

const (
	// enough is how many calls, or cycles, a figure must rest on.
	enough = 10
	// sure is how many standard errors two figures must lie apart.
	sure = 4
	// material is the part of a cycle that a change must add or take away.
	material = 0.1
)

// A swing is the range of an operation's mean time, over the windows that had enough calls.
type swing struct {
	low, high time.Duration
	windows   int
}

func (s *swing) weight() float64 { return float64(s.windows) }

func (s *swing) add(op *cycle.Operation) {
	if op.Calls() >= enough {
		s.low, s.high, s.windows = min(cmp.Or(s.low, op.Mean), op.Mean), max(s.high, op.Mean), s.windows+1
	}
}

func (s *swing) overlaps(o *swing) bool {
	return s != nil && o != nil && s.windows > 0 && o.windows > 0 && s.low <= o.high && o.low <= s.high
}

// Comparable reports whether a report has the totals that Compare needs.
func (r *Report) Comparable() bool { return rootOf(r.Tally.Summary) != nil }

// Compare tells change from noise. A change must reach a factor, rest on enough calls,
// lie outside what each run's own windows swing by, and matter to the cycle.
func Compare(a, b *Report, factor float64) *Diff {
	d := &Diff{Factor: factor, Changes: []Comparison{}, Unchanged: []Comparison{}}
	before, after := rootOf(a.Tally.Summary).Mean, rootOf(b.Tally.Summary).Mean
	least := time.Duration(material * float64(min(before, after)))
	for _, c := range append(compareKinds(a, b, factor), compareNames(a, b, factor)...) {
		// Windows see a few calls, with cold caches, so the cycles must bear them out.
		borneOut := !c.Before.Estimated && !c.After.Estimated || float64(after-before)/float64(cmp.Or(c.Added, 1)) >= most && (after-before).Abs() >= 2*least
		if c.Time+c.Calls != "" && c.Added.Abs() >= least && borneOut {
			d.Changes = append(d.Changes, c)
		} else if c.Time, c.Calls = "", ""; c.Name == "" {
			d.Unchanged = append(d.Unchanged, c)
		}
	}
	d.Unsure = len(d.Changes) == 0 && ratio(float64(before), float64(after)) >= factor
	// A slower call slows all the spans around it, each by a smaller factor.
	explains := func(c Comparison) float64 {
		if float64(c.Added)/float64(cmp.Or(after-before, 1)) < most {
			return 0
		}
		return c.ratio
	}
	slices.SortFunc(d.Changes, func(a, b Comparison) int {
		return cmp.Or(cmp.Compare(explains(b), explains(a)), cmp.Compare(b.Added.Abs(), a.Added.Abs()), cmp.Compare(a.Title()+a.Name, b.Title()+b.Name))
	})
	return d
}

func ratio(a, b float64) float64 { return max(a, b) / max(min(a, b), 1e-9) }

// judge words what differs by a factor, where that can be trusted.
func (c *Comparison) judge(factor float64, trustTime, trustCalls bool) {
	a, b := &c.Before, &c.After
	if r := ratio(float64(a.PerCall), float64(b.PerCall)); trustTime && r >= factor {
		if c.Time, c.ratio = "slower", r; b.PerCall < a.PerCall {
			c.Time = "faster"
		}
	}
	if a.PerCycle == nil || b.PerCycle == nil {
		return
	}
	c.Added = time.Duration(*b.PerCycle*float64(b.PerCall) - *a.PerCycle*float64(a.PerCall))
	if r := ratio(*a.PerCycle, *b.PerCycle); trustCalls && r >= factor {
		if c.Calls, c.ratio = "more", max(c.ratio, r); *b.PerCycle < *a.PerCycle {
			c.Calls = "fewer"
		}
	}
}

// apart reports whether two rates of calls differ by more than chance would make them.
func apart(callsA, cyclesA, callsB, cyclesB float64) bool {
	rate := (callsA + callsB) / (cyclesA + cyclesB)
	return min(cyclesA, cyclesB) >= enough && math.Abs(callsA/cyclesA-callsB/cyclesB) > sure*math.Sqrt(rate/cyclesA+rate/cyclesB)
}

func compareKinds(a, b *Report, factor float64) (all []Comparison) {
	seen := map[kindKey]bool{}
	for _, op := range slices.Concat(a.Tally.Summary.Operations, b.Tally.Summary.Operations) {
		key := kindKey{op.Level, op.Phase}
		if seen[key] || len(seen) == maxKinds {
			continue
		}
		seen[key] = true
		x, y := a.operation(key), b.operation(key)
		c := Comparison{Tags: cycle.Tags{Level: op.Level, Phase: op.Phase}, Before: a.load(&x), After: b.load(&y)}
		// A mean can rest on one call that was preempted, and one quantile can lie between two
		// sorts of call. So two quantiles must have moved with it, or else the tail by much.
		moved := func(p, q time.Duration) bool {
			return ratio(float64(p), float64(q)) >= factor && p < q == (x.Mean < y.Mean)
		}
		calls := min(x.Calls(), y.Calls())
		timed := calls >= enough && moved(x.P75, y.P75) && (moved(x.P50, y.P50) || moved(x.P90, y.P90)) ||
			calls >= 100*enough && moved(x.P99, y.P99) && (moved(x.P95, y.P95) || ratio(float64(x.Mean), float64(y.Mean)) >= factor*factor)
		c.judge(factor, timed && !a.swings.entries[key].overlaps(b.swings.entries[key]), apart(float64(x.InCycles), float64(x.Cycles), float64(y.InCycles), float64(y.Cycles)))
		all = append(all, c)
	}
	return all
}

// maxKinds is the most that two profiles have.
const maxKinds = 1024

// operation also describes one that was traced, and never called.
func (r *Report) operation(key kindKey) cycle.Operation {
	t := r.Tally
	if op := find(t.Summary.Operations, key.level, key.phase); op != nil {
		return *op
	}
	op := cycle.Operation{Level: key.level, Phase: key.phase}
	if tier, traced := t.tiers[key]; traced {
		op.Cycles = t.Summary.Traced[tier]
	}
	return op
}

func (r *Report) load(op *cycle.Operation) Load {
	s, l := r.Tally.Summary, Load{PerCall: op.Mean, Estimated: op.Sampled}
	switch armed := s.Cost.Armed[r.Tally.tier(op.Level, op.Phase)]; {
	case op.Cycles >= enough || op.Cycles == s.Cycles:
		r.count(&l, float64(op.InCycles)/float64(op.Cycles))
	case op.Calls() > 0 && armed > 0:
		r.count(&l, float64(op.Calls())*float64(s.Elapsed)/float64(armed)/float64(s.Cycles))
	}
	return l
}

func (r *Report) count(l *Load, perCycle float64) {
	l.PerCycle = &perCycle
	if placed, ok := PerCycle(r.Tally.Summary, cycle.RequestsPlaced); ok && placed > 0 {
		l.PerPlacement = new(perCycle / placed)
	}
}

// PerCycle is a counter's mean over the cycles that measured it.
func PerCycle(s *cycle.Summary, name cycle.Counter) (mean float64, known bool) {
	t := s.Counters[name]
	return float64(t.Sum.N) / float64(max(t.Cycles, 1)), t.Sum.Known
}
