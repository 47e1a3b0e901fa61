package analyze_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/analyze"
	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

func queued(n, place int, priority *int64) *cycle.Wait {
	name := fmt.Sprint("default/pod-", n)
	return &cycle.Wait{Name: name, Status: cycle.StatusQueued, Place: place, Priority: priority}
}

func runWithoutCycles() sim.Run { return sim.Run{Header: sim.PodHeader(cycle.Keep{})} }

// aheadByScan is the plain definition of what is ahead of a request.
func aheadByScan(w *cycle.Wait, l *cycle.Listing) *analyze.Ahead {
	if w.Place == 0 {
		return &analyze.Ahead{}
	}
	a := &analyze.Ahead{Requests: cycle.Counted(int64(w.Place - 1))}
	a.Next = make([]string, min(w.Place-1, 3, len(l.Requests)))
	for _, r := range l.Requests {
		if r.Place == 0 || r.Place >= w.Place {
			continue
		}
		if r.Place <= len(a.Next) {
			a.Next[r.Place-1] = r.Title()
		}
		if r.Priority != nil && w.Priority != nil && *r.Priority > *w.Priority {
			a.Higher++
		}
	}
	return a
}

// randomQueue has places that repeat or are missing, and priorities that are missing or out of order.
func randomQueue(random *rand.Rand) *cycle.Listing {
	l := &cycle.Listing{}
	size := 1 + random.IntN(40)
	for n := range size {
		w := queued(n, random.IntN(size+3), nil)
		if random.IntN(5) > 0 {
			w.Priority = new(random.Int64N(7) - 3)
		}
		l.Requests = append(l.Requests, w)
	}
	return l
}

func TestDirectorySaysWhatIsAheadOfEachRequest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	assessment := assess(runWithoutCycles())
	for range 200 {
		listing := randomQueue(random)
		want := map[string]*analyze.Ahead{}
		for _, w := range listing.Requests {
			want[w.Name] = aheadByScan(w, listing)
		}
		var directory analyze.Directory
		directory.Listing(listing)
		got := map[string]*analyze.Ahead{}
		_, answers := directory.Answers(assessment)
		for answer := range answers {
			got[answer.Name] = answer.Ahead
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("what is ahead differs (-want +got):\n%s", diff)
		}
	}
}

func TestNegativePlaceInARecordingCountsAsUnknown(t *testing.T) {
	why := sim.Play(analyze.NewWhy("pod-0"), runWithoutCycles())
	if err := why.Listing(&cycle.Listing{Requests: []*cycle.Wait{queued(0, -1, nil)}}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&analyze.Ahead{}, why.Answer().Ahead); diff != "" {
		t.Errorf("what is ahead differs (-want +got):\n%s", diff)
	}
}

func BenchmarkAnswersForQueuedRequests(b *testing.B) {
	for _, size := range []int{2_000, 20_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			listing := &cycle.Listing{}
			for n := range size {
				listing.Requests = append(listing.Requests, queued(n, n+1, new(int64(-n/10))))
			}
			var directory analyze.Directory
			directory.Listing(listing)
			assessment := assess(runWithoutCycles())
			for b.Loop() {
				_, answers := directory.Answers(assessment)
				for answer := range answers {
					if answer.Ahead == nil {
						b.Fatalf("nothing is ahead of %s", answer.Name)
					}
				}
			}
		})
	}
}
