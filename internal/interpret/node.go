package interpret

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// Limits of the trees that are under way.
const (
	// Past foldAfter spans in a cycle, every span that is shorter than minUnfoldedLength folds as
	// it arrives, as node spans always do.
	foldAfter         = 3_000
	minUnfoldedLength = time.Millisecond
	// Past these, over all trees, spans are left out and their cycle is incomplete.
	maxLiveSpans = 100_000
	maxNodeBytes = 16 << 20
	// maxFolds bounds the folded children of one span, and maxReasons those that differ in their info.
	maxFolds   = 512
	maxReasons = 16
	// maxSpareNodes bounds the memory that stays after a large cycle.
	maxSpareNodes = 2 * foldAfter
)

// A node is a node of a tree, not of the cluster: a span that has ended, or several that were folded.
type node struct {
	nodeFacts
	// These keep their memory while the node is a spare one.
	names    [cycle.SampleNames]timedName
	refusals []cycle.Refusal
}

type nodeFacts struct {
	hook *plan.Hook
	outcome
	ended cycle.Ending
	// noSelfTime is set if a loss hid some of its children, or they ran on workers.
	noSelfTime bool
	parallel   bool
	// pinned is set if it was asked for by name, or has such a span below it. It is then not folded.
	pinned bool
	// named is how many of its names are in use. unnamed is set if a call had none.
	unnamed bool
	named   uint8

	start, end               bpf.Ktime
	total, longest, overhead time.Duration
	count, offered           int64
	// bytes is what the pool has counted for its texts.
	bytes int

	children       children
	next, nextFold *node
}

// A timedName is one name of a node's calls, and the time that was seen of it.
type timedName struct {
	text []byte
	time time.Duration
}

// name returns that of a node which has not been folded.
func (n *node) name() string {
	if n.named == 0 {
		return ""
	}
	return stringView(n.names[0].text)
}

// children lists a span's children in order of arrival, and apart from that the
// ones into which later arrivals may fold.
type children struct{ first, last, folds *node }

func (list *children) link(n *node) {
	n.next = nil
	if list.last == nil {
		list.first = n
	} else {
		list.last.next = n
	}
	list.last = n
}

// A nodePool lends nodes to all trees, so that a worker's can move to its owner's.
type nodePool struct {
	spare       []*node
	live, bytes int
}

// get returns a node for one call.
func (p *nodePool) get(name string, o *outcome, length time.Duration) *node {
	var n *node
	if last := len(p.spare) - 1; last >= 0 {
		n, p.spare = p.spare[last], p.spare[:last]
	} else {
		n = &node{}
	}
	n.nodeFacts = nodeFacts{}
	n.outcome = *o
	n.count = 1
	n.total, n.longest = length, length
	n.unnamed = name == ""
	n.refusals = n.refusals[:0]
	if name != "" {
		n.names[0].text, n.names[0].time = append(n.names[0].text[:0], name...), length
		n.named = 1
	}
	n.bytes = len(name) + len(o.state) + len(o.info)
	p.live++
	p.bytes += n.bytes
	return n
}

func (p *nodePool) isFull() bool { return p.live > maxLiveSpans || p.bytes > maxNodeBytes }

// put takes back a node, with all below it.
func (p *nodePool) put(n *node) {
	p.putAll(n.children)
	p.live--
	p.bytes -= n.bytes
	n.children, n.next, n.nextFold = children{}, nil, nil
	if len(p.spare) < maxSpareNodes {
		p.spare = append(p.spare, n)
	}
}

func (p *nodePool) putAll(list children) {
	for n := list.first; n != nil; {
		next := n.next
		p.put(n)
		n = next
	}
}

func (n *node) isLike(other *node) bool {
	sameCall := n.hook == other.hook && n.parallel == other.parallel
	if !sameCall || n.outcome != other.outcome || n.ended != other.ended {
		return false
	}
	return n.hook.Level != cycle.PluginLevel || n.name() == other.name()
}

// fold adds a node to a list, as part of one that is like it if there is one.
// It reports whether there was room for all of it.
func (p *nodePool) fold(list *children, n *node) (whole bool) {
	folds, reasons := 0, 0
	for like := list.folds; like != nil; like = like.nextFold {
		if like.isLike(n) {
			return p.absorb(like, n)
		}
		folds++
		if like.info != "" && like.hook == n.hook {
			reasons++
		}
	}
	if reasons >= maxReasons && n.info != "" && n.info != cycle.OtherReasons {
		n.info = cycle.OtherReasons
		return p.fold(list, n)
	}
	if folds >= maxFolds || p.isFull() {
		p.put(n)
		return false
	}
	list.link(n)
	n.nextFold, list.folds = list.folds, n
	return p.foldChildren(n)
}

// foldChildren folds the children of a node into which others may be absorbed. Those
// would otherwise stand apart beside their folded likes.
func (p *nodePool) foldChildren(n *node) (whole bool) {
	unfolded := n.children
	n.children = children{}
	return p.foldAll(&n.children, unfolded)
}

func (p *nodePool) foldAll(into *children, list children) (whole bool) {
	whole = true
	for child := list.first; child != nil; {
		next := child.next
		whole = p.fold(into, child) && whole
		child = next
	}
	return whole
}

func (p *nodePool) absorb(into, n *node) (whole bool) {
	into.start, into.end = min(into.start, n.start), max(into.end, n.end)
	into.total += n.total
	into.overhead += n.overhead
	into.longest = max(into.longest, n.longest)
	into.count += n.count
	into.noSelfTime = into.noSelfTime || n.noSelfTime
	into.unnamed = into.unnamed || n.unnamed
	if into.offered != n.offered || !slices.Equal(into.refusals, n.refusals) {
		into.offered, into.refusals = 0, into.refusals[:0]
	}
	for i := range n.named {
		into.addName(&n.names[i])
	}
	whole = p.foldAll(&into.children, n.children)
	n.children = children{}
	p.put(n)
	return whole
}

// addName keeps the names that have taken the most time.
func (n *node) addName(name *timedName) {
	least := &n.names[0]
	for i := range n.named {
		own := &n.names[i]
		if string(own.text) == string(name.text) {
			own.time += name.time
			return
		}
		if own.time < least.time {
			least = own
		}
	}
	switch {
	case n.named < cycle.SampleNames:
		least = &n.names[n.named]
		n.named++
	case name.time <= least.time:
		return
	}
	least.text, least.time = append(least.text[:0], name.text...), name.time
}
