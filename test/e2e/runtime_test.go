package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func TestOneRightSpanPerCall(t *testing.T) {
	for _, flags := range []string{"--sites auto", "--sites plain", "--attach perf"} {
		t.Run(flags, func(t *testing.T) {
			f := startFixture(t)
			args := append(strings.Fields(flags), "--profile", fixtureProfile, "--all", "--budget", "off")
			p := rig.Trace(t, f.PID(), args...)
			var want []string
			var growths, migrations, panics, goexits int
			for seed := range 400 {
				var own struct {
					Calls                                string
					Growths, Migrations, Panics, Goexits int
				}
				rig.Must(t, json.Unmarshal(f.Ask(strconv.Itoa(seed)), &own))
				want = append(want, own.Calls)
				growths += own.Growths
				migrations += own.Migrations
				panics += own.Panics
				goexits += own.Goexits
			}
			if min(growths, migrations, panics, goexits) < 5 {
				t.Fatalf("too tame: %d stack growths, %d changes of thread, %d panics, %d Goexits",
					growths, migrations, panics, goexits)
			}
			r := p.Stop()
			if len(r.Cycles) != len(want) {
				t.Fatalf("%d cycles, want %d", len(r.Cycles), len(want))
			}
			for seed, c := range r.Cycles {
				if got := rig.Describe(c.Root); got != want[seed] || !c.Complete {
					t.Fatalf("seed %d, complete %t:\n got %s\nwant %s", seed, c.Complete, got, want[seed])
				}
			}
		})
	}
}

func TestHostileNames(t *testing.T) {
	f := startFixture(t)
	flags := []string{"--profile", fixtureProfile, "--all", "--budget", "off"}
	p := rig.Trace(t, f.PID(), flags...)
	f.Ask("names")
	long := "x" + strings.Repeat("é", 127) + cycle.Cut
	want := "(names done(" + long + " refused)(a\\xff\\xfeb done)(\x1b[2J\nnext refused)((unreadable) done))"
	if got := rig.Describe(p.Stop().Cycles[0].Root); got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// Kubernetes allows a namespace of 63 bytes and a name of 253. With a message they make
// a record of the largest size, which the smallest ring must hold.
func TestLongTextIsWholeOrMarked(t *testing.T) {
	whole := func(length int) string { return strings.Repeat("a", length-1) + "z" }
	cut := func(length int) string { return strings.Repeat("a", length) + cycle.Cut }
	cases := []struct{ lengths, name, message string }{
		{"140 249", whole(140), whole(249)},
		{"253 400", whole(253), whole(400)},
		{"256 504", whole(256), whole(504)},
		{"257 505", cut(256), cut(504)},
		{"70000 70000", cut(256), cut(504)},
	}
	f := startFixture(t)
	smallestRing := strconv.Itoa(os.Getpagesize() >> 10)
	p := rig.Trace(t, f.PID(),
		"--profile", "testdata/fixture/lengths.yaml", "--all", "--budget", "off", "--buffer", smallestRing)
	for i, c := range cases {
		f.Ask("lengths " + c.lengths)
		rig.Until(t, "the cycle", func() bool { return strings.Count(p.Stdout.String(), `"type":"cycle"`) > i })
	}
	for i, c := range p.Stop().Cycles {
		want := cases[i]
		if !c.Complete || len(c.Root.Children) != 1 {
			t.Fatalf("with lengths of %s, the cycle is %s", want.lengths, rig.Describe(c.Root))
		}
		pod := c.Root.Children[0]
		if pod.Name != strings.Repeat("s", 63)+"/"+want.name {
			t.Errorf("with lengths of %s, the name is %q", want.lengths, pod.Name)
		}
		if pod.Info != want.message {
			t.Errorf("with lengths of %s, the message is %q", want.lengths, pod.Info)
		}
	}
}

// The target overflows the ring while probe is stopped, and then goes idle. probe must report what was lost.
func TestFullRingLosesOpenly(t *testing.T) {
	const cycles, calls = 50, 100
	f := startFixture(t)
	p := rig.Trace(t, f.PID(), "--profile", fixtureProfile, "--all", "--budget", "off", "--buffer", "64")
	// A running guardian may remove the probes 70 ms after probe has stopped, and on a busy machine the
	// cycles can take that long to begin. A stopped guardian keeps the probes until its timer kills it,
	// which takes five times as long.
	guardian := p.Guardian()
	rig.Must(t, syscall.Kill(guardian, syscall.SIGSTOP))
	p.Suspend(syscall.SIGSTOP)
	f.Ask(fmt.Sprint("spin ", cycles, calls))
	p.Signal(syscall.SIGCONT)
	rig.Must(t, syscall.Kill(guardian, syscall.SIGCONT))
	p.Await(&p.Stdout, `"complete":false`)
	r := p.Stop()

	s := r.Summary
	// On arm64 a function's entry may run twice for one call. The repeat counts as a hit, but makes no event.
	const fired = cycles * (2 + 2*calls)
	hasRepeats := runtime.GOARCH == "arm64" && s.Cost.Hits > fired
	hitsRight := s.Cost.Hits == fired || hasRepeats
	if s.Events+s.LostEvents != fired || s.LostEvents == 0 || !hitsRight {
		t.Errorf("%d received and %d lost, of %d hits; want %d in all", s.Events, s.LostEvents, s.Cost.Hits, fired)
	}
	if s.Cycles+s.Missed != cycles || s.Incomplete == 0 {
		t.Errorf("%d cycles, %d missed, %d incomplete", s.Cycles, s.Missed, s.Incomplete)
	}
	for _, c := range r.Cycles {
		if c.Complete && c.Root.Size() != 1+calls {
			t.Errorf("cycle %d is called complete with %d spans", c.Number, c.Root.Size())
		}
		if !c.Complete && c.LostEvents == 0 {
			t.Errorf("cycle %d is incomplete, but counts no lost event", c.Number)
		}
	}
	if !strings.Contains(p.Stderr.String(), "lost to a full ring buffer") {
		t.Errorf("the closing table hides the loss:\n%s", &p.Stderr)
	}
}
