package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// TempDir returns a directory that anyone may enter, until the test ends.
func TempDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "schedprobe")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	Must(t, os.Chmod(dir, 0o755))
	return dir
}

// Record traces a scheduler while something is done, and returns the path of the recording.
func Record(t T, s *Scheduler, flags []string, meanwhile func(Probe)) string {
	t.Helper()
	path := filepath.Join(TempDir(t), "run.jsonl.zst")
	p := Trace(t, s.Scheduler, append(flags, "--write", path)...)
	meanwhile(p)
	p.Interrupt()
	return path
}

// Output runs probe to its end, and returns what it printed.
func Output(t T, args ...string) string {
	t.Helper()
	p := Probe{Start(t, exec.Command(Bin(ProbeBuild.Name), args...))}
	p.Succeed()
	return p.Stdout.String()
}

// ExpectOutput fails unless what probe prints matches a regular expression, in which a dot matches newlines.
func ExpectOutput(t T, pattern string, args ...string) {
	t.Helper()
	if out := Output(t, args...); !regexp.MustCompile("(?s)" + pattern).MatchString(out) {
		t.Fatal(fmt.Sprintf("probe %q does not match /%s/:\n%s", args, pattern, out))
	}
}
