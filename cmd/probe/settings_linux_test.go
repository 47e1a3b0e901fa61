package main

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/schedprobe/schedprobe/internal/analyze"
)

func TestFlagOverridesVariableOverridesFile(t *testing.T) {
	var keep analyze.Rules
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	addKeepFlags(flags, &keep)
	t.Setenv("SCHEDPROBE_SLOW", "2s")
	t.Setenv("SCHEDPROBE_SAMPLE", " 2% ")
	path := writeFile(t, "\uFEFF# settings\r\nSLOW: 3s\r\n\r\nsample: 3%\r\nspread: true\r\nmatch:\r\n  - level=app,name=a\r\n  - name=b\r\n")
	for _, err := range []error{flags.Parse([]string{"--slow", "1s"}), fromEnvironment(flags), fromFile(flags, path)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if keep.Slow.String() != "1s" || keep.Sample != 0.02 || !keep.Spread || len(keep.Matches) != 2 {
		t.Errorf("%+v", keep)
	}
}

func TestBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"all: true\nslwo: 1s":   `:2: "slwo" is no setting` + "\n  did you mean slow?",
		"slow: 50":              `:1: slow cannot be "50"`,
		"all: maybe":            "choose true or false",
		"slow: 1s\nSlow: 2s":    ":2: slow is set twice",
		"slow: [1s]":            "is a list",
		"--slow 1s":             "no keys",
		"slow: 1s\n\tall: true": "line 2",
		"config: x":             "is no setting",
	} {
		if _, said, code := run(t, "agent", "--config", writeFile(t, text)); code != 2 || !strings.Contains(said, want) {
			t.Errorf("%q gave %d: %s", text, code, said)
		}
	}
	t.Setenv("SCHEDPROBE_MAX_RATE", "0")
	if _, said, code := run(t, "agent"); code != 2 || !strings.Contains(said, "read SCHEDPROBE_MAX_RATE: max-rate cannot be") {
		t.Errorf("the variable gave %d: %s", code, said)
	}
}
