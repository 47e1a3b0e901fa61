package doctor

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/schedprobe/schedprobe/internal/agent"
	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

const patientProfile = `
name: patient
packages: {doctor: github.com/schedprobe/schedprobe/internal/doctor}
spans:
  - {func: doctor.round, level: root}
  - {func: doctor.visit, signature: func(name string) int, level: request, phase: visit, tier: object, name: name}
`

var visits = [...]string{"first", "second", "third"}

const rounds = 5

//go:noinline
func round() (n int) {
	for _, name := range visits {
		n += visit(name)
	}
	return n
}

//go:noinline
func visit(name string) int {
	time.Sleep(time.Millisecond)
	return len(name)
}

// RunPatient is a scheduler that runs a few cycles for each byte that it reads.
func RunPatient(in io.Reader) {
	for b := make([]byte, 1); ; {
		if _, err := in.Read(b); err != nil {
			return
		}
		for range rounds {
			round()
		}
	}
}

// A nurse is the output that starts the patient's cycles, and counts those that are right.
type nurse struct {
	cycle.Discard
	patient io.Writer
	right   int
}

func (n *nurse) Header(*cycle.Header) error {
	_, err := n.patient.Write([]byte{0})
	return err
}

func (n *nurse) Cycle(c *cycle.Cycle) error {
	var names [len(visits)]string
	for i, s := range c.Root.Children[:min(len(c.Root.Children), len(names))] {
		names[i] = s.Name
	}
	if c.Complete && c.Root.Size() == 1+len(visits) && names == visits {
		n.right++
	}
	return nil
}

func trial(ctx context.Context, o tracer.Options, command []string) Check {
	const name = "a real trace"
	right, err := tracePatient(ctx, o, command)
	switch {
	case err != nil:
		return checkOf(name, Failed, err)
	case right != rounds:
		return Check{name, Failed, fmt.Sprintf("only %d of a child's %d cycles came out right", right, rounds), "please report this with the lines above"}
	default:
		return Check{name, OK, fmt.Sprintf("all %d cycles of a child came out right, with their spans and names", rounds), ""}
	}
}

func tracePatient(ctx context.Context, o tracer.Options, command []string) (right int, err error) {
	p, err := profile.Parse("the patient's profile", []byte(patientProfile))
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(command[0], command[1:]...)
	in, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, fmt.Errorf("start a child: %w", err)
	}
	defer func() {
		_ = in.Close()
		_ = cmd.Wait() // the cycles say how it went
	}()
	a, err := agent.Open(agent.Config{
		Choice: agent.Choice{PID: cmd.Process.Pid, Profiles: []*profile.Profile{p}}, Plan: plan.Options{Detail: cycle.TierNode}, Tracer: o,
		Budget: budget.Limit{Off: true}, Keep: analyze.Rules{All: true}, Count: rounds, Duration: 20 * time.Second, Stuck: time.Minute, Notify: func(string) {},
	})
	if err != nil {
		return 0, err
	}
	defer a.Close()
	n := &nurse{patient: in}
	_, err = a.Run(ctx, []cycle.Output{n})
	return n.right, err
}
