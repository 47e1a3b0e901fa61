package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Ranking is the names of one level, by the time that they take.
type Ranking struct {
	Level string
	// Sample is set if its calls are made once for each node, and seen in windows.
	// Shares are then of the time of those calls.
	Sample bool
	// Above is set if the requests lie below it.
	Above bool
	// Forgot is set if there were too many names to hold the lightest.
	Forgot    bool
	Weights   Weights
	Consumers []Consumer
}

// A Consumer is one name, or one reason for a refusal.
type Consumer struct {
	// Tags has the phase that took the most time, and the latest reason as its Info.
	cycle.Tags
	Share   float64
	Calls   float64
	PerCall time.Duration
	// Refused is a share of the calls.
	Refused float64
}

func bySize(a, b Consumer) int {
	return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.Info, b.Info))
}

// Weights returns those by which a level is ranked.
func (t *Tally) Weights(level string) Weights { return t.Weigh(t.rankTier(level)) }

// Rankings begins with whoever owns the requests, then those above it, and ends
// with the requests and what lies below them.
func (t *Tally) Rankings() (all []Ranking) {
	for name := range t.levels {
		for _, sample := range []bool{false, true} {
			if r := t.rank(name, sample); len(r.Consumers) > 0 {
				all = append(all, r)
			}
		}
	}
	place := func(r Ranking) int {
		if r.Above {
			return -t.levels[r.Level].depth - 1
		}
		return t.levels[r.Level].depth
	}
	slices.SortStableFunc(all, func(a, b Ranking) int { return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a.Level, b.Level)) })
	return all
}

func (t *Tally) rank(name string, sample bool) Ranking {
	l, requests := t.levels[name], t.levels[t.Header.Levels.Request]
	r := Ranking{Level: name, Sample: sample, Above: requests == nil || l.depth < requests.depth, Forgot: l.names.forgot, Weights: t.Weights(name)}
	var seen float64
	for key, a := range l.names.entries {
		if t.tier(name, key.phase) == cycle.TierNode != sample || !sample && len(a.whole) == 0 {
			continue
		}
		c := a.consumer(&r.Weights)
		// The cycles that a request's only one stands for were other requests'.
		if spent, calls := a.whole.Seen(); l == requests && a.spans == 1 {
			c.Share, c.Calls = r.Weights.Share(spent), calls
		}
		if c.Level, c.Phase = name, key.phase; sample {
			c.Share, c.Calls, seen = a.time, a.calls, seen+a.time
		}
		r.Consumers = append(r.Consumers, c)
	}
	if slices.SortFunc(r.Consumers, bySize); sample {
		for i := range r.Consumers {
			r.Consumers[i].Share /= max(seen, 1)
		}
		return r
	}
	// A name's other phases add their time to its leading one.
	leading := map[string]int{}
	merged := r.Consumers[:0]
	for _, c := range r.Consumers {
		if i, ok := leading[c.Name]; ok {
			merged[i].Share += c.Share
		} else {
			leading[c.Name], merged = len(merged), append(merged, c)
		}
	}
	slices.SortFunc(merged, bySize)
	r.Consumers = merged
	return r
}

func (a *account) consumer(w *Weights) Consumer {
	spent, calls := w.Apply(a.whole)
	return Consumer{
		Tags: cycle.Tags{Name: a.name, Info: a.reason}, Share: max(w.Share(spent), 0), Calls: calls,
		PerCall: time.Duration(a.time / a.calls), Refused: a.refused / a.calls,
	}
}

// Reasons ranks those of refusals by the time that went to them. Each has the name
// of the latest to be refused.
func (t *Tally) Reasons() (all []Consumer) {
	w := t.Weights(t.Header.Levels.Request)
	for _, a := range t.reasons.entries {
		all = append(all, a.consumer(&w))
	}
	slices.SortFunc(all, bySize)
	return all
}

// ShareOf returns the share of the time that an operation takes inside cycles, unless too
// few of the kept ones had its tier.
func (t *Tally) ShareOf(op *cycle.Operation) (share float64, exact, known bool) {
	w, a := t.Weigh(t.tier(op.Level, op.Phase)), t.kinds.entries[kindKey{op.Level, op.Phase}]
	if a == nil || len(a.whole) == 0 || w.Covered < most {
		return 0, false, false
	}
	spent, _ := w.Apply(a.whole)
	return w.Share(spent), w.Exact, true
}
