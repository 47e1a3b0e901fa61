package analyze

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/totals"
)

// A Finding is one thing that stands out in an attachment. At most one of its pointers is set.
type Finding struct {
	Kind FindingKind
	// Subject is the name, function, step or cycle that it is about. It may be empty.
	Subject string
	// Weight orders the findings. It is about the share of the time in cycles that
	// the finding explains, or 0 if it is not about that time.
	Weight float64

	Leaders      *Leaders
	Step         *Step
	Slow         *Slow
	Stuck        *cycle.Stuck
	Wait         *Wait
	HotFunction  *HotFunction
	Strain       *Strain
	Goroutines   *cycle.Goroutines
	Hold         *cycle.Hold
	Bindings     *cycle.FailedBindings
	SlowBindings *SlowBindings
	Channel      *SlowChannel
	Pending      *cycle.Pending
	// Repeat has no Reason if an earlier finding gives that.
	Repeat *cycle.Repeat
}

// A FindingKind says what sort of thing was found. The values are part of the output contract.
type FindingKind string

// The kinds of finding.
const (
	// ConsumerFinding has Leaders, a HotFunction or a Step.
	ConsumerFinding FindingKind = "consumer"
	// SlowCyclesFinding has Slow, and is made even if there were none.
	SlowCyclesFinding FindingKind = "slowCycles"
	// StuckFinding has Stuck.
	StuckFinding FindingKind = "stuck"
	// LockFinding and RateLimitFinding have a Wait. CPUFinding and GCFinding have that, or a Strain.
	LockFinding      FindingKind = "lock"
	CPUFinding       FindingKind = "cpu"
	GCFinding        FindingKind = "gc"
	RateLimitFinding FindingKind = "rateLimit"
	// GoroutinesFinding has Goroutines.
	GoroutinesFinding FindingKind = "goroutines"
	// BindingFinding has Bindings, or SlowBindings.
	BindingFinding FindingKind = "binding"
	// BacklogFinding has a Channel, or Pending.
	BacklogFinding FindingKind = "backlog"
	// NoProgressFinding has a Repeat or a Hold, or else means that cycles have
	// ceased for another reason than lack of work.
	NoProgressFinding FindingKind = "noProgress"
	// IdleFinding means that the scheduler had nothing to do, as far as that is known.
	IdleFinding FindingKind = "idle"
	// CoverageFinding means that something was not seen. Its subject says what.
	CoverageFinding FindingKind = "coverage"
)

// The subjects of a CoverageFinding.
const (
	// CyclesUnseen means that the root's probes were removed for a while.
	CyclesUnseen = "cycles"
	// NamesUnseen means that the rankings leave out much of the time.
	NamesUnseen = "names"
	// EventsUnseen means that events, calls or kept cycles were lost.
	EventsUnseen = "events"
	// SpansUnseen means that the binary cannot give all that the profile names.
	SpansUnseen = "spans"
	// EndUnseen means that there is no final summary.
	EndUnseen = "end"
)

// Slow describes the cycles that took longer than a threshold.
type Slow struct {
	Threshold time.Duration
	// Count is exactly 0 only if every cycle was timed. It has the gap NotKept if
	// only the kept ones could be counted.
	Count cycle.Figure
	// Longest is the length of the longest cycle that is known, slow or not.
	Longest time.Duration
	// Slowest is the longest slow cycle that was kept, or nil.
	Slowest *cycle.Cycle
	// Explained is set if another finding says why that one was slow.
	Explained bool
}

// findings says what stands out. What takes most of the time comes first, and is said once.
func (r *Report) findings(a *Assessment) []Finding {
	all, strains := r.stuckFindings(), a.strains()
	for _, s := range strains {
		all = append(all, s.finding())
	}
	waits := r.waitFindings(a, strains)
	leaders := withoutBystanders(leaderFindings(a), waits)
	all = slices.Concat(all, waits, hotFunctionFindings(a, leaders), leaders)
	all = append(all, r.slowFindings(all)...)
	// A strain slows every step, most of all those that happen to allocate or to be long.
	if len(strains) == 0 && !slices.ContainsFunc(all, func(f Finding) bool { return f.Weight >= majority }) {
		all = append(all, stepFindings(a, all)...)
	}
	slices.SortStableFunc(all, func(a, b Finding) int { return cmp.Compare(b.Weight, a.Weight) })
	// Findings that explain none of the time stay behind those that call for action.
	last := slices.IndexFunc(all, func(f Finding) bool { return f.Weight == 0 })
	if last < 0 {
		last = len(all)
	}
	others := slices.Concat(bindingFindings(a.Breakdown), repeatFindings(a.Breakdown), r.loadFindings(a))
	others = append(others, goroutineFindings(a, strains)...)
	all = slices.Concat(all[:last], others, silenceFindings(a), all[last:], r.coverageFindings(a))
	all = withHolds(withLead(all, a), holdFindings(a))
	dropRepeatedReasons(all)
	return all
}

// loadFindings returns those of the overview that do not lead. Without one, a report on open bindings will do.
func (r *Report) loadFindings(a *Assessment) (all []Finding) {
	if a.Overview != nil {
		return a.Overview.otherFindings()
	}
	if r.overdue != nil {
		for _, slow := range slowOf(r.overdue) {
			all = append(all, slow.finding())
		}
	}
	return all
}

// withLead puts first what the scheduler's time as a whole calls for. The other weights are
// shares of the time in cycles, which says little where that is a small part of it.
func withLead(all []Finding, a *Assessment) []Finding {
	if a.Overview == nil {
		return all
	}
	lead, hasLead := a.Overview.leadFinding()
	if !hasLead {
		return withTroubleFirst(all, a)
	}
	if lead.Kind == IdleFinding {
		return append([]Finding{lead}, slices.DeleteFunc(all, func(f Finding) bool { return f.Step != nil })...)
	}
	// A cycle that has not ended holds up everything else.
	at := 0
	if len(all) > 0 && all[0].Stuck != nil && a.Summary.Open >= all[0].Stuck.Age && lead.SlowBindings == nil {
		at = 1
	}
	lead.Weight = 1
	return slices.Insert(all, at, lead)
}

// withHolds puts those before the first finding about the requests that they keep waiting.
func withHolds(all, holds []Finding) []Finding {
	at := slices.IndexFunc(all, func(f Finding) bool {
		return f.Kind == ConsumerFinding || f.Repeat != nil || f.Pending != nil
	})
	return slices.Insert(all, max(at, 0), holds...)
}

// withTroubleFirst puts failed bindings or pending requests before the ranking of a few quick
// cycles, unless that says whose requests are refused again and again.
func withTroubleFirst(all []Finding, a *Assessment) []Finding {
	const negligible = 0.01
	i := slices.IndexFunc(all, func(f Finding) bool { return f.Bindings != nil || f.Pending != nil })
	if i < 0 || shareOf(a.Summary.Cost.Busy, a.Summary.Elapsed) >= negligible {
		return all
	}
	saysMore := func(f Finding) bool {
		switch {
		case f.Leaders != nil:
			return f.Leaders.Ranking.Above
		case f.Step != nil:
			return f.Step.Ranking != nil && f.Step.Ranking.Above
		default:
			return f.Weight > 0
		}
	}
	if slices.ContainsFunc(all[:i], saysMore) {
		return all
	}
	return slices.Concat(all[i:i+1], all[:i], all[i+1:])
}

func (r *Report) stuckFindings() []Finding {
	if r.stuck == nil {
		return nil
	}
	f := Finding{Kind: StuckFinding, Stuck: r.stuck, Weight: min(shareOf(r.stuck.Age, r.busyTime()), 1)}
	if r.stuck.Number != nil {
		f.Subject = strconv.FormatUint(*r.stuck.Number, 10)
	}
	for _, c := range r.slowest {
		if isStuck(r.stuck, c) {
			f.Weight = shareOf(c.Duration, r.busyTime())
		}
	}
	if r.summary == nil || r.summary.Open >= r.stuck.Age {
		f.Weight = 1 // It has not ended, so nothing else is being scheduled.
	}
	return []Finding{f}
}

func isStuck(s *cycle.Stuck, c *cycle.Cycle) bool {
	return s != nil && s.Number != nil && *s.Number == c.Number
}

// slowFindings gives the slow cycles the weight that the other findings leave unexplained.
func (r *Report) slowFindings(others []Finding) []Finding {
	slow, slowTime := r.countSlow()
	if slow.Longest == 0 || slow.Count.Value == 0 && r.stuck != nil {
		return nil
	}
	f := Finding{Kind: SlowCyclesFinding, Slow: slow, Weight: min(shareOf(slowTime, r.busyTime()), 1)}
	var verdict *Verdict
	if r.slow > 0 {
		slow.Slowest = r.slowest[0]
		f.Subject = strconv.FormatUint(slow.Slowest.Number, 10)
		verdict = NewVerdict(slow.Slowest.Root, &slow.Slowest.Diagnosis)
	}
	for _, other := range others {
		if other.HotFunction != nil { // It says where they run, and a verdict also says for whom.
			f.Weight = min(f.Weight, other.Weight)
			continue
		}
		f.Weight = min(f.Weight, max(1-other.Weight, 0))
		if verdict != nil && other.explains(slow.Slowest, verdict) {
			slow.Explained = true
			f.Weight = min(f.Weight, other.Weight)
		}
	}
	return []Finding{f}
}

// countSlow also returns the time of the slow cycles.
func (r *Report) countSlow() (*Slow, time.Duration) {
	slow, s := &Slow{Threshold: r.header.Keep.Threshold()}, r.summary
	if len(r.slowest) > 0 {
		slow.Longest = r.slowest[0].Duration
	}
	if s == nil || r.header.Filter != nil {
		slow.Count = cycle.Seen(r.slow, cycle.NotKept)
		return slow, r.slowTime
	}
	// A denial holds for the summary's period, but kept cycles may have come since.
	anySlow := r.slow > 0 || slow.Longest > slow.Threshold || s.Slow != nil && s.Slow.Cycles > 0
	unfinished := !s.Final && anySlow || s.Open > slow.Threshold
	gaps := s.CycleGaps() | cycle.Unfinished.If(unfinished)
	if s.Traced[cycle.TierCycle]+s.Untimed < s.Cycles { // Some cycle was not seen to return.
		gaps |= cmp.Or(cycle.EventsLost.If(s.LostEvents > 0), cycle.Unfinished)
	}
	if s.Slow == nil {
		rules := &r.header.Keep
		keepsSlow := rules.IsDefault() || rules.All || rules.Slow != nil
		allHere := r.kept == s.Kept && s.Capped == 0
		slow.Count = cycle.Seen(r.slow, gaps|cycle.NotKept.If(!keepsSlow || !allHere))
		return slow, r.slowTime
	}
	slow.Threshold, slow.Longest = s.Slow.Threshold, max(slow.Longest, s.Slow.Longest)
	slow.Count = cycle.Seen(max(s.Slow.Cycles, r.slow), gaps|cycle.NotArmed.If(s.Slow.Undecided > 0))
	if s.Slow.Doubtful > 0 {
		slow.Count = roughly(slow.Count.Value)
	}
	return slow, max(s.Slow.Time, r.slowTime)
}

// explains reports whether the finding already says what a cycle's verdict would.
func (f *Finding) explains(c *cycle.Cycle, v *Verdict) bool {
	wait := v.MainWait()
	switch {
	case f.Stuck != nil:
		// It may have been held up by something else after it was last reported.
		return isStuck(f.Stuck, c) && NewVerdict(f.Stuck.Root, &f.Stuck.Diagnosis).mainCause() == v.mainCause()
	case f.Wait != nil:
		return wait != nil && wait.Cause == f.Wait.Cause
	case f.Strain != nil:
		return wait != nil && wait.Cause == f.Strain.cause()
	case f.Leaders != nil && wait == nil && v.Work != nil:
		return f.Leaders.has(v.Work.Name) || slices.ContainsFunc(v.Work.Owners, f.Leaders.has)
	default:
		return false
	}
}

func bindingFindings(b *cycle.Breakdown) []Finding {
	if b.FailedBindings == nil {
		return nil
	}
	return []Finding{{Kind: BindingFinding, Subject: b.FailedBindings.Request, Bindings: b.FailedBindings}}
}

// repeatFindings takes the first owner's repeats together, whatever their reasons.
func repeatFindings(b *cycle.Breakdown) []Finding {
	if len(b.Repeats) == 0 {
		return nil
	}
	first := b.Repeats[0]
	for _, other := range b.Repeats[1:] {
		if other.Owner == first.Owner && first.Owner != "" {
			first.Requests += other.Requests
			first.Reason = ""
		}
	}
	return []Finding{{Kind: NoProgressFinding, Subject: cmp.Or(first.Owner, first.Request), Repeat: &first}}
}

// searchTime is long enough to find a cycle that was already open at the attach.
const searchTime = time.Second

func silenceFindings(a *Assessment) []Finding {
	s := a.Summary
	if s == nil {
		return nil
	}
	// Where it is known what waits, the overview's findings say more of a loop that has no work.
	if o := a.Overview; o != nil && o.Backlog.HasQueue() && (s.Silence == "" || s.Idle || s.Held) {
		return nil
	}
	noCycle := s.Cycles == 0 && s.Open == 0 && s.CycleGaps() == 0
	switch {
	case s.Silence != "" && !s.Idle:
		return []Finding{{Kind: NoProgressFinding}}
	case s.Idle, noCycle && s.Elapsed >= searchTime:
		return []Finding{{Kind: IdleFinding}}
	default:
		return nil
	}
}

func (r *Report) coverageFindings(a *Assessment) (all []Finding) {
	add := func(subject string, holds bool) {
		if holds {
			all = append(all, Finding{Kind: CoverageFinding, Subject: subject})
		}
	}
	s := a.Summary
	if s != nil {
		lost := s.LostEvents + s.Incomplete + s.Missed + s.MissedAsync + s.Dropped + s.Capped + s.RejectedSpans
		add(CyclesUnseen, s.CycleGaps().Has(cycle.NotArmed))
		add(EventsUnseen, lost > 0)
	}
	add(NamesUnseen, a.LacksNameTotals() || a.Breakdown.Cycles > 0 && a.NamesCovered() < majority)
	add(SpansUnseen, slices.ContainsFunc(a.Header.Kinds, func(k cycle.Kind) bool { return k.Partial }))
	add(EndUnseen, s == nil || !s.Final && !r.Live)
	return all
}

// LacksNameTotals reports whether the rankings leave out cycles because the summary has no breakdown.
func (a *Assessment) LacksNameTotals() bool {
	return a.Summary != nil && a.Header.Filter == nil && !a.RanksAllCycles()
}

// NamesCovered is the share of the breakdown's time for which the first ranking stands.
func (a *Assessment) NamesCovered() float64 {
	for _, r := range a.Breakdown.Rankings {
		if r.Scope == cycle.InCycles {
			return r.Covered
		}
	}
	// No name was seen. That leaves nothing out if every cycle was traced.
	if a.Summary == nil || a.Summary.Cycles == 0 {
		return 0
	}
	return float64(a.Summary.Traced[RequestTier(a.Header)]) / float64(a.Summary.Cycles)
}

// dropRepeatedReasons leaves each reason for refusals to the first finding that gives it.
func dropRepeatedReasons(all []Finding) {
	said := map[string]bool{}
	for _, f := range all {
		var reason *string
		switch {
		case f.Leaders != nil:
			reason = &f.Leaders.Reason
		case f.Step != nil:
			reason = &f.Step.Reason.Reason
		case f.Repeat != nil:
			reason = &f.Repeat.Reason
		default:
			continue
		}
		key := totals.ReasonKey(*reason)
		if said[key] {
			*reason = ""
		}
		said[key] = true
	}
}
