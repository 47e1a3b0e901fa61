package interpret

import (
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A tree is the spans of one decode.Task. It has a frame for each call that is open, and
// turns each into a node when it ends. A worker's first node goes into its owner's tree.
type tree struct {
	in   *Interpreter
	task *decode.Task
	// frames has one for each of the task's calls.
	frames []*frame
	// main is the tree of the cycle or the async work: itself, unless it is a worker's.
	main *tree

	// The rest is used only in a main tree.
	root *node
	cycleCounters
	// spans counts those that were not folded as they arrived, and pins those that were pinned.
	spans, pins int
	matched     bool
	// cut is set if spans were left out at a limit.
	cut   bool
	walks cycleWalks
	stats cycle.Stats
}

// Enter implements decode.Sink.
func (t *tree) Enter() {
	depth := len(t.frames)
	var outer, parent *frame
	if depth > 0 {
		outer = t.frames[depth-1]
		parent = outer
		if outer.Hook.Shape == profile.Note {
			parent = outer.parent
		}
	} else {
		outer, parent = t.begin()
	}
	call := t.task.Top()
	hook := call.Hook
	if depth > 0 && parent.hasFallback && hook.Shape != profile.Note {
		isFollower := t.task.Returned && depth == 1
		t.settleFallback(parent, hook.Shape != profile.Timed || isFollower)
	}

	f := t.push()
	f.frameFacts = frameFacts{}
	f.Call = call
	f.parent = parent
	f.before = t.main.seenTrials
	f.counting = hook.Counts
	f.noteName, f.reasons = f.noteName[:0], f.reasons[:0]
	f.withheld, _ = call.Number(hook.Withholds)
	if hook.Tries != plan.NoSlot {
		f.request = identifyRequest(call)
	}
	if outer != nil {
		f.inherit(outer, t.in.requestLevel)
	}
	if hook.Walks != "" && hook.Offers != plan.NoSlot {
		f.offer = offerOf(call)
	}
	f.public.Kind = hook.Kind
	f.public.Name = call.Text(hook.Name)
	f.public.Parent = nil
	if parent != nil {
		f.public.Parent = &parent.public
	}
	if hook.Root && hook.Request != nil {
		t.beginAttempt(call)
	}
}

// begin readies the tree for a task. For a worker it returns the innermost frame and the span of its owner.
func (t *tree) begin() (outer, parent *frame) {
	if t.task.Role != profile.Worker {
		t.main = t
		t.root = nil
		t.walks = cycleWalks{}
		t.spans, t.pins = 0, 0
		t.matched, t.cut = false, false
		t.resetCounters()
		return nil, nil
	}
	owner := treeOf(t.task.Owner)
	t.main = owner.main
	return owner.frames[len(owner.frames)-1], owner.frames[t.task.Under]
}

// treeOf returns the tree of a task. Every sink of this package's decoder is one.
func treeOf(task *decode.Task) *tree { return task.Sink.(*tree) }

func (t *tree) push() *frame {
	n := len(t.frames)
	if n == cap(t.frames) {
		t.frames = append(t.frames, nil)
	}
	t.frames = t.frames[:n+1]
	if t.frames[n] == nil {
		t.frames[n] = &frame{}
	}
	return t.frames[n]
}

// Exit implements decode.Sink.
func (t *tree) Exit() {
	last := len(t.frames) - 1
	f := t.frames[last]
	if f.hasFallback {
		t.settleFallback(f, f.Ended == "")
	}
	var v callResult
	v.result = cycle.NoReturn
	if f.Ended == "" {
		t.evaluate(f, &v)
	}
	t.count(f, &v)
	if f.Hook.Request != nil {
		t.endRequestCall(f, &v)
	}
	switch {
	case f.Hook.Shape == profile.Note:
		f.passNote(&v)
		t.in.nodes.putAll(f.children)
	case v.drop && f.parent != nil:
		t.in.nodes.putAll(f.children)
	case f.parent == nil:
		t.root = t.newNode(f, &v)
		t.observe(t.root, nil, &v)
	case f.Hook.Shape == profile.Fallback && last > 0:
		t.holdFallback(f, &v)
	default:
		if t.task.Returned && last == 1 && v.info != "" {
			f.parent.followerInfo = v.info
			v.info, v.explains = "", false
		}
		f.parent.overlapped = f.parent.overlapped || last == 0
		f.parent.explained = f.parent.explained || f.explained
		t.addChild(f.parent, t.newNode(f, &v), &v)
	}
	t.frames = t.frames[:last]
}

func (t *tree) newNode(f *frame, v *callResult) *node {
	n := t.in.nodes.get(f.name(), &v.outcome, f.Duration())
	n.hook = f.Hook
	n.start, n.end, n.ended = f.Start, f.End, f.Ended
	n.overhead = f.Overhead
	n.children, n.pinned = f.children, f.pinned
	n.parallel = t.main != t
	n.noSelfTime = f.Ended == cycle.Lost || f.overlapped || f.parent == nil && t.task.LostEvents > 0
	if v.walk != nil {
		n.offered, n.refusals = v.walk.Offered.N, append(n.refusals, v.walk.Refusals...)
	}
	return n
}

// addChild makes a node a child of an open span.
func (t *tree) addChild(parent *frame, n *node, v *callResult) {
	t.observe(n, parent, v)
	parent.explained = parent.explained || v.explains
	parent.pinned = parent.pinned || n.pinned
	if n.hook.Joins != profile.Follower || parent.parent != nil || !t.task.Returned {
		parent.takeTags(n)
	}
	main, pool := t.main, &t.in.nodes
	folds := n.hook.Tier == cycle.TierNode || main.spans > foldAfter && n.total < minUnfoldedLength
	if folds && !n.pinned || pool.isFull() {
		whole := pool.fold(&parent.children, n)
		main.cut = main.cut || !whole
		return
	}
	parent.children.link(n)
	main.spans++
}

// takeTags remembers what a span may inherit from a child.
func (f *frame) takeTags(child *node) {
	if child.hook.Phase == f.Hook.Phase {
		f.candidates++
	}
	state := child.state
	if child.result == cycle.ResultUnknown {
		state = cycle.Unreadable
	}
	if state != "" {
		f.lastState = state
	}
	if f.firstState == "" && child.result != cycle.Failed {
		f.firstState = state
	}
	if child.info != "" {
		f.lastInfo = child.info
	}
}

// holdFallback leaves a fallback that has ended with its parent, until settleFallback decides on it.
func (t *tree) holdFallback(f *frame, v *callResult) {
	pending := &f.parent.fallback
	pending.hook = f.Hook
	pending.outcome = v.outcome
	pending.at = f.Start
	pending.name = append(pending.name[:0], f.name()...)
	pending.breaks = t.task.Breaks[f.Hook.Tier]
	f.parent.hasFallback = true
}

// settleFallback decides whether a frame's fallback stands. It never does if the sibling that
// would replace it may have gone unseen, after a break or because this binary cannot give it.
func (t *tree) settleFallback(f *frame, stands bool) {
	f.hasFallback = false
	mark, hook := &f.fallback, f.fallback.hook
	if !stands || mark.breaks != t.task.Breaks[hook.Tier] {
		return
	}
	v := callResult{outcome: mark.outcome}
	isUncertain := t.in.plan.Kinds[hook.Kind].Partial
	if isUncertain {
		v = callResult{outcome: outcome{result: cycle.ResultUnknown}, mayBeDropped: true}
	}
	if hook.Trial {
		t.main.countTrial(f, f.counting, &v)
	}
	if isUncertain {
		return
	}
	v.explains = v.result == cycle.Failed && v.info != "" && hook.Tier < cycle.TierNode
	n := t.in.nodes.get(stringView(mark.name), &mark.outcome, 0)
	n.hook = hook
	n.start, n.end = mark.at, mark.at
	n.parallel = t.main != t
	t.addChild(f, n, &v)
}

// passNote gives a note's info to the span around it, if that span will have been given
// all such notes. Of infos the last one counts, and of names the first.
func (f *frame) passNote(v *callResult) {
	parent := f.parent
	if parent.Traced < f.Hook.Tier {
		return
	}
	if len(parent.noteName) == 0 {
		parent.noteName = append(parent.noteName, f.Text(f.Hook.Name)...)
	}
	if v.info != "" {
		parent.note = v.info
	}
}

// End implements decode.Sink.
func (t *tree) End(counts bool) {
	pool := &t.in.nodes
	for _, f := range t.frames { // These are left if the task was dropped.
		pool.putAll(f.children)
	}
	t.frames = t.frames[:0]
	if t.main != t {
		return
	}
	isCycle := t.task.Role == ""
	switch {
	case isCycle && counts:
		t.endCycle()
	case isCycle:
		t.in.options.Observer.ObserveDrop(t.task.Number)
	case counts:
		t.observeAsync(t.root, nil)
		t.in.options.EndedAsync((*asyncWork)(t))
	}
	if t.root != nil {
		pool.put(t.root)
		t.root = nil
	}
}

func (t *tree) endCycle() {
	t.computeStats()
	t.in.wanted.endCycle(&t.stats, &t.walks, t.root.end)
	t.in.options.Observer.ObserveCycle(&t.stats)
	t.in.options.Ended(t)
}

// isComplete reports whether the tree has every call that its detail allows.
func (t *tree) isComplete() bool {
	return !t.task.Incomplete && !t.cut && (t.root.ended == "" || t.root.ended == cycle.Unwound)
}
