package decode

import (
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A worker's calls grow in a draft of their own, since they interleave with those
// of other workers. Each outermost call is then copied to the goroutine that started it.

// employ ties a worker that has just begun a call to the span that is open on its
// parent goroutine. It reports whether there is one.
func (d *draft) employ(h *bpf.ProbeHeader) bool {
	f := d.top()
	parent, _ := f.number(f.hook.Parent)
	owner := d.dec.byID[GoID(parent)]
	if owner == nil || owner == d || owner.resting() || owner.resync(h) == nil || owner.resting() {
		return false
	}
	d.owner, d.under = owner, owner.innermostSpan(len(owner.frames))
	owner.workers = append(owner.workers, d)
	f.inherit(owner.top())
	return true
}

// dismiss drops the calls of workers that have outlived their span, or whose
// returns will not be seen.
func (d *draft) dismiss(fromFrame int) {
	for _, w := range slices.Backward(d.workers) {
		if w.under >= fromFrame {
			d.dec.discard(w)
		}
	}
}

// handIn gives a worker's outermost call, which has ended, to its owner.
func (d *draft) handIn(keep bool) {
	o := d.owner
	o.takeTally(d)
	o.emulated, o.stepped, o.damaged = o.emulated+d.emulated, o.stepped+d.stepped, o.damaged || d.damaged
	if full := len(o.nodes)+len(d.nodes) >= maxNodes; keep && !full {
		parent, before := &o.frames[d.under], o.mark()
		parent.overlapped, o.latest = true, max(o.latest, d.nodes[d.root].end)
		if !o.adopt(parent, o.copyNode(d, d.root)) {
			o.release(before)
		}
	} else if keep {
		o.damaged = true
	}
	// What the owner has opened meanwhile must not free this as its own.
	for i := d.under + 1; i < len(o.frames); i++ {
		o.frames[i].mark = o.mark()
	}
	d.dec.discard(d)
}

func (d *draft) takeTally(w *draft) {
	for _, request := range w.tried {
		d.try(request)
	}
	for _, p := range w.placements {
		d.place(cycle.Placement{Scope: d.copyText(p.Scope), Request: d.copyText(p.Request), Node: d.copyText(p.Node)})
	}
	d.trials, d.rejections = d.trials+w.trials, d.rejections+w.rejections
	d.unseenTrials, d.unseenRejections = d.unseenTrials+w.unseenTrials, d.unseenRejections+w.unseenRejections
	d.uncounted, d.matched = d.uncounted || w.uncounted, d.matched || w.matched
}

func (d *draft) copyNode(from *draft, r ref) ref {
	var below children
	for c := from.nodes[r].children.first; c != none; c = from.nodes[c].next {
		if child := d.copyNode(from, c); d.nodes[child].hook.Tier == cycle.TierNode {
			d.fold(&below, child)
		} else {
			d.link(&below, child)
		}
	}
	copied, n := d.add()
	*n = from.nodes[r]
	n.children, n.next, n.nextFold, n.parallel = below, none, none, true
	n.state, n.info = d.copyText(n.state), d.copyText(n.info)
	for i := range n.named {
		n.names[i] = d.copyText(n.names[i])
	}
	return copied
}

func (d *draft) copyText(text string) string {
	if len(d.text) > maxText {
		d.damaged = true
		return cycle.Cut
	}
	start := len(d.text)
	d.text = append(d.text, text...)
	return d.textFrom(start)
}
