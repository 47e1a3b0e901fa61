package interpret

import (
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// maxPins bounds the spans of a cycle that stay unfolded because they were asked for by name.
const maxPins = 256

// observe tells the observer of a call that has ended, and tries the matches on it. The calls
// of async work wait for the end of that work, so that they do not mingle with those of other work.
func (t *tree) observe(n *node, parent *frame, v *callResult) {
	if t.main.task.Role == profile.Async {
		return
	}
	c := &t.in.call
	n.describe(c)
	c.Cycle, c.Walk, c.Explains = t.task.Number, v.walk, v.explains
	c.Untimed = t.task.Untimed != nil
	if parent != nil {
		c.Parent = &parent.public
	}
	if v.mayBeDropped && c.Name != "" {
		c.Name = cycle.Unreadable // It must not count as a call of its name.
	}
	t.in.options.Observer.ObserveCall(c)

	matches := t.in.options.Matches
	for i := range matches {
		tags := cycle.Tags{Level: n.hook.Level, Phase: n.hook.Phase, Name: n.name(), State: n.state, Info: n.info}
		if !matches[i].Selects(&tags) {
			continue
		}
		t.main.matched = true
		// Plugins fold under their own names anyway.
		if matches[i].Name != "" && n.hook.Level != cycle.PluginLevel && t.main.pins < maxPins {
			n.pinned = true
			t.main.pins++
		}
	}
}

func (n *node) describe(c *cycle.Call) {
	*c = cycle.Call{}
	c.Kind, c.State, c.Info, c.Result = n.hook.Kind, n.state, n.info, n.result
	c.Duration, c.Overhead, c.Count, c.Parallel = n.total, n.overhead, n.count, n.parallel
	if n.named == 1 && !n.unnamed {
		c.Name = n.name()
	} else if n.named > 0 {
		c.Name = cycle.Unreadable // Folding has lost its calls' names.
	}
}

// observeAsync tells the observer of the calls of async work, the innermost first.
func (t *tree) observeAsync(n *node, parent *cycle.Call) {
	var c cycle.Call
	n.describe(&c)
	c.Async, c.Cycle, c.Parent = true, t.task.Number, parent
	for child := n.children.first; child != nil; child = child.next {
		t.observeAsync(child, &c)
	}
	if parent == nil && t.isComplete() {
		c.Traced = t.task.Detail
	}
	t.in.options.Observer.ObserveCall(&c)
}
