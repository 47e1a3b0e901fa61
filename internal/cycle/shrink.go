package cycle

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// MaxSpans is the most that a cycle's tree holds, so that a tracing back end
// takes it as one trace.
const MaxSpans = 2000

// Shrink returns the tree with at most limit spans, and with the time of every span
// that is left still whole. It folds the shortest spans first, and the pinned ones last.
// If that is not enough, the shortest spans lose their children and are marked Pruned.
func Shrink(root *Span, limit int, pinned map[*Span]bool) *Span {
	small := root
	for _, loosely := range []bool{false, true} {
		for long := root.Duration/time.Duration(limit) + 1; small.Size() > limit; long *= 4 {
			f := folder{apart: func(s *Span) bool { return s.Duration >= long || pinned[s] }}
			if loosely {
				f.minor = long
			}
			small = f.fold([]*Span{root})
			// A strict fold must not merge the long spans only because the short ones differ.
			if long > root.Duration || !loosely && long > root.Duration/50 {
				break
			}
		}
	}
	if small.Size() > limit {
		small = folder{apart: func(*Span) bool { return false }, minor: math.MaxInt64}.fold([]*Span{root})
		prune(small, limit)
	}
	return small
}

// prune keeps the children of the longest spans, all or none of each, while there is room.
func prune(root *Span, limit int) {
	room := limit - 1
	for waiting := []*Span{root}; len(waiting) > 0; {
		longest := slices.MaxFunc(waiting, func(a, b *Span) int { return cmp.Compare(a.Duration, b.Duration) })
		waiting = slices.DeleteFunc(waiting, func(s *Span) bool { return s == longest })
		if len(longest.Children) > room {
			longest.Children, longest.Self, longest.Pruned = []*Span{}, nil, true
		}
		room -= len(longest.Children)
		waiting = append(waiting, longest.Children...)
	}
}
