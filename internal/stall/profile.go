package stall

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A Profile adds up what all watches and the survey have found.
type Profile struct {
	*Sampler
	// causes also counts the time that has no stack.
	causes   map[cycle.Cause]weight
	trees    map[cycle.Cause]*callTree
	hotspots map[cycle.Hotspot]weight
	all      weight
}

// NewProfile returns an empty profile.
func (s *Sampler) NewProfile() *Profile {
	p := &Profile{
		Sampler: s, causes: map[cycle.Cause]weight{}, trees: map[cycle.Cause]*callTree{},
		hotspots: map[cycle.Hotspot]weight{},
	}
	for _, cause := range cycle.Causes {
		p.trees[cause] = &callTree{}
	}
	return p
}

const (
	// maxHotspots bounds those that a profile remembers.
	maxHotspots = 1024
	// fewestLooks is how many it takes to say anything of the time that was not watched.
	fewestLooks = 5
	// A summary has the frames with the most time, each with at least leastFrameShare of it.
	maxSampledFrames, leastFrameShare = 300, 0.005
)

// AddWatch adds a watch that has ended. Its goroutine must have been in a cycle.
func (p *Profile) AddWatch(w *Watch) {
	length := w.cpu.total
	for _, d := range w.causes {
		length += d
	}
	for cause, d := range w.splitLength(length) {
		p.addCause(cause, weight{watched: d})
	}
	for _, e := range w.entries {
		if d := w.timeOf(e); d > 0 {
			p.addStack(e.cause, e.stack, e.worker, weight{watched: d})
		}
	}
	if w.reference == nil {
		return
	}
	for _, e := range w.reference.entries {
		if d := w.borrowedTime(e); d > 0 {
			p.addStack(e.cause, e.stack, e.worker, weight{watched: d})
		}
	}
}

func (p *Profile) addCause(cause cycle.Cause, w weight) {
	p.causes[cause] = p.causes[cause].plus(w)
	p.all = p.all.plus(w)
}

func (p *Profile) addStack(cause cycle.Cause, stack memory.Stack, onWorker bool, w weight) {
	if len(stack.Calls) == 0 {
		return
	}
	p.trees[cause].add(p.pathOf(stack, onWorker), w)
	described := p.describeStack(stack, cause, "")
	key := cycle.Hotspot{Cause: cause, Function: described.Function, RateLimited: described.RateLimited}
	if known, ok := p.hotspots[key]; ok || len(p.hotspots) < maxHotspots {
		p.hotspots[key] = known.plus(w)
	}
}

// Summarize describes some time in cycles. It returns nil if there was none.
func (p *Profile) Summarize(busy time.Duration) *cycle.Samples {
	s := &cycle.Samples{Time: max(busy, p.all.watched), Watched: p.all.watched, Causes: map[cycle.Cause]time.Duration{}}
	if s.Time <= 0 {
		return nil
	}
	var perLook time.Duration
	if p.all.looks >= fewestLooks {
		s.Looks = int(p.all.looks + 0.5)
		perLook = scale(s.Time-s.Watched, 1/p.all.looks)
	}
	rest := s.Time
	for _, cause := range cycle.Causes {
		s.Causes[cause] = min(p.causes[cause].time(perLook), rest)
		rest -= s.Causes[cause]
		p.trees[cause].makeRoom(perLook)
	}
	s.Causes[cycle.Unknown] += rest
	s.Hotspots = p.leadingHotspots(perLook)
	s.Focus = p.focusOf(p.trees[cycle.Running], perLook)
	least := scale(s.Time, leastFrameShare)
	s.Frames = p.frames(least, perLook)
	for len(s.Frames) > maxSampledFrames {
		least += least/2 + 1
		s.Frames = p.frames(least, perLook)
	}
	return s
}

// leadingHotspots returns the longest hotspots of each cause. It also forgets the shortest, to make room.
func (p *Profile) leadingHotspots(perLook time.Duration) (all []cycle.Hotspot) {
	for h, w := range p.hotspots {
		h.Time = w.time(perLook)
		if h.Time > 0 {
			all = append(all, h)
		}
	}
	slices.SortFunc(all, func(a, b cycle.Hotspot) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Function, b.Function), cmp.Compare(a.Cause, b.Cause))
	})
	if len(all) > maxHotspots/2 {
		least := all[maxHotspots/2].Time
		maps.DeleteFunc(p.hotspots, func(_ cycle.Hotspot, w weight) bool { return w.time(perLook) <= least })
	}
	return leading(all, func(h cycle.Hotspot) (cycle.Cause, time.Duration) { return h.Cause, h.Time })
}

// frames lists the calls that have more than some time.
func (p *Profile) frames(least, perLook time.Duration) (frames []cycle.SampledFrame) {
	var list func(cause cycle.Cause, c *call, depth int)
	list = func(cause cycle.Cause, c *call, depth int) {
		slices.SortStableFunc(c.callees, func(a, b *call) int { return cmp.Compare(b.time(perLook), a.time(perLook)) })
		for _, callee := range c.callees {
			if d := callee.time(perLook); d > least {
				frame := cycle.SampledFrame{Cause: cause, Depth: depth, Function: callee.function, Time: d}
				frames = append(frames, frame)
				list(cause, callee, depth+1)
			}
		}
	}
	for _, cause := range cycle.Causes {
		list(cause, &p.trees[cause].top, 0)
	}
	return frames
}
