// Package e2e tests the real probe against real programs, with real uprobes.
package e2e

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

const fixtureProfile = "testdata/fixture/profile.yaml"

func TestMain(m *testing.M) { os.Exit(rig.Main(rig.Suite, rig.Isolated(m.Run))) }

func startFixture(t *testing.T) *rig.Scheduler {
	t.Helper()
	return rig.StartScheduler(t, exec.Command(rig.Bin("fixture")))
}

// pathsTo returns, for each span that a match selects, the spans from the root down to it.
func pathsTo(s *cycle.Span, m cycle.Match) (paths [][]*cycle.Span) {
	if m.Selects(&s.Tags) {
		paths = append(paths, []*cycle.Span{s})
	}
	for _, c := range s.Children {
		for _, path := range pathsTo(c, m) {
			paths = append(paths, slices.Insert(path, 0, s))
		}
	}
	return paths
}

// spansOf returns the spans of a tree that a match selects.
func spansOf(root *cycle.Span, m cycle.Match) (spans []*cycle.Span) {
	for _, path := range pathsTo(root, m) {
		spans = append(spans, path[len(path)-1])
	}
	return spans
}
