package cycle_test

import (
	"slices"
	"strconv"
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
		before, after := totals(original, "", map[string]total{}), totals(c.Root, "", map[string]total{})
		if diff := cmp.Diff(before, after); diff != "" {
			t.Fatal(diff)
		}
		if !cmp.Equal(original, cycletest.Random(seed, size).Root) {
			t.Fatal("Fold changed the tree that it was given")
		}
	})
}

// applications returns a cycle's tree with an application of each length. They are named by their places.
func applications(lengths []int64, infoOf func(i int) string) *cycle.Span {
	var apps []*cycle.Span
	for i, length := range lengths {
		tags := cycle.Tags{Level: "app", Name: strconv.Itoa(i), Info: infoOf(i)}
		apps = append(apps, cycletest.Span(tags, time.Duration(length)))
	}
	return cycletest.Span(cycle.Tags{Level: "root"}, 1, apps...)
}

func TestFoldedSpanIsNamedAfterTheLargest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.Int64Range(1, 1e9), 2, 50).Draw(t, "lengths")
		root := applications(lengths, func(int) string { return "" })
		folded := cycle.Fold(root, func(*cycle.Span) bool { return false })
		largest := strconv.Itoa(slices.Index(lengths, slices.Max(lengths)))
		if names := folded.Children[0].Names; names[0] != largest {
			t.Fatalf("it is named %v, and the largest is %s", names, largest)
		}
	})
}
