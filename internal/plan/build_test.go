package plan

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

func toy(t *testing.T, arch string) *gobin.File {
	t.Helper()
	f, err := gobin.Open(bintest.Build(t, arch))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// planWith plans the toy's own profile and some more spans.
func planWith(t *testing.T, f *gobin.File, opts Options, spans ...string) *Plan {
	t.Helper()
	text, err := os.ReadFile(bintest.Path("profile.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range spans {
		text = append(text, "  - {level: odd, tier: object, "+s+"}\n"...)
	}
	p, err := profile.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	made, err := Build(f, p, opts)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// exits returns the functions that hold the probes at which a function's span ends.
func exits(f *gobin.File, p *Plan, function string) (holders []string) {
	for _, s := range p.Sites {
		if slices.ContainsFunc(s.Actions, func(a Action) bool { return a.Hook.Function == function && (a.Verb == Returned || a.Verb == Return) }) {
			holder, _ := f.FuncAt(s.Addr)
			holders = append(holders, holder.Name)
		}
	}
	return slices.Compact(holders)
}

func TestTunedSitesAreEmulated(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		p := planWith(t, toy(t, arch), Options{Detail: cycle.TierNode})
		for _, s := range p.Sites {
			if !s.Emulated {
				t.Errorf("%s: the site of %s at %#x is stepped", arch, s.Actions[0].Hook.Function, s.Addr)
			}
		}
		if len(p.Warnings) > 0 || len(p.Hooks) != len(p.Profile.Spans) || p.Measures != (Measures{true, true, true}) {
			t.Errorf("%s: %d hooks, %+v, %q", arch, len(p.Hooks), p.Measures, p.Warnings)
		}
	}
}

func TestExitsAreInCallersOnlyIfAllAreKnown(t *testing.T) {
	f := toy(t, "amd64")
	odd := []string{"func: main.asValue", "func: main.(*first).run"}
	tuned, plain := planWith(t, f, Options{Detail: cycle.TierNode}, odd...), planWith(t, f, Options{Detail: cycle.TierNode, Plain: true}, odd...)
	for function, holder := range map[string]string{"main.fit": "main.walk", "main.cycle": "main.main", "main.asValue": "main.asValue", "main.(*first).run": "main.(*first).run"} {
		if got := exits(f, tuned, function); !slices.Equal(got, []string{holder}) {
			t.Errorf("%s ends in %q, want %s", function, got, holder)
		}
		if got := exits(f, plain, function); !slices.Equal(got, []string{function}) {
			t.Errorf("with plain sites, %s ends in %q", function, got)
		}
	}
}

func TestWhatCannotBeTracedIsNamed(t *testing.T) {
	f := toy(t, "amd64")
	for span, warning := range map[string]string{
		"func: main.inlined":                                      "inlined everywhere",
		"func: main.partlyInlined":                                "some of its calls are inlined",
		"func: main.forever":                                      "never returns",
		"func: runtime.memmove":                                   "assembly",
		"func: main.asValue, name: arg0.title":                    "has no name: arg0.title: main.app has no field title",
		"func: main.asValue, name: arg0.paused":                   "where a string is needed",
		"func: main.asValue, name: receiver.name":                 "no method",
		"func: main.asValue, tries: arg1":                         "is not traced: arg1: the function has no such argument",
		"func: main.mixed, outcomes: [{when: result2 == 0}]":      "float32",
		"func: main.asValue, from: [main.cycle], name: arg0.name": "not called directly from main.cycle",
	} {
		if p := planWith(t, f, Options{Detail: cycle.TierNode}, span); len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], warning) {
			t.Errorf("%s: the warnings are %q, want %q", span, p.Warnings, warning)
		}
	}
	if p := planWith(t, f, Options{Detail: cycle.TierNode}, "func: main.inlined, tries: arg0"); p.Measures.Tried || !p.Measures.Placed {
		t.Errorf("a counter whose span is missing is still trusted: %+v", p.Measures)
	}
}

func TestDetailLeavesOutDeeperSites(t *testing.T) {
	f := toy(t, "amd64")
	for detail := range cycle.NumTiers {
		p := planWith(t, f, Options{Detail: detail})
		if p.Detail != detail || slices.ContainsFunc(p.Sites, func(s Site) bool { return s.Tier > detail }) {
			t.Errorf("--detail %s gave a plan of %s", detail, p.Detail)
		}
	}
}
