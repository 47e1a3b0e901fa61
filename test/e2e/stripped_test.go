package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// outline describes a cycle without its times. It sorts the lines, because queues that tie may be tried in any order.
func outline(c *cycle.Cycle) (lines []string) {
	for _, path := range pathsTo(c.Root, cycle.Match{}) {
		line := ""
		for _, s := range path {
			line += fmt.Sprint(s.Tags, s.Count)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return append(lines, fmt.Sprint(c.Counters))
}

func TestStrippedPIEGivesTheSameTrees(t *testing.T) {
	// If both plans read the same values at the same sites, they give the same trees under any load.
	reads := func(name string) (sites []string) {
		for _, s := range rig.Plan(t, rig.Bin(name), plan.Options{Detail: cycle.TierNode}).Sites {
			sites = append(sites, fmt.Sprint(s.Actions[0].Hook.Function, s.Actions[0].Verb, s.Reads))
		}
		return sites
	}
	if diff := cmp.Diff(reads("yunikorn"), reads("yunikorn-stripped")); diff != "" {
		t.Errorf("(-plain +stripped):\n%s", diff)
	}
	for _, load := range []string{"too-large", "quota", "failing-predicate", "gang", "required-node"} {
		t.Run(load, func(t *testing.T) {
			var last [][]string
			for _, name := range []string{"yunikorn", "yunikorn-stripped"} {
				s := rig.StartScheduler(t, exec.Command(rig.Bin(name), "--paused", "--load", load))
				p := rig.Trace(t, s.PID(), "--all", "--budget", "off")
				own := s.Run(8, time.Second)
				r := p.Stop()
				checkCounts(t, &r, own)
				if len(r.Header.Warnings) > 0 {
					t.Error(r.Header.Warnings)
				}
				last = append(last, outline(r.Cycles[len(r.Cycles)-1]))
			}
			if load == "gang" || load == "required-node" { // Under these loads, the cycles keep changing.
				return
			}
			if diff := cmp.Diff(last[0], last[1]); diff != "" {
				t.Errorf("(-plain +stripped):\n%s", diff)
			}
		})
	}
}

func TestValuesAreReadRight(t *testing.T) {
	for _, build := range []string{"fixture", "fixture-stripped"} {
		for _, sites := range []string{"auto", "plain"} {
			t.Run(build+" "+sites, func(t *testing.T) { rig.CheckValues(t, build, "--sites", sites) })
		}
	}
}

func TestSchedulerOfAnotherShape(t *testing.T) {
	s := rig.StartScheduler(t, exec.Command(rig.Bin("batch"), "--stepped"))
	p := rig.Trace(t, s.PID(), "--profile", rig.Source("examples/batch/profile.yaml"), "--all", "--budget", "off")
	var own struct{ Passes, Tried, Placed, Trials, Rejected int64 }
	for range 3 {
		rig.Must(t, json.Unmarshal(s.Ask(""), &own))
	}
	r := p.Stop()
	sum := func(c cycle.Counter) int64 { return r.Summary.Counters[c].Sum.N }
	got := own
	got.Passes = int64(len(r.Cycles))
	got.Tried, got.Placed = sum(cycle.RequestsTried), sum(cycle.RequestsPlaced)
	got.Trials, got.Rejected = sum(cycle.NodeTrials), sum(cycle.NodesRejected)
	if got != own || len(r.Header.Warnings) > 0 {
		t.Errorf("probe counted %+v, and the scheduler %+v; %q", got, own, r.Header.Warnings)
	}
	refused := cycle.Match{Name: "train-2", State: "refused", Info: "45 × no room; 5 × cordoned"}
	paths := pathsTo(r.Cycles[0].Root, refused)
	isUnderItsJob := len(paths) == 1 && paths[0][1].Title() == "[action]allocate" && paths[0][2].Name == "train"
	if !isUnderItsJob {
		t.Errorf("the tree is %s", rig.Describe(r.Cycles[0].Root))
	}
}

func TestInspectNeedsNoRoot(t *testing.T) {
	inspect := func(args string) string {
		p := startIsolated(t, asNobody+"probe inspect "+args)
		rig.Probe{Process: p}.Succeed()
		return p.Stdout.String()
	}
	const rootSite = "[root]  scheduler.(*ClusterContext).schedule  (tier cycle)\n  enter 0x"
	const nodeType = "*github.com/apache/yunikorn-core/pkg/scheduler/objects.Node"
	for args, want := range map[string]string{
		rig.Bin("yunikorn-stripped"):                     "stripped, PIE\n\n" + rootSite,
		rig.Bin("batch"):                                 "no built-in profile fits it",
		rig.Bin("batch") + " --functions 'run.func*'":    "main.(*Scheduler).begin",
		rig.Bin("batch") + " --functions Allocate":       "signature       func(*main.Scheduler)",
		rig.Bin("batch") + " --type main.Task":           "     24  node  *main.Node\n",
		rig.Bin("yunikorn") + " --format json":           `"profile": "yunikorn"`,
		rig.Bin("batch") + " --type task --format=json":  `"offset": 24`,
		rig.Bin("yunikorn") + " --functions ').tryNode'": "signature       func(" + nodeType + ", ",
	} {
		got := inspect(args)
		if !strings.Contains(got, want) {
			t.Errorf("inspect %s lacks %q:\n%.2000s", args, want, got)
		}
		if strings.Contains(args, "json") && !json.Valid([]byte(got)) {
			t.Errorf("inspect %s does not print JSON:\n%.2000s", args, got)
		}
	}
	for script, pattern := range map[string]string{
		"probe inspect /bin/sh":                                 "not a Go executable",
		"probe inspect /no/such":                                "no such file",
		"probe inspect /tmp":                                    "not an ELF file",
		"probe inspect --pid 4000":                              "no such process",
		"probe inspect " + rig.Bin("batch") + " --type main.Jb": `did you mean main.Job\?`,
	} {
		checkRefusal(t, startIsolated(t, script), 1, pattern)
	}
}
