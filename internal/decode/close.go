package decode

import (
	"cmp"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// close ends the top frame, at its return or else for the given reason. It
// returns nil if that was the last of the draft.
func (d *draft) close(at bpf.Ktime, ended cycle.Ending) *draft {
	if d.resting() {
		d.letGo()
		return nil
	}
	f, parent := d.top(), d.parent()
	d.dismiss(len(d.frames) - 1)
	if f.pending != none {
		d.settle(f, ended == "")
	}
	var v verdict
	if ended == "" {
		v = d.judge(f)
	}
	if parent == nil {
		return d.closeFirst(f, &v, at, ended)
	}
	d.count(f, parent, &v, ended)

	switch {
	case f.hook.Shape == profile.Note:
		d.passNote(f, parent, &v, ended)
	case v.drop:
		d.release(f.mark)
	case len(d.nodes) >= maxNodes:
		d.damaged = true
		d.release(f.mark)
	case f.hook.Shape == profile.Fallback:
		parent.pending = d.newNode(f, &v, at, ended)
		parent.pendingAt, parent.pendingEnd = f.mark, d.mark()
	default:
		r := d.newNode(f, &v, at, ended)
		if d.held && len(d.frames) == 2 {
			d.lengthen(&d.nodes[r])
		}
		if !d.adopt(parent, r) {
			d.release(f.mark)
		}
	}
	d.frames = d.frames[:len(d.frames)-1]
	return d
}

// closeFirst ends the call that the draft began with.
func (d *draft) closeFirst(f *frame, v *verdict, at bpf.Ktime, ended cycle.Ending) *draft {
	var parent *frame
	if d.owner != nil {
		parent = &d.owner.frames[d.under]
	}
	d.count(f, parent, v, ended)
	switch d.root = d.newNode(f, v, at, ended); {
	case d.role == profile.Worker:
		d.handIn(!v.drop && (ended == "" || ended == cycle.Unwound))
	case d.role == profile.Async:
		d.dec.endAsync(d)
	case d.dec.holds && ended == "":
		d.hold()
		return d
	default:
		d.dec.end(d)
	}
	return nil
}

func (d *draft) newNode(f *frame, v *verdict, at bpf.Ktime, ended cycle.Ending) ref {
	r, n := d.add()
	n.hook, n.state, n.info, n.failed, n.ended = f.hook, v.state, v.info, v.failed, ended
	n.start, n.end, n.count = f.start, max(at, f.start), 1
	n.total, n.longest = n.end.Sub(n.start), n.end.Sub(n.start)
	n.children = f.children
	n.holed = ended == cycle.Lost || f.overlapped || len(d.frames) == 1 && d.lostEvents > 0
	if n.names[0] = cmp.Or(f.text(f.hook.Name), f.noteName); n.names[0] != "" {
		n.named = 1
	} else {
		n.unnamed = true
	}
	return r
}

// adopt makes a node a child of an open span. It reports whether the arena still
// needs what the node took.
func (d *draft) adopt(parent *frame, r ref) (retained bool) {
	n := &d.nodes[r]
	d.observe(n)
	if n.hook.Phase == parent.hook.Phase {
		parent.candidates++
	}
	if n.hook.Tier == cycle.TierNode || len(d.nodes) > foldAfter && n.total < standsOut {
		r, retained = d.fold(&parent.children, r)
		n = &d.nodes[r]
	} else {
		d.link(&parent.children, r)
		retained = true
	}
	if n.state != "" {
		parent.lastState = n.state
		if parent.firstState == "" && !n.failed {
			parent.firstState = n.state
		}
	}
	if n.info != "" {
		parent.lastInfo = n.info
	}
	return retained
}

// settle decides whether a frame's fallback stands.
func (d *draft) settle(f *frame, stands bool) {
	r := f.pending
	f.pending = none
	if retained := stands && d.adopt(f, r); !retained && d.mark() == f.pendingEnd {
		d.release(f.pendingAt)
	}
}

func (d *draft) observe(n *node) {
	if n.ended == "" {
		d.dec.opts.Observer.ObserveCall(n.hook.Kind, n.total, n.failed)
	}
	for i := range d.dec.opts.Matches {
		tags := cycle.Tags{Level: n.hook.Level, Phase: n.hook.Phase, Name: n.names[0], State: n.state, Info: n.info}
		d.matched = d.matched || d.dec.opts.Matches[i].Selects(&tags)
	}
}

// passNote gives a note's info to the span around it, if that span will have
// been given all such notes: the last one counts. Of names, the first does.
func (d *draft) passNote(f, parent *frame, v *verdict, ended cycle.Ending) {
	name, used := f.text(f.hook.Name), false
	if name != "" && parent.noteName == "" && parent.whole >= f.hook.Tier {
		parent.noteName, used = name, true
	}
	if v.info != "" && v.info != parent.note && parent.whole >= f.hook.Tier {
		parent.note, used = v.info, true
	}
	// If its return is its only hit, no call inside it has added to the arena.
	if !used && ended == "" && d.hits() <= f.hits+1 && len(d.nodes) == f.mark.nodes {
		d.release(f.mark)
	}
}

// An offer is how many candidates a span was given to try.
type offer struct {
	count int64
	by    *plan.Hook // nil if there was none
}
