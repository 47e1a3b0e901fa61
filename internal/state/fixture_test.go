package state

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/target"
)

var toolchains = flag.String("go", "", "test the programs of these toolchains")

// A toy is a running build of testdata/waits, stripped.
type toy struct {
	t       testing.TB
	file    *gobin.File
	runtime *gobin.Runtime
	plan    *plan.State
	memory  io.ReaderAt
	entry   uint64

	commands io.Writer
	answers  *bufio.Scanner
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startToy(t testing.TB, root bintest.Toolchain) *toy {
	t.Helper()
	path := filepath.Join(t.TempDir(), "waits")
	build := root.Command("build", "-buildmode=pie", bintest.Strip, "-o", path)
	build.Dir = "testdata/waits"
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the toy: %v\n%s", err, said)
	}
	cmd := exec.Command(path)
	commands, err := cmd.StdinPipe()
	must(t, err)
	answers, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	y := &toy{t: t, commands: commands, answers: bufio.NewScanner(answers)}
	y.do("nothing")
	y.open(cmd.Process.Pid)
	return y
}

func (y *toy) open(pid int) {
	t := y.t
	process, err := target.Open(pid)
	must(t, err)
	t.Cleanup(process.Close)
	y.file, err = gobin.Open(process.Exe)
	must(t, err)
	p, err := profile.Load("testdata/waits/profile.yaml")
	must(t, err)
	made, err := plan.Build(y.file, p, plan.Options{StateOnly: true})
	must(t, err)
	y.plan = made.State
	if len(y.plan.Warnings) > 0 {
		t.Fatal(y.plan.Warnings)
	}
	y.runtime, err = y.file.Runtime()
	must(t, err)
	file, entry, err := process.OpenMemory()
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	y.memory, y.entry = file, entry
}

func (y *toy) do(commands ...string) {
	y.t.Helper()
	for _, command := range commands {
		_, err := fmt.Fprintln(y.commands, command)
		if err != nil || !y.answers.Scan() {
			y.t.Fatalf("the toy has not answered %q: %v", command, err)
		}
	}
}

func (y *toy) reader(from io.ReaderAt) *Reader {
	return NewReader(y.plan, from, memory.NewProcess(from, y.entry, y.file, y.runtime))
}

// eachToolchain runs a test on a toy of every toolchain that the flag gives, or else of the one on the PATH.
func eachToolchain(t *testing.T, test func(*testing.T, *toy)) {
	for root := range strings.SplitSeq(strings.TrimSpace(*toolchains), " ") {
		t.Run(filepath.Base(root), func(t *testing.T) { test(t, startToy(t, bintest.Toolchain(root))) })
	}
}

// wrongIn says how an entry of a list differs from the job of its name, or returns "".
func wrongIn(e *Entry) string {
	var n int64
	if _, err := fmt.Sscanf(e.Name, "job-%d", &n); err != nil || e.Name != fmt.Sprint("job-", n) {
		return fmt.Sprintf("no job has the name %q", e.Name)
	}
	want := Entry{
		Name: e.Name, Alias: "title of " + e.Name, Owners: []string{"blue"}, Reason: "no room for " + e.Name,
		Status: e.Status, Priority: cycle.Counted(-n),
		Stamps: cycle.Stamps{Attempts: cycle.Counted(n), Created: time.Unix(1_700_000_000+n, 0), Since: e.Since},
	}
	if n%10 == 0 {
		want.Status, want.Reason = cycle.StatusGated, "gate of "+e.Name
	}
	if age := time.Since(e.Since); !reflect.DeepEqual(*e, want) || age < 0 || age > time.Hour {
		return fmt.Sprintf("got %+v\nwant %+v", *e, want)
	}
	return ""
}
