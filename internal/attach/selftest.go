package attach

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/session"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

// SelfTestCycles is how many cycles the self-test traces.
const SelfTestCycles = 5

const selfTestProfile = `
name: self-test
packages: {attach: github.com/schedprobe/schedprobe/internal/attach}
spans:
  - {func: attach.selfTestCycle, level: root}
  - func: attach.selfTestRequest
    signature: func(name string) int
    level: request
    phase: try
    tier: object
    name: name
`

var selfTestNames = [...]string{"first", "second", "third"}

//go:noinline
func selfTestCycle() (n int) {
	for _, name := range selfTestNames {
		n += selfTestRequest(name)
	}
	return n
}

//go:noinline
func selfTestRequest(name string) int {
	time.Sleep(time.Millisecond)
	return len(name)
}

// RunSelfTestChild is a tiny scheduler. It runs SelfTestCycles cycles for each byte that it reads.
func RunSelfTestChild(stdin io.Reader) {
	for {
		if _, err := stdin.Read(make([]byte, 1)); err != nil {
			return
		}
		for range SelfTestCycles {
			selfTestCycle()
		}
	}
}

// A selfTestOutput starts the child's cycles once the probes are armed, and counts those that are right.
type selfTestOutput struct {
	cycle.Discard
	child io.Writer
	right int
}

func (o *selfTestOutput) Header(*cycle.Header) error {
	_, err := o.child.Write([]byte{0})
	return err
}

func (o *selfTestOutput) Cycle(c *cycle.Cycle) error {
	var names [len(selfTestNames)]string
	for i, s := range c.Root.Children[:min(len(c.Root.Children), len(names))] {
		names[i] = s.Name
	}
	if c.Complete && c.Root.Size() == 1+len(names) && names == selfTestNames {
		o.right++
	}
	return nil
}

// SelfTest traces a child process, whose command must call RunSelfTestChild. It returns
// how many of the child's cycles came out right, with their spans and names.
func SelfTest(ctx context.Context, o tracer.Options, command []string) (right int, _ error) {
	p, err := profile.Parse("the self-test's profile", []byte(selfTestProfile))
	if err != nil {
		return 0, err
	}
	child := exec.Command(command[0], command[1:]...)
	stdin, err := child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return 0, fmt.Errorf("start the self-test's child process: %w", err)
	}
	defer func() {
		_ = stdin.Close()
		_ = child.Wait() // the cycles say how it went
	}()
	a, err := Open(Config{
		Choice: Choice{PID: child.Process.Pid, Profiles: []*profile.Profile{p}},
		Settings: session.Settings{
			Budget: budget.Limit{Off: true}, Keep: cycle.Keep{All: true},
			Count: SelfTestCycles, Duration: 20 * time.Second,
		},
		Plan:   plan.Options{Detail: cycle.TierNode},
		Tracer: o,
		Stuck:  time.Minute,
		Notify: func(diag.Notice) {},
	})
	if err != nil {
		return 0, err
	}
	defer a.Close()
	output := &selfTestOutput{child: stdin}
	_, err = a.Run(ctx, []cycle.Output{output})
	return output.right, err
}
