package versions

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// groundTruth is what the scheduler's metrics and the API server say.
type groundTruth struct {
	Cycles, Allocations, Unschedulable, Errors, Bindings int
	Pods                                                 map[string]struct{ Node, Message string }
	Pending                                              map[string]int
	Waits                                                int
	WaitSeconds                                          float64
}

func ask(t *testing.T, k *rig.Scheduler, command string) (own groundTruth) {
	t.Helper()
	rig.Must(t, json.Unmarshal(k.Ask(command), &own))
	return own
}

func TestKubeScheduler(t *testing.T) {
	forEachDir(t, *schedulers, func(t *testing.T, dir string) {
		k := rig.Kube(t, planeFor(dir), dir, 100)
		path := filepath.Join(t.TempDir(), "run.jsonl.zst")
		full := rig.Trace(t, k.Scheduler, "--all", "--budget", "off", "--buffer", "65536", "--write", path)
		byDefault := rig.Trace(t, k.Scheduler, "--all")
		for _, command := range []string{"pods 1000", "extended", "preempt", "misfit"} {
			k.Ask(command)
		}
		var own groundTruth
		rig.Until(t, "the misfit's condition", func() bool {
			own = ask(t, k, "list")
			return own.Pods["default/misfit-1004"].Message != ""
		})
		idle := rig.Trace(t, k.Scheduler, "--stuck", "300ms")
		idle.Await(&idle.Stderr, "the scheduler has nothing to try, but requests are pending")
		exact := full.Stop()
		budgeted := byDefault.Stop()
		t.Logf("%d cycles, %d bound, %d unschedulable", own.Cycles, own.Bindings, own.Unschedulable)

		for name, r := range map[string]*rig.Recording{"--budget off": &exact, "default": &budgeted} {
			t.Run(name, func(t *testing.T) { checkResults(t, r, &own) })
		}
		t.Run("misfit", func(t *testing.T) { checkMisfit(t, firstCycleOf(t, &exact, "default/misfit-1004")) })
		t.Run("extender", func(t *testing.T) { checkExtender(t, firstCycleOf(t, &exact, "default/extended-1001")) })
		t.Run("preemption", func(t *testing.T) {
			checkPreemption(t, firstCycleOf(t, &exact, "default/urgent-training-1003"))
		})
		t.Run("plugins", func(t *testing.T) { checkPlugins(t, &exact) })
		t.Run("victims", func(t *testing.T) {
			rig.ExpectOutput(t, `preempts 1 victim on node-0: default/training-1002`,
				"why", "urgent-training-1003", "--from", path)
		})
		t.Run("questions", func(t *testing.T) {
			const extender = ` http://127.0.0.1:\d+/filter +extender +1 +3\d\d ms`
			rig.ExpectOutput(t, `Time by extension point\n[^\n]*\n[^\n]*\n[^\n]*`+extender, "report", path)
			rig.ExpectOutput(t, `Time by plugin, on each node.* TaintToleration +filter `, "report", path)
			const refusals = `└ 70 nodes: NodeResourcesFit: Insufficient cpu.*└ 30 nodes: TaintToleration`
			rig.ExpectOutput(t, `misfit-1004 was tried .*`+refusals, "why", "misfit-1004", "--from", path)
		})
	})
}

func firstCycleOf(t *testing.T, r *rig.Recording, pod string) *cycle.Cycle {
	t.Helper()
	i := slices.IndexFunc(r.Cycles, func(c *cycle.Cycle) bool { return c.Root.Name == pod })
	if i < 0 {
		t.Fatalf("no cycle is for %s", pod)
	}
	return r.Cycles[i]
}

func spans(c *cycle.Cycle, m cycle.Match) (found []*cycle.Span) {
	for s := range c.Root.All() {
		if m.Selects(&s.Tags) {
			found = append(found, s)
		}
	}
	return found
}

// countersAreRight reports whether a cycle counts its one pod, the 100 nodes, and the 30 that refuse a web pod.
func countersAreRight(c *cycle.Cycle) bool {
	n := c.Counters
	if n.RequestsTried.N != 1 || n.RequestsPlaced.N != int64(len(c.Placements)) {
		return false
	}
	// Every node is tried at this size, unless preemption has already cleared a node for the pod.
	if n.NodeTrials.N != 100 && !strings.Contains(c.Root.Name, "urgent") {
		return false
	}
	return !strings.Contains(c.Root.Name, "web") || n.NodesRejected.N == 30
}

func checkResults(t *testing.T, r *rig.Recording, own *groundTruth) {
	if len(r.Header.Warnings) > 0 || r.Summary.LostEvents+r.Summary.Incomplete > 0 {
		t.Errorf("%d events lost, %d cycles incomplete; warnings: %q",
			r.Summary.LostEvents, r.Summary.Incomplete, r.Header.Warnings)
	}
	states := map[string]int{}
	nodes := map[string]string{}
	byNumber := map[uint64]*cycle.Cycle{}
	for _, c := range r.Cycles {
		states[c.Root.State]++
		byNumber[c.Number] = c
		for _, p := range c.Placements {
			nodes[p.Request] = p.Node
		}
		if !countersAreRight(c) {
			t.Fatalf("the counters of %s are %+v", c.Root.Name, c.Counters)
		}
	}
	want := map[string]int{"Success": own.Allocations, "Unschedulable": own.Unschedulable}
	if len(r.Cycles) != own.Cycles || !maps.Equal(states, want) {
		t.Errorf("%d cycles ended as %v; the scheduler counted %d as %v", len(r.Cycles), states, own.Cycles, want)
	}
	for name, pod := range own.Pods {
		if nodes[name] != pod.Node {
			t.Errorf("%s is on %q, and probe says %q", name, pod.Node, nodes[name])
		}
	}
	for _, a := range r.Async {
		c := byNumber[a.Number]
		joined := a.Root.Name == c.Root.Name && a.TraceID == c.TraceID
		if a.Root.State != "Success" || !joined {
			t.Errorf("the binding %v has joined the cycle of %s", a.Root.Tags, c.Root.Name)
		}
	}
	if len(r.Async) != own.Bindings || len(own.Pods) < 1000 {
		t.Errorf("%d bindings of %d pods, and the scheduler counted %d", len(r.Async), len(own.Pods), own.Bindings)
	}
	event := own.Pods["default/misfit-1004"].Message
	info := firstCycleOf(t, r, "default/misfit-1004").Root.Info
	if len(info) < 100 || !strings.HasPrefix(event, strings.TrimSuffix(info, cycle.Cut)) {
		t.Errorf("the misfit's cycle says %q, and its event %q", info, event)
	}
}

func checkMisfit(t *testing.T, c *cycle.Cycle) {
	refusers := map[string]int64{}
	for _, s := range spans(c, cycle.Match{Level: "plugin", Phase: "filter"}) {
		if s.Failed {
			refusers[s.Name] += s.Count
		}
	}
	if !maps.Equal(refusers, map[string]int64{"NodeResourcesFit": 70, "TaintToleration": 30}) {
		t.Errorf("it was refused by %v", refusers)
	}
	for _, want := range []string{"70 Insufficient cpu", "30 node(s) had untolerated taint"} {
		if !strings.Contains(c.Root.Info, want) {
			t.Errorf("its event lacks %q: %q", want, c.Root.Info)
		}
	}
	const reasons = "70 × NodeResourcesFit: Insufficient cpu; 30 × TaintToleration: node(s) had untolerated taint"
	if len(spans(c, cycle.Match{Level: "pod", Phase: "filter", Info: reasons})) != 1 {
		t.Errorf("its filter is %v", spans(c, cycle.Match{Level: "pod", Phase: "filter"})[0].Tags)
	}
	if last := c.Root.Children[len(c.Root.Children)-1]; last.Phase != "failure" || last.End() != c.Duration {
		t.Errorf("it ends with %v", last.Tags)
	}
}

func checkExtender(t *testing.T, c *cycle.Cycle) {
	calls := spans(c, cycle.Match{Phase: "extender"})
	if len(calls) != 1 {
		t.Fatalf("its extender's calls are %+v", calls)
	}
	call := calls[0]
	named := strings.HasPrefix(call.Name, "http://127.0.0.1:") && strings.HasSuffix(call.Name, "/filter")
	if !named || call.Duration < 300*time.Millisecond {
		t.Errorf("its extender's call is %+v", call)
	}
	if !strings.Contains(c.Verdict, "waiting for I/O in HTTPExtender.") {
		t.Errorf("its verdict is %q", c.Verdict)
	}
}

func checkPreemption(t *testing.T, c *cycle.Cycle) {
	for _, m := range []cycle.Match{
		{Level: "pod", Phase: "postFilter", State: "Success", Info: "preempts on node-0"},
		{Level: "plugin", Phase: "postFilter", Name: "DefaultPreemption", State: "Success"},
		{Level: "node", Phase: "postFilter", Name: "node-0", State: "Success"},
	} {
		if len(spans(c, m)) != 1 {
			t.Errorf("no span is %v", m)
		}
	}
	if c.Counters.NodeTrials != cycle.Counted(100) || len(c.Estimated) > 0 {
		t.Errorf("its simulations count as trials: %+v", c.Counters)
	}
}

// checkPlugins checks that probe saw every extension point, and read the name of every plugin.
func checkPlugins(t *testing.T, r *rig.Recording) {
	seen := map[string]bool{}
	for _, root := range []*cycle.Span{r.Cycles[0].Root, r.Async[0].Root} {
		for s := range root.All() {
			seen[s.Title()+" "+s.Name] = true
			nameless := s.Name == "" || s.Name == cycle.Unreadable
			if s.Level == "plugin" && nameless {
				t.Errorf("a plugin of %s has no name", s.Phase)
			}
		}
	}
	for _, want := range []string{
		"[pod]snapshot ", "[plugin]preFilter NodeResourcesFit", "[plugin]filter TaintToleration",
		"[plugin]preScore TaintToleration", "[plugin]score NodeResourcesFit", "[plugin]reserve VolumeBinding",
		"[pod]permit ", "[pod]waitOnPermit ", "[pod]preBind ", "[plugin]bind DefaultBinder",
	} {
		if !seen[want] {
			t.Errorf("there is no %s", want)
		}
	}
}
