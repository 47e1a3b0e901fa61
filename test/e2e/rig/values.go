package rig

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Describe returns the calls below a span as text, in the form in which the fixture reports its own calls.
func Describe(s *cycle.Span) string {
	var b strings.Builder
	for _, c := range s.Children {
		fmt.Fprintf(&b, "(%s %s%s)", c.Name, cmp.Or(string(c.Ended), c.State), Describe(c))
	}
	return b.String()
}

// CheckValues traces a build of the fixture while it passes values in every way,
// and fails unless each is read right.
func CheckValues(t T, fixture string, flags ...string) Recording {
	t.Helper()
	f := StartScheduler(t, exec.Command(Bin(fixture)))
	profile := Source("test/e2e/testdata/fixture/values.yaml")
	p := Trace(t, f.PID(), append(flags, "--profile", profile, "--all", "--budget", "off")...)
	f.Ask("values")
	r := p.Stop()
	if len(r.Header.Warnings) > 0 || len(r.Cycles) != 1 || len(r.Async) != 1 {
		t.Fatal(fmt.Sprintf("%d cycles, %d async:\n%s", len(r.Cycles), len(r.Async), &p.Stderr))
	}
	const want = "(stack promoted stack!)(struct array signed)(secondasserted two)( none)" +
		"(Fixed )(ByValue )(ByValue )(main.changing )( )" +
		"(pointer )(string )(promoted )(promoted method value )(Fixed )(worker )(followed )"
	c, a := r.Cycles[0], r.Async[0]
	if got := Describe(c.Root); got != want {
		t.Fatal(fmt.Sprintf("\n got %s\nwant %s", got, want))
	}
	workers := c.Root.Children[len(c.Root.Children)-2]
	if workers.Count != 3 || !workers.Parallel || c.Root.Self != nil {
		t.Fatal(fmt.Sprintf("the workers are %+v", workers))
	}
	joined := a.TraceID == c.TraceID && a.Start == c.Start
	if !joined || a.Root.Name != "promoted" || Describe(a.Root) != "(binding )" {
		t.Fatal(fmt.Sprintf("the async work is %+v, of %+v", a.Root, a))
	}
	return r
}
