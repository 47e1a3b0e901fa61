package oracle

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A flaw is a way in which a binary does not fit its profile. It is made by replacing text in the profile.
type flaw struct{ name, old, replacement string }

const wrongSignature = `signature: "func(_, _ int, _ string) bool"`

// flaws holds the flaws that a scenario may choose, by the name of the profile.
var flaws = map[string][]flaw{
	"queues": {
		{"the offer is inlined", "main.listNodes", "main.inlined"},
		{"a trial is inlined", "main.fitInNode", "main.inlined"},
		{"the quota check is inlined", "main.overQuota", "main.inlined"},
		{"applications have no names", "func: main.appTry,", "func: main.appTry, name: arg0.missing,"},
		{"applications are only timed", "func: main.appTry,", "func: main.appTry, " + wrongSignature + ","},
		{"walks are only timed", "func: main.tryNodes", "func: main.tryNodes\n    " + wrongSignature},
	},
	"pods": {
		{"the counts are inlined", "main.findNodes", "main.inlined"},
		{"the filter plugins are inlined", "main.filterPlugin", "main.inlined"},
		{"the binding is inlined", "main.binding", "main.inlined"},
		{"pods have no names", "name: &pod arg0.namespace", "name: &pod arg0.missing"},
	},
}

// A planChoice is all that decides a plan. If its flaw is the zero value, the profile is left as it is.
type planChoice struct {
	profile string
	flaw    flaw
	detail  cycle.Tier
}

// makePlans builds the stub, and makes every plan that a scenario may choose.
func makePlans(t *testing.T) map[planChoice]*plan.Plan {
	t.Helper()
	binary := buildStub(t)
	plans := map[planChoice]*plan.Plan{}
	for name, ofProfile := range flaws {
		for _, f := range append([]flaw{{}}, ofProfile...) {
			for detail := range cycle.NumTiers {
				choice := planChoice{name, f, detail}
				made, err := makePlan(binary, choice)
				if err != nil {
					t.Fatalf("plan %+v: %v", choice, err)
				}
				plans[choice] = made
			}
		}
	}
	return plans
}

func buildStub(t *testing.T) *gobin.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stub")
	build := bintest.Toolchain("").Command("build", "-o", path, bintest.Strip)
	build.Dir = filepath.Join("testdata", "stub")
	build.Env = append(build.Env, "GOOS=linux", "GOARCH=amd64")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the stub: %v\n%s", err, output)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	binary, err := gobin.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func makePlan(binary *gobin.File, choice planChoice) (*plan.Plan, error) {
	path := filepath.Join("testdata", choice.profile+".yaml")
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	edited := strings.Replace(string(text), choice.flaw.old, choice.flaw.replacement, 1)
	p, err := profile.Parse(path, []byte(edited))
	if err != nil {
		return nil, err
	}
	made, err := plan.Build(binary, p, plan.Options{Detail: choice.detail})
	if err != nil {
		return nil, err
	}
	flawed := choice.flaw != flaw{}
	warned := len(made.Warnings) > 0
	if choice.detail == cycle.TierNode && flawed != warned {
		return nil, fmt.Errorf("only a flaw should give warnings, and they are %q", made.WarningTexts())
	}
	return made, nil
}
