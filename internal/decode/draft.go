package decode

import (
	"cmp"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// maxDepth bounds the calls that are open at once. YuniKorn has one for each
// level of queues, and six more.
const maxDepth = 256

// A draft is the calls of one goroutine that are under way: a cycle, or work for
// one. Its memory serves one after another.
type draft struct {
	dec    *Decoder
	g      uint64
	goid   GoID
	number uint64
	gap    time.Duration // negative if unknown
	detail cycle.Tier

	// role is empty for a cycle.
	role profile.Join
	// held is set once the root has returned, while followers may come.
	held bool
	// A worker's calls go under one of its owner's frames.
	owner   *draft
	under   int
	workers []*draft
	// origin is the start of the cycle of async work. A cycle's early holds such
	// work that ended before it did.
	origin bpf.Ktime
	early  []*draft

	// What the goroutine's latest record said.
	latest           bpf.Ktime
	gate             bpf.Gate
	lost, lostStarts uint32
	// retrying names the function whose entry is about to be hit again.
	retrying string

	frames []frame
	arena
	root ref
	tally

	emulated, stepped uint64
	lostEvents        uint64
	// damaged is set once something is known to be missing.
	damaged bool
	figures cycle.Figures
}

// A frame is a call that is open.
type frame struct {
	scope
	values [plan.MaxValues]value
}

// A scope is a frame but for its values, which need no clearing between calls.
type scope struct {
	hook  *plan.Hook
	depth int64
	start bpf.Ktime
	// whole is the deepest tier of which every call below this one was seen.
	whole cycle.Tier
	bound uint32 // a bit for each value that was read
	// mark is where the arena stood, and hits the draft's count, at the entry.
	mark mark
	hits uint64

	heritage
	// before holds the draft's counts at the entry.
	before struct{ trials, rejections int64 }

	children children
	// overlapped is set if some of them ran on workers.
	overlapped bool
	// pending is a fallback that stands unless a timed sibling comes next.
	pending    ref
	pendingEnd mark
	pendingAt  mark
	// What the calls below it have said.
	note, noteName        string
	firstState, lastState string
	lastInfo              string
	offer                 offer
	candidates            int64 // children of its own phase
	trials, rejections    int64
}

// A heritage is what a call takes from the one around it, unless it has its own.
type heritage struct {
	withheld int64
	// request identifies what is being tried; 0 if nothing is.
	request uint64
	// counting is set inside a call that says how many nodes were tried in it.
	counting bool
}

func (f *frame) inherit(outer *frame) {
	if f.hook.Withholds == plan.NoSlot {
		f.withheld = outer.withheld
	}
	f.request, f.counting = cmp.Or(f.request, outer.request), f.counting || outer.counting
}

func (d *draft) reset(h *bpf.ProbeHeader, role profile.Join) {
	gate := bpf.Gate(h.Gate)
	*d = draft{
		dec: d.dec, g: h.G, goid: GoID(h.Goid), role: role, gap: -1, detail: deepest(gate),
		latest: bpf.Ktime(h.Time), gate: gate, lost: h.Lost, lostStarts: h.LostStarts,
		frames: d.frames[:0], workers: d.workers[:0], early: d.early[:0], arena: d.emptied(), tally: d.cleared(),
	}
}

// deepest returns the deepest tier that is armed, given that the root is.
func deepest(g bpf.Gate) cycle.Tier { return max(g.Tiers(), 1) - 1 }

func (d *draft) hit(s *plan.Site) {
	if s.Emulated {
		d.emulated++
	} else {
		d.stepped++
	}
}

func (d *draft) hits() uint64 { return d.emulated + d.stepped }

func (d *draft) top() *frame { return &d.frames[len(d.frames)-1] }

// innermostSpan returns the last of the first n frames that is no note, or -1.
func (d *draft) innermostSpan(n int) int {
	for n--; n >= 0 && d.frames[n].hook.Shape == profile.Note; {
		n--
	}
	return n
}

// parent returns the innermost open span that is not the top frame.
func (d *draft) parent() *frame {
	if i := d.innermostSpan(len(d.frames) - 1); i >= 0 {
		return &d.frames[i]
	}
	return nil
}

func (d *draft) enter(a *plan.Action, e *event, depth int64) {
	n := len(d.frames)
	if n == maxDepth {
		d.damaged = true
		return
	}
	if n == cap(d.frames) {
		d.frames = append(d.frames, frame{})
	}
	d.frames = d.frames[:n+1]
	f := &d.frames[n]
	f.scope = scope{hook: a.Hook, depth: depth, start: bpf.Ktime(e.Time), whole: deepest(d.gate), hits: d.hits()}
	if parent := d.parent(); parent != nil && parent.pending != none && a.Hook.Shape != profile.Note {
		d.settle(parent, a.Hook.Shape != profile.Timed)
	}
	f.mark = d.mark()
	d.bind(f, a, e)
	f.withheld, _ = f.number(a.Hook.Withholds)
	f.request, f.counting = f.identifyRequest(), a.Hook.Counts
	f.before.trials, f.before.rejections = d.trials, d.rejections
	if n > 0 {
		f.inherit(&d.frames[n-1])
	}
	if count, ok := f.number(a.Hook.Offers); ok && a.Hook.Walks != "" {
		f.offer = offer{count, a.Hook}
	}
	if !a.Hook.Waits {
		d.close(f.start, "")
	}
}

// exit closes the top frame at its return. It returns nil if that was the root.
func (d *draft) exit(a *plan.Action, e *event) *draft {
	if d.bind(d.top(), a, e); len(d.frames) == 1 && a.Hook.Root {
		d.noteKey()
	}
	return d.close(bpf.Ktime(e.Time), "")
}

// unwind closes the calls that began at a depth or below it. The stack is no
// longer that deep, so a panic has passed through them.
func (d *draft) unwind(depth int64) *draft {
	keep := len(d.frames)
	for keep > 0 && d.frames[keep-1].depth >= depth {
		keep--
	}
	if keep == len(d.frames) {
		return d
	}
	if keep == 0 && d.lostEvents > 0 { // then so was, perhaps, the root's return
		return d.abandon(0, cycle.Lost)
	}
	return d.abandon(keep, cycle.Unwound)
}

// abandon closes all frames but the first keep, at the last sign of them.
func (d *draft) abandon(keep int, why cycle.Ending) *draft {
	for len(d.frames) > keep {
		if d.close(max(d.latest, d.top().start), why) == nil {
			return nil
		}
	}
	return d
}

// resync takes in the losses and the arming since the goroutine's last record.
// No entry is ever matched with an exit across either.
func (d *draft) resync(h *bpf.ProbeHeader) *draft {
	if int32(h.Lost-d.lost) > 0 && d.lose(h.Lost, h.LostStarts != d.lostStarts) == nil {
		return nil
	}
	gate, changed := bpf.Gate(h.Gate), cycle.TierCycle
	for changed < cycle.NumTiers && gate.Epoch(changed) == d.gate.Epoch(changed) {
		changed++
	}
	if changed == cycle.NumTiers {
		return d
	}
	keep := 0
	for keep < len(d.frames) && d.frames[keep].hook.Tier < changed {
		f := &d.frames[keep]
		f.whole, f.pending = min(f.whole, changed-1), f.pendingUnless(changed, &d.arena)
		keep++
	}
	if d.abandon(keep, cycle.Disarmed) == nil {
		return nil
	}
	d.gate, d.detail = gate, min(d.detail, changed-1)
	return d
}

// pendingUnless returns the frame's fallback, unless a change of that tier may
// hide the sibling that would have replaced it.
func (f *frame) pendingUnless(changed cycle.Tier, a *arena) ref {
	if f.pending != none && a.nodes[f.pending].hook.Tier >= changed {
		return none
	}
	return f.pending
}

// lose closes what a loss may have touched. The root has room of its own in the
// ring, so it stays open unless one of its records may be among the lost.
func (d *draft) lose(total uint32, root bool) *draft {
	d.lostEvents += uint64(total - d.lost)
	d.lost, d.damaged, d.retrying = total, true, ""
	d.frames[0].whole, d.frames[0].pending = cycle.TierCycle, none
	if d.dismiss(0); root || d.role != "" {
		return d.abandon(0, cycle.Lost)
	}
	return d.abandon(1, cycle.Lost)
}
