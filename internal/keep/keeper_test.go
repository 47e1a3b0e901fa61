package keep

import (
	"slices"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

type ended struct {
	number uint64
	stats  cycle.Stats
}

func (e *ended) Stats() *cycle.Stats { return &e.stats }

func (e *ended) Build() *cycle.Cycle {
	start := cycle.Time{Time: time.Unix(int64(e.number), 0)}
	return &cycle.Cycle{Number: e.number, Start: start, Duration: e.stats.Duration}
}

type late uint64

func (l late) Number() uint64      { return uint64(l) }
func (l late) Build() *cycle.Async { return &cycle.Async{Number: uint64(l)} }

// A recorder holds the length in milliseconds of each kept cycle. Async work is minus its cycle's start.
type recorder []int64

func (s *recorder) Cycle(c *cycle.Cycle) { *s = append(*s, c.Duration.Milliseconds()) }
func (s *recorder) Async(a *cycle.Async) { *s = append(*s, -a.Start.Unix()) }

// kept offers a cycle of each length in milliseconds, one a second. The one of 7 matches.
func kept(r cycle.Keep, lengths ...int64) (kept recorder) {
	k := NewKeeper(r, 0, &kept, 1)
	for i, ms := range lengths {
		stats := cycle.Stats{Duration: time.Duration(ms) * time.Millisecond, Matched: ms == 7 && len(r.Matches) > 0}
		k.Offer(&ended{uint64(i), stats})
		k.Tick(time.Duration(i+1) * time.Second)
	}
	k.Flush()
	return kept
}

func TestAsyncWorkIsKeptWithItsCycle(t *testing.T) {
	var kept recorder
	k := NewKeeper(cycle.Keep{}, 2, &kept, 1)
	for number, ms := range []time.Duration{1, 9, 2, 60, 70} {
		k.Offer(&ended{uint64(number), cycle.Stats{Duration: ms * time.Millisecond}})
		if number > 0 {
			k.OfferAsync(late(number - 1))
		}
		if number == 2 {
			k.Flush()
		}
	}
	if want := (recorder{9, -1, 60, -3}); !slices.Equal(kept, want) || !k.Full() {
		t.Errorf("got %v, want %v", kept, want)
	}
}

func TestKeep(t *testing.T) {
	lengths := []int64{1, 9, 2, 7, 3, 4, 60, 5, 51, 8, 6}
	slow, match := new(55*time.Millisecond), []cycle.Match{{Name: "x"}}
	for _, c := range []struct {
		rules cycle.Keep
		want  []int64
	}{
		{cycle.Keep{}, []int64{9, 60, 51, 6}},
		{cycle.Keep{Slow: slow}, []int64{60}},
		{cycle.Keep{Matches: match}, []int64{7}},
		{cycle.Keep{Slow: slow, Matches: match}, []int64{7, 60}},
		{cycle.Keep{All: true}, lengths},
	} {
		if got := kept(c.rules, lengths...); !slices.Equal(got, c.want) {
			t.Errorf("keeping %+v gave %v, want %v", c.rules, got, c.want)
		}
	}
	if n := len(kept(cycle.Keep{Sample: 0.1}, make([]int64, 10_000)...)); n < 900 || n > 1100 {
		t.Errorf("a tenth of 10,000 cycles came to %d", n)
	}
}

func TestCapCountsWhatItRefusesAndSparesTheSlowest(t *testing.T) {
	var kept recorder
	k := NewKeeper(cycle.Keep{All: true}, 0, &kept, 1)
	k.Cap(0.2)
	for number, ms := range []time.Duration{1, 2, 3, 9, 4} {
		k.Offer(&ended{uint64(number), cycle.Stats{Duration: ms * time.Millisecond}})
	}
	k.Flush()
	if want := (recorder{1, 2, 9}); !slices.Equal(kept, want) || k.Capped != 2 {
		t.Errorf("it kept %v and capped %d, want %v and 2", kept, k.Capped, want)
	}
}
