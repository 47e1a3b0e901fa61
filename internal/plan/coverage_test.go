package plan

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// These begin a span of the toy whose signature fits, and one whose signature does not.
const (
	fitting = `func: main.asValue, signature: "func(a *main.app) bool", `
	misfit  = `func: main.asValue, signature: "func(_, a *main.app) bool", `
)

var everyTier = Options{Detail: cycle.TierNode}

func hookOf(t *testing.T, p *Plan, function string) *Hook {
	t.Helper()
	i := slices.IndexFunc(p.Hooks, func(h *Hook) bool { return h.Function == function })
	if i < 0 {
		t.Fatalf("%s has no hook: %q", function, p.WarningTexts())
	}
	return p.Hooks[i]
}

func partialLevels(p *Plan) (levels []string) {
	for _, k := range p.Kinds {
		if k.Partial {
			levels = append(levels, k.Level)
		}
	}
	return levels
}

func TestOffersAreMeasuredOnlyIfAllAreTraced(t *testing.T) {
	f := toy(t, "amd64")
	const offers = "offers: {count: len(arg0.requests)}"
	for span, want := range map[string]bool{
		fitting + offers:                      true,
		"func: main.inlined":                  true,
		"func: main.inlined, " + offers:       false,
		"func: main.partlyInlined, " + offers: false,
		"func: main.gone, " + offers:          false,
		misfit + offers:                       false,
		fitting + "offers: {count: a.gone}":   false,
	} {
		if got := planWith(t, f, everyTier, span).Measures.Offers; got != want {
			t.Errorf("%s: Offers is %t, want %t", span, got, want)
		}
	}
	if planWith(t, f, Options{Detail: cycle.TierCycle}).Measures.Offers {
		t.Error("offers are measured though their tier is not planned")
	}
	if planOf(t, f, everyTier, "name: x\nspans: [{func: main.cycle, level: root}]").Measures.Offers {
		t.Error("offers are measured though the profile has none")
	}
}

func TestKindsArePartialIfCallsOrNamesGoUnseen(t *testing.T) {
	f := toy(t, "amd64")
	odd := []string{"odd"}
	for _, test := range []struct{ spans, want []string }{
		{[]string{fitting + "name: a.name"}, nil},
		{[]string{fitting + "outcomes: [{info: {from: a.gone}}]"}, nil},
		{[]string{misfit + "tries: a"}, nil},
		{[]string{fitting + "name: a.gone"}, odd},
		{[]string{misfit + "name: a.name"}, odd},
		{[]string{"func: main.partlyInlined"}, odd},
		{[]string{"func: main.inlined"}, odd},
		{[]string{"func: main.forever"}, odd},
		{[]string{"func: main.asValue", "func: main.gone"}, odd},
	} {
		got := partialLevels(planWith(t, f, everyTier, test.spans...))
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%q: the partial levels differ (-want +got):\n%s", test.spans, diff)
		}
	}
	if got := partialLevels(planWith(t, f, Options{Detail: cycle.TierCycle}, "func: main.gone")); got != nil {
		t.Errorf("%q are partial, though they are only deeper than the detail", got)
	}
}

func TestKindIsPartialIfTheNoteThatNamesItIsLost(t *testing.T) {
	p := planOf(t, toy(t, "amd64"), everyTier, `
name: x
spans:
  - {func: main.cycle, level: root}
  - {func: main.fit, level: node, tier: node}
  - {func: main.gone, from: main.fit, as: note, tier: node, name: arg0}
`)
	if diff := cmp.Diff([]string{"node"}, partialLevels(p)); diff != "" {
		t.Errorf("the partial levels differ (-want +got):\n%s", diff)
	}
}

func TestOutcomeIsLostIfItsSpanIsOnlyTimed(t *testing.T) {
	f := toy(t, "amd64")
	const outcomes = "outcomes: [{when: a.paused == true, state: skip}]"
	for span, want := range map[string]bool{
		fitting + outcomes:      false,
		misfit + outcomes:       true,
		misfit + "name: a.name": false,
	} {
		if got := hookOf(t, planWith(t, f, everyTier, span), "main.asValue").OutcomeLost; got != want {
			t.Errorf("%s: OutcomeLost is %t, want %t", span, got, want)
		}
	}
}

func TestWorkerKnowsTheHooksThatItJoinsWithin(t *testing.T) {
	f := toy(t, "amd64", bintest.Strip)
	const worker = "func: main.weigh, joins: worker"

	p := planWith(t, f, everyTier, worker+", within: main.filter", "func: main.filter")
	h := hookOf(t, p, "main.weigh")
	if !h.HasWithin || !slices.Equal(h.Within, []*Hook{hookOf(t, p, "main.filter")}) {
		t.Errorf("HasWithin is %t, with %d hooks; want that of main.filter", h.HasWithin, len(h.Within))
	}

	if hookOf(t, planWith(t, f, everyTier, worker), "main.weigh").HasWithin {
		t.Error("a worker with no within has one")
	}

	p = planWith(t, f, everyTier, worker+", within: main.gone", "func: main.gone, phase: other")
	h = hookOf(t, p, "main.weigh")
	if !h.HasWithin || len(h.Within) > 0 {
		t.Errorf("HasWithin is %t, with %d hooks; want true, with none", h.HasWithin, len(h.Within))
	}
	if !p.Kinds[h.Kind].Partial {
		t.Error("a worker that can never join is not partial")
	}
}

// planOf plans the text of a whole profile.
func planOf(t *testing.T, f *gobin.File, opts Options, text string) *Plan {
	t.Helper()
	p, err := profile.Parse("toy.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	made, err := Build(f, p, opts)
	if err != nil {
		t.Fatal(err)
	}
	return made
}
