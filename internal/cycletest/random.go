package cycletest

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Random returns a valid cycle of so many spans, the same for the same seed.
func Random(seed uint64, spans int) *cycle.Cycle {
	r := rand.New(rand.NewPCG(seed, 0))
	all := []*cycle.Span{{Tags: cycle.Tags{Level: "root"}, Count: 1}}
	for i := 1; i < spans; i++ {
		s := &cycle.Span{Count: 1, Failed: r.IntN(2) == 0, Tags: cycle.Tags{
			Level: []string{"queue", "app", "request"}[r.IntN(3)], Phase: "try",
			Name: "name-" + strconv.Itoa(r.IntN(9)), State: "done",
		}}
		if s.Failed {
			s.State, s.Info = "skip", "reason "+strconv.Itoa(r.IntN(2))
		}
		parent := all[r.IntN(1+r.IntN(len(all)))]
		parent.Children = append(parent.Children, s)
		all = append(all, s)
	}
	root := all[0]
	layOut(r, root, 0)
	return &cycle.Cycle{
		TraceID: cycle.TraceID{1}, Duration: root.Duration, Complete: true, Detail: cycle.TierNode, Root: root,
	}
}

func layOut(r *rand.Rand, s *cycle.Span, at time.Duration) {
	s.Offset, s.Self = at, new(time.Duration(1)<<r.IntN(24))
	s.Duration = *s.Self
	for _, c := range s.Children {
		layOut(r, c, at+s.Duration)
		s.Duration += c.Duration
	}
}
