package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycletest"
)

func call(line string) (transcript string, code int) {
	var out, said bytes.Buffer
	stderr := newNotices(&said)
	root := newRoot(stderr)
	root.SetArgs(strings.Fields(line))
	root.SetOut(&out)
	code = report(root.Execute(), stderr)
	stderr.wait()
	return fmt.Sprintf("$ probe %s\n%s%s\n", line, &out, &said), code
}

func checkCalls(t *testing.T, golden string, want int, lines ...string) {
	t.Helper()
	var all strings.Builder
	for _, line := range lines {
		transcript, code := call(line)
		if all.WriteString(transcript); code != want {
			t.Errorf("probe %s exited with %d, want %d", line, code, want)
		}
	}
	cycletest.Golden(t, golden, all.String())
}

func TestHelp(t *testing.T) { checkCalls(t, "help.txt", 0, "--help", "trace --help") }

func TestWrongCalls(t *testing.T) {
	checkCalls(t, "wrong.txt", 2,
		"trcae", "trace 4242", "trace --", "trace --pdi 1", "trace --pid", "trace --pid 0", "trace --pid 1 --name x", "trace --slow 50",
		"trace --duration 0s", "trace --sample 2", "trace --sample NaN", "trace --match etl-7", "trace --budget 3", "trace --detail pod",
		"trace --format xml", "trace --count -1", "trace --otlp-endpoint localhost:4318", "trace --otlp-protocol json", "trace --name=",
	)
}
