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

// Path returns the path of one of the toy's source files.
func Path(name string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "testdata", "toy", name)
}

// Build compiles the toy for Linux with the given flags of go build. The file is
// open until the test ends.
func Build(t testing.TB, arch string, flags ...string) *os.File {
	t.Helper()
	out := filepath.Join(t.TempDir(), "toy")
	cmd := exec.Command("go", append([]string{"build", "-o", out}, flags...)...)
	cmd.Dir, cmd.Env = Path(""), append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build the toy: %v\n%s", err, said)
	}
	f, err := os.Open(out)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}
