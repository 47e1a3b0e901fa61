package stall

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// A source is the frames of one address. Its depth also counts those of generated code, which are left out.
type source struct {
	frames []cycle.Frame
	depth  int
}

// size is what a source counts toward maxSourceFrames. A source with no frames takes room too.
func (s source) size() int { return 1 + len(s.frames) }

// maxSourceFrames bounds the frames that are remembered. A run of slow cycles has the same few addresses.
const maxSourceFrames = 4096

// A sourceCache remembers the sources of the latest addresses. Its bound is on frames and not
// on addresses, because one address can lie in any number of inlined calls.
type sourceCache struct {
	byAddress *simplelru.LRU[insn.Addr, source]
	size      int
}

func newSourceCache() *sourceCache {
	c := &sourceCache{}
	onEvict := func(_ insn.Addr, evicted source) { c.size -= evicted.size() }
	c.byAddress, _ = simplelru.NewLRU(maxSourceFrames, onEvict) // It fails only for a size below 1.
	return c
}

func (c *sourceCache) get(at insn.Addr) (source, bool) { return c.byAddress.Get(at) }

// add stores the source of an address that is not in the cache. The newest source always stays.
func (c *sourceCache) add(at insn.Addr, s source) {
	c.byAddress.Add(at, s)
	c.size += s.size()
	for c.size > maxSourceFrames && c.byAddress.Len() > 1 {
		c.byAddress.RemoveOldest()
	}
}
