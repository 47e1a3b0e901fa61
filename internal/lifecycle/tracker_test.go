package lifecycle

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/state"
)

// follow returns a tracker, and the waits that it has seen end.
func follow(follows plan.Follows, start time.Time) (*Tracker, *[]*cycle.Wait) {
	var ended []*cycle.Wait
	keep := func(w *cycle.Wait) {
		kept := *w
		kept.Timeline = slices.Clone(w.Timeline)
		ended = append(ended, &kept)
	}
	return NewTracker(Config{Follows: follows, Start: start, Ended: keep, BindingFailed: func(_, _ string) {}}), &ended
}

func (l *life) tell(k *Tracker) {
	for i := range l.events {
		k.Event(&l.events[i])
	}
}

func (l *life) byStage() map[cycle.Stage]time.Duration {
	sums := map[cycle.Stage]time.Duration{}
	for _, p := range l.periods {
		sums[p.stage] += p.end.Sub(p.start)
	}
	return sums
}

func TestWaitThatWasSeenWholeHasItsTrueStages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLife(t)
		k, ended := follow(followsAll, epoch.Add(-time.Second))
		l.tell(k)
		if len(*ended) != 1 {
			t.Fatalf("%d waits have ended", len(*ended))
		}
		w := (*ended)[0]
		if wrong := l.wrongIn(w, l.now); wrong != "" {
			t.Fatalf("%s:\n%s", wrong, describeSteps(w))
		}
		got := w.ByStage(map[cycle.Stage]time.Duration{})
		// That is the time between its creation, which is cut to the second, and its arrival.
		if w.Coarse {
			delete(got, cycle.StageUnseen)
		}
		if !maps.Equal(got, l.byStage()) || w.Attempts != l.stamps.Attempts || w.Node != "node-1" {
			t.Fatalf("got %v in %v attempts on %q, want %v", got, w.Attempts, w.Node, l.byStage())
		}
	})
}

// The probes are attached at any time, and later are blind for a while. Memory is read now and then.
func TestNoTimeIsGivenToAWrongStage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLife(t)
		// No such time is that of an event.
		sometime := func(what string) time.Time {
			milliseconds := rapid.Int64Range(0, l.now.Sub(epoch).Milliseconds()-1).Draw(t, what)
			return epoch.Add(time.Duration(milliseconds)*time.Millisecond + 1)
		}
		attach, blindFrom, blindUntil := sometime("attach"), sometime("blind from"), sometime("blind until")
		if rapid.Bool().Draw(t, "attached first") {
			attach = epoch.Add(-time.Second)
		}
		breaks := func(at time.Time) cycle.Breaks {
			if at.After(blindFrom) && blindUntil.After(blindFrom) {
				return cycle.Breaks{Armings: 1, Losses: 1}
			}
			return cycle.NoBreaks
		}
		readings := []time.Time{attach, sometime("reading"), sometime("reading"), sometime("reading")}
		readings = slices.DeleteFunc(readings, func(at time.Time) bool { return at.Before(attach) || at.Before(epoch) })
		slices.SortFunc(readings, time.Time.Compare)

		k, ended := follow(followsAll, attach)
		check := func(w *cycle.Wait, until time.Time) {
			if wrong := l.wrongIn(w, until); wrong != "" {
				t.Fatalf("%s. Up to %v it is shown as:\n%s", wrong, until.Sub(epoch), describeSteps(w))
			}
		}
		isBlind := func(at time.Time) bool { return at.Before(attach) || at.After(blindFrom) && at.Before(blindUntil) }
		for _, e := range l.events {
			for ; len(readings) > 0 && readings[0].Before(e.At); readings = readings[1:] {
				k.SetSnapshot(l.snapshot(readings[0]), breaks(readings[0]))
				check(k.Listing().Requests[0], readings[0])
			}
			e.Breaks = breaks(e.At)
			if !isBlind(e.At) {
				k.Event(&e)
			}
		}
		for _, w := range *ended {
			check(w, l.now)
		}
	})
}

func TestManyRetriesAreFoldedAndKeepTheirTime(t *testing.T) {
	l := newLife("pod", epoch)
	l.enterQueue(time.Second)
	for range 1000 {
		l.try(time.Millisecond, cycle.Failed)
		l.spend(cycle.StageParked, time.Second)
		l.emit(cycle.Event{Kind: cycle.Queued, Reason: "NodeAdd"})
		l.spend(cycle.StageQueued, 2*time.Millisecond)
	}
	l.try(time.Millisecond, cycle.Succeeded)
	l.bind(time.Second, cycle.Succeeded)
	k, ended := follow(followsAll, epoch)
	l.tell(k)
	w := (*ended)[0]
	got := w.ByStage(map[cycle.Stage]time.Duration{})
	if !maps.Equal(got, l.byStage()) || len(w.Timeline) > maxTrackSteps+5 || w.Attempts.N != 1001 {
		t.Errorf("got %v in %d steps and %d attempts, want %v", got, len(w.Timeline), w.Attempts.N, l.byStage())
	}
}

func TestNewRequestWithAnOldNameStartsAnew(t *testing.T) {
	k, ended := follow(followsAll, epoch)
	deleted := newLife("pod", epoch)
	deleted.enterQueue(time.Second)
	deleted.try(time.Millisecond, cycle.Failed)
	deleted.tell(k)
	l := newLife("pod", epoch.Add(time.Minute))
	l.enterQueue(time.Second)
	l.try(time.Millisecond, cycle.Succeeded)
	l.bind(time.Second, cycle.Succeeded)
	l.tell(k)
	if wrong := l.wrongIn((*ended)[0], l.now); wrong != "" {
		t.Error(wrong)
	}
}

func TestQueueIsServedByPriorityAndThenByAge(t *testing.T) {
	queued := func(name string, priority int64, age time.Duration) *state.Entry {
		stamps := cycle.Stamps{Since: epoch.Add(-age), Attempts: cycle.Counted(0)}
		return &state.Entry{Name: name, Status: cycle.StatusQueued, Priority: cycle.Counted(priority), Stamps: stamps}
	}
	k, _ := follow(followsAll, epoch)
	entries := []*state.Entry{queued("new", 0, time.Second), queued("urgent", 9, 0), queued("old", 0, time.Hour)}
	k.SetSnapshot(&state.Snapshot{Start: epoch, End: epoch, Entries: entries}, cycle.NoBreaks)
	var got []string
	for _, w := range k.Listing().Requests {
		got = append(got, fmt.Sprint(w.Name, " ", w.Place))
	}
	if want := []string{"old 2", "new 3", "urgent 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSchedulerWithoutStagesHasOnlyTheQueue(t *testing.T) {
	k, ended := follow(plan.Follows{Waits: true}, epoch)
	victims := cycle.Victims{Count: cycle.Seen(1, 0), Names: []string{"small"}}
	k.Event(&cycle.Event{Kind: cycle.Preempts, Request: "ask", At: epoch, Node: "node-1", Victims: victims})
	placed := cycle.Event{Kind: cycle.Placed, Request: "ask", At: epoch.Add(time.Minute), Node: "node-1"}
	placed.Created = epoch
	k.Event(&placed)
	w := (*ended)[0]
	got := w.ByStage(map[cycle.Stage]time.Duration{})
	if !maps.Equal(got, map[cycle.Stage]time.Duration{cycle.StageQueued: time.Minute}) || w.Attempts.Known {
		t.Errorf("got %v, with the attempts %+v", got, w.Attempts)
	}
	if w.Timeline[1].Victims == nil {
		t.Errorf("its victims are missing from %+v", w.Timeline)
	}
}

// Every second request is refused and then deleted, which no probe reports.
func TestMemoryIsFlatOverAMillionRequests(t *testing.T) {
	bound := 0
	k := NewTracker(Config{Follows: followsAll, Start: epoch, Ended: func(*cycle.Wait) { bound++ }})
	heapAfter := func(from, to int) uint64 {
		for i := from; i < to; i++ {
			l := newLife(fmt.Sprint("pod-", i), epoch.Add(time.Duration(i)*time.Millisecond))
			l.enterQueue(time.Millisecond)
			if i%2 == 0 {
				l.try(time.Millisecond, cycle.Failed)
			} else {
				l.try(time.Millisecond, cycle.Succeeded)
				l.bind(time.Millisecond, cycle.Succeeded)
			}
			l.tell(k)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	early, late := heapAfter(0, 100_000), heapAfter(100_000, 1_000_000)
	if late > early+early/10 || bound != 500_000 || len(k.tracks) > maxTracks {
		t.Errorf("the heap went from %d to %d bytes, with %d bound and %d followed", early, late, bound, len(k.tracks))
	}
}

// bindings is a tracker of a scheduler that places requests, and then binds them.
type bindings struct {
	*Tracker
	// ended has the stages of each wait that has ended, and failed counts the bindings that did.
	ended  []string
	failed int
}

func newBindings() *bindings {
	b := &bindings{}
	b.Tracker = NewTracker(Config{
		Follows: plan.Follows{Waits: true, Bindings: true}, Start: epoch,
		BindingFailed: func(_, _ string) { b.failed++ },
		Ended: func(w *cycle.Wait) {
			text := w.Node
			for _, s := range w.Timeline {
				if s.Duration != nil {
					text += fmt.Sprint(" ", s.Stage, " ", *s.Duration)
				}
			}
			b.ended = append(b.ended, text)
		},
	})
	return b
}

// call reports one that began and ended so many seconds after the request's creation.
func (b *bindings) call(kind cycle.EventKind, start, end time.Duration, result cycle.Result) {
	e := cycle.Event{Kind: kind, Request: "task", Node: "node-1", Result: result}
	e.Created, e.Start, e.At = epoch, epoch.Add(start*time.Second), epoch.Add(end*time.Second)
	b.Event(&e)
}

func TestWaitEndsWithTheBindingThatSucceeds(t *testing.T) {
	b := newBindings()
	b.call(cycle.Placed, 2, 2, cycle.Succeeded)
	b.call(cycle.BindingEnded, 2, 3, cycle.Failed)
	b.call(cycle.Placed, 10, 10, cycle.Succeeded)
	b.call(cycle.BindingEnded, 10, 14, cycle.Succeeded)
	if !slices.Equal(b.ended, []string{"node-1 queued 10s binding 4s"}) || b.failed != 1 || len(b.placements) > 0 {
		t.Errorf("%q ended, %d failed and %d are held", b.ended, b.failed, len(b.placements))
	}
}

func TestBindingMayEndBeforeThePlacementReturns(t *testing.T) {
	for result, want := range map[cycle.Result][]string{
		cycle.Succeeded: {"node-1 queued 4s binding 0s"}, cycle.Failed: nil,
	} {
		b := newBindings()
		b.call(cycle.BindingEnded, 2, 3, result)
		b.call(cycle.Placed, 1, 4, cycle.Succeeded)
		if !slices.Equal(b.ended, want) || len(b.placements) > 0 {
			t.Errorf("after the result %v, %q ended and %d are held", result, b.ended, len(b.placements))
		}
	}
}

func TestVictimThatIsPreemptedAgainCountsOnce(t *testing.T) {
	var step cycle.Step
	for _, names := range [][]string{{"a"}, {"a"}, {"a", "b"}, {"c"}} {
		addVictims(&step, &cycle.Event{Victims: cycle.Victims{Count: cycle.Seen(len(names), 0), Names: names}})
	}
	if step.Victims.Count != cycle.Seen(3, 0) || !slices.Equal(step.Victims.Names, []string{"a", "b", "c"}) {
		t.Errorf("the victims are %+v", step.Victims)
	}
}
