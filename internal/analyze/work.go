package analyze

import (
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/totals"
)

// Work is the deepest calls of one level and phase that hold most of a cycle.
type Work struct {
	// Name is set if all of the calls have the same. Info is set if most of their time has one.
	cycle.Tags
	// Owners are the names above them that they all have, the nearest first.
	Owners []string
	// OwnerSucceeded is set if any of the calls failed with that Info, and the nearest owner succeeded all the same.
	OwnerSucceeded bool
	// Share is of the cycle.
	Share float64
	Calls int64
	// Time is that of all the calls, and Longest that of one.
	Time, Longest time.Duration
}

// A spanGroup is like spans whose parents are all in one other group.
type spanGroup struct {
	spans  []*cycle.Span
	share  float64
	owners []string
	// ownerSucceeded is set if all calls of the first owner did.
	ownerSucceeded bool
	// pause is time for which the whole cycle stood still, in whichever call happened to be open.
	pause time.Duration
}

// heaviestWork follows the spans that hold most of the cycle down from the root. It returns nil if none do.
func heaviestWork(root *cycle.Span, pause time.Duration) *Work {
	group, found := spanGroup{spans: []*cycle.Span{root}, share: 1, pause: pause}.heaviestChildren()
	if !found {
		return nil
	}
	for {
		below, found := group.heaviestChildren()
		if !found {
			return group.work()
		}
		group = below
	}
}

// heaviestChildren returns the like children that hold most of the cycle. Spans seen
// through a window are only a part of their like, and do not count.
func (g spanGroup) heaviestChildren() (heaviest spanGroup, found bool) {
	var keys []cycle.Tags
	groups := map[cycle.Tags][]*cycle.Span{}
	add := func(key cycle.Tags, s *cycle.Span) {
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], s)
	}
	var children time.Duration
	for _, parent := range g.spans {
		for _, s := range parent.Children {
			if s.Sampled {
				continue
			}
			children += s.Duration
			add(cycle.Tags{Level: s.Level, Phase: s.Phase}, s)
			if s.Name != "" {
				add(cycle.Tags{Level: s.Level, Phase: s.Phase, Name: s.Name}, s)
			}
		}
	}
	// Workers overlap, so theirs is a share of what they did together.
	whole := max(totalTime(g.spans), children)
	for _, key := range keys {
		share := g.share * shareOf(totalTime(groups[key]), whole)
		enough := share > majority || share == majority && key.Name == ""
		if !enough {
			continue
		}
		kind := groups[cycle.Tags{Level: key.Level, Phase: key.Phase}]
		// One name alone, if it has enough, says more than all of its kind.
		nameLeads := key.Name != "" && leadsDespite(g.pause, totalTime(groups[key]), totalTime(kind))
		if !found || nameLeads {
			heaviest, found = g.below(groups[key], share), true
		}
	}
	return heaviest, found
}

// leadsDespite reports whether a part has most of some time, even if all of a pause fell into that part.
func leadsDespite(pause, part, whole time.Duration) bool {
	return part == whole || 2*part > whole+pause
}

// below returns a group of children of this one.
func (g spanGroup) below(spans []*cycle.Span, share float64) spanGroup {
	children := g
	children.spans, children.share = spans, share
	if name := g.name(); name != "" {
		children.owners = append([]string{name}, g.owners...)
		children.ownerSucceeded = !slices.ContainsFunc(g.spans, func(s *cycle.Span) bool {
			// A call with no state has only returned, which says nothing of its success.
			return s.Result() != cycle.Succeeded || s.State == ""
		})
	}
	return children
}

func totalTime(spans []*cycle.Span) (sum time.Duration) {
	for _, s := range spans {
		sum += s.Duration
	}
	return sum
}

// name is the one that all of the spans have, or "".
func (g spanGroup) name() string {
	for _, s := range g.spans {
		if s.Name != g.spans[0].Name {
			return ""
		}
	}
	return g.spans[0].Name
}

func (g spanGroup) work() *Work {
	first := g.spans[0]
	w := &Work{
		Tags:   cycle.Tags{Level: first.Level, Phase: first.Phase, Name: g.name(), Info: g.mainInfo()},
		Owners: g.owners, Share: g.share, Time: totalTime(g.spans),
	}
	for _, s := range g.spans {
		w.OwnerSucceeded = w.OwnerSucceeded || g.ownerSucceeded && s.Failed && s.Info == w.Info
		w.Calls += s.Count
		w.Longest = max(w.Longest, s.Longest())
	}
	return w
}

// maxInfos bounds the work of mainInfo, which compares each with each.
const maxInfos = 64

// mainInfo is the info that most of the time has, whatever its numbers. An info that says
// more stands also for those that it begins with.
func (g spanGroup) mainInfo() string {
	times, examples := map[string]time.Duration{}, map[string]string{}
	for _, s := range g.spans {
		if s.Info != "" {
			key := totals.ReasonKey(s.Info)
			times[key] += s.Duration
			examples[key] = s.Info
		}
	}
	if len(times) > maxInfos {
		return ""
	}
	best, longest := "", time.Duration(0)
	for key, info := range examples {
		var covered time.Duration
		for other, t := range times {
			if other == key || strings.HasPrefix(info, examples[other]) {
				covered += t
			}
		}
		if covered > longest || covered == longest && info < best {
			best, longest = info, covered
		}
	}
	if shareOf(longest, totalTime(g.spans)) <= majority {
		return ""
	}
	return best
}
