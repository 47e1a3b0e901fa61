package cycle

import (
	"slices"
	"time"
)

// SampleNames is how many names a folded span keeps.
const SampleNames = 3

// Fold returns a copy of the tree in which siblings that differ only in name
// and time are one span, as are their children. Spans for which apart is true
// stay as they are. No total changes.
func Fold(s *Span, apart func(*Span) bool) *Span {
	return foldGroup([]*Span{s}, apart)
}

type foldKey struct {
	tags     Tags
	function string
	sampled  bool
	parallel bool
	ended    Ending
}

func foldGroup(group []*Span, apart func(*Span) bool) *Span {
	folded := *group[0]
	children := group[0].Children
	if len(group) > 1 {
		folded.Names, children = slices.Clone(folded.Names), slices.Clone(children)
	}
	for _, s := range group[1:] {
		folded.absorb(s)
		children = append(children, s.Children...)
	}

	var groups [][]*Span
	index := map[foldKey]int{}
	for _, c := range children {
		if len(group) == 1 && apart(c) {
			groups = append(groups, []*Span{c})
			continue
		}
		key := foldKey{c.Tags, c.Function, c.Sampled, c.Parallel, c.Ended}
		if c.Level != PluginLevel {
			key.tags.Name = ""
		}
		i, ok := index[key]
		if !ok {
			i = len(groups)
			index[key] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	folded.Children = make([]*Span, len(groups))
	for i, g := range groups {
		folded.Children[i] = foldGroup(g, apart)
	}
	return &folded
}

// absorb adds the calls of o to s, all but their children.
func (s *Span) absorb(o *Span) {
	if s.Name != o.Name || s.Name == "" {
		s.Names = s.SomeNames()
		for _, name := range o.SomeNames() {
			if len(s.Names) < SampleNames && !slices.Contains(s.Names, name) {
				s.Names = append(s.Names, name)
			}
		}
		s.Name = ""
	}
	s.Max, s.EndOffset = max(s.Longest(), o.Longest()), max(s.End(), o.End())
	s.Offset = min(s.Offset, o.Offset)
	s.Duration += o.Duration
	s.Count += o.Count
	if s.Self != nil && o.Self != nil {
		s.Self = new(*s.Self + *o.Self)
	} else {
		s.Self = nil
	}
}

// SomeNames returns the span's name or, if its calls had several, a sample.
func (s *Span) SomeNames() []string {
	if s.Name != "" {
		return []string{s.Name}
	}
	return s.Names
}

// MaxSpans is the most that a cycle's tree holds, so that a tracing back end
// takes it as one trace.
const MaxSpans = 2000

// Shrink returns the tree with at most limit spans. It folds the shortest spans
// first. If even that is not enough it leaves out the deepest, and is not whole.
func Shrink(root *Span, limit int) (_ *Span, whole bool) {
	small := root
	for long := root.Duration/time.Duration(limit) + 1; small.Size() > limit; long *= 4 {
		small = Fold(root, func(s *Span) bool { return s.Duration >= long })
		if long > root.Duration {
			return small, !prune(small, limit)
		}
	}
	return small, true
}

// prune keeps the first limit spans, level by level, and reports whether it cut any.
func prune(root *Span, limit int) (cut bool) {
	for kept, i := []*Span{root}, 0; i < len(kept); i++ {
		s := kept[i]
		if room := limit - len(kept); len(s.Children) > room {
			s.Children, s.Self, cut = s.Children[:room], nil, true
		}
		kept = append(kept, s.Children...)
	}
	return cut
}
