package stall

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A weight is what has been seen of something: some time under a watch, and some looks of a survey.
type weight struct {
	watched time.Duration
	looks   float64
}

func (w weight) plus(other weight) weight {
	return weight{w.watched + other.watched, w.looks + other.looks}
}

// time is the whole, if each look stands for so much.
func (w weight) time(perLook time.Duration) time.Duration { return w.watched + scale(perLook, w.looks) }

// A callTree adds up stacks by the names of their functions.
type callTree struct {
	top   call
	calls int
}

// A call is a function at the end of one chain of calls. Its weight includes its callees'.
type call struct {
	function string
	weight
	callees []*call
}

// maxCalls bounds a tree. The rest of a stack that finds no room counts for its caller.
const maxCalls = 4096

// add takes a stack's functions, the outermost first.
func (t *callTree) add(path []string, w weight) {
	at := &t.top
	at.weight = at.plus(w)
	for _, function := range path {
		i := slices.IndexFunc(at.callees, func(c *call) bool { return c.function == function })
		if i < 0 && t.calls == maxCalls {
			return
		}
		if i < 0 {
			i = len(at.callees)
			at.callees = append(at.callees, &call{function: function})
			t.calls++
		}
		at = at.callees[i]
		at.weight = at.plus(w)
	}
}

// makeRoom drops the calls that have next to none of the time, if the tree is half full.
func (t *callTree) makeRoom(perLook time.Duration) {
	const leastShare = 0.002
	if t.calls >= maxCalls/2 {
		t.calls = t.top.prune(scale(t.top.time(perLook), leastShare), perLook)
	}
}

// prune returns how many calls are left below this one.
func (c *call) prune(least, perLook time.Duration) (left int) {
	c.callees = slices.DeleteFunc(c.callees, func(callee *call) bool { return callee.time(perLook) < least })
	for _, callee := range c.callees {
		left += 1 + callee.prune(least, perLook)
	}
	return left
}

// workersFrame stands for the cycle's goroutine, above the stacks of its workers.
const workersFrame = "(workers)"

// pathOf returns the functions of a stack, from the one that makes the cycle to the innermost.
func (s *Sampler) pathOf(stack memory.Stack, onWorker bool) (path []string) {
	for _, f := range s.trace(stack, cycle.Running).Frames {
		if !isCallWrapper(f.Function) {
			path = append(path, f.Function)
		}
	}
	path, _, _ = s.split(path)
	if onWorker {
		path = append(path, workersFrame)
	}
	slices.Reverse(path)
	return path
}

// An inclusiveTime is the time of all the stacks that pass through one function.
type inclusiveTime struct {
	time time.Duration
	// depths sums their depths there, each times its time.
	depths float64
}

func (r inclusiveTime) depth() float64 { return r.depths / float64(r.time) }

// focusOf returns the deepest of the scheduler's own functions that most of a tree's time passes through.
func (s *Sampler) focusOf(t *callTree, perLook time.Duration) *cycle.Focus {
	inclusive := map[string]inclusiveTime{}
	var visit func(c *call, path []string)
	visit = func(c *call, path []string) {
		// A function that calls itself counts once.
		if s.isOwn(c.function) && !slices.Contains(path, c.function) && !slices.Contains(s.Cycle, c.function) {
			r, d := inclusive[c.function], c.time(perLook)
			inclusive[c.function] = inclusiveTime{r.time + d, r.depths + float64(d)*float64(len(path))}
		}
		for _, callee := range c.callees {
			visit(callee, append(path, c.function))
		}
	}
	visit(&t.top, nil)

	// A function that nearly all stacks share is more to blame than a deeper one that only just has most of them.
	// A plugin's function is preferred to a shared helper below it, since an operator can act on a plugin.
	ofPlugins := maps.Clone(inclusive)
	maps.DeleteFunc(ofPlugins, func(function string, _ inclusiveTime) bool { return !isOfPlugin(function) })
	for _, share := range []float64{0.8, 0.5} {
		least := scale(t.top.time(perLook), share)
		if function := cmp.Or(deepest(ofPlugins, least), deepest(inclusive, least)); function != "" {
			focus := &cycle.Focus{FunctionTime: cycle.FunctionTime{Function: function, Time: inclusive[function].time}}
			focus.Callees = s.calleesOf(&t.top, focus, perLook)
			return focus
		}
	}
	return nil
}

// isOfPlugin goes by the custom of keeping each plugin in a package below one called plugins.
func isOfPlugin(function string) bool { return strings.Contains(function, "/plugins/") }

// deepest returns "" if no function has more than some time.
func deepest(inclusive map[string]inclusiveTime, least time.Duration) (best string) {
	for function, r := range inclusive {
		if r.time <= least {
			continue
		}
		if best == "" || cmp.Or(cmp.Compare(r.depth(), inclusive[best].depth()), cmp.Compare(best, function)) > 0 {
			best = function
		}
	}
	return best
}

// calleesOf returns the scheduler's functions next below a focus that have a notable part of its time.
func (s *Sampler) calleesOf(top *call, focus *cycle.Focus, perLook time.Duration) (callees []cycle.FunctionTime) {
	const notable = 0.25
	times := map[string]time.Duration{}
	var visit func(c *call, isBelow bool)
	visit = func(c *call, isBelow bool) {
		if isBelow && c.function != focus.Function && s.isOwn(c.function) {
			times[c.function] += c.time(perLook)
			return
		}
		for _, callee := range c.callees {
			visit(callee, isBelow || c.function == focus.Function)
		}
	}
	visit(top, false)
	for function, d := range times {
		if d > scale(focus.Time, notable) {
			callees = append(callees, cycle.FunctionTime{Function: function, Time: d})
		}
	}
	slices.SortFunc(callees, func(a, b cycle.FunctionTime) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Function, b.Function))
	})
	return callees
}
