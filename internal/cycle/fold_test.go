package cycle_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

type total struct {
	Calls               int64
	Time, Self, Longest time.Duration
}

// totals sums a tree by the path of tags that leads to each span.
func totals(s *cycle.Span, path string, into map[string]total) map[string]total {
	path += s.Title() + s.State + s.Info
	t := into[path]
	into[path] = total{t.Calls + s.Count, t.Time + s.Duration, t.Self + *s.Self, max(t.Longest, s.Longest())}
	for _, c := range s.Children {
		totals(c, path, into)
	}
	return into
}

func TestFoldingChangesNoTotal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed, size := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 300).Draw(t, "size")
		long := time.Duration(rapid.Int64Range(0, 1<<26).Draw(t, "long"))
		c := cycletest.Random(seed, size)
		original := c.Root
		c.Root = cycle.Fold(original, func(s *cycle.Span) bool { return s.Duration > long })
		if err := cycletest.Validate(c); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(totals(original, "", map[string]total{}), totals(c.Root, "", map[string]total{})); diff != "" {
			t.Fatal(diff)
		}
		if !cmp.Equal(original, cycletest.Random(seed, size).Root) {
			t.Fatal("Fold changed the tree that it was given")
		}
	})
}

func TestShrinkSaysWhenItCuts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, limit := rapid.IntRange(1, 400).Draw(t, "size"), rapid.IntRange(1, 400).Draw(t, "limit")
		small, whole := cycle.Shrink(cycletest.Random(rapid.Uint64().Draw(t, "seed"), size).Root, limit)
		var calls int64
		for s := range small.All() {
			calls += s.Count
		}
		if small.Size() > limit || whole != (calls == int64(size)) || size <= limit && small.Size() != size {
			t.Fatalf("%d spans stand for %d calls, whole %t", small.Size(), calls, whole)
		}
	})
}
