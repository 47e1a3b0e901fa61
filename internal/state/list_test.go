package state

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

func list(t testing.TB, r *Reader, wanted string) *Snapshot {
	t.Helper()
	s, err := r.List(wanted)
	must(t, err)
	return s
}

// The sizes cover a single group, a map of buckets in the middle of growing, and several tables.
func TestEveryEntryIsListedOnce(t *testing.T) {
	eachToolchain(t, func(t *testing.T, y *toy) {
		y.do("run")
		r := y.reader(y.memory)
		for _, size := range []int{0, 1, 8, 9, 53, 54, 105, 106, 833, 840, 897, 1665, 1700, 5000} {
			y.do(fmt.Sprint("park ", size))
			s, names := list(t, r, ""), map[string]bool{}
			for _, e := range s.Entries {
				if wrong := wrongIn(e); wrong != "" {
					t.Fatal(wrong)
				}
				names[e.Name] = true
			}
			lengths, err := r.Lengths()
			must(t, err)
			counted := lengths.Requests[cycle.StatusParked]
			if len(s.Entries) != size || len(names) != size || counted != int64(size) || s.Dropped != 0 || s.Gaps != 0 {
				t.Fatalf("of %d jobs, %d are listed under %d names and %d counted; %d dropped, gaps %v",
					size, len(s.Entries), len(names), counted, s.Dropped, s.Gaps.Names())
			}
		}
	})
}

func TestOpenCallsAreReadOnlyThroughLivePointers(t *testing.T) {
	eachToolchain(t, func(t *testing.T, y *toy) {
		y.do("run", "permit 1", "bind 2", "forget 3", "queue 4")
		r := y.reader(y.memory)
		s, got := list(t, r, ""), map[string]string{}
		for _, e := range s.Entries {
			got[e.Name] = strings.TrimSpace(string(e.Status) + " " + string(e.Cause))
		}
		want := map[string]string{"job-1": "binding permit", "job-2": "binding other", "job-4": "queued"}
		if !maps.Equal(got, want) || s.Dropped != 1 {
			t.Errorf("got %v with %d dropped, want %v with the dead argument dropped", got, s.Dropped, want)
		}
		open, count := r.Bindings()
		if count != cycle.Seen(2, 0) || len(open) != 2 || open[0].Request != "job-1" || open[0].Cause != cycle.Permit {
			t.Errorf("the bindings are %+v, counted as %+v", open, count)
		}
	})
}

func TestNamedMapTypeHasItsName(t *testing.T) {
	eachToolchain(t, func(t *testing.T, y *toy) {
		_, _, err := y.file.NamedType("main.Set")
		must(t, err)
	})
}

func TestChannelShowsItsLengthAndItsHead(t *testing.T) {
	eachToolchain(t, func(t *testing.T, y *toy) {
		y.do("run", "send 1", "send 2", "send 3", "receive")
		lengths, err := y.reader(y.memory).Lengths()
		must(t, err)
		if want := []Channel{{Name: "events", Length: 2, Capacity: 8, Head: 1}}; !slices.Equal(lengths.Channels, want) {
			t.Errorf("got %+v, want %+v", lengths.Channels, want)
		}
	})
}

func TestRootCountsOnlyWhileItsCallIsOpen(t *testing.T) {
	y := startToy(t, "")
	r := y.reader(y.memory)
	for _, step := range []struct {
		command string
		want    error
	}{{"park 1", ErrNoRoot}, {"run", nil}, {"stop", ErrNoRoot}} {
		y.do(step.command, "nothing")
		if _, err := r.List(""); !errors.Is(err, step.want) {
			t.Errorf("after %s: %v, want %v", step.command, err, step.want)
		}
	}
}

func TestBoundRequestsAreReadOnlyByName(t *testing.T) {
	y := startToy(t, "")
	y.do("run", "park 1", "finish 771", "finish 772")
	r := y.reader(y.memory)
	for wanted, want := range map[string]string{
		"":         "[job-1] like []",
		"job-1":    "[job-1] like []",
		"job-771":  "[job-1 job-771] like []",
		"blue":     "[job-1 job-771 job-772] like []",
		"job-7":    "[job-1] like [title of job-771 title of job-772]",
		"stranger": "[job-1] like []",
	} {
		s := list(t, r, wanted)
		var names []string
		for _, e := range s.Entries {
			names = append(names, e.Name)
		}
		slices.Sort(names)
		slices.Sort(s.Similar)
		if got := fmt.Sprint(names, " like ", s.Similar); got != want || s.Searched != wanted {
			t.Errorf("a search for %q gives %s as one for %q, want %s", wanted, got, s.Searched, want)
		}
	}
}

// A slowMemory pauses now and then, as a reader does that has lost its CPU.
type slowMemory struct {
	io.ReaderAt
	reads int
}

func (m *slowMemory) ReadAt(b []byte, at int64) (int, error) {
	m.reads++
	if m.reads%50 == 0 {
		time.Sleep(time.Millisecond)
	}
	return m.ReaderAt.ReadAt(b, at)
}

// The toy collects its garbage all the time, and puts secrets where its jobs were.
func TestNoWrongEntryUnderChurn(t *testing.T) {
	y := startToy(t, "")
	y.do("run", "park 1000", "churn")
	r := y.reader(&slowMemory{ReaderAt: y.memory})
	listed, dropped := 0, 0
	for range 60 {
		s := list(t, r, "")
		for _, e := range s.Entries {
			if wrong := wrongIn(e); wrong != "" {
				t.Fatal(wrong)
			}
		}
		listed, dropped = listed+len(s.Entries), dropped+s.Dropped
	}
	t.Logf("%d entries were listed, and %d dropped", listed, dropped)
	if listed == 0 || dropped == 0 {
		t.Errorf("%d entries were listed and %d dropped, so the test shows nothing", listed, dropped)
	}
}

func TestHoldsAreCountedByOwnerWhileSomethingWaits(t *testing.T) {
	y := startToy(t, "")
	y.do("run", "finish 10", "finish 11", "finish 20")
	r := y.reader(y.memory)
	if s := list(t, r, ""); s.Holds != nil {
		t.Errorf("nothing waits, and the holds are %+v", s.Holds)
	}
	y.do("park 1")
	s := list(t, r, "")
	want := []cycle.Hold{{
		What: "gates", Explains: "no room", Count: cycle.Seen(2, 0),
		Owners: []cycle.HoldOwner{{Names: []string{"blue"}, Count: 2}},
	}}
	if len(s.Entries) != 1 || !reflect.DeepEqual(s.Holds, want) {
		t.Errorf("%d requests wait, and the holds are %+v", len(s.Entries), s.Holds)
	}
}

func TestHeapAndCollectorAgreeWithTheRuntimesMetrics(t *testing.T) {
	eachToolchain(t, func(t *testing.T, y *toy) {
		process := memory.NewProcess(y.memory, y.entry, y.file, y.runtime)
		y.do("park 5000")
		for _, want := range []memory.Pacer{{Percent: 100}, {Percent: 37, Limit: 1 << 30}, {Percent: -1}} {
			y.do(fmt.Sprint("gogc ", want.Percent), fmt.Sprint("limit ", cmp.Or(want.Limit, math.MaxInt64)), "collect")
			var all, idle, program float64
			_, err := fmt.Sscan(y.answers.Text(), &want.Live, &all, &idle, &program)
			must(t, err)
			if got, _ := process.Pacer(); got != want {
				t.Errorf("the pacer is %+v, want %+v", got, want)
			}
			times, _ := process.CPUTimes()
			if math.Abs(times.Collector.Seconds()-(all-idle))+math.Abs(times.Program.Seconds()-program) > 1e-6 {
				t.Errorf("the times are %+v, want %g and %g s", times, all-idle, program)
			}
		}
	})
}
