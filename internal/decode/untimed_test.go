package decode_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/decodetest"
)

// Each line of a script takes 1 µs, so this cycle takes 90 µs, and begins 10 µs after the one before.
const usualCycle = "wait 8us\n> cycle\nwait 88us\n< cycle\n"

func TestExitsAloneCountEveryCycle(t *testing.T) {
	const ms = bpf.Ktime(time.Millisecond)
	for name, test := range map[string]struct {
		script string
		start  decode.Start
		want   []string
	}{
		"a usual one": {
			script: "count\n" + usualCycle,
			want:   []string{"untimed cycle 3, about 91µs, from 0s to 101µs"},
		},
		"a pause that no look has explained": {
			script: "count\nwait 30ms\n" + usualCycle,
			want:   []string{"untimed cycle 3, about 719µs, from 0s to 30.102ms"},
		},
		"a stall that a look has found": {
			script: "count\n> cycle\nwait 60ms\n< cycle", start: decode.Start{By: 20 * ms},
			want: []string{"untimed cycle 3, about 59.994ms, from 40.304ms to 60.004ms"},
		},
		"a stall after a rest": {
			script: "count\nwait 20ms\n> cycle\nwait 60ms\n< cycle", start: decode.Start{After: 10 * ms, By: 30 * ms},
			want: []string{"untimed cycle 3, about 60.305ms, from 50.305ms to 70.305ms"},
		},
		"the entry is disarmed under it": {
			script: "> cycle\ncount\nwait 2s\n< cycle",
			want:   []string{"untimed cycle 3, about 2.000003s, from 2.000003s to 2.000003s"},
		},
		"the entry is armed under it": {
			script: "count\n> cycle\narm 1\n< cycle\n" + usualCycle,
			want:   []string{"untimed cycle 3, about 4µs, from 0s to 4µs", "main.cycle of cycle 4, overhead 100ns"},
		},
		"it was under way when the exits were armed again": {
			script: "arm 0\n> cycle\ncount\n< cycle\n" + usualCycle,
			want:   []string{"untimed cycle 3, about 90µs, from 0s to 100µs"},
		},
		"its entry was lost": {script: "! > cycle\n< cycle"},
	} {
		t.Run(name, func(t *testing.T) {
			script := strings.Repeat(usualCycle, 3) + test.script
			got, _ := playInto(&log{start: test.start}, decodetest.SerialPlan(t), script)
			if diff := cmp.Diff(strings.Join(test.want, "\n"), strings.Join(got[3:], "\n")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRestsThatNoWindowSawAreNoPartOfACycle(t *testing.T) {
	const afterRest = "wait 10ms\n" + usualCycle
	script := strings.Repeat(usualCycle, 3) + "count\n" + strings.Repeat(afterRest, 200)
	got, _ := playInto(&log{}, decodetest.SerialPlan(t), script)
	if last, want := got[len(got)-1], "untimed cycle 202, about 9"; !strings.HasPrefix(last, want) {
		t.Errorf("a cycle of 90 µs is %q", last)
	}
}

func TestLongerCyclesAreTakenForRestOnlyOnceManyWereTimed(t *testing.T) {
	const longer = "wait 8us\n> cycle\nwait 288us\n< cycle\n"
	for timed, want := range map[int]string{20: "about 27", 100: "about 9"} {
		script := strings.Repeat(usualCycle, timed) + "count\n" + strings.Repeat(longer, 400)
		got, _ := playInto(&log{}, decodetest.SerialPlan(t), script)
		if last := got[len(got)-1]; !strings.Contains(last, want) {
			t.Errorf("after %d timed cycles of 90 µs, one of 290 µs is %q", timed, last)
		}
	}
}
