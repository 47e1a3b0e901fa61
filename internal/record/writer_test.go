package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

// The golden file is the output contract: a key may be added to it, but none changed.
func TestLines(t *testing.T) {
	var b bytes.Buffer
	w := NewWriter(&b)
	header := &cycle.Header{
		Schema: cycle.Schema, Target: "42-0a", Start: cycletest.Example().Start,
		Version: "v1", Profile: "yunikorn", Detail: cycle.TierNode, Sites: "auto", Budget: "3%",
		Process: cycle.Process{PID: 42, Name: "scheduler", Host: "host"},
		Binary:  cycle.Binary{Path: "/scheduler", GoVersion: "go1.26.0", Arch: "amd64"},
	}
	err := errors.Join(w.Header(header), w.Cycle(cycletest.Example()), w.Cycle(cycletest.Damaged()),
		w.Summary(cycletest.Summary()), w.Flush())
	if err != nil {
		t.Fatal(err)
	}
	cycletest.Golden(t, "schema1.jsonl", b.String())

	for i, want := range []*cycle.Cycle{cycletest.Example(), cycletest.Damaged()} {
		var got *cycle.Cycle
		if err := json.Unmarshal([]byte(strings.Split(b.String(), "\n")[1+i]), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("a cycle changed on its way through JSON:\n%s", diff)
		}
	}
}

func TestCreateOverwritesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.jsonl")
	if err := os.WriteFile(path, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Create(path, false)
	if left, _ := os.ReadFile(path); err == nil || string(left) != "precious" {
		t.Errorf("Create returned %v, and left %q", err, left)
	}
}

func TestOverwriteMakesAPrivateFileAndFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "run.jsonl"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o644), os.Symlink(path, link)); err != nil {
		t.Fatal(err)
	}
	if _, err := Create(link, true); err == nil {
		t.Error("a link was followed, or replaced")
	}
	f, err := Create(path, true)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if info, _ := os.Stat(path); info.Size() != 0 || info.Mode().Perm() != 0o600 {
		t.Errorf("it has %d bytes, and the mode %v", info.Size(), info.Mode())
	}
}
