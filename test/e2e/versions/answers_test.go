package versions

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// addPod gives a command that adds pods, and returns the name of the last.
func addPod(t *testing.T, k *rig.Scheduler, command string) string {
	t.Helper()
	var answer struct{ LastPod string }
	rig.Must(t, json.Unmarshal(k.Ask(command), &answer))
	return answer.LastPod
}

// The subtests share one cluster, and run in this order.
func TestAnswersAboutPods(t *testing.T) {
	forEachDir(t, *plane, func(t *testing.T, dir string) {
		k := rig.Kube(t, dir, dir, 100)
		t.Run("plugins", func(t *testing.T) { checkPluginTotals(t, k) })
		t.Run("long name", func(t *testing.T) { checkLongName(t, k) })
		t.Run("denied", func(t *testing.T) { checkDeniedBinding(t, k) })
	})
}

func checkPluginTotals(t *testing.T, k *rig.Scheduler) {
	agent := rig.StartAgent(t, rig.AgentCommand("--pid", fmt.Sprint(k.Scheduler)))
	agent.AwaitTarget(k.Scheduler, "tracing")
	p := rig.Trace(t, k.Scheduler)
	// The pods are spread out. If all came within a second, they would be placed before the budget allowed a window.
	for range 20 {
		k.Ask("pods 5")
		time.Sleep(500 * time.Millisecond)
	}
	s := p.Stop().Summary
	i := slices.IndexFunc(s.Breakdown.Rankings, func(r cycle.Ranking) bool {
		return r.Level == cycle.PluginLevel && r.Scope == cycle.InCycles
	})
	if i < 0 {
		t.Fatalf("no plugin is ranked; the cycles that were traced are %v", s.Traced)
	}
	for _, c := range s.Breakdown.Rankings[i].Consumers {
		if traced := s.Traced[cycle.TierObject]; traced == 0 || c.Seen < traced {
			t.Errorf("%s has %d calls, in %d traced cycles of which %d were kept", c.Name, c.Seen, traced, s.Kept)
		}
	}
	metric := regexp.MustCompile(`schedprobe_plugin_duration_seconds_count\{[^}]*plugin="NodeResourcesFit"`)
	if !metric.MatchString(agent.Get("/metrics")) {
		t.Error("no metric has the plugin")
	}
}

func checkLongName(t *testing.T, k *rig.Scheduler) {
	var pod string
	path := rig.Record(t, k, []string{"--all", "--budget", "off"}, func(rig.Probe) { pod = addPod(t, k, "long") })
	a := rig.WhyFrom(t, path, pod)
	isPlaced := a.Outcome == analyze.Tried && a.Requests[0].Name == pod && a.Requests[0].IsPlaced()
	if len(pod) != 317 || !isPlaced {
		t.Fatalf("%s is %s: %+v", pod, a.Outcome, a.Requests)
	}
	chosen := a.Requests[0].Node
	if node := rig.WhyFrom(t, path, chosen); node.Placed != 1 || node.Gaps == 0 {
		t.Errorf("its node has %d placements, with the gaps %v", node.Placed, node.Gaps.Names())
	}
	activities := rig.Output(t, "report", path, "--format", "activities", "--match", "name="+pod)
	allocated := regexp.MustCompile(`\{[^{}]*"allocationState":"ALLOCATED"[^{}]*"nodeIds?":[^,}]*`)
	if nodes := allocated.FindAllString(activities, -1); len(nodes) != 1 || !strings.Contains(nodes[0], chosen) {
		t.Errorf("it went to %s, and these are allocated: %q", chosen, nodes)
	}
	// NodeName's filter only compares two strings, so the report gives only an upper bound for its time.
	rig.ExpectOutput(t, `Time by plugin, on each node.* NodeName +filter +[\d,]+ +<`, "report", path)
}

func checkDeniedBinding(t *testing.T, k *rig.Scheduler) {
	var pod string
	path := rig.Record(t, k, nil, func(rig.Probe) {
		pod = addPod(t, k, "denied")
		rig.Until(t, "the denial", func() bool { return strings.Contains(string(k.Ask("list")), "denied request") })
	})
	r := rig.WhyFrom(t, path, pod).Requests[0]
	if !strings.Contains(r.BindingError, "denied request") || r.Binding == cycle.Succeeded {
		t.Errorf("the pod is %+v", r)
	}
	rig.ExpectOutput(t, `"kind":"binding","subject":"`+pod, "report", path, "--format", "findings")
}

func TestRateLimitMakesBindingsSlowerAndNoFewer(t *testing.T) {
	forEachDir(t, *plane, func(t *testing.T, dir string) {
		var paths []string
		// Each load takes some seconds, so that the budget pays for timing its bindings.
		for _, run := range []struct{ qps, load string }{{"5000", "pods 1000"}, {"10", "pods 200"}} {
			k := rig.Kube(t, dir, dir, 100, "--qps", run.qps)
			paths = append(paths, rig.Record(t, k, nil, func(rig.Probe) { k.Ask(run.load) }))
		}
		out := rig.Output(t, "diff", paths[0], paths[1])
		if !regexp.MustCompile(`^\[\w+\]bind\w*: slower calls`).MatchString(out) || strings.Contains(out, "fewer") {
			t.Errorf("the diff is:\n%s", out)
		}
	})
}
