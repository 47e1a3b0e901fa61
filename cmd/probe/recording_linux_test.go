package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/export"
)

// schema1 is what probe wrote of the YuniKorn example and of kube-scheduler 1.34.3, joined
// by cat. Every later release must read it, so it is never written anew.
const schema1 = "testdata/schema1.jsonl"

// kubeTarget is the pid of its kube-scheduler.
const kubeTarget = "31311"

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, code := run(t, args...)
	if code != 0 {
		t.Fatalf("%q exited with %d:\n%s", args, code, stderr)
	}
	return stdout
}

func TestSchema1IsShown(t *testing.T) {
	checkCalls(t, "schema1.txt", 0, "report "+schema1, "report "+schema1+" --cycle 7",
		"report "+schema1+" --match name=extended-2 --format tree",
		"why etl-7 --from "+schema1, "why misfit-1 --from "+schema1, "why misfit --from "+schema1,
		"diff "+schema1+" "+schema1)
}

// holds reports whether JSON has all that other JSON has.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for key, value := range want {
			ok = ok && holds(object[key], value)
		}
		return ok
	case []any:
		list, ok := got.([]any)
		for i, value := range want {
			ok = ok && len(list) == len(want) && holds(list[i], value)
		}
		return ok
	default:
		return cmp.Equal(got, want)
	}
}

func TestSchema1IsReadWhole(t *testing.T) {
	packed := filepath.Join(t.TempDir(), "run.jsonl.zst")
	succeed(t, "report", schema1, "--write", packed)
	want := strings.Split(readFile(t, schema1), "\n")
	got := strings.Split(succeed(t, "report", packed, "--format", "json"), "\n")
	if len(got) != len(want) || len(readFile(t, packed)) > len(readFile(t, schema1))/4 {
		t.Fatalf("%d lines came of %d, through %d bytes", len(got), len(want), len(readFile(t, packed)))
	}
	for i := range len(want) - 1 {
		var before, after any
		err := errors.Join(json.Unmarshal([]byte(want[i]), &before), json.Unmarshal([]byte(got[i]), &after))
		if err != nil || !holds(after, before) {
			t.Errorf("line %d has lost something:\n%s", i+1, cmp.Diff(before, after))
		}
	}
}

// The recording has no vocabulary, so the mapping is that of the built-in profiles.
func TestActivitiesOfSchema1AllocateOnlyChosenNodes(t *testing.T) {
	type activity struct {
		AllocationState, NodeID string
		Children                []activity
	}
	var allocatedNodes func(activity) []string
	allocatedNodes = func(a activity) (nodes []string) {
		if a.AllocationState == "ALLOCATED" {
			nodes = append(nodes, a.NodeID)
		}
		for _, child := range a.Children {
			nodes = append(nodes, allocatedNodes(child)...)
		}
		return nodes
	}
	var got []string
	for line := range strings.Lines(succeed(t, "report", schema1, "--format", "activities", "--target", kubeTarget)) {
		var cycle struct{ Allocations []struct{ Root activity } }
		if err := json.Unmarshal([]byte(line), &cycle); err != nil {
			t.Fatal(err)
		}
		got = append(got, allocatedNodes(cycle.Allocations[0].Root)...)
	}
	if diff := cmp.Diff([]string{"node-6"}, got); diff != "" {
		t.Errorf("the allocated nodes differ:\n%s", diff)
	}
}

func TestFailures(t *testing.T) {
	checkCalls(t, "failures.txt", 1, "report no-such-file", "report testdata/help.txt", "report testdata",
		"report /dev/null", "report "+schema1+" --cycle 8",
		"report "+schema1+" --write testdata/help.txt", "report /dev/zero")
}

func TestNamesStayText(t *testing.T) {
	const hostile = `<script>alert(1)</script>\"'\n\u001b]0;x\u0007\u009b2J` + "\xff"
	// Every string that the target, or a forged file, could have chosen.
	text := readFile(t, schema1)
	const keys = "name info state level phase function file reason verdict request node host profile target " +
		"ended budget"
	for key := range strings.FieldsSeq(keys) {
		text = strings.ReplaceAll(text, `"`+key+`":"`, `"`+key+`":"`+hostile)
	}
	path, name := writeFile(t, text), "<script>alert(1)</script>\"'\n\x1b]0;x\a\u009b2J\uFFFDetl-7"
	calls := [][]string{
		{"why", name, "--from", path}, {"why", name, "--from", path, "--format", "json"}, {"diff", path, path},
	}
	for _, format := range export.Names() {
		if f := export.Named(format); !f.Binary && f.Writes != export.Never {
			calls = append(calls, []string{"report", path, "--format", format})
		}
	}
	for _, call := range calls {
		stdout, stderr, code := run(t, call...)
		format, steers := call[len(call)-1], func(r rune) bool { return unicode.IsControl(r) && r != '\n' }
		if code != 0 {
			t.Errorf("%q exited with %d: %s", call, code, stderr)
		}
		if !utf8.ValidString(stdout) || strings.ContainsFunc(stdout+stderr, steers) {
			t.Errorf("%q can steer a terminal", call)
		}
		if format != "mantis" && !strings.Contains(stdout, "alert(1)") {
			t.Errorf("%q lost the name", call)
		}
		scripts := strings.Count(stdout, "<script") - strings.Count(stdout, `<script type="application/json">`)
		brokenHTML := format == "html" && scripts != 1
		brokenJSON := format == "perfetto" && !json.Valid([]byte(stdout))
		if brokenHTML || brokenJSON {
			t.Errorf("a name has broken out of %s", format)
		}
	}
	packed, err := gzip.NewReader(strings.NewReader(succeed(t, "report", path, "--format", "pprof")))
	if err != nil {
		t.Fatal(err)
	}
	profile, _ := io.ReadAll(packed)
	if bytes.Contains(profile, []byte("\x1b]0;")) || !bytes.Contains(profile, []byte("alert(1)")) {
		t.Error("the profile lost the name, or can steer a terminal")
	}
}

func TestMistakeReplacesNothing(t *testing.T) {
	old := writeFile(t, "precious")
	_, _, code := run(t, "report", "no-such-file", "--write", old, "--overwrite")
	if code != 1 || readFile(t, old) != "precious" {
		t.Errorf("exit %d", code)
	}
}
