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

// A Keeper applies rules to a series of cycles, and passes on those that they keep.
type Keeper struct {
	rules  Rules
	to     Destination
	random *rand.Rand
	// Kept counts them. None is kept past most, unless that is 0.
	Kept, most uint64
	// starts holds those of the latest, for their async work. It is indexed by
	// Kept, and numbers leads from a cycle to its place.
	starts  [remembered]start
	numbers map[uint64]int

	// longest is the length of the period's slowest cycle, which is held, with its
	// async work, unless it has been kept already.
	longest   time.Duration
	held      *cycle.Cycle
	heldAsync []*cycle.Async
	due       time.Duration
}

// A Destination takes what a Keeper keeps.
type Destination interface {
	Cycle(*cycle.Cycle)
	Async(*cycle.Async)
}

// remembered is how many later cycles may be kept before one's async work ends.
const remembered = 1 << 14

type start struct {
	number uint64
	at     cycle.Time
}

// NewKeeper returns a keeper of at most so many cycles, whose first period begins at time 0.
func NewKeeper(r Rules, most uint64, to Destination, seed uint64) *Keeper {
	return &Keeper{rules: r, to: to, most: most, random: rand.New(rand.NewPCG(seed, 1)), numbers: map[uint64]int{}, due: SlowestOf}
}

// Full reports whether no more cycles will be kept.
func (k *Keeper) Full() bool { return k.most > 0 && k.Kept >= k.most }

// Offer builds the cycle if it may be kept.
func (k *Keeper) Offer(c cycle.Ended) {
	f, r := c.Figures(), &k.rules
	switch slow := f.Duration > r.Threshold(); {
	case k.Full():
	case !r.isDefault():
		if r.All || f.Matched || slow && r.Slow != nil || k.random.Float64() < r.Sample {
			k.keep(c.Build())
		}
	case slow:
		k.longest, k.held, k.heldAsync = max(k.longest, f.Duration), nil, nil
		k.keep(c.Build())
	case f.Duration > k.longest:
		k.longest, k.held, k.heldAsync = f.Duration, c.Build(), nil
	}
}

func (k *Keeper) keep(c *cycle.Cycle) {
	place := int(k.Kept % remembered)
	if k.Kept++; k.Kept > remembered {
		delete(k.numbers, k.starts[place].number)
	}
	k.starts[place], k.numbers[c.Number] = start{c.Number, c.Start}, place
	k.to.Cycle(c)
}

// OfferAsync keeps work that has outlived a kept cycle.
func (k *Keeper) OfferAsync(work cycle.EndedAsync) {
	if place, kept := k.numbers[work.Number()]; kept {
		a := work.Build()
		a.Start = k.starts[place].at
		k.to.Async(a)
	} else if k.held != nil && k.held.Number == work.Number() && len(k.heldAsync) < remembered {
		a := work.Build()
		a.Start, k.heldAsync = k.held.Start, append(k.heldAsync, a)
	}
}

// Tick keeps the slowest cycle of a period that has ended by now.
func (k *Keeper) Tick(now time.Duration) {
	if now >= k.due {
		k.due = now.Truncate(SlowestOf) + SlowestOf
		k.Flush()
	}
}

// Flush ends the period at once.
func (k *Keeper) Flush() {
	if k.held != nil && !k.Full() {
		k.keep(k.held)
		for _, a := range k.heldAsync {
			k.to.Async(a)
		}
	}
	k.longest, k.held, k.heldAsync = 0, nil, nil
}
