package profile

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const extension = `
extends: Volcano
slow: 2s
packages: {mine: example.com/mine}
failures: denied
terms: {job: pod group}
spans:
  - {func: mine.check, level: plugin, tier: object, name: '"quota"', outcomes: [{state: denied}]}
  - {func: framework.OpenSession, level: session, phase: begin, tier: object}
state:
  channels: [{name: mine, is: receiver.mine}]
`

func TestExtensionAddsToABuiltinProfile(t *testing.T) {
	base, err := Load("volcano")
	if err != nil {
		t.Fatal(err)
	}
	p, err := Parse("my.yaml", []byte(extension))
	if err != nil {
		t.Fatal(err)
	}
	added := &p.Spans[len(p.Spans)-1]
	replaced := slices.IndexFunc(base.Spans, func(s Span) bool { return s.Func == "framework.OpenSession" })
	for what, holds := range map[string]bool{
		"the name and the root are inherited": p.Name == base.Name && p.Root() == base.Root(),
		"one span is added":                   len(p.Spans) == len(base.Spans)+1 && added.Func == "mine.check",
		"one is replaced where it stood":      p.Spans[replaced].Phase == "begin",
		"a value is replaced":                 p.Slow == Length(2*time.Second),
		"maps are merged":                     len(p.Packages) == len(base.Packages)+1 && len(p.Vocabulary.Terms) == 2,
		"lists are joined":                    p.IsFailure("denied") && p.IsFailure("refused"),
		"the state is joined": len(p.State.Channels) == 2 &&
			len(p.State.Lists) == len(base.State.Lists),
		"its own spans cite its file": p.Cite(added) == "mine.check (my.yaml:8)",
		"inherited ones do not":       p.Cite(&p.Spans[0]) == base.Spans[0].Func,
	} {
		if !holds {
			t.Errorf("it is not so that %s", what)
		}
	}
}

func TestExtensionOfAnUnknownProfileListsTheKnown(t *testing.T) {
	_, err := Parse("my.yaml", []byte("name: x\nextends: vulcano"))
	if err == nil || !strings.Contains(err.Error(), "my.yaml:2: extends: no built-in profile is named vulcano") {
		t.Errorf("the error is %v", err)
	}
}

func TestEveryBuiltinProfileCanBeExtendedByNothing(t *testing.T) {
	profiles, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	for _, base := range profiles {
		p, err := Parse("my.yaml", []byte("extends: "+base.Name))
		if err != nil || len(p.Spans) != len(base.Spans) {
			t.Errorf("%s: %v", base.Name, err)
		}
	}
}
