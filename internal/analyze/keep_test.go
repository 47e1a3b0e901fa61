package analyze

import (
	"slices"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

type ended struct {
	number  uint64
	figures cycle.Figures
}

func (e *ended) Figures() *cycle.Figures { return &e.figures }

func (e *ended) Build() *cycle.Cycle {
	return &cycle.Cycle{Number: e.number, Start: cycle.Time{Time: time.Unix(int64(e.number), 0)}, Duration: e.figures.Duration}
}

type late uint64

func (l late) Number() uint64      { return uint64(l) }
func (l late) Build() *cycle.Async { return &cycle.Async{Number: uint64(l)} }

// A shelf holds the length in milliseconds of each kept cycle. Async work is minus its cycle's start.
type shelf []int64

func (s *shelf) Cycle(c *cycle.Cycle) { *s = append(*s, c.Duration.Milliseconds()) }
func (s *shelf) Async(a *cycle.Async) { *s = append(*s, -a.Start.Unix()) }

// kept offers a cycle of each length in milliseconds, one a second. The one of 7 matches.
func kept(r Rules, lengths ...int64) (kept shelf) {
	k := NewKeeper(r, 0, &kept, 1)
	for i, ms := range lengths {
		k.Offer(&ended{uint64(i), cycle.Figures{Duration: time.Duration(ms) * time.Millisecond, Matched: ms == 7 && len(r.Matches) > 0}})
		k.Tick(time.Duration(i+1) * time.Second)
	}
	k.Flush()
	return kept
}

func TestAsyncWorkIsKeptWithItsCycle(t *testing.T) {
	var kept shelf
	k := NewKeeper(Rules{}, 2, &kept, 1)
	for number, ms := range []time.Duration{1, 9, 2, 60, 70} {
		if k.Offer(&ended{uint64(number), cycle.Figures{Duration: ms * time.Millisecond}}); number > 0 {
			k.OfferAsync(late(number - 1))
		}
		if number == 2 {
			k.Flush()
		}
	}
	if want := (shelf{9, -1, 60, -3}); !slices.Equal(kept, want) || !k.Full() {
		t.Errorf("got %v, want %v", kept, want)
	}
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
