package stall

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// waitSeenAt returns a watch whose goroutine was found in a wait at some time.
func waitSeenAt(at bpf.Ktime) (*Watch, *entry) {
	wait := &entry{}
	return &Watch{Sampler: &Sampler{}, waker: wakerProbe{wait: wait, seenBy: at, heldSince: at}}, wait
}

func hit(kind bpf.SamplerKind, at bpf.Ktime, calls ...insn.Addr) sample {
	return sample{kind: kind, at: at, stack: memory.Stack{Calls: calls}}
}

func TestWakerCountsOnlyOnceTheWaitWasSeen(t *testing.T) {
	for wokenAt, want := range map[bpf.Ktime]bool{99: false, 199: true, 250: true, 301: false} {
		w, wait := waitSeenAt(100)
		w.wakes = []sample{hit(bpf.SamplerKindKIND_WAKE, wokenAt, 2)}
		w.takeWakes(300)
		if named := len(wait.wokenBy.Calls) > 0; named != want {
			t.Errorf("a waker at %d is named: %t", wokenAt, named)
		}
	}
}

func TestEachReleaseIsChargedTheTimeSinceTheOneBefore(t *testing.T) {
	const release, wake = bpf.SamplerKindKIND_RELEASE, bpf.SamplerKindKIND_WAKE
	w, wait := waitSeenAt(100)
	w.wakes = []sample{
		hit(release, 90, 9), // before the wait was seen
		hit(release, 110, 1), hit(release, 400, 2),
		hit(release, 450), // whose stack is not known
		hit(release, 455, 1), hit(wake, 456, 1),
		hit(release, 900, 9), // after the wait
	}
	w.takeWakes(1000)
	got := map[insn.Addr]time.Duration{}
	for _, r := range wait.releases {
		got[r.stack.Calls[0]] = r.time
	}
	if diff := cmp.Diff(map[insn.Addr]time.Duration{1: 15, 2: 290}, got); diff != "" {
		t.Error(diff)
	}
}

// A hotTarget hits the probes that catch wakers once in every microsecond for which they are in place.
type hotTarget struct {
	machine
	placed bool
	hits   uint64
}

func (h *hotTarget) Hits() (ticks, wakes uint64) { return 0, h.hits }

func (h *hotTarget) PlaceWakers(entries ...gobin.FileOffset) error {
	h.placed = len(entries) > 0
	return nil
}

func TestWatchingReleasesKeepsToItsShare(t *testing.T) {
	const share, length = 0.006, time.Minute
	target := &hotTarget{}
	now := func() bpf.Ktime { return bpf.Ktime(target.now) }
	s := &Sampler{Config: Config{
		Program: Program{Ready: 1, Release: 2}, Probes: target, Now: now, Share: share, Hit: time.Microsecond,
	}}
	for w := s.Watch(memory.Goroutine{}); target.now < length; {
		w.placeWakers(lock{start: 8, bytes: mutexBytes})
		wait := min(w.CheckCost(), 4*ms)
		target.now += wait
		if target.placed {
			target.hits += uint64(wait / time.Microsecond)
		}
	}
	if spent := s.Spent(); spent == 0 || spent > scale(length, share) {
		t.Errorf("it has cost %v of %v", spent, length)
	}
}
