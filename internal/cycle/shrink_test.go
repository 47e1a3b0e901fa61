package cycle_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

type callsAndTime struct {
	calls int64
	time  time.Duration
}

// sumByPath adds up a tree by the titles that lead to each span, and notes the paths that were pruned.
func sumByPath(s *cycle.Span, path string, sums map[string]callsAndTime, pruned map[string]bool) {
	path += s.Title() + "/"
	sums[path] = callsAndTime{sums[path].calls + s.Count, sums[path].time + s.Duration}
	if s.Pruned {
		pruned[path] = true
	}
	for _, child := range s.Children {
		sumByPath(child, path, sums, pruned)
	}
}

func TestShrinkingChangesNoTotalButBelowPrunedSpans(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, limit := rapid.IntRange(1, 400).Draw(t, "size"), rapid.IntRange(1, 400).Draw(t, "limit")
		root := cycletest.Random(rapid.Uint64().Draw(t, "seed"), size).Root
		small := cycle.Shrink(root, limit, nil)
		if small.Size() > limit || size <= limit && small.Size() != size {
			t.Fatalf("it has %d spans", small.Size())
		}
		if err := cycletest.ValidateTree(small); err != nil {
			t.Fatal(err)
		}
		before, after, pruned := map[string]callsAndTime{}, map[string]callsAndTime{}, map[string]bool{}
		sumByPath(root, "", before, pruned)
		sumByPath(small, "", after, pruned)
		for path, want := range before {
			belowPruned := false
			for above := range pruned {
				belowPruned = belowPruned || above != path && strings.HasPrefix(path, above)
			}
			if !belowPruned && after[path] != want {
				t.Fatalf("%s has %v, want %v", path, after[path], want)
			}
		}
	})
}

func TestShrinkingKeepsTheLargestName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.Int64Range(1, 1e9), 20, 300).Draw(t, "lengths")
		limit := rapid.IntRange(2, 20).Draw(t, "limit")
		root := applications(lengths, func(i int) string { return "chose " + strconv.Itoa(i) })
		small := cycle.Shrink(root, limit, nil)
		largest := strconv.Itoa(slices.Index(lengths, slices.Max(lengths)))
		leads := func(s *cycle.Span) bool { return s.SomeNames()[0] == largest }
		if !slices.ContainsFunc(small.Children, leads) {
			t.Fatalf("no span is named after %s", largest)
		}
	})
}
