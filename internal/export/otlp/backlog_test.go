package otlp

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestBacklogKeepsItsBoundAndOrphansNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, cycles := newBacklog(20_000), 0
		taken, dropped := map[cycle.TraceID]bool{}, map[cycle.TraceID]bool{}
		note := func(items []*item, in map[cycle.TraceID]bool) {
			for _, p := range items {
				if p.kind == wholeCycle {
					in[p.id] = true
				} else if !taken[p.id] {
					t.Fatal("async work goes without its cycle")
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"cycle": func(t *rapid.T) {
				cycles++
				lost := b.add(nil, numbered(cycles).TraceID, wholeCycle, tree{root: numbered(cycles).Root})
				for _, waiting := range b.waiting {
					if len(lost) > 0 && lost[len(lost)-1].priority > waiting.priority {
						t.Fatal("a slower cycle was dropped before a quicker one")
					}
				}
				note(lost, dropped)
			},
			"async": func(t *rapid.T) {
				c := numbered(rapid.IntRange(0, cycles).Draw(t, "of"))
				note(b.add(nil, c.TraceID, asyncWork, tree{root: c.Root}), dropped)
			},
			"take": func(*rapid.T) { note(b.take(6000), taken) },
			"": func(t *rapid.T) {
				if b.bytes > b.maxBytes || len(taken)+len(dropped)+len(b.waiting) != cycles {
					t.Fatalf("%d bytes; %d taken, %d dropped and %d waiting, of %d",
						b.bytes, len(taken), len(dropped), len(b.waiting), cycles)
				}
			},
		})
	})
}
