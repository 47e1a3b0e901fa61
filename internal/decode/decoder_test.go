package decode_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/decodetest"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// The scripts in package interpret cover losses, windows and panics, through this package.

// A log has a line for each call that has ended, and for each stray one.
type log struct {
	lines []string
	// start is what looks have found of every untimed cycle.
	start decode.Start
}

func (l *log) NewSink(t *decode.Task) decode.Sink { return &sink{l, t} }
func (*log) Event(*decode.Call, *decode.Task)     {}

func (l *log) Locate(_ uint64, after, _ bpf.Ktime) decode.Start {
	return decode.Start{After: max(after, l.start.After), By: l.start.By}
}

func (l *log) Lost(uint64) {}
func (l *log) Stray(c *decode.Call) {
	l.lines = append(l.lines, "stray "+c.Text(c.Hook.Name))
}

type sink struct {
	log  *log
	task *decode.Task
}

func (s *sink) Enter()   {}
func (s *sink) End(bool) {}
func (s *sink) Exit() {
	c := s.task.Top()
	line := fmt.Sprintf("%s of cycle %d, overhead %v", c.Hook.Function, s.task.Number, c.Overhead)
	if bounds := s.task.Untimed; bounds != nil {
		line = fmt.Sprintf("untimed cycle %d, about %v, from %v to %v",
			s.task.Number, c.Duration().Round(time.Microsecond), bounds.Shortest, bounds.Longest)
	}
	if c.Ended != cycle.Disarmed {
		s.log.lines = append(s.log.lines, line)
	}
}

func play(p *plan.Plan, script string) ([]string, decode.Counts) {
	return playInto(&log{}, p, script)
}

func playInto(l *log, p *plan.Plan, script string) ([]string, decode.Counts) {
	d := decode.New(p, cycle.HitCost{Emulated: 100 * time.Nanosecond, Stepped: 100 * time.Nanosecond}, l)
	decodetest.NewKernel(p, d).Play(script + "\nwait 1s\nsync")
	return l.lines, d.Counts
}

func TestOverheadIsTheHitsInsideAndHalfOfEachEnd(t *testing.T) {
	got, _ := play(decodetest.SerialPlan(t), "> cycle\n > try\n < try\n > try\n < try\n< cycle")
	want := []string{
		"main.(*app).try of cycle 0, overhead 100ns",
		"main.(*app).try of cycle 0, overhead 100ns",
		"main.cycle of cycle 0, overhead 500ns",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCallsBeforeTheFirstCycleAreStray(t *testing.T) {
	got, counts := play(decodetest.SerialPlan(t), `
 > try receiver.name=early
 < try
< cycle
> cycle
< cycle
 > try receiver.name=elsewhere
 < try`)
	if diff := cmp.Diff([]string{"stray early", "main.cycle of cycle 0, overhead 100ns"}, got); diff != "" {
		t.Error(diff)
	}
	if counts.Stray != 1 {
		t.Errorf("%d stray calls were counted", counts.Stray)
	}
}

// A binding's goroutine is a child of the scheduler's, just as a worker is.
func TestWorkerOutsideItsSpanJoinsNoCycle(t *testing.T) {
	p := decodetest.ParallelPlan(t)
	hooks := map[string]*plan.Hook{}
	for _, h := range p.Hooks {
		hooks[h.Function] = h
	}
	hooks["main.weigh"].HasWithin, hooks["main.weigh"].Within = true, []*plan.Hook{hooks["main.deliver"]}
	got, counts := play(p, "> shift t=1\ngo 2\n> weigh parent(g)=1\n< weigh\ngo 1\n< shift")
	if diff := cmp.Diff([]string{"main.shift of cycle 0, overhead 100ns"}, got); diff != "" {
		t.Error(diff)
	}
	if counts.Stray != 1 {
		t.Errorf("%d stray calls were counted", counts.Stray)
	}
}

// A key is an address, so the cycle whose key could not be read may have taken over an earlier one's.
func TestUnreadableKeyEndsEarlierKeys(t *testing.T) {
	_, counts := play(decodetest.ParallelPlan(t), `
> shift t=1
< shift
> shift t=?
< shift
go 2
> deliver t=1
< deliver`)
	if counts.MissedAsync != 1 {
		t.Errorf("%d async calls were counted as missed, want 1", counts.MissedAsync)
	}
}

func TestFollowerOfALostCycleJoinsNoOther(t *testing.T) {
	got, _ := play(decodetest.ParallelPlan(t), `
> shift t=1
< shift
! > shift t=2
sync
< shift
> complain why=late
< complain`)
	if diff := cmp.Diff([]string{"main.shift of cycle 0, overhead 100ns"}, got); diff != "" {
		t.Error(diff)
	}
}

// manyBindings has a cycle that starts any number of deliveries, each from a call of its own.
const manyBindings = `
name: many
spans:
  - {func: main.shift, level: root}
  - {func: main.ask, signature: func(name string) bool, level: pod, phase: place, tier: object, key: name}
  - {func: main.complain, signature: func(name string), joins: async, key: name, level: pod, tier: cycle}
`

func TestAsyncWorkJoinsTheCycleOfTheCallThatStartedIt(t *testing.T) {
	const cycles = `
> shift
 > ask name=a
 < ask
 > ask name=b
 < ask
< shift
> shift
 > ask name=c
 < ask
< shift
`
	const bindings = `
go 2
> complain name=b
< complain
> complain name=c
< complain
> complain name=d
< complain`
	for between, want := range map[string][]string{
		"": {"main.complain of cycle 0, overhead 100ns", "main.complain of cycle 1, overhead 100ns"},
		// An unseen call may have taken a key over.
		"arm 1\narm 3":                nil,
		"> shift\n! > ask\n< shift\n": nil,
	} {
		lines, _ := play(decodetest.PlanFrom(t, manyBindings), cycles+between+bindings)
		var got []string
		for _, line := range lines {
			if strings.HasPrefix(line, "main.complain") {
				got = append(got, line)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("after %q:\n%s", between, diff)
		}
	}
}

func TestEachRootMakesACycle(t *testing.T) {
	const roots = "name: two\nspans: [{func: main.shift, level: root}, {func: main.deliver, level: root, root: true}]"
	got, _ := play(decodetest.PlanFrom(t, roots), "> shift\n< shift\n> deliver\n< deliver")
	want := []string{"main.shift of cycle 0, overhead 100ns", "main.deliver of cycle 1, overhead 100ns"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
