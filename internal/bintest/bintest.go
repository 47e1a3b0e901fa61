// Package bintest compiles a toy scheduler, for the tests that need a real Go
// executable but no kernel.
package bintest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Strip is the flag of go build that leaves out symbols and DWARF.
const Strip = "-ldflags=-s -w"

// Path returns the path of one of the toy's source files.
func Path(name string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "testdata", "toy", name)
}

// A Toolchain is a release of Go, given by the directory that holds its bin/go. The empty
// one is that on the PATH.
type Toolchain string

// Build compiles the toy for Linux with the given flags of go build. The file is
// open until the test ends.
func Build(t testing.TB, arch string, flags ...string) *os.File {
	t.Helper()
	return Toolchain("").Build(t, []string{"GOARCH=" + arch}, flags...)
}

// Build compiles the toy with this toolchain, and with some more environment variables.
func (root Toolchain) Build(t testing.TB, env []string, flags ...string) *os.File {
	t.Helper()
	out := filepath.Join(t.TempDir(), "toy")
	cmd := root.Command(append([]string{"build", "-o", out}, flags...)...)
	cmd.Dir = Path("")
	cmd.Env = append(append(cmd.Env, "GOOS=linux"), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build the toy: %v\n%s", err, output)
	}
	f, err := os.Open(out)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

// Command returns a command of the toolchain, without cgo.
func (root Toolchain) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	if root != "" {
		cmd = exec.Command(filepath.Join(string(root), "bin", "go"), args...)
		cmd.Env = []string{"GOROOT=", "GOTOOLCHAIN=local"}
	}
	cmd.Env = append(append(os.Environ(), "CGO_ENABLED=0"), cmd.Env...)
	return cmd
}
