package stall

import (
	"testing"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// Two looks, which end at 100 and 200, find a goroutine in the same wait.
func TestWakerCountsOnlyOnceTheWaitWasSeen(t *testing.T) {
	for wokenAt, want := range map[bpf.Ktime]bool{99: false, 199: true, 250: true} {
		var now bpf.Ktime
		config := Config{Program: Program{Ready: 1}, Probes: &machine{}, Now: func() bpf.Ktime { return now }}
		w := (&Sampler{Config: config}).Watch(memory.Goroutine{G: gAddress})
		w.waker.g = gAddress
		w.seen = []observation{{
			State: memory.State{Goroutine: w.subject, Status: memory.Waiting},
			cause: cycle.Lock,
			stack: memory.Stack{Calls: []insn.Addr{1}},
		}}
		for _, end := range []bpf.Ktime{100, 200} {
			now = end
			w.awaitWaker(now)
		}
		wait := w.waker.wait
		w.noteWaker(memory.Stack{Calls: []insn.Addr{2}}, true, wokenAt)
		if named := len(wait.wokenBy.Calls) > 0; named != want {
			t.Errorf("a waker at %d is named: %t", wokenAt, named)
		}
	}
}
