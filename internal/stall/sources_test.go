package stall

import (
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
)

func TestSourceCacheIsBoundedByFrames(t *testing.T) {
	for _, frames := range []int{0, 7} {
		c, s := newSourceCache(), source{frames: make([]cycle.Frame, frames)}
		for at := range insn.Addr(2 * maxSourceFrames) {
			c.add(at, s)
		}
		if got, want := c.byAddress.Len(), maxSourceFrames/s.size(); got != want {
			t.Errorf("with %d frames each, it holds %d addresses, want %d", frames, got, want)
		}
	}
}

func TestSourceCacheKeepsAnAddressInUse(t *testing.T) {
	const inUse = 0
	c, s := newSourceCache(), source{frames: make([]cycle.Frame, 7)}
	for at := range insn.Addr(maxSourceFrames) {
		c.add(at, s)
		if _, ok := c.get(inUse); !ok {
			t.Fatalf("it was evicted by address %d", at)
		}
	}
}
