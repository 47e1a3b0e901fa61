// Package analyze decides which cycles are worth keeping, and sums up all of them.
package analyze

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// With no rule, the cycles over DefaultSlow are kept, and the slowest of each
// SlowestOf.
const (
	DefaultSlow = 50 * time.Millisecond
	SlowestOf   = 5 * time.Second
)

// Rules say which cycles to keep: those that any of them accepts.
type Rules struct {
	Slow    *time.Duration
	Matches []cycle.Match
	// Sample is the chance of keeping any cycle.
	Sample float64
	All    bool
}

func (r *Rules) isDefault() bool {
	return r.Slow == nil && len(r.Matches) == 0 && r.Sample == 0 && !r.All
}

// String says what the rules keep.
func (r *Rules) String() string {
	switch {
	case r.All:
		return "every cycle"
	case r.isDefault():
		return fmt.Sprintf("cycles over %s and the slowest of every %s", DefaultSlow, SlowestOf)
	}
	var kept []string
	if r.Slow != nil {
		kept = append(kept, fmt.Sprintf("cycles over %s", r.Slow))
	}
	if len(r.Matches) > 0 {
		kept = append(kept, "cycles that match")
	}
	if r.Sample > 0 {
		kept = append(kept, fmt.Sprintf("%.3g%% of all cycles", r.Sample*100))
	}
	return strings.Join(kept, " and ")
}

// Threshold is the length above which a cycle is slow.
func (r *Rules) Threshold() time.Duration {
	if r.Slow == nil {
		return DefaultSlow
	}
	return *r.Slow
}

// A Keeper applies rules to a series of cycles.
type Keeper struct {
	rules  Rules
	random *rand.Rand
	// longest is the length of the period's slowest cycle, which is held unless
	// it has been kept already.
	longest time.Duration
	held    *cycle.Cycle
	due     time.Duration
}

// NewKeeper returns a keeper whose first period begins at time 0.
func NewKeeper(r Rules, seed uint64) *Keeper {
	return &Keeper{rules: r, random: rand.New(rand.NewPCG(seed, 1)), due: SlowestOf}
}

// Offer returns the cycle if it is to be kept now, or else nil.
func (k *Keeper) Offer(c cycle.Ended) *cycle.Cycle {
	f, r := c.Figures(), &k.rules
	slow := f.Duration > r.Threshold()
	if !r.isDefault() {
		if r.All || f.Matched || slow && r.Slow != nil || k.random.Float64() < r.Sample {
			return c.Build()
		}
		return nil
	}
	if slow {
		k.longest, k.held = max(k.longest, f.Duration), nil
		return c.Build()
	}
	if f.Duration > k.longest {
		k.longest, k.held = f.Duration, c.Build()
	}
	return nil
}

// Due returns the slowest cycle of a period that has ended by now, or else nil.
func (k *Keeper) Due(now time.Duration) *cycle.Cycle {
	if now < k.due {
		return nil
	}
	k.due = now.Truncate(SlowestOf) + SlowestOf
	return k.Flush()
}

// Flush ends the period at once.
func (k *Keeper) Flush() *cycle.Cycle {
	held := k.held
	k.longest, k.held = 0, nil
	return held
}
