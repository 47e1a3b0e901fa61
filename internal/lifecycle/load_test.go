package lifecycle

import (
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/state"
)

// bindingsSince returns a look at one binding for each start.
func bindingsSince(starts ...time.Time) *BindingsLook {
	look := &BindingsLook{InFlight: cycle.Seen(len(starts), 0), SincePrevious: time.Second}
	for _, start := range starts {
		look.Open = append(look.Open, state.Binding{Request: "pod", Since: start, Cause: cycle.Permit})
	}
	return look
}

func TestIdleNeedsAnEmptyQueueAndNothingInFlight(t *testing.T) {
	now := epoch.Add(time.Second)
	empty := map[cycle.Status]int64{cycle.StatusQueued: 0}
	for name, c := range map[string]struct {
		lengths  state.Lengths
		bindings *BindingsLook
		want     cycle.Use
	}{
		"nothing waits": {state.Lengths{Requests: empty}, bindingsSince(), cycle.UseIdle},
		"one is parked": {
			state.Lengths{Requests: map[cycle.Status]int64{"parked": 1}}, bindingsSince(), cycle.UseUnplaced,
		},
		"one is binding": {state.Lengths{Requests: empty}, bindingsSince(now), cycle.UseBinding},
		"a slow binding": {state.Lengths{Requests: empty}, bindingsSince(now.Add(-time.Minute)), cycle.UseSlowBinding},
		"events wait": {
			state.Lengths{Requests: empty, Channels: []state.Channel{{Length: 1, Capacity: 9}}},
			bindingsSince(), cycle.UseEvents,
		},
		"the queue is unknown":     {state.Lengths{}, bindingsSince(), cycle.UseNoWork},
		"the bindings are unknown": {state.Lengths{Requests: empty}, nil, cycle.UseNoWork},
		"some bindings are unread": {
			state.Lengths{Requests: empty}, &BindingsLook{InFlight: cycle.Seen(0, cycle.NotReadable)}, cycle.UseNoWork,
		},
	} {
		m := NewLoadMeter(epoch, true)
		m.Add(&Look{
			Time: now, Loop: LoopLook{Use: cycle.UseNoWork}, HasRoot: true, Lengths: c.lengths, Bindings: c.bindings,
		})
		if got := m.Load().Split.Uses; !maps.Equal(got, map[cycle.Use]time.Duration{c.want: time.Second}) {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestTimeInWhichProbeWasHeldUpIsUnknown(t *testing.T) {
	m := NewLoadMeter(epoch, false)
	m.Add(&Look{Time: epoch.Add(time.Second), Loop: LoopLook{Use: cycle.UseRunning, CPUWait: 0.25}})
	m.Add(&Look{Time: epoch.Add(time.Minute), Loop: LoopLook{Use: cycle.UseRunning}})
	want := map[cycle.Use]time.Duration{
		cycle.UseRunning: 750 * time.Millisecond, cycle.UseCPUWait: 250 * time.Millisecond,
		cycle.UseUnknown: 59 * time.Second,
	}
	if got := m.Load().Split.Uses; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOverdueBindingIsReportedAtGrowingIntervals(t *testing.T) {
	m := NewLoadMeter(epoch, true)
	var ages []time.Duration
	for age := range time.Duration(40) {
		m.Add(&Look{Time: epoch.Add(age * time.Second), Bindings: bindingsSince(epoch)})
		if overdue := m.Overdue(2 * time.Second); overdue != nil {
			ages = append(ages, overdue.Age/time.Second)
		}
	}
	if want := []time.Duration{2, 4, 8, 16, 32}; !slices.Equal(ages, want) {
		t.Errorf("it is reported after %d seconds, want %d", ages, want)
	}
}

// Events come and leave between the looks, and the channel's head goes round.
func TestLagIsTheAgeOfTheOldestEventWithinOneLook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const step = 100 * time.Millisecond
		m, head := NewLoadMeter(epoch, false), int64(largeChannel-20)
		var waiting []time.Time
		for i := range time.Duration(50) {
			now := epoch.Add((i + 1) * step)
			arrivals := rapid.IntRange(0, 9).Draw(t, "in")
			waiting = append(waiting, slices.Repeat([]time.Time{now.Add(-step / 2)}, arrivals)...)
			taken := rapid.IntRange(0, min(len(waiting), 8)).Draw(t, "out")
			waiting, head = waiting[taken:], (head+int64(taken))%largeChannel
			channel := state.Channel{Name: "events", Length: int64(len(waiting)), Capacity: largeChannel, Head: head}
			m.Add(&Look{Time: now, Lengths: state.Lengths{Channels: []state.Channel{channel}}})
			var want time.Duration
			if len(waiting) > 0 {
				want = now.Sub(waiting[0]) - step/2
			}
			if got := m.Load().Channels[0].Lag; got != want {
				t.Fatalf("the lag is %v, want %v", got, want)
			}
		}
	})
}
