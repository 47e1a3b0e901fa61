package keep

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A WaitKeeper applies the keep rules to waits as they end.
type WaitKeeper struct {
	// Kept and Capped are as in a Keeper.
	Kept, Capped uint64

	rules   cycle.Keep
	limiter *rate.Limiter
	random  *rand.PCG
}

// NewWaitKeeper returns a keeper of at most so many waits a second. 0 is no cap.
func NewWaitKeeper(rules cycle.Keep, perSecond float64, seed uint64) *WaitKeeper {
	return &WaitKeeper{rules: rules, limiter: newLimiter(perSecond), random: rand.NewPCG(seed, 2)}
}

// Offer returns a copy of the wait if it is kept, and else nil. One over the threshold gets a trace id.
func (k *WaitKeeper) Offer(w *cycle.Wait) *cycle.Wait {
	if !wantsWait(&k.rules, w) {
		return nil
	}
	if k.limiter != nil && !k.limiter.AllowN(w.Start.Add(w.Waited), 1) {
		k.Capped++
		return nil
	}
	k.Kept++
	kept := *w
	kept.Name, kept.Node = strings.Clone(w.Name), strings.Clone(w.Node)
	kept.Timeline = slices.Clone(w.Timeline)
	if isSlowWait(&k.rules, w) {
		kept.TraceID = cycle.NewTraceID(k.random)
	}
	return &kept
}

func isSlowWait(rules *cycle.Keep, w *cycle.Wait) bool {
	// A start that is cut to the second makes a wait seem up to a second longer.
	if w.Coarse {
		return w.Waited-time.Second > rules.WaitThreshold()
	}
	return w.Waited > rules.WaitThreshold()
}

func wantsWait(rules *cycle.Keep, w *cycle.Wait) bool {
	names := func(m cycle.Match) bool { return m.Name != "" && (w.IsNamed(m.Name) || w.IsOwnedBy(m.Name)) }
	// A preemption or a failed binding is rare, and is asked about however short the wait was.
	isNotable := func(s cycle.Step) bool { return s.Victims != nil || s.Failed && s.Stage == cycle.StageBinding }
	return rules.All || isSlowWait(rules, w) || slices.ContainsFunc(w.Timeline, isNotable) ||
		slices.ContainsFunc(rules.Matches, names)
}
