package rig

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

// A Probe is a running probe trace.
type Probe struct{ *Process }

// TraceCommand returns the command that traces a process.
func TraceCommand(pid int, args ...string) *exec.Cmd {
	return exec.Command(Bin(ProbeBuild.Name), append([]string{"trace", "--pid", strconv.Itoa(pid)}, args...)...)
}

// Trace returns once probe has armed its probes. It prints JSON, unless args say otherwise.
func Trace(t T, pid int, args ...string) Probe {
	t.Helper()
	return Attach(t, TraceCommand(pid, append([]string{"--format", "json"}, args...)...))
}

// Attach starts a probe, and returns once it has armed its probes.
func Attach(t T, cmd *exec.Cmd) Probe {
	t.Helper()
	p := Probe{Start(t, cmd)}
	p.Await(&p.Stderr, "probe: tracing pid")
	return p
}

// Interrupt presses Ctrl-C, and fails unless probe exits with 0.
func (p Probe) Interrupt() {
	p.t.Helper()
	p.Signal(syscall.SIGINT)
	p.Succeed()
}

// Succeed waits for probe to exit with 0.
func (p Probe) Succeed() {
	p.t.Helper()
	if code := p.Wait(); code != 0 {
		p.t.Fatal(fmt.Sprintf("probe exited with %d:\n%s", code, &p.Stderr))
	}
}

// Stop interrupts probe, and returns what it printed.
func (p Probe) Stop() Recording {
	p.t.Helper()
	p.Interrupt()
	return Parse(p.t, p.Stdout.String())
}

// A Recording holds the parsed JSON Lines of one attachment.
type Recording struct {
	Header cycle.Header
	Cycles []*cycle.Cycle
	Async  []*cycle.Async
	Stuck  []*cycle.Stuck
	Waits  []*cycle.Wait
	// Listings has one element for each line. A long listing is split over several lines.
	Listings []cycle.Listing
	// Summary is the final summary, and Earlier holds the summaries before it.
	Summary cycle.Summary
	Earlier []cycle.Summary
}

// Parse reads JSON Lines, and validates each cycle.
func Parse(t T, text string) (r Recording) {
	t.Helper()
	for line := range strings.Lines(text) {
		var label struct{ Type string }
		Must(t, json.Unmarshal([]byte(line), &label))
		switch label.Type {
		case "header":
			Must(t, json.Unmarshal([]byte(line), &r.Header))
		case "cycle":
			c := &cycle.Cycle{}
			Must(t, json.Unmarshal([]byte(line), c))
			Must(t, cycletest.Validate(c))
			r.Cycles = append(r.Cycles, c)
		case "async":
			a := &cycle.Async{}
			Must(t, json.Unmarshal([]byte(line), a))
			Must(t, cycletest.ValidateTree(a.Root))
			r.Async = append(r.Async, a)
		case "stuck":
			s := &cycle.Stuck{}
			Must(t, json.Unmarshal([]byte(line), s))
			Must(t, cycletest.ValidateTree(s.Root))
			r.Stuck = append(r.Stuck, s)
		case "wait":
			w := &cycle.Wait{}
			Must(t, json.Unmarshal([]byte(line), w))
			r.Waits = append(r.Waits, w)
		case "pending":
			var l cycle.Listing
			Must(t, json.Unmarshal([]byte(line), &l))
			r.Listings = append(r.Listings, l)
		case "summary":
			r.Summary = cycle.Summary{}
			Must(t, json.Unmarshal([]byte(line), &r.Summary))
			if !r.Summary.Final {
				r.Earlier = append(r.Earlier, r.Summary)
			}
		}
	}
	if r.Header.Schema != cycle.Schema || !r.Summary.Final {
		t.Fatal("the recording lacks its header or its final summary")
	}
	return r
}

// Calls is how many calls of a level and phase were seen to return.
func (r *Recording) Calls(level, phase string) uint64 {
	for _, op := range r.Summary.Operations {
		if op.Level == level && op.Phase == phase {
			return op.Successes + op.Failures
		}
	}
	return 0
}
