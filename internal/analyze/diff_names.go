package analyze

import (
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A nameKey is a consumer in the phase that takes most of its time.
type nameKey struct {
	kindKey
	scope cycle.Scope
	name  string
}

// A nameIndex finds the consumers of a breakdown, but for requests and nodes, whose names say little.
type nameIndex struct {
	consumers map[nameKey]*cycle.Consumer
	// listed holds the same keys without their phases.
	listed map[nameKey]bool
	// complete holds the levels of which every call is in a consumer.
	complete map[string]bool
}

func (a *Assessment) indexNames() nameIndex {
	index := nameIndex{map[nameKey]*cycle.Consumer{}, map[nameKey]bool{}, map[string]bool{}}
	for _, r := range a.Breakdown.Rankings {
		if r.Level == a.Header.Levels.Request || r.Level == a.Header.Levels.Node {
			continue
		}
		for i := range r.Consumers {
			c := &r.Consumers[i]
			index.consumers[nameKey{kindKey{r.Level, c.Phase}, r.Scope, c.Name}] = c
			index.listed[nameKey{kindKey{level: r.Level}, r.Scope, c.Name}] = true
		}
		if r.Scope == cycle.InCycles {
			allNames := len(r.Consumers) == r.Names && !r.NameGaps.Has(cycle.Folded|cycle.NotReadable|cycle.NotPlanned)
			index.complete[r.Level] = allNames && r.Covered >= nearlyAll && a.RanksAllCycles()
		}
	}
	return index
}

// find returns a consumer with no calls for a name that is known not to have been called,
// and nil for one of which too little is known.
func (index *nameIndex) find(key nameKey) *cycle.Consumer {
	if c := index.consumers[key]; c != nil {
		return c
	}
	inAnyPhase := nameKey{kindKey{level: key.level}, key.scope, key.name}
	if key.scope == cycle.InCycles && index.complete[key.level] && !index.listed[inAnyPhase] {
		return &cycle.Consumer{Calls: cycle.Seen(0, 0)}
	}
	return nil
}

// compareNames leaves out a name that is the only one of its level, since its kind says as much.
func compareNames(a, b *Assessment, factor float64) (all []Comparison) {
	before, after := a.indexNames(), b.indexNames()
	keys, namesOfLevel := map[nameKey]bool{}, map[string]int{}
	for _, index := range []*nameIndex{&before, &after} {
		for key := range index.consumers {
			if !keys[key] {
				keys[key] = true
				namesOfLevel[key.level]++
			}
		}
	}
	for key := range keys {
		x, y := before.find(key), after.find(key)
		if x == nil || y == nil || namesOfLevel[key.level] == 1 {
			continue
		}
		c := Comparison{
			Tags:  cycle.Tags{Level: key.level, Phase: key.phase, Name: key.name},
			Async: key.scope == cycle.AfterCycles, Before: a.loadOfName(key, x), After: b.loadOfName(key, y),
		}
		c.judge(factor, typicalTimesDiffer(x, y, factor))
		all = append(all, c)
	}
	return all
}

// loadOfName takes a name's calls from the breakdown if that has them for all cycles. Otherwise
// it only guesses them, as the name's part of the calls of its kind.
func (a *Assessment) loadOfName(key nameKey, c *cycle.Consumer) Load {
	op := a.operation(key.kindKey)
	l := Load{Each: c.Each, Seen: c.Seen, Estimated: c.Calls.Kind != cycle.Exact || !a.RanksAllCycles()}
	l.PerCall = time.Duration(c.Each.Value)
	most, limited := c.Calls.Most()
	if key.scope != cycle.InCycles || !a.RanksAllCycles() || !limited {
		kind := a.load(&op, key.scope == cycle.AfterCycles)
		l.roughRate = kind.roughRate * float64(c.Seen) / float64(max(op.Calls(), 1))
		if a.Breakdown.OfKept {
			l.roughRate = kind.roughRate
		}
		return l
	}
	cycles := float64(max(a.Breakdown.Cycles, 1))
	a.countPerCycle(&l, c.Calls.Value/cycles, float64(op.Cycles))
	if most-c.Calls.Least() > majority*c.Calls.Value {
		l.units = 0 // The estimate is too wide to test.
	}
	return l
}
