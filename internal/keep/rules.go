// Package keep decides which cycles are kept as examples: a Keeper while tracing, and a
// Filter when a recording is read. Totals do not depend on either.
package keep

import (
	"math/rand/v2"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// spreadEvery is the mean time between two cycles of one class and detail that Spread keeps.
const spreadEvery = 500 * time.Millisecond

// A selector applies the rules that the user gave.
type selector struct {
	rules  cycle.Keep
	random *rand.Rand
	// nextSpread is when Spread takes another cycle of each detail and class.
	nextSpread [cycle.NumTiers][cycle.NumClasses]time.Duration
}

func newSelector(rules cycle.Keep, seed uint64) selector {
	return selector{rules: rules, random: rand.New(rand.NewPCG(seed, 1))}
}

// accepts reports whether any rule wants a cycle that ended at the time now.
func (s *selector) accepts(c *cycle.Stats, now time.Duration) bool {
	next := &s.nextSpread[c.Detail][cycle.ClassOf(c.Duration, c.Failed)]
	if s.rules.Spread && now >= *next && !c.IsLengthInferred() {
		// A random pause keeps it from locking on to a rhythm of the scheduler.
		*next = now + time.Duration(s.random.Int64N(int64(2*spreadEvery)))
		return true
	}
	slow := s.rules.Slow != nil && c.Duration > *s.rules.Slow
	return s.rules.All || c.Matched || slow || s.random.Float64() < s.rules.Sample
}
