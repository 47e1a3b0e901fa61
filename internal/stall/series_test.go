package stall

import (
	"math"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

func TestSeriesHasFewClocksAndAllItsStacks(t *testing.T) {
	const cycles, length = 200, 60 * ms
	m := &machine{script: always(onThread(onCPU)), tick: 4 * ms, perfAllowed: true}
	m.start(t)
	m.sampler.Share = 0.006
	profile := m.sampler.NewProfile()
	var latestFocus string
	var series Series
	clocked := 0
	for i := range cycles {
		w := m.sampler.Watch(memory.Goroutine{G: gAddress, ID: goID})
		series.Add(w)
		m.watch(t, w, length, 10*ms)
		profile.AddWatch(w)
		d := w.Diagnose(length)
		switch {
		case len(d.Stacks) > 0:
			clocked++
			latestFocus = d.Focus.Function
			if d.EarlierFocus != "" {
				t.Errorf("cycle %d has stacks of its own, and the earlier focus %s", i, d.EarlierFocus)
			}
		case i < firstClocked:
			t.Errorf("cycle %d has no stack", i)
		case d.EarlierFocus != latestFocus:
			t.Errorf("cycle %d has the earlier focus %q, want %q", i, d.EarlierFocus, latestFocus)
		}
		if d.Causes[cycle.Running] < length*2/3 {
			t.Errorf("cycle %d has the causes %v", i, d.Causes)
		}
	}
	if clocked <= firstClocked || clocked > cycles/3 {
		t.Errorf("%d of %d cycles had a clock", clocked, cycles)
	}
	s := profile.Summarize(0)
	if share := float64(s.Hotspots[0].Time) / float64(s.Causes[cycle.Running]); math.Abs(share-1) > 0.05 {
		t.Errorf("the only function has %.2f of the running time", share)
	}
}
