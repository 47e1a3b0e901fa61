package analyze

import (
	"cmp"
	"slices"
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
	Step         *MainStep
	Slow         *Slow
	Stuck        *cycle.Stuck
	Wait         *WaitShare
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

// findings says what stands out. What takes most of the time comes first, and is said once.
func (r *Report) findings(a *Assessment) []Finding {
	all := r.stuckFindings()
	strains := a.strains()
	for _, s := range strains {
		all = append(all, s.finding())
	}
	waits := r.waitFindings(a, strains)
	leaders := withoutLeadersThatOnlyWait(leaderFindings(a), waits)
	all = slices.Concat(all, waits, hotFunctionFindings(a, leaders), leaders)
	all = append(all, r.slowFindings(all)...)
	// A strain slows every step, most of all those that happen to allocate or to be long.
	explainsMost := func(f Finding) bool { return f.Weight >= majority }
	if len(strains) == 0 && !slices.ContainsFunc(all, explainsMost) {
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

// loadFindings returns the overview's findings, except the leading one. Without an overview, it uses
// the report on overdue bindings.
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
		return withBacklogFirst(all, a)
	}
	if lead.Kind == IdleFinding {
		return append([]Finding{lead}, slices.DeleteFunc(all, func(f Finding) bool { return f.Step != nil })...)
	}
	// A cycle that has not ended holds up everything else.
	at := 0
	isStillStuck := len(all) > 0 && all[0].Stuck != nil && a.Summary.Open >= all[0].Stuck.Age
	if isStillStuck && lead.SlowBindings == nil {
		at = 1
	}
	lead.Weight = 1
	return slices.Insert(all, at, lead)
}

// withHolds puts the holds before the first finding about the requests that they keep waiting.
func withHolds(all, holds []Finding) []Finding {
	at := slices.IndexFunc(all, func(f Finding) bool {
		return f.Kind == ConsumerFinding || f.Repeat != nil || f.Pending != nil
	})
	return slices.Insert(all, max(at, 0), holds...)
}

// withBacklogFirst puts failed bindings or pending requests before the ranking of a few quick
// cycles, unless that says whose requests are refused again and again.
func withBacklogFirst(all []Finding, a *Assessment) []Finding {
	i := slices.IndexFunc(all, func(f Finding) bool { return f.Bindings != nil || f.Pending != nil })
	if i < 0 || !a.hardlyWorks() {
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
	knowsBacklog := a.Overview != nil && a.Overview.Backlog.HasQueue()
	mayLackWork := s.Silence == "" || s.Idle || s.Held
	if knowsBacklog && mayLackWork {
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
