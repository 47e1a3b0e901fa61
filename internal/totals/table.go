package totals

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/estimate"
)

const (
	// maxNames is how many names of one level are counted. maxRecentNames is that for a
	// trace with no end, which has two breakdowns.
	maxNames       = 5_000
	maxRecentNames = 2_000
	// A full table forgets its lighter half, but not more often than trimEvery. In between,
	// it takes only names that were asked for, and a few whose first call is long.
	trimEvery = 5 * time.Second
	// maxAsked bounds the names that were asked for. One name can be that of a pod in many namespaces.
	maxAsked = 256
)

// A table holds the names of one level and scope.
type table struct {
	// namesCode is as in a cycle.Kind.
	namesCode bool
	level     string
	scope     cycle.Scope
	// tier is the deepest of its kinds. partial is set if one of those cannot be traced in full.
	tier    cycle.Tier
	partial bool

	entries map[string]*entry
	// latest is the entry that was found last, which is often wanted again.
	latest *entry
	// nameless stands for the calls whose names could not be read, or were folded away.
	nameless *entry
	nameGaps cycle.Gaps
	// forgot is set once it has been full. From then on, a new entry may have had earlier calls.
	forgot  bool
	trimmed time.Time
	// long is the weight from which a call gets into a full table.
	long  time.Duration
	asked int

	// These say where its calls have been seen: how deep in the tree, and how they stand to the requests.
	depth                       int
	ownsRequests, belowRequests bool
}

// An entry is one name in a table.
type entry struct {
	name  string
	owner *entry
	// weight is the time of its calls, by which a full table chooses what to forget.
	weight time.Duration
	// late is set if the table had forgotten some names before this one came.
	late bool
	// asked is set if a --match names it. It is then never forgotten.
	asked bool

	phases []*phase
	// cycles counts those in which it was seen. serial is that of the latest.
	cycles, serial uint64
	placed         uint64
	refusalTimes   refusalTimes
	// request is nil unless it is a request that was tried or placed.
	request *request
}

// A phase is the calls of one name and one kind.
type phase struct {
	entry  *entry
	kind   *kind
	sum    sum
	timing estimate.Timing
	failed uint64
}

func (b *breakdown) tableOf(level string, scope cycle.Scope) *table {
	for _, t := range b.tables {
		if t.level == level && t.scope == scope {
			return t
		}
	}
	t := &table{level: level, scope: scope, entries: map[string]*entry{}, nameless: &entry{}}
	b.tables = append(b.tables, t)
	return t
}

func (t *table) admitKind(k cycle.Kind) {
	t.tier = max(t.tier, k.Tier)
	t.partial = t.partial || k.Partial
}

// entryOf returns the entry for a call's name. It is nil if the call has none, or if there is no room for it.
func (b *breakdown) entryOf(t *table, c *cycle.Call) *entry {
	return b.entryNamed(t, c.Name, c.Duration)
}

func (b *breakdown) entryNamed(t *table, name string, weight time.Duration) *entry {
	if name == "" {
		return nil
	}
	if t.latest != nil && t.latest.name == name {
		return t.latest
	}
	if e := t.entries[name]; e != nil {
		t.latest = e
		return e
	}
	if name == foldedNames {
		t.nameGaps |= cycle.Folded
		return t.nameless
	}
	t.nameGaps |= cycle.NameGaps(name)
	if strings.Contains(name, cycle.Unreadable) {
		return t.nameless
	}
	asked := t.asked < maxAsked && b.isAsked(name)
	if asked {
		t.asked++
	} else if len(t.entries) >= b.maxNames && !b.makeRoom(t, weight) {
		return nil
	}
	e := &entry{name: strings.Clone(name), late: t.forgot && !asked, asked: asked}
	t.entries[e.name] = e
	return e
}

// isAsked reports whether a --match names something.
func (b *breakdown) isAsked(name string) bool {
	for i := range b.header.Keep.Matches {
		if asked := b.header.Keep.Matches[i].Name; asked != "" && cycle.IsNamed(name, asked) {
			return true
		}
	}
	return false
}

// makeRoom reports whether a full table takes one more name.
func (b *breakdown) makeRoom(t *table, weight time.Duration) bool {
	if !t.forgot {
		t.forgot, t.trimmed = true, b.now
		t.nameGaps |= cycle.Folded
		t.long = 4 * t.meanCall()
	}
	if t.trimmed.IsZero() { // The first cycle has filled it.
		t.trimmed = b.now
	}
	if b.now.Sub(t.trimmed) >= trimEvery {
		b.trim(t)
		return true
	}
	return weight >= t.long && len(t.entries) < b.maxNames+b.maxNames/10
}

// meanCall is roughly what a name takes in one cycle.
func (t *table) meanCall() time.Duration {
	var weight time.Duration
	var cycles uint64
	for _, e := range t.entries {
		weight += e.weight
		cycles += e.cycles
	}
	return weight/time.Duration(max(cycles, 1)) + 1
}

func (b *breakdown) trim(t *table) {
	t.trimmed = b.now
	t.long = 4 * t.meanCall()
	t.latest = nil
	for _, light := range t.heaviest()[b.maxNames/2:] {
		if light.asked {
			continue
		}
		b.reasons.forgot = b.reasons.forgot || light.request != nil && light.request.walks != nil
		delete(t.entries, light.name)
	}
}

// heaviest lists the entries by their weight.
func (t *table) heaviest() []*entry {
	return slices.SortedFunc(maps.Values(t.entries), func(a, b *entry) int {
		if a.weight != b.weight {
			return cmp.Compare(b.weight, a.weight)
		}
		return strings.Compare(a.name, b.name)
	})
}

func (e *entry) phaseOf(k *kind) *phase {
	for _, ph := range e.phases {
		if ph.kind == k {
			return ph
		}
	}
	ph := &phase{entry: e, kind: k}
	e.phases = append(e.phases, ph)
	return ph
}

func (e *entry) addAsyncCall(k *kind, c *cycle.Call) {
	ph := e.phaseOf(k)
	if c.Result != cycle.NoReturn {
		ph.timing.Add(c.Count, c.Duration, c.Overhead)
	}
	if c.Result == cycle.Failed {
		ph.failed += uint64(c.Count)
	}
	e.weight += c.Duration + 1
	if e.serial != c.Cycle+1 {
		e.serial = c.Cycle + 1
		e.cycles++
	}
}
