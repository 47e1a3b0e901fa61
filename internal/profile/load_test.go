package profile

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"

	"github.com/schedprobe/schedprobe/internal/cycletest"
	"github.com/schedprobe/schedprobe/internal/diag"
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
	options := cmp.Options{
		cmp.AllowUnexported(Expr{}, Signature{}),
		cmpopts.IgnoreFields(Span{}, "Line", "lines"),
		cmpopts.IgnoreFields(RequestList{}, "Line"),
		cmpopts.IgnoreFields(Profile{}, "Text", "lines"),
	}
	for how, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"capitals":        strings.NewReplacer("tier: object", "Tier: Object", "as: note", "AS: NOTE").Replace(clean),
		"a BOM":           "\uFEFF" + clean,
		"blank lines":     strings.ReplaceAll(clean, "\n", "\n\n"),
		"no last newline": strings.TrimSpace(clean),
	} {
		got, err := Parse("", []byte(text))
		if diff := cmp.Diff(want, got, options); err != nil || diff != "" {
			t.Errorf("with %s: %v\n%s", how, err, diff)
		}
	}
}

// The files in testdata/release are profiles as they were released. Never edit them.
func TestReleasedProfilesLoadWhole(t *testing.T) {
	for _, name := range []string{"batch", "kube-scheduler", "yunikorn"} {
		file := "testdata/release/" + name + ".yaml"
		p, err := Load(file)
		if err != nil {
			t.Fatal(err)
		}
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var document struct{ Spans []struct{ Func string } }
		if err := yaml.Unmarshal(data, &document); err != nil {
			t.Fatal(err)
		}
		var want, got []string
		for _, s := range document.Spans {
			want = append(want, s.Func)
		}
		for _, s := range p.Spans {
			got = append(got, s.Func)
		}
		if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
			t.Errorf("%s: the %d spans differ (-want +got):\n%s", file, len(got), diff)
		}
	}
}

func TestMistakes(t *testing.T) {
	const start = "name: x\nspans:\n  - {func: main.cycle, level: root}\n" +
		"  - func: main.f\n    level: app\n    tier: object\n    "
	const list = start + "\nstate:\n  root: main.run\n  lists:\n    - "
	bomb := start + "outcomes: &a [" + strings.Repeat("{state: s}, ", 1000) + "]\n" +
		strings.Repeat("  - {outcomes: *a}\n", 500)
	var b strings.Builder
	for _, text := range []string{
		"",
		"name: x",
		"- a",
		"name: x\n\tspans: y",
		"name: x\n---\nname: y",
		"name: x\nspans: &a [{<<: *a}]",
		"name: x\nspans: main.cycle",
		start + "naem: arg0",
		start + "colour: red",
		start + "level: job",
		start + "name:",
		start + "name: [arg0]",
		start + "trial: maybe",
		start + "as: spam",
		start + "joins: never",
		start + "joins: async",
		start + "\nslow: 50",
		list + "{holds: {what: gangs, explains: full}, status: queued, request: {name: job.Name}}",
		list + "{holds: {what: gangs}, request: {name: job.Name}}",
		start + "key: arg0",
		start + "after: main.wait",
		start + "root: true",
		start + "alias: arg0",
		start + "\n  - {func: main.g, root: true, level: group}",
		start + "\n  - {func: main.g, root: true, level: root, after: main.wait, name: arg0}",
		start + "name: self.name",
		start + "name: arg0.",
		start + "name: arg0 * 2",
		start + "signature: f(int)",
		start + "signature: func(job *main.Job)\n    name: jbo.Name",
		start + "signature: func() (score float64)\n    outcomes: [{when: score == 0}]",
		start + "as: mark\n    name: result0",
		start + "outcomes: [{when: arg0}]",
		start + "outcomes: [{when: arg0 == x}]",
		start + "outcomes: [{state: {form: arg0}}]",
		start + "outcomes: [{state: {from: arg0, enum: e}}]",
		start + "outcomes: [{explain: trial}]",
		start + "places: {node: arg0}",
		start + "\n  - {func: main.f, level: app, tier: object}",
		start + "\n  - {func: main.g, level: app}",
		start + "\n  - {func: main.g, level: app, tier: nod}",
		start + "name: arg0.Error()",
		start + "trial: true",
		start + "walks: all",
		start + "outcomes: [{state: refused}]\nfailures: refuesd",
		start + "\nreasons: {full: all full}",
		start + "within: main.cycle",
		start + "joins: worker\n    within: main.cylce",
		start + "joins: worker\n    within: main.f",
		start + "joins: worker\n    within: main.g\n  - {func: main.g, level: node, tier: node}",
		start + "\nterms:\n  root: pod\n  apps: application",
		start + "\nterms: {app: ''}",
		start + "\nnotTried: [a, b]",
		start + "\nnotTryed: It waits.",
		start + "\nactivities:\n  partition: app\n  queue: queue",
		start + "\nactivities: {partition: part}",
		start + "phase: try\nactivities: {omit: [tyr]}",
		start + "\nactivities: {reReserved: [try]}",
		start + "outcomes: [{state: held}]\nactivities:\n  states:\n    held: RESERVE",
		start + "outcomes: [{state: held}]\nactivities:\n  states:\n    hold: RESERVED",
		start + "request: {name: arg0}",
		start + "victims: {names: arg0}",
		start + `name: arg0.Tags["team"]`,
		start + "as: event",
		start + "\n  - {func: main.g, as: event}",
		start + "\n  - {func: main.g, as: event, outcomes: [{state: qeued}]}",
		start + "\nstate: {channels: [{name: events, is: receiver.events}]}",
		start + "\nstate: {root: main.run, channels: [{name: events}]}",
		list + "{status: queued}",
		list + "{status: waiting}",
		list + "{status: queued, request: {name: job.Name}}",
		list + "{status: queued, request: {name: job.Name}, walk: [{name: job}]}",
		list + "{status: queued, request: {name: job.Name}, call: main.f, causes: [{cause: permit}]}",
		bomb, strings.Repeat("#", maxFile+1),
	} {
		_, err := Parse("my.yaml", []byte(text))
		if err == nil || strings.Contains(err.Error(), "\n") {
			t.Fatalf("%.70q: the error is %q, want one line", text, err)
		}
		shown := strings.TrimSpace(err.Error() + "\n" + diag.FixOf(err))
		fmt.Fprintf(&b, "%.70q\n%s\n\n", strings.TrimPrefix(text, start), shown)
	}
	cycletest.Golden(t, "mistakes.txt", b.String())
}
