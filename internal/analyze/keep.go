// Package analyze decides which cycles are worth keeping, sums up all of them, and
// draws conclusions from both.
package analyze

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// With no rule, the cycles over DefaultSlow are kept, and the slowest of each
// SlowestOf.
const (
	DefaultSlow = 50 * time.Millisecond
	SlowestOf   = 5 * time.Second
)

// Rules say which cycles to keep: those that any of them accepts.
type Rules cycle.Keep

// IsDefault reports whether no rule was given.
func (r *Rules) IsDefault() bool {
	return r.Slow == nil && len(r.Matches) == 0 && r.Sample == 0 && !r.Spread && !r.All
}

// String says what the rules keep.
func (r *Rules) String() string {
	switch {
	case r.All:
		return "every cycle"
	case r.IsDefault():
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
	if r.Spread {
		kept = append(kept, "a few of every length")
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

// spreadEvery is the mean time between two cycles of one class and detail that Spread keeps.
const spreadEvery = 500 * time.Millisecond

// A judge applies rules that were given.
type judge struct {
	rules  Rules
	random *rand.Rand
	// next is when Spread takes another cycle.
	next [cycle.NumTiers][cycle.NumClasses]time.Duration
}

func (j *judge) accepts(f *cycle.Figures, now time.Duration) bool {
	r := &j.rules
	if next := &j.next[f.Detail][cycle.ClassOf(f.Duration, f.Failed)]; r.Spread && now >= *next {
		*next = now + time.Duration(j.random.Int64N(int64(2*spreadEvery))) // so as not to lock on to a rhythm
		return true
	}
	return r.All || f.Matched || r.Slow != nil && f.Duration > *r.Slow || j.random.Float64() < r.Sample
}

// A Keeper applies rules to a series of cycles, and passes on those that they keep.
type Keeper struct {
	judge
	to  Destination
	now time.Duration
	// Kept counts them. None is kept past most, unless that is 0.
	Kept, most uint64
	// Capped counts those that only the limiter refused.
	Capped  uint64
	limiter *rate.Limiter
	// starts holds those of the latest, for their async work. It is indexed by
	// Kept, and numbers leads from a cycle to its place.
	starts  [remembered]start
	numbers map[uint64]int

	// longest is the length of the period's slowest cycle, which is held, with its
	// async work, unless it has been kept already.
	longest    time.Duration
	held       *cycle.Cycle
	heldAsync  []*cycle.Async
	heldCapped bool
	due        time.Duration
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
	return &Keeper{judge: judge{rules: r, random: rand.New(rand.NewPCG(seed, 1))}, to: to, most: most, numbers: map[uint64]int{}, due: SlowestOf}
}

// Full reports whether no more cycles will be kept.
func (k *Keeper) Full() bool { return k.most > 0 && k.Kept >= k.most }

// capBurst is the time whose cycles a cap lets through at once.
const capBurst = 10 * time.Second

// Cap keeps at most so many cycles a second, and the slowest of every period. 0 is no cap.
func (k *Keeper) Cap(perSecond float64) {
	if perSecond > 0 {
		k.limiter = rate.NewLimiter(rate.Limit(perSecond), max(int(perSecond*capBurst.Seconds()), 1))
	}
}

// Offer builds the cycle if it may be kept.
func (k *Keeper) Offer(c cycle.Ended) {
	f, byDefault := c.Figures(), k.rules.IsDefault()
	if k.Full() {
		return
	}
	wanted := byDefault && f.Duration > DefaultSlow || !byDefault && k.accepts(f, k.now)
	if wanted && (k.limiter == nil || k.limiter.AllowN(time.Unix(0, int64(k.now)), 1)) {
		if f.Duration > k.longest {
			k.longest, k.held, k.heldAsync = f.Duration, nil, nil
		}
		k.keep(c.Build())
		return
	}
	if wanted {
		k.Capped++
	}
	if (wanted || byDefault) && f.Duration > k.longest {
		k.longest, k.held, k.heldAsync, k.heldCapped = f.Duration, c.Build(), nil, wanted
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
	if k.now = now; now >= k.due {
		k.due = now.Truncate(SlowestOf) + SlowestOf
		k.Flush()
	}
}

// Flush ends the period at once.
func (k *Keeper) Flush() {
	if k.held != nil && !k.Full() {
		if k.keep(k.held); k.heldCapped {
			k.Capped--
		}
		for _, a := range k.heldAsync {
			k.to.Async(a)
		}
	}
	k.longest, k.held, k.heldAsync = 0, nil, nil
}
