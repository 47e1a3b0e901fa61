package analyze

import (
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Leaders are the few names that take much more time than the rest of their ranking.
type Leaders struct {
	Ranking   *cycle.Ranking
	Consumers []cycle.Consumer
	// Reason is set if refusals for it account for most of the first one's time.
	Reason string
}

func (l *Leaders) has(name string) bool {
	return slices.ContainsFunc(l.Consumers, func(c cycle.Consumer) bool { return c.Name == name })
}

// A MainStep is the level and phase that takes most of the time, where no name does.
type MainStep struct {
	// Kind has an unknown share if no span below the root was seen.
	Kind cycle.KindShare
	// Ranking, unless it is nil, is the first one, in which no name stands out.
	Ranking *cycle.Ranking
	// Reason has no text unless refusals for one reason take a notable share.
	Reason cycle.ReasonShare
}

// WorthShowing leaves out the nodes, of which only a few are seen. It also leaves out a level
// above the requests that has only one name, such as a lone partition, unless that comes first.
func WorthShowing(h *cycle.Header, all []cycle.Ranking) (worth []cycle.Ranking) {
	for i, r := range all {
		isLone := i > 0 && r.Above && len(r.Consumers) == 1
		if !isLone && r.Level != h.Levels.Node {
			worth = append(worth, r)
		}
	}
	return worth
}

// leaderFindings names the leaders of each ranking, unless their time is that of leaders
// that are already named: an application's is also its queue's, and its requests'.
func leaderFindings(a *Assessment) (all []Finding) {
	var owners *Leaders
	rankings := WorthShowing(a.Header, a.Breakdown.Rankings)
	for i := range rankings {
		r := &rankings[i]
		leaders, weight := leadersOf(r, a.Breakdown)
		if len(leaders) == 0 || isOnlyPassedThrough(a, r) {
			continue
		}
		ofRequests := r.Level == a.Header.Levels.Request
		isAlreadyNamed := owners != nil && (r.Above || ofRequests && owners.has(leaders[0].Owner))
		if isAlreadyNamed {
			continue
		}
		l := &Leaders{Ranking: r, Consumers: leaders, Reason: leaders[0].Reason}
		if r.Above {
			owners = l
		}
		if r.Scope == cycle.InCycles && !r.Above && !ofRequests {
			all = slices.DeleteFunc(all, func(f Finding) bool { return f.isExplainedBy(a.Header, weight) })
		}
		all = append(all, Finding{Kind: ConsumerFinding, Subject: leaders[0].Name, Weight: weight, Leaders: l})
	}
	return all
}

// isOnlyPassedThrough reports whether a ranking has just the name that a cycle enters even with nothing to do,
// such as an idle scheduler's partition. That has no others to stand out from, so it leads only if it takes most
// of a real load.
func isOnlyPassedThrough(a *Assessment, r *cycle.Ranking) bool {
	hasRequests := func(other cycle.Ranking) bool {
		return other.Level == a.Header.Levels.Request && len(other.Consumers) > 0
	}
	if !r.Above || len(r.Consumers) > 1 || slices.ContainsFunc(a.Breakdown.Rankings, hasRequests) {
		return false
	}
	only := r.Consumers[0]
	return only.Reason == "" && (only.Share.Value < majority || a.hardlyWorks())
}

// isExplainedBy reports whether a finding names a request only for the time of a call inside it,
// such as a plugin's. Two shares that are both over half must be largely the same time.
func (f *Finding) isExplainedBy(h *cycle.Header, weight float64) bool {
	onlyTime := f.Leaders.Ranking.Level == h.Levels.Request && f.Leaders.Reason == ""
	return onlyTime && weight > majority && weight >= nearlyAll*f.Weight
}

// leadersOf returns the names that stand out, and their share of the time in cycles.
func leadersOf(r *cycle.Ranking, b *cycle.Breakdown) ([]cycle.Consumer, float64) {
	switch r.Scope {
	case cycle.OnNodes:
		return leaderOnNodes(r, b)
	case cycle.AfterCycles:
		return nil, 0
	}
	var weight float64
	for i, c := range r.Consumers {
		// A name stands out only if it does so at the low end of its interval.
		least := c.Share.Least()
		if least == 0 || least < notable*r.Covered {
			break
		}
		weight += c.Share.Value
		farAhead := i+1 < len(r.Consumers) && least >= 2*r.Consumers[i+1].Share.Value
		// Two owners that share all the time between them are both to blame, and their queues are not.
		isLast := len(r.Consumers) == 1 || r.Above && len(r.Consumers) == 2 && i == 1
		if farAhead || isLast {
			return r.Consumers[:i+1], weight
		}
	}
	return nil, 0
}

// leaderOnNodes weighs a name by the step around it, which has the same phase.
func leaderOnNodes(r *cycle.Ranking, b *cycle.Breakdown) ([]cycle.Consumer, float64) {
	const standsOut = 0.8
	first := r.Consumers[0]
	if first.Share.Least() < standsOut || first.Each.Least() == 0 {
		return nil, 0
	}
	var weight float64
	for _, k := range b.Kinds {
		if k.Phase == first.Phase {
			weight = max(weight, k.Share.Value*first.Share.Value)
		}
	}
	if len(r.Consumers) == 1 && weight < notable {
		return nil, 0
	}
	return r.Consumers[:1], weight
}

// stepFindings says where the time goes when no other finding explains most of it.
func stepFindings(a *Assessment, others []Finding) []Finding {
	b := a.Breakdown
	step := &MainStep{Kind: mainKind(a)}
	// A small lower bound does not say that its step is the largest.
	if share := step.Kind.Share; share.Kind == cycle.AtLeast && share.Value < majority {
		step.Kind = cycle.KindShare{}
	}
	named := slices.ContainsFunc(others, func(f Finding) bool { return f.Leaders != nil })
	if !named && len(b.Rankings) > 0 {
		first := &b.Rankings[0]
		// A lower bound does not say that its name does not stand out.
		share := first.Consumers[0].Share
		if first.Scope == cycle.InCycles && share.Known() && share.Kind != cycle.AtLeast {
			step.Ranking = first
		}
	}
	if len(b.Reasons) > 0 && b.Reasons[0].Share.Least() >= notable {
		step.Reason = b.Reasons[0]
	}
	if step.Ranking == nil && step.Kind.Share.Least() < majority {
		return nil
	}
	f := Finding{Kind: ConsumerFinding, Step: step, Weight: max(step.Kind.Share.Value, step.Reason.Share.Value, minor)}
	if step.Reason.Reason == "" && a.hardlyWorks() {
		f.Weight = 0
	}
	if step.Kind.Share.Known() {
		f.Subject = cycle.Tags{Level: step.Kind.Level, Phase: step.Kind.Phase}.Title()
	}
	return []Finding{f}
}

// mainKind returns the innermost kind below the root that has most of the time, or else the largest.
// Kinds that each have most of it lie inside one another, so the innermost is the smallest.
func mainKind(a *Assessment) (main cycle.KindShare) {
	for _, k := range a.Breakdown.Kinds {
		isRoot := len(a.Header.Kinds) > 0 && a.Header.Kinds[0].Level == k.Level && a.Header.Kinds[0].Phase == k.Phase
		if isRoot || k.Share.Least() == 0 {
			continue
		}
		share, best := k.Share.Value, main.Share.Value
		isInner := share > majority && share <= best
		isLarger := best <= majority && share > best
		if isInner || isLarger {
			main = k
		}
	}
	return main
}
