package cycle

import (
	"cmp"
	"slices"
	"time"
)

// SampleNames is how many names a folded span keeps.
const SampleNames = 3

// Various is the state of folded calls whose states differed.
const Various = "(various)"

// Fold returns a copy of the tree in which siblings that differ only in name
// and time are one span, as are their children. Spans for which apart is true
// stay as they are. No total changes.
func Fold(s *Span, apart func(*Span) bool) *Span { return folder{apart: apart}.fold([]*Span{s}) }

// A folder merges sibling spans.
type folder struct {
	apart func(*Span) bool
	// Like siblings that take less than minor together also merge with those of another
	// state, info or plugin.
	minor time.Duration
}

// A foldKey is what spans must share to be folded together.
type foldKey struct {
	tags     Tags
	function string
	result   Result
	sampled  bool
	parallel bool
	ended    Ending
}

func foldKeyOf(s *Span) foldKey {
	l := foldKey{s.Tags, s.Function, s.Result(), s.Sampled, s.Parallel, s.Ended}
	if s.Level != PluginLevel {
		l.tags.Name = ""
	}
	return l
}

// fold merges a group of like spans into one.
func (f folder) fold(group []*Span) *Span {
	folded := *group[0]
	children := slices.Clip(group[0].Children)
	for _, s := range group[1:] {
		folded.absorb(s)
		children = append(children, s.Children...)
	}
	if len(group) > 1 {
		folded.nameAfter(group)
	}
	// Below merged spans, no child can be told to be one call's own.
	groups := f.group(children, len(group) == 1)
	folded.Children = make([]*Span, len(groups))
	for i, g := range groups {
		folded.Children[i] = f.fold(g)
	}
	return &folded
}

// group sorts siblings into those that will be merged, in the order of their first calls.
func (f folder) group(siblings []*Span, mayStandApart bool) (groups [][]*Span) {
	standsApart := func(s *Span) bool { return mayStandApart && f.apart(s) }
	times := map[foldKey]time.Duration{}
	for _, s := range siblings {
		if f.minor > 0 && !standsApart(s) {
			times[foldKeyOf(s)] += s.Duration
		}
	}
	places := map[foldKey]int{}
	for _, s := range siblings {
		if standsApart(s) {
			groups = append(groups, []*Span{s})
			continue
		}
		key := foldKeyOf(s)
		if times[key] < f.minor {
			key.tags = Tags{Level: s.Level, Phase: s.Phase}
		}
		place, known := places[key]
		if !known {
			place = len(groups)
			places[key] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], s)
	}
	return groups
}

// absorb adds the calls of o to s, but for their names and children.
func (s *Span) absorb(o *Span) {
	s.Max = max(s.Longest(), o.Longest())
	s.EndOffset = max(s.End(), o.End())
	s.Offset = min(s.Offset, o.Offset)
	s.Duration += o.Duration
	s.Overhead += o.Overhead
	s.Count += o.Count
	if s.Self != nil && o.Self != nil {
		s.Self = new(*s.Self + *o.Self)
	} else {
		s.Self = nil
	}
	if s.State != o.State {
		s.State = Various
	}
	if s.Info != o.Info {
		s.Info = ""
	}
	if s.Offered != o.Offered || !slices.Equal(s.Refusals, o.Refusals) {
		s.Offered, s.Refusals = 0, nil
	}
}

// nameAfter gives a folded span the name that its calls share, or else the names that took the most time.
func (s *Span) nameAfter(group []*Span) {
	var names []string
	times := map[string]time.Duration{}
	shared := true
	for _, member := range group {
		shared = shared && member.Name != "" && member.Name == group[0].Name
		for i, name := range member.SomeNames() {
			if _, known := times[name]; !known {
				names = append(names, name)
			}
			switch {
			case member.Name != "":
				times[name] += member.Duration
			case i == 0: // The first name of a folded span took at least as long as its longest call.
				times[name] += member.Longest()
			default:
				times[name] += 0
			}
		}
	}
	if shared {
		return
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(times[b], times[a]) })
	s.Name = ""
	s.Names = slices.Clone(names[:min(len(names), SampleNames)])
}

// SomeNames returns the span's name or, if its calls had several, those that took the most time.
func (s *Span) SomeNames() []string {
	if s.Name != "" {
		return []string{s.Name}
	}
	return s.Names
}
