package analyze

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A requestTable holds the latest attempt of each request that a Why follows.
type requestTable struct {
	header *cycle.Header
	byName map[string]*Request
}

// A precedence decides which of a request's spans in one cycle speaks for it.
type precedence struct {
	rank int
	// start is its time since the start of the cycle.
	start, length time.Duration
	isMain        bool
}

// The ranks, from the lowest.
const (
	rankUnfinished = iota + 1
	// A later phase, such as preemption, says only why a refusal could not be helped.
	rankLaterPhase
	rankMainPhase
	rankSuccess
)

func (p precedence) above(o precedence) bool {
	// A request that fits may still be refused later, as one of a gang is.
	bothMain := p.isMain && o.isMain
	bothReturned := min(p.rank, o.rank) > rankUnfinished
	if bothMain && bothReturned && p.rank != o.rank {
		return p.start > o.start
	}
	return cmp.Or(cmp.Compare(p.rank, o.rank), cmp.Compare(p.length, o.length)) > 0
}

func (t *requestTable) precedenceOf(s *cycle.Span) precedence {
	p := precedence{start: s.Offset, length: s.Duration, isMain: t.header.IsMainPhase(s.Level, s.Phase)}
	switch {
	case s.Result() == cycle.NoReturn:
		p.rank = rankUnfinished
	case s.Result() == cycle.Succeeded && (s.State != "" || p.isMain):
		p.rank = rankSuccess
	case p.isMain:
		p.rank = rankMainPhase
	default:
		p.rank = rankLaterPhase
	}
	return p
}

// noteTree notes the requests in a tree. It returns a gap if some of their names were folded.
func (t *requestTable) noteTree(c *cycle.Cycle, root *cycle.Span) (gaps cycle.Gaps) {
	// visit reports whether it noted anything. Where there is no request, it takes the
	// deepest refusal that has a name and a reason.
	var visit func(*cycle.Span) bool
	visit = func(s *cycle.Span) (found bool) {
		gaps |= cycle.Folded.If(s.Pruned)
		switch s.Level {
		case t.header.Levels.Request:
			gaps |= cycle.Folded.If(hidesNames(s))
			for _, name := range s.SomeNames() {
				t.noteAttempt(c, s, name)
			}
			return true
		case t.header.Levels.Node:
			return false
		}
		for _, child := range s.Children {
			found = visit(child) || found
		}
		// An application whose requests are being tried is no longer refused as a whole.
		r := t.byName[s.Name]
		wasRefusedEarlier := r != nil && r.Level == s.Level && r.Cycle < c.Number
		if found && wasRefusedEarlier {
			delete(t.byName, s.Name)
		}
		isNamedRefusal := s.Failed && s.Info != "" && s.Name != ""
		if !found && isNamedRefusal {
			t.noteAttempt(c, s, s.Name)
			return true
		}
		return found
	}
	visit(root)
	return gaps
}

// count counts a cycle's attempt for a request, once, and returns the request.
func (t *requestTable) count(c *cycle.Cycle, name string) *Request {
	r := t.byName[name]
	if r == nil {
		r = &Request{Tags: cycle.Tags{Level: t.header.Levels.Request, Name: name}, Cycle: c.Number, At: c.Start}
		t.byName[name] = r
	}
	if r.Attempts == 0 || r.counted != c.Number {
		r.Attempts++
		r.counted = c.Number
	}
	return r
}

// begin clears a request for the attempt of a later cycle.
func (r *Request) begin(number uint64, at cycle.Time) {
	*r = Request{
		Tags: cycle.Tags{Level: r.Level, Name: r.Name}, Cycle: number, At: at,
		Attempts: r.Attempts, counted: r.counted, BindingError: r.BindingError,
	}
}

func (t *requestTable) noteAttempt(c *cycle.Cycle, s *cycle.Span, name string) {
	r := t.count(c, name)
	earlier := *r
	// The slowest cycle of a period comes late, and a call with no return says less than any other.
	saysLess := s.Ended != "" && s.Ended != cycle.StillOpen && r.precedence.rank > rankUnfinished
	if c.Number < r.Cycle || saysLess {
		return
	}
	if c.Number > r.Cycle {
		r.begin(c.Number, c.Start)
	}
	p := t.precedenceOf(s)
	if !p.above(r.precedence) {
		return
	}
	r.precedence = p
	r.Tags, r.Ended = s.Tags, s.Ended
	r.Name = name
	r.Refusals, r.Nodes = s.Refusals, nil
	if s.Name != "" {
		r.Nodes = t.refusingNodes(s, !c.Complete)
		r.Refusals = refusalsIn(s, r.Nodes)
	}
	if len(r.Nodes) == 0 && sameReason(earlier.Info, r.Info) {
		r.Nodes = earlier.Nodes
	}
}

// sameReason reports whether one of two infos says all that the other does.
func sameReason(a, b string) bool {
	return a != "" && b != "" && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// refusalsIn returns the first refusals in a request's tree, or else what the nodes that were seen say.
func refusalsIn(request *cycle.Span, seen []Nodes) (refusals []cycle.Refusal) {
	for s := range request.All() {
		if len(s.Refusals) > 0 {
			return s.Refusals
		}
	}
	for _, n := range seen {
		if n.Sampled {
			refusals = append(refusals, cycle.Refusal{Reason: n.Reason, Estimated: true, Low: n.Count})
		} else {
			refusals = append(refusals, cycle.Refusal{Reason: n.Reason, Nodes: cycle.Counted(n.Count)})
		}
	}
	return refusals
}

// refusingNodes groups the nodes below a span by their reason, the commonest first. It takes
// only the first phase that has any, since a later one, such as preemption, has the same nodes.
func (t *requestTable) refusingNodes(s *cycle.Span, incomplete bool) (all []Nodes) {
	incomplete = incomplete || slices.ContainsFunc(s.Children, hidesReason)
	for _, child := range s.Children {
		if child.Level != t.header.Levels.Node {
			if len(all) == 0 {
				all = t.refusingNodes(child, incomplete)
			}
			continue
		}
		if !child.Failed {
			continue
		}
		i := slices.IndexFunc(all, func(n Nodes) bool { return n.Reason == child.Info })
		if i < 0 {
			i = len(all)
			all = append(all, Nodes{Reason: child.Info, Names: child.SomeNames()})
		}
		all[i].Count += child.Count
		all[i].Sampled = all[i].Sampled || child.Sampled || incomplete
	}
	slices.SortStableFunc(all, func(a, b Nodes) int { return cmp.Compare(b.Count, a.Count) })
	return all
}

// hidesReason reports whether a span may be a refusal for any reason.
func hidesReason(s *cycle.Span) bool {
	return s.Result() == cycle.ResultUnknown || s.Failed && strings.Contains(s.Info, cycle.Unreadable)
}

func (t *requestTable) wasTriedIn(c *cycle.Cycle, name string) bool {
	r := t.byName[name]
	return r != nil && r.counted == c.Number
}

func (t *requestTable) notePlacement(c *cycle.Cycle, p cycle.Placement) {
	r := t.count(c, p.Request)
	if c.Number < r.Cycle {
		return
	}
	if c.Number > r.Cycle || r.precedence.rank < rankSuccess {
		r.begin(c.Number, c.Start)
	}
	r.Node, r.Nodes, r.Refusals = p.Node, nil, nil
	r.precedence.rank = rankSuccess
}

// noteBinding takes async work, which is named after its request.
func (t *requestTable) noteBinding(a *cycle.Async) {
	r := t.byName[a.Root.Name]
	if r == nil {
		return
	}
	failed := a.Root.Result() == cycle.Failed
	if failed {
		r.BindingError = cmp.Or(firstInfo(a.Root), a.Root.State)
	}
	if r.Cycle != a.Number {
		return
	}
	r.Binding = a.Root.Result()
	if failed {
		r.State, r.Info = a.Root.State, r.BindingError
	}
}

// firstInfo returns the outermost reason for a failure in a tree.
func firstInfo(root *cycle.Span) string {
	for s := range root.All() {
		if s.Failed && s.Info != "" {
			return s.Info
		}
	}
	return ""
}

// noteConsumer takes what the breakdown knows of a request, whether or not its cycles were kept.
func (t *requestTable) noteConsumer(c *cycle.Consumer) {
	latest, r := c.Latest, t.byName[c.Name]
	if latest == nil {
		return
	}
	if r == nil {
		r = &Request{Tags: cycle.Tags{Level: t.header.Levels.Request, Name: c.Name}}
		t.byName[c.Name] = r
	}
	r.Attempts = max(r.Attempts, c.Cycles, 1)
	nothingKept := r.precedence.rank <= rankUnfinished && r.Cycle <= latest.Cycle
	newBinding := latest.Cycle == r.Cycle && latest.Binding != 0 && r.Binding == 0
	if latest.Cycle <= r.Cycle && !nothingKept && !newBinding {
		return
	}
	earlier := *r
	r.begin(latest.Cycle, latest.At)
	r.Phase, r.State, r.Info = c.Phase, latest.State, latest.Info
	r.Node, r.Binding, r.Refusals = latest.Node, latest.Binding, latest.Refusals
	if latest.Binding == cycle.Failed {
		r.BindingError = cmp.Or(latest.Info, latest.State)
	}
	if sameReason(earlier.Info, r.Info) {
		r.Nodes = earlier.Nodes
	}
}

// list returns the requests that are not placed first, and of those the latest.
func (t *requestTable) list(bindsAfterCycles bool) (all []Request) {
	for _, r := range t.byName {
		if bindsAfterCycles && r.Node != "" && r.Binding == 0 {
			r.Binding = cycle.NoReturn
		}
		all = append(all, *r)
	}
	placed := func(r *Request) int {
		if r.IsPlaced() {
			return 1
		}
		return 0
	}
	slices.SortFunc(all, func(a, b Request) int {
		return cmp.Or(cmp.Compare(placed(&a), placed(&b)), cmp.Compare(b.Cycle, a.Cycle), cmp.Compare(a.Name, b.Name))
	})
	return all
}
