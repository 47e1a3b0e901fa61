package plan

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/profile"
)

func toy(t *testing.T, arch string, flags ...string) *gobin.File {
	t.Helper()
	return mustOpen(t, bintest.Build(t, arch, flags...))
}

func mustOpen(t *testing.T, exe *os.File) *gobin.File {
	t.Helper()
	f, err := gobin.Open(exe)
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
	return planOf(t, f, opts, string(text))
}

// exits returns the functions that hold the probes at which a function's span ends.
func exits(f *gobin.File, p *Plan, function string) (holders []string) {
	ends := func(a Action) bool { return a.Hook.Function == function && (a.Verb == AfterCall || a.Verb == AtRet) }
	for _, s := range p.Sites {
		if slices.ContainsFunc(s.Actions, ends) {
			holder, _ := f.FuncAt(s.Addr)
			holders = append(holders, holder.Name)
		}
	}
	return slices.Compact(holders)
}

func TestTunedSitesAreEmulated(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		p := planWith(t, toy(t, arch), everyTier)
		for _, s := range p.Sites {
			if !s.Emulated {
				t.Errorf("%s: the site of %s at %#x is stepped", arch, s.Actions[0].Hook.Function, s.Addr)
			}
		}
		all := Measures{Tried: true, Placed: true, Trials: true, Offers: true}
		if len(p.Warnings) > 0 || len(p.Hooks) != len(p.Profile.Spans) || p.Measures != all {
			t.Errorf("%s: %d hooks, %+v, %q", arch, len(p.Hooks), p.Measures, p.WarningTexts())
		}
	}
}

func TestExitsAreInCallersOnlyIfAllAreKnown(t *testing.T) {
	f := toy(t, "amd64")
	odd := []string{"func: main.asValue", "func: main.(*first).run"}
	tuned := planWith(t, f, everyTier, odd...)
	plain := planWith(t, f, Options{Detail: cycle.TierNode, Plain: true}, odd...)
	for function, holder := range map[string]string{
		"main.fit":          "main.walk",
		"main.cycle":        "main.main",
		"main.asValue":      "main.asValue",
		"main.(*first).run": "main.(*first).run",
	} {
		if got := exits(f, tuned, function); !slices.Equal(got, []string{holder}) {
			t.Errorf("%s ends in %q, want %s", function, got, holder)
		}
		if got := exits(f, plain, function); !slices.Equal(got, []string{function}) {
			t.Errorf("with plain sites, %s ends in %q", function, got)
		}
	}
}

func TestWhatCannotBeTracedIsNamed(t *testing.T) {
	f, stripped := toy(t, "amd64"), toy(t, "amd64", bintest.Strip)
	const asValue = `func: main.asValue, signature: "func(*main.app) bool", `
	const misspelt = "has no name: arg0.nam: main.app has no field nam; did you mean name?"
	check := func(f *gobin.File, span, warning string) {
		got := planWith(t, f, everyTier, span).WarningTexts()
		if len(got) != 1 || !strings.Contains(got[0], warning) || !strings.Contains(got[0], "(toy.yaml:") {
			t.Errorf("%s: stripped %t: the warnings are %q, want %q", span, f.Stripped(), got, warning)
		}
	}
	for span, warning := range map[string]string{
		"func: main.inlined":                           "inlined everywhere, such as in main.oddities",
		"func: main.partlyInlined":                     "some of its calls are inlined",
		"func: main.forever":                           "never returns",
		"func: main.forevr":                            "did you mean main.forever?",
		"func: runtime.memmove":                        "assembly",
		"func: main.closures.func1":                    "may be the wrong closure",
		"func: main.closures.*, calls: main.fit":       "none of the functions that it selects calls main.fit",
		"func: main.wal*":                              "an earlier span takes the calls of main.walk",
		asValue + "name: arg0.nam":                     misspelt,
		asValue + "name: arg0.paused":                  "where a string is needed",
		asValue + "name: receiver.name":                "is not a method",
		asValue + "name: arg0.Name()":                  "no method Name for *main.app",
		asValue + "withholds: arg0.requests":           "put len() around it",
		asValue + "outcomes: [{when: arg0 == true}]":   "where a bool is needed",
		asValue + "outcomes: [{when: result0 == nil}]": "where a pointer, interface",
		"func: main.closures.*, calls: main.considre":  "did you mean main.consider?",
		asValue + "tries: len(arg0)":                   "no tags or counters: len(arg0): len needs",
		asValue + "as: mark, withholds: arg0.name":     "is not traced: arg0.name: its type is string, where",
		asValue + "from: [main.cycle]":                 "not called directly from main.cycle",
		`func: main.asValue, signature: "func(_, a *main.app) bool", name: a.name`: "its signature does not fit",
	} {
		check(f, span, warning)
		check(stripped, span, warning)
	}
	// These signatures take the same room as the true ones.
	for _, file := range []*gobin.File{f, stripped} {
		check(file, `func: main.complain, signature: "func(_ int, a *main.app)", name: a.name`,
			"its signature does not fit")
		check(file, `func: main.(*first).run, signature: "func(*main.app) (_, ok bool)", tries: ok`,
			"the binary has func(*main.app) bool")
	}
	check(f, "func: main.mixed, outcomes: [{when: result2 == 0}]", "float32")
	check(f, `func: main.asValue, signature: "func(n *main.node) bool", name: n.name`,
		"the binary has func(*main.app) bool")
	check(stripped, "func: main.asValue, name: arg0.name", "does not give its signature")
	check(stripped, `func: main.asValue, signature: "func(a *main.ap) bool", name: a.name`,
		"no type main.ap; did you mean main.app?")
	if p := planWith(t, f, everyTier, "func: main.inlined, tries: arg0"); p.Measures.Tried || !p.Measures.Placed {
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

func TestSpansAreChosenByEvidence(t *testing.T) {
	f := toy(t, "amd64", bintest.Strip)
	const thirdFits = `func: main.complain, tries: len(arg0), ` +
		`signature: ["func(*main.gone, int)", "func(_, _ int)", func(string)]`
	for span, want := range map[string]string{
		"func: main.closures.func*, calls: main.consider": "main.closures.func2",
		"func: main.(**).run":                             "main.(*first).run main.(*second).run",
		`func: "main.head[...]"`:                          "main.head[go.shape.*uint8] main.head[go.shape.string]",
		"func: main.asValue, if: main.inlined":            "main.asValue",
		"func: main.asValue, if: main.node.free":          "main.asValue",
		"func: main.asValue, if: main.node.weight":        "",
		"func: main.asValue, unless: main.placement":      "",
		thirdFits: "main.complain",
	} {
		p := planWith(t, f, everyTier, span)
		var got []string
		for _, h := range p.Hooks {
			if h.Level == "odd" {
				got = append(got, h.Function)
			}
		}
		slices.Sort(got)
		if strings.Join(got, " ") != want || len(p.Warnings) > 0 {
			t.Errorf("%s: got %q, want %q; %q", span, got, want, p.WarningTexts())
		}
	}
}

func TestRootThatCannotBeTracedIsAnErrorWithAFix(t *testing.T) {
	p, err := profile.Parse("toy.yaml", []byte("name: x\nspans: [{func: main.forever, level: root}]"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = Build(toy(t, "amd64"), p, everyTier)
	const want = "the root span main.forever (toy.yaml:2) cannot be traced: it never returns"
	if err == nil || err.Error() != want {
		t.Fatalf("the error is %v, want %s", err, want)
	}
	if fix := diag.FixOf(err); !strings.HasPrefix(fix, "choose another binary or profile") {
		t.Errorf("the fix is %q", fix)
	}
}

func TestRootBeginsAfterItsWait(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		f := toy(t, arch)
		p := planOf(t, f, everyTier, "name: x\nspans: [{func: main.shift, level: root, after: main.survey}]")
		root, _ := f.Lookup("main.shift")
		wait, _ := f.Lookup("main.survey")
		code, err := f.Code(root)
		if err != nil {
			t.Fatal(err)
		}
		call := code.Insts[slices.IndexFunc(code.Insts, func(i insn.Inst) bool { return i.Target == wait.Entry })]
		entry := p.Sites[slices.IndexFunc(p.Sites, func(s Site) bool { return s.Actions[0].Verb == Enter })]
		// The depth of the call is that of the site, less the frame that has been made by then.
		wantDepth := -f.FrameSize(root, entry.Addr)
		if entry.Addr < call.End() || entry.Addr > call.End()+16 || int(entry.Actions[0].Depth) != wantDepth {
			t.Errorf("%s: the wait returns to %#x, and the entry is %+v", arch, call.End(), entry)
		}
		if !slices.Equal(p.Landmarks.Waits, []string{"main.survey"}) {
			t.Errorf("%s: the landmarks are %+v", arch, p.Landmarks)
		}
	}
}

func TestFixedNameNeedsNoSignature(t *testing.T) {
	p := planWith(t, toy(t, "amd64", bintest.Strip), everyTier, `func: main.simulate, name: '"dry run"'`)
	h := p.Hooks[len(p.Hooks)-1]
	if len(p.Warnings) > 0 || h.Formulas[0].Parts[0].Literal != "dry run" || !p.Kinds[h.Kind].NamesCode {
		t.Errorf("its hook is %+v; warnings: %q", h, p.WarningTexts())
	}
}
