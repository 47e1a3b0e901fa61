package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycletest"
)

// run calls probe with stdout in a file.
func run(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer func(was *os.File) { os.Stdout = was }(os.Stdout)
	defer file.Close()
	os.Stdout = file
	var said bytes.Buffer
	notices := newNotices(&said)
	root := newRoot(notices)
	root.SetArgs(args)
	root.SetErr(io.Discard)
	code = report(root.Execute(), notices)
	notices.wait()
	printed, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(printed), said.String(), code
}

func checkCalls(t *testing.T, golden string, want int, lines ...string) {
	t.Helper()
	var all strings.Builder
	for _, line := range lines {
		stdout, stderr, code := run(t, strings.Fields(line)...)
		fmt.Fprintf(&all, "$ probe %s\n%s%s\n", line, stdout, stderr)
		if code != want {
			t.Errorf("probe %s exited with %d, want %d", line, code, want)
		}
	}
	cycletest.Golden(t, golden, all.String())
}

func TestHelp(t *testing.T) {
	lines := []string{"--help"}
	for _, cmd := range newRoot(nil).Commands() {
		if cmd.Hidden {
			continue
		}
		lines = append(lines, cmd.Name()+" --help")
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
	checkCalls(t, "help.txt", 0, append(lines, "supervise --help", "supervise agent -h")...)
}

func TestCompletion(t *testing.T) {
	checkCalls(t, "completion.txt", 0, "__complete report x --format=", "__complete trace --budget=",
		"__complete why --from=", "__complete why --pid=", "__complete di")
}

func TestWrongCalls(t *testing.T) {
	checkCalls(t, "wrong.txt", 2,
		"trcae", "trace 4242", "trace --", "trace --pdi 1", "trace --pid", "trace --pid 0",
		"trace --pid 1 --name x", "trace --slow 50", "trace --duration 0s", "trace --sample 2", "trace --sample NaN",
		"trace --match etl-7", "trace --budget 3", "trace --detail pod", "trace --format xml", "trace --count -1",
		"trace --otlp-endpoint localhost:4318", "trace --otlp-protocol json", "trace --name=",
		"report", "report a --cycle x", "report "+schema1+" --match level=typo", "report a --otlp-protocol grpc",
		"why", "why a b", "why a --from b --pid 1", "top", "top --from a b", "diff a",
		"agent x", "agent --tls-key k", "agent --config no-such-file", "diff a b --factor 1",
		"supervise", "supervise trace",
	)
}
