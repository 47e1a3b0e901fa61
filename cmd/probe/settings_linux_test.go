package main

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestFlagOverridesVariableOverridesFile(t *testing.T) {
	var keep cycle.Keep
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	addKeepFlags(flags, &keep)
	t.Setenv("SCHEDPROBE_SLOW", "2s")
	t.Setenv("SCHEDPROBE_SAMPLE", " 2% ")
	path := writeFile(t, "\uFEFF# settings\r\nSLOW: 3s\r\n\r\nsample: 3%\r\n"+
		"spread: true\r\nmatch:\r\n  - level=app,name=a\r\n  - name=b\r\n")
	for _, err := range []error{flags.Parse([]string{"--slow", "1s"}), fromEnvironment(flags), fromFile(flags, path)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	want := cycle.Keep{
		Slow: new(time.Second), Sample: 0.02, Spread: true,
		Matches: []cycle.Match{{Level: "app", Name: "a"}, {Name: "b"}},
	}
	if diff := cmp.Diff(want, keep); diff != "" {
		t.Errorf("the settings differ:\n%s", diff)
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
		_, said, code := run(t, "agent", "--config", writeFile(t, text))
		if code != 2 || !strings.Contains(said, want) {
			t.Errorf("%q gave %d: %s", text, code, said)
		}
	}
	t.Setenv("SCHEDPROBE_MAX_RATE", "0")
	_, said, code := run(t, "agent")
	if code != 2 || !strings.Contains(said, "read SCHEDPROBE_MAX_RATE: max-rate cannot be") {
		t.Errorf("the variable gave %d: %s", code, said)
	}
}
