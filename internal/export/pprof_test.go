package export

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func pprofOf(t fataler, r recording) *profile.Profile {
	text, _ := convert(t, "pprof", r)
	p, err := profile.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestProfileHasAllTheTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := folded(t)
		all := &cycle.Summary{Lengths: []cycle.ClassTotal{{Time: 3 * c.Duration}, {Time: 1000}}}
		var sum int64
		for _, s := range pprofOf(t, recording{yunikornHeader(), []*cycle.Cycle{c}, all}).Sample {
			sum += s.Value[1]
		}
		if want := int64(3*c.Duration + 1000); sum != want {
			t.Fatalf("it has %d ns of %d", sum, want)
		}
	})
}

func TestProfileClaimsNoMoreThanWasKept(t *testing.T) {
	timed := func(d time.Duration, s *cycle.Span) *cycle.Span {
		s.Duration = d
		return s
	}
	app := timed(70, span("app", "try", "etl", ""))
	r := recording{
		header: yunikornHeader(),
		cycles: []*cycle.Cycle{
			{Complete: true, Detail: cycle.TierObject, Root: timed(100, span("root", "", "", "", app))},
			{Complete: true, Detail: cycle.TierCycle, Root: timed(200, span("root", "", "", ""))},
		},
		summary: &cycle.Summary{Lengths: []cycle.ClassTotal{{Time: 5000}}},
	}
	got := valuesByPath(pprofOf(t, r))
	want := map[string][]int64{
		"[root]":                          {2, 30},
		"[root] > [app]try etl":           {1, 70},
		"[root] > (not traced in detail)": {0, 200},
		"(cycles that were not kept)":     {0, 4700},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the calls and times differ:\n%s", diff)
	}
}

func TestProfileSaysIfCyclesWentUncounted(t *testing.T) {
	for pauses, want := range map[uint64]bool{0: false, 1: true} {
		p := pprofOf(t, recording{header: yunikornHeader(), summary: &cycle.Summary{Final: true, Pauses: &pauses}})
		if got := strings.Contains(strings.Join(p.Comments, " "), "not counted"); got != want {
			t.Errorf("after %d pauses, the comments are %q", pauses, p.Comments)
		}
	}
}

func TestStacksHaveTheirCauseAndTheirOwnTime(t *testing.T) {
	samples := &cycle.Samples{
		Time: 100, Causes: map[cycle.Cause]time.Duration{cycle.Running: 70, cycle.Unknown: 30},
		Frames: []cycle.SampledFrame{
			{Cause: cycle.Running, Function: "main.cycle", Time: 70},
			{Cause: cycle.Running, Depth: 1, Function: "main.fit", Time: 50},
		},
	}
	r := recording{header: yunikornHeader(), summary: &cycle.Summary{Samples: samples}}
	text, _ := convert(t, "pprof-stacks", r)
	p, err := profile.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]int64{
		"[running] > main.cycle": {20}, "[running] > main.cycle > main.fit": {50}, "[unknown]": {30},
	}
	if diff := cmp.Diff(want, valuesByPath(p)); diff != "" {
		t.Errorf("the times differ:\n%s", diff)
	}
}

func valuesByPath(p *profile.Profile) map[string][]int64 {
	values := map[string][]int64{}
	for _, s := range p.Sample {
		var path []string
		for _, location := range slices.Backward(s.Location) {
			path = append(path, location.Line[0].Function.Name)
		}
		values[strings.Join(path, " > ")] = s.Value
	}
	return values
}
