package profile

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFileReadsHoweverItWasSaved(t *testing.T) {
	data, err := os.ReadFile("builtin/yunikorn.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want, err := Load("YuniKorn")
	if err != nil {
		t.Fatal(err)
	}
	clean := string(data)
	for how, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "a BOM": "\uFEFF" + clean, "blank lines": strings.ReplaceAll(clean, "\n", "\n\n"), "no last newline": strings.TrimSpace(clean),
	} {
		got, err := Parse([]byte(text))
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(Expr{})); err != nil || diff != "" {
			t.Errorf("with %s: %v\n%s", how, err, diff)
		}
	}
}

func TestMistakes(t *testing.T) {
	const start = "name: x\nspans:\n  - {func: main.cycle, level: root, tier: cycle}\n  - {func: main.f, level: app, tier: object, "
	for text, cause := range map[string]string{
		"":                                       "empty",
		"name: x":                                "1 to 512 spans",
		start + "naem: arg0}":                    "naem",
		start + "name: self.name}":               "must start with receiver",
		start + "name: arg0.}":                   "no expression",
		start + "as: mark, name: result0}":       "cannot read a result",
		start + "outcomes: [{when: arg0}]}":      "no comparison",
		start + "outcomes: [{when: arg0 == x}]}": "no constant",
		start + "outcomes: [{state: {from: arg0, enum: e}}]}":     "not listed under enums",
		start + "}\n  - {func: main.f, level: app, tier: object}": "same calls",
		strings.Repeat("#", maxFile+1):                            "larger than 1 MiB",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.200q: got %v, want %q", text, err, cause)
		}
	}
}
