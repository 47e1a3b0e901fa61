package oracle

import (
	"fmt"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
)

// A truthRange is a true value. Its ends differ only by the work that was under way when
// tracing began or ended, which a figure is free to count or not.
type truthRange struct{ least, most float64 }

func exactly[N int | uint64 | time.Duration | float64](n N) truthRange {
	return truthRange{float64(n), float64(n)}
}

func (r *truthRange) add(n float64, certain bool) {
	r.most += n
	if certain {
		r.least += n
	}
}

func (r truthRange) plus(other truthRange) truthRange {
	return truthRange{r.least + other.least, r.most + other.most}
}

// dividedBy divides r by a range that is not negative. A divisor below 1 is taken as 1.
func (r truthRange) dividedBy(whole truthRange) truthRange {
	return truthRange{r.least / max(whole.most, 1), r.most / max(whole.least, 1)}
}

func (r truthRange) String() string {
	if r.least == r.most {
		return fmt.Sprintf("%.6g", r.least)
	}
	return fmt.Sprintf("%.6g to %.6g", r.least, r.most)
}

// A total adds up some calls. Times are in nanoseconds, without the probes' cost.
type total struct {
	calls, failed, time truthRange
	// own is their time without that of the named calls of the same level inside them.
	own truthRange
}

func (t *total) add(calls int, failed bool, length, own float64, certain bool) {
	t.calls.add(float64(calls), certain)
	t.time.add(length, certain)
	t.own.add(own, certain)
	if failed {
		t.failed.add(float64(calls), certain)
	}
}

// A namedKind identifies the calls of one kind that are shown with one name.
type namedKind struct {
	kind
	name string
}

// A period is the truth of some cycles, added up.
type period struct {
	cycles []*trueCycle
	// certain holds the cycles and bindings that lie wholly in the period, by their outermost call.
	certain map[*call]bool
	// calls holds the named calls, by their name as it is shown. The per-node calls of walks are not among them.
	calls  map[string][]*call
	byKind map[kind]*total
	byName map[namedKind]*total
	// walks has a total for each route: its calls count the walks, and its time adds up their time scales.
	walks map[*route]*total
}

func newPeriod() *period {
	return &period{
		certain: map[*call]bool{}, calls: map[string][]*call{},
		byKind: map[kind]*total{}, byName: map[namedKind]*total{}, walks: map[*route]*total{},
	}
}

// since returns the period that lasts until the detach. Work that ended at maybe or later may be part of it.
// Work is certain to be part of it if its cycle began after surely, and the work ended before the detach.
func (t *truth) since(maybe, surely bpf.Ktime) *period {
	p := newPeriod()
	for _, c := range t.cycles {
		if c.root.start <= t.detached && c.root.end >= maybe {
			p.cycles = append(p.cycles, c)
			p.add(c.root, c.root.start > surely && c.root.end < t.detached)
		}
		b := c.binding
		if b != nil && b.start <= t.detached && b.end >= maybe {
			p.add(b, c.root.start > surely && b.end < t.detached)
		}
	}
	return p
}

func (t *truth) whileAttached() *period { return t.since(attachAt, t.attached) }

// timed returns the cycles that were timed, or at least counted. Shares are of their time.
func (p *period) timed() *period {
	lacksRecord := func(c *trueCycle) bool { return !c.root.startSeen || !c.root.endSeen }
	if !slices.ContainsFunc(p.cycles, lacksRecord) {
		return p
	}
	timed := newPeriod()
	for _, c := range p.cycles {
		if c.root.startSeen || c.root.endSeen {
			timed.cycles = append(timed.cycles, c)
			// A cycle whose start record was lost is reported as missed, and has no length.
			certain := c.root.endSeen && !c.root.startLost && p.certain[c.root]
			timed.add(c.root, certain)
		}
	}
	return timed
}

func totalIn[K comparable](totals map[K]*total, key K) *total {
	t := totals[key]
	if t == nil {
		t = &total{}
		totals[key] = t
	}
	return t
}

func (p *period) add(outermost *call, certain bool) {
	p.certain[outermost] = certain
	outermost.each(func(c *call) {
		if c.level == "" {
			return
		}
		own := c.length
		for _, child := range c.children {
			if child.level == c.level && child.name != "" {
				own -= child.length
			}
		}
		totalIn(p.byKind, c.kind).add(1, c.failed, float64(c.length), float64(own), certain)
		if name := asShown(c.name); name != "" {
			p.calls[name] = append(p.calls[name], c)
			totalIn(p.byName, namedKind{c.kind, name}).add(1, c.failed, float64(c.length), float64(own), certain)
		}
		if c.walk.route != nil {
			totalIn(p.walks, c.walk.route).add(1, false, c.walk.timeScale, 0, certain)
		}
	})
}

func (c *call) outermost() *call {
	for c.parent != nil {
		c = c.parent
	}
	return c
}

// total adds up the calls of a kind with some name, or with any name if that is empty.
func (p *period) total(k kind, name string) (t total) {
	noted := p.byKind[k]
	if name != "" {
		noted = p.byName[namedKind{k, name}]
	}
	if noted != nil {
		t = *noted
	}
	if k.level != "node" && k.level != "plugin" {
		return t
	}
	for r, walks := range p.walks {
		once := r.total(k, name)
		t.calls = t.calls.plus(walks.calls.times(once.calls.most))
		t.failed = t.failed.plus(walks.calls.times(once.failed.most))
		t.time = t.time.plus(walks.time.times(once.time.most))
		t.own = t.own.plus(walks.time.times(once.own.most))
	}
	return t
}

func (r truthRange) times(n float64) truthRange { return truthRange{r.least * n, r.most * n} }

// total adds up the calls of a kind and a name in one walk of the route, at a time scale of 1.
func (r *route) total(k kind, name string) (t total) {
	if node := slices.Index(nodeNames[:len(r.visits)], name); node >= 0 {
		addSteps(&t, r.visits[node].steps, k, "", 1)
		return t
	}
	for v, nodes := range r.nodesByVisit {
		addSteps(&t, v.steps, k, name, nodes)
	}
	return t
}

func addSteps(t *total, steps []step, k kind, name string, nodes int) {
	for i := range steps {
		s := &steps[i]
		addSteps(t, s.inner, k, name, nodes)
		nameMatches := name == "" || s.name == name
		if s.kind != k || s.dropped || !nameMatches {
			continue
		}
		length := s.own + lengthOf(s.inner)
		own := length
		if len(s.inner) > 0 && s.inner[0].level == s.level {
			own = s.own
		}
		t.add(nodes, s.failed, float64(nodes)*float64(length), float64(nodes)*float64(own), true)
	}
}

// cycleAt returns the cycle that began at a wall-clock time, or nil.
func (t *truth) cycleAt(start time.Time) *trueCycle {
	i, found := slices.BinarySearchFunc(t.cycles, bpf.Ktime(start.Sub(boot)), func(c *trueCycle, at bpf.Ktime) int {
		return int(c.root.start - at)
	})
	if !found {
		return nil
	}
	return t.cycles[i]
}

// cycleEndingAt returns the cycle whose root returned at a wall-clock time, or nil.
func (t *truth) cycleEndingAt(end time.Time) *trueCycle {
	at := bpf.Ktime(end.Sub(boot))
	i := slices.IndexFunc(t.cycles, func(c *trueCycle) bool { return c.root.returned == at })
	if i < 0 {
		return nil
	}
	return t.cycles[i]
}
