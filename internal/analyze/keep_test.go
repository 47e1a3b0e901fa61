package analyze

import (
	"slices"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

type ended struct{ figures cycle.Figures }

func (e *ended) Figures() *cycle.Figures { return &e.figures }
func (e *ended) Build() *cycle.Cycle     { return &cycle.Cycle{Duration: e.figures.Duration} }

// kept offers a cycle of each length in milliseconds, one a second. The one of 7 matches.
func kept(r Rules, lengths ...int64) (kept []int64) {
	k := NewKeeper(r, 1)
	keep := func(c *cycle.Cycle) {
		if c != nil {
			kept = append(kept, c.Duration.Milliseconds())
		}
	}
	for i, ms := range lengths {
		keep(k.Offer(&ended{cycle.Figures{Duration: time.Duration(ms) * time.Millisecond, Matched: ms == 7 && len(r.Matches) > 0}}))
		keep(k.Due(time.Duration(i+1) * time.Second))
	}
	keep(k.Flush())
	return kept
}

func TestKeep(t *testing.T) {
	lengths := []int64{1, 9, 2, 7, 3, 4, 60, 5, 51, 8, 6}
	slow, match := new(55*time.Millisecond), []cycle.Match{{Name: "x"}}
	for _, c := range []struct {
		rules Rules
		want  []int64
	}{
		{Rules{}, []int64{9, 60, 51, 6}},
		{Rules{Slow: slow}, []int64{60}},
		{Rules{Matches: match}, []int64{7}},
		{Rules{Slow: slow, Matches: match}, []int64{7, 60}},
		{Rules{All: true}, lengths},
	} {
		if got := kept(c.rules, lengths...); !slices.Equal(got, c.want) {
			t.Errorf("keeping %s gave %v, want %v", &c.rules, got, c.want)
		}
	}
	if n := len(kept(Rules{Sample: 0.1}, make([]int64, 10_000)...)); n < 900 || n > 1100 {
		t.Errorf("a tenth of 10,000 cycles came to %d", n)
	}
}
