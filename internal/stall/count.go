package stall

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// CountGoroutines counts the goroutines by the functions that started them. It returns nil if none can be read.
func (s *Sampler) CountGoroutines(deadline time.Time) *cycle.Goroutines {
	const maxCreators, namedCreators = 4096, 5
	counts := map[string]int{}
	total := 0
	whole := s.Scan(deadline, func(g *memory.State) bool {
		total++
		creator := s.Creator(g).Name
		hasRoom := counts[creator] > 0 || len(counts) < maxCreators
		if creator != "" && hasRoom {
			counts[creator]++
		}
		return true
	})
	if total == 0 {
		return nil
	}
	var creators []cycle.Creator
	for function, count := range counts {
		creators = append(creators, cycle.Creator{Function: boundedText(function), Count: count})
	}
	slices.SortFunc(creators, func(a, b cycle.Creator) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Function, b.Function))
	})
	return &cycle.Goroutines{
		Count:    cycle.Seen(total, cycle.Folded.If(!whole)),
		Creators: slices.Clone(creators[:min(len(creators), namedCreators)]),
	}
}
