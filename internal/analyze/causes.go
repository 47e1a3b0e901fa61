package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

// A WaitShare is a cause that takes a notable share of the time in cycles.
type WaitShare struct {
	CauseShare
	// Figure is that share. It is a lower bound where only slow cycles were sampled.
	Figure cycle.Figure
}

// A HotFunction is the one that slow cycles spend most of their time running in.
type HotFunction struct {
	Focus
	Figure cycle.Figure
	// Step is the one that takes most of the time. Its share is unknown if none does.
	Step cycle.KindShare
}

// Samples returns what all cycles did with their time, or nil if that is not known or a filter chose the cycles.
func (a *Assessment) Samples() *cycle.Samples {
	if a.Summary == nil || a.Header.Filter != nil || a.Summary.Samples == nil || a.Summary.Samples.Time <= 0 {
		return nil
	}
	return a.Summary.Samples
}

// Waits returns each cause with its share of the time in cycles, the largest first. It is empty without Samples.
func (a *Assessment) Waits() (all []WaitShare) {
	s := a.Samples()
	if s == nil {
		return nil
	}
	for _, c := range causeShares(s.Causes, s.Hotspots, s.Time) {
		figure := estimate.SampledShare(s.Causes[c.Cause], s)
		if c.Cause == cycle.Unknown { // Time at which no one looked is part of this one already.
			figure.Low, figure.High = figure.Value, figure.Value
		}
		all = append(all, WaitShare{c, figure})
	}
	return all
}

// waitsOfSlowCycles is like Waits, but counts only the slow cycles that were kept. It serves without Samples.
func (r *Report) waitsOfSlowCycles(a *Assessment) (all []WaitShare) {
	scale := shareOf(r.slowTime, r.busyTime())
	for _, c := range a.Causes {
		c.Share *= scale
		c.Functions = slices.Clone(c.Functions)
		for i := range c.Functions {
			c.Functions[i].Share *= scale
		}
		all = append(all, WaitShare{c, cycle.Seen(c.Share, cycle.NotKept)})
	}
	return all
}

var waitKinds = map[cycle.Cause]FindingKind{cycle.Lock: LockFinding, cycle.CPUWait: CPUFinding, cycle.GC: GCFinding}

// waitFindings returns a finding for each notable wait, unless a strain already describes its cause.
func (r *Report) waitFindings(a *Assessment, strains []*Strain) (all []Finding) {
	waits := a.Waits()
	if waits == nil {
		waits = r.waitsOfSlowCycles(a)
	}
	for _, w := range waits {
		kind, hasKind := waitKinds[w.Cause]
		if w.RateLimited {
			kind, hasKind = RateLimitFinding, true
		}
		isStrain := slices.ContainsFunc(strains, func(s *Strain) bool { return s.cause() == w.Cause })
		if !hasKind || isStrain || w.Figure.Least() < a.leastWait(w.Cause) {
			continue
		}
		f := Finding{Kind: kind, Weight: w.Share, Wait: &w}
		switch {
		// Where a goroutine loses its CPU is chance, so that has no function to blame.
		case w.Cause == cycle.CPUWait || w.Cause == cycle.GC:
			w.Functions = nil
		case len(w.Functions) > 0:
			f.Subject = cycle.ShortName(w.Functions[0].Function)
		}
		if w.Cause == cycle.Lock {
			w.HeldBy = mainHolders(r.holders, r.busyTime(), w.Share)
		}
		all = append(all, f)
	}
	return all
}

// leastWait is the share from which a cause is a finding. Short cycles that hand work to other
// goroutines often wait a moment for a thread, and more so while probe takes a CPU to look at them.
func (a *Assessment) leastWait(cause cycle.Cause) float64 {
	if s := a.Samples(); s != nil && cause == cycle.CPUWait && shareOf(s.Watched, s.Time) < majority {
		return 2 * notable
	}
	return notable
}

// mainHolders returns the functions that held a lock for a notable part of the wait, which
// has some share of a whole. Their shares are of the same whole.
func mainHolders(times map[string]time.Duration, whole time.Duration, wait float64) (holders []FunctionShare) {
	for function, d := range times {
		if share := shareOf(d, whole); share >= notable*wait {
			holders = append(holders, FunctionShare{function, min(share, wait)})
		}
	}
	slices.SortFunc(holders, func(a, b FunctionShare) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Function, b.Function))
	})
	return holders[:min(len(holders), namedFunctions)]
}

// addHolders adds the time for which each function was seen to hold a lock of a diagnosis.
func addHolders(times map[string]time.Duration, d *cycle.Diagnosis) {
	for _, s := range d.Stacks {
		for _, h := range s.HeldBy {
			if h.Time > 0 {
				times[h.Function] += h.Time
			}
		}
	}
}

// withoutLeadersThatOnlyWait drops the names whose time is only a wait for a lock or a rate limit.
func withoutLeadersThatOnlyWait(leaders, waits []Finding) []Finding {
	var waiting float64
	for _, f := range waits {
		if f.Kind == LockFinding || f.Kind == RateLimitFinding {
			waiting += f.Weight
		}
	}
	return slices.DeleteFunc(leaders, func(f Finding) bool { return waiting >= majority && f.Weight < waiting+notable })
}

// hotFunctionFindings names the code in which slow cycles run. Where some names take that time, it does
// so only if they take it in another step than their own, as a request that waits does in preemption.
func hotFunctionFindings(a *Assessment, leaders []Finding) []Finding {
	s := a.Samples()
	if s == nil || s.Focus == nil || a.Summary.Slow == nil || shareOf(a.Summary.Slow.Time, s.Time) < majority {
		return nil
	}
	hot := &HotFunction{Focus: *focusOf(s.Focus, s.Time), Figure: estimate.SampledShare(s.Focus.Time, s)}
	if hot.Figure.Least() < notable || shareOf(s.Focus.Time, s.Causes[cycle.Running]) < majority {
		return nil
	}
	if step := mainKind(a); step.Share.Least() >= majority {
		hot.Step = step
	}
	f := Finding{Kind: ConsumerFinding, Subject: cycle.ShortName(hot.Function), Weight: hot.Share, HotFunction: hot}
	for _, l := range leaders {
		if !hot.Step.Share.Known() || hot.Step.Phase == l.Leaders.Consumers[0].Phase {
			return nil
		}
		f.Weight = max(f.Weight, l.Weight)
	}
	return []Finding{f}
}
