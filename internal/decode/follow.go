package decode

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// followWithin is how long a cycle whose root has returned waits for a follower.
// One comes within microseconds, unless its goroutine has to wait for a core.
const followWithin = 250 * time.Millisecond

// heldDepth is above every call, so that none unwinds a root that is held.
const heldDepth = -1

// hold keeps the frame of a root that has returned, for its followers to go under.
func (d *draft) hold() {
	d.held, d.frames[0].depth = true, heldDepth
}

// resting reports whether the cycle is over, unless a follower comes.
func (d *draft) resting() bool { return d.held && len(d.frames) == 1 }

// lengthen extends a held cycle to the end of a follower, whose info it takes.
func (d *draft) lengthen(follower *node) {
	root := &d.nodes[d.root]
	root.end = max(root.end, follower.end)
	root.total, root.longest = root.end.Sub(root.start), root.end.Sub(root.start)
	if follower.info != "" {
		root.info, follower.info, d.pinned = follower.info, "", len(d.text)
	}
	if follower.ended == cycle.Lost || follower.ended == cycle.Disarmed {
		root.ended, root.state, root.failed = follower.ended, "", false
	}
}

// letGo ends a cycle that is resting.
func (d *draft) letGo() {
	root, f := &d.nodes[d.root], &d.frames[0]
	root.children, root.holed = f.children, root.holed || f.overlapped || d.lostEvents > 0
	d.dec.end(d)
}

// Idle ends the cycles that have waited for a follower in vain. Every record from
// before now must have been given to Record.
func (dec *Decoder) Idle(now bpf.Ktime) {
	for _, d := range slices.Backward(dec.open) {
		if d.resting() && now.Sub(d.nodes[d.root].end) > followWithin {
			d.letGo()
		}
	}
}
