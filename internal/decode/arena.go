package decode

import (
	"slices"
	"time"
	"unsafe"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// Limits of one cycle's memory.
const (
	// Past foldAfter spans, every span that is shorter than standsOut folds as
	// it arrives, as node spans always do.
	foldAfter = 20_000
	standsOut = time.Millisecond
	// Past these, spans and text are left out and the cycle is incomplete.
	maxNodes = 100_000
	maxText  = 8 << 20
	// maxReasons bounds the folds of one parent that differ in their info.
	maxReasons  = 16
	otherReason = "other reasons"
)

// A ref is an index into an arena's nodes.
type ref int32

const none ref = 0

// A node is a span that has ended, or several that were folded.
type node struct {
	hook        *plan.Hook
	state, info string
	ended       cycle.Ending
	failed      bool
	// holed is set if a loss hid some of its children, or they ran on workers.
	holed    bool
	parallel bool
	// names holds the first few that differ; unnamed is set if a call had none.
	unnamed bool
	named   uint8
	names   [cycle.SampleNames]string

	start, end     bpf.Ktime
	total, longest time.Duration
	count          int64

	children       children
	next, nextFold ref
}

// children lists a span's children in order of arrival, and apart from that the
// ones into which later arrivals may fold.
type children struct{ first, last, folds ref }

// An arena holds the spans and the text of one cycle. Its strings point into
// text, so none may outlive the cycle, or a release past its start.
type arena struct {
	nodes []node
	text  []byte
	// pinned is how much text must survive any release.
	pinned int
}

type mark struct{ nodes, text int }

func (a *arena) emptied() arena {
	return arena{nodes: append(a.nodes[:0], node{}), text: a.text[:0]} // the first is none
}

func (a *arena) mark() mark { return mark{len(a.nodes), len(a.text)} }

// release frees what was added since a mark.
func (a *arena) release(m mark) {
	a.nodes, a.text = a.nodes[:m.nodes], a.text[:max(m.text, a.pinned)]
}

// textFrom returns the text that was appended since it had the given length.
func (a *arena) textFrom(start int) string {
	return unsafe.String(unsafe.SliceData(a.text[start:]), len(a.text)-start)
}

func (a *arena) add() (ref, *node) {
	a.nodes = append(a.nodes, node{})
	return ref(len(a.nodes) - 1), &a.nodes[len(a.nodes)-1]
}

func (a *arena) link(list *children, r ref) {
	a.nodes[r].next = none
	if list.last == none {
		list.first = r
	} else {
		a.nodes[list.last].next = r
	}
	list.last = r
}

// fold adds a node to a list, as part of one that is like it if there is one. It
// returns the node that now stands for it, and whether anything of the new node
// or its text is still in use.
func (a *arena) fold(list *children, r ref) (into ref, retained bool) {
	n := &a.nodes[r]
	reasons := 0
	for f := list.folds; f != none; f = a.nodes[f].nextFold {
		like := &a.nodes[f]
		if like.hook == n.hook && like.state == n.state && like.info == n.info && like.ended == n.ended && like.parallel == n.parallel &&
			(n.hook.Level != cycle.PluginLevel || like.names[0] == n.names[0]) {
			return f, a.absorb(like, n)
		}
		if like.info != "" && like.hook == n.hook {
			reasons++
		}
	}
	if reasons >= maxReasons && n.info != "" && n.info != otherReason {
		n.info = otherReason
		return a.fold(list, r)
	}
	a.link(list, r)
	n.nextFold, list.folds = list.folds, r
	return r, true
}

func (a *arena) absorb(into, n *node) (retained bool) {
	into.start, into.end = min(into.start, n.start), max(into.end, n.end)
	into.total += n.total
	into.longest = max(into.longest, n.longest)
	into.count += n.count
	into.holed, into.unnamed = into.holed || n.holed, into.unnamed || n.unnamed
	for _, name := range n.names[:n.named] {
		if into.named < cycle.SampleNames && !slices.Contains(into.names[:into.named], name) {
			into.names[into.named] = name
			into.named++
			retained = true
		}
	}
	for c := n.children.first; c != none; {
		next := a.nodes[c].next
		_, kept := a.fold(&into.children, c)
		retained, c = retained || kept, next
	}
	return retained
}
