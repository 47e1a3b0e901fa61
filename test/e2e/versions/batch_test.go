package versions

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func startBatch(t *testing.T, kind string, nodes int) *rig.Scheduler {
	t.Helper()
	if *batch == "" {
		t.Skip("run make test-versions")
	}
	return rig.Batch(t, *plane, *batch, kind, nodes)
}

// A batchRun is a batch scheduler that is traced in full.
type batchRun struct {
	*rig.Scheduler
	t     *testing.T
	probe rig.Probe
	// path is where the recording is written.
	path     string
	readings []reading
}

// A reading is what a scheduler had counted at some moment between asked and answered.
type reading struct {
	rig.Counts
	asked, answered time.Time
}

// traceBatch starts a cluster of 20 nodes, of which 14 take pods. A job named old is pending before probe attaches.
func traceBatch(t *testing.T, kind string) *batchRun {
	r := &batchRun{Scheduler: startBatch(t, kind, 20), t: t, path: filepath.Join(t.TempDir(), "run.jsonl.zst")}
	r.Ask("queue small 2")
	r.Ask("job old nowhere")
	r.await("a refusal of the job old", func(own groundTruth) bool {
		return own.Pods["default/old-0"].Message+own.Pods["default/old"].Message != ""
	})
	r.probe = rig.Trace(t, r.Scheduler.Scheduler, "--all", "--budget", "off", "--buffer", "65536", "--write", r.path)
	r.takeReadings()
	return r
}

func (r *batchRun) pid() string { return fmt.Sprint(r.Scheduler.Scheduler) }

// takeReadings reads the scheduler's counts several times, so that some fall between two cycles.
func (r *batchRun) takeReadings() {
	for range 8 {
		time.Sleep(130 * time.Millisecond)
		asked := time.Now()
		r.readings = append(r.readings, reading{r.Do("counts"), asked, time.Now()})
	}
}

// await returns what the API server holds once that meets a condition.
func (r *batchRun) await(what string, done func(groundTruth) bool) (own groundTruth) {
	r.t.Helper()
	rig.Until(r.t, what, func() bool {
		time.Sleep(100 * time.Millisecond)
		own = ask(r.t, r.Scheduler, "list")
		return done(own)
	})
	return own
}

// add gives the cluster a job, and returns once so many of its requests have a node.
func (r *batchRun) add(job string, placed int) {
	r.t.Helper()
	r.Ask("job " + job)
	r.awaitPlaced(strings.Fields(job)[0], placed)
}

func (r *batchRun) awaitPlaced(job string, placed int) {
	r.t.Helper()
	r.await("the placements of "+job, func(own groundTruth) bool {
		missing := placed
		for name, pod := range own.Pods {
			if strings.Contains(name, job) && pod.Node != "" {
				missing--
			}
		}
		return missing <= 0
	})
}

// finish stops the probe, and checks its cycles, placements and bindings.
func (r *batchRun) finish(deleted ...string) *rig.Recording {
	r.t.Helper()
	r.takeReadings()
	own := ask(r.t, r.Scheduler, "list")
	recording := r.probe.Stop()
	if s := &recording.Summary; len(recording.Header.Warnings) > 0 || s.LostEvents > 0 {
		r.t.Errorf("%d events were lost; warnings: %q", s.LostEvents, recording.Header.Warnings)
	}
	r.checkCycles(&recording)
	checkPlacements(r.t, &recording, &own, deleted)
	return &recording
}

// checkCycles compares the recorded cycles with the scheduler's metrics, between two readings that no cycle overlaps.
func (r *batchRun) checkCycles(recording *rig.Recording) {
	r.t.Helper()
	quiet := slices.DeleteFunc(slices.Clone(r.readings), func(at reading) bool {
		// Stray calls mean that a cycle was under way at the attach, so the earliest readings may lie inside it.
		isEarly := at.Cycles == r.readings[0].Cycles && recording.Summary.StrayCalls > 0
		return isEarly || slices.ContainsFunc(recording.Cycles, func(c *cycle.Cycle) bool {
			const margin = time.Millisecond
			return c.Start.Before(at.answered.Add(margin)) && c.Start.Add(c.Duration+margin).After(at.asked)
		})
	})
	if len(quiet) < 2 {
		r.t.Fatal("no two readings lie between cycles")
	}
	first, last := quiet[0], quiet[len(quiet)-1]
	var seen rig.Counts
	for _, c := range recording.Cycles {
		if c.Start.After(first.asked) && c.Start.Before(last.asked) {
			seen.Cycles++
			seen.CycleSeconds += c.Duration.Seconds()
		}
	}
	own := last.Since(first.Counts)
	const format = "%d cycles took %.4f s; the scheduler counted %d in %.4f s"
	text := fmt.Sprintf(format, seen.Cycles, seen.CycleSeconds, own.Cycles, own.CycleSeconds)
	r.t.Log(text)
	// On a busy machine, a thread may lose its CPU between a probe and the scheduler's own clock.
	tolerance := float64(rig.Effort(15, 2)) / 100
	if seen.Cycles != own.Cycles || own.Cycles == 0 || math.Abs(seen.CycleSeconds/own.CycleSeconds-1) > tolerance {
		r.t.Error(text)
	}
}

// checkPlacements checks that probe saw the placement, the binding and the wait of each request that has a node.
func checkPlacements(t *testing.T, r *rig.Recording, own *groundTruth, deleted []string) {
	t.Helper()
	nodes, placedIn := map[string]string{}, map[string]uint64{}
	for _, c := range r.Cycles {
		for _, p := range c.Placements {
			nodes[p.Request], placedIn[p.Request] = p.Node, c.Number
		}
	}
	placed := len(deleted)
	for name, pod := range own.Pods {
		if nodes[name] != pod.Node {
			t.Errorf("%s is on %q, and probe says %q", name, pod.Node, nodes[name])
		}
		if pod.Node != "" {
			placed++
		}
	}
	for _, a := range r.Async {
		if number, ok := placedIn[a.Root.Name]; !ok || number != a.Number || a.Root.Failed {
			t.Errorf("the binding %v has joined cycle %d", a.Root.Tags, a.Number)
		}
	}
	if len(nodes) != placed || len(r.Async) != placed || r.Summary.Waits.Total.Count != uint64(placed) {
		t.Errorf("of %d requests, probe saw %d placed, %d bound and %d waits",
			placed, len(nodes), len(r.Async), r.Summary.Waits.Total.Count)
	}
}

// pending returns the reason of each request that probe pending lists.
func (r *batchRun) pending() map[string]string {
	r.t.Helper()
	reasons := map[string]string{}
	listing := rig.Output(r.t, "pending", "--pid", r.pid(), "--format", "json")
	for line := range strings.Lines(listing) {
		var request struct{ Name, Reason string }
		rig.Must(r.t, json.Unmarshal([]byte(line), &request))
		reasons[request.Name] = request.Reason
	}
	return reasons
}

// expectOwnReasons checks that probe pending gives the named requests the messages that the API server holds.
func (r *batchRun) expectOwnReasons(names ...string) {
	r.t.Helper()
	own := ask(r.t, r.Scheduler, "list")
	reasons := r.pending()
	for _, name := range names {
		if want := own.Pods[name].Message; reasons[name] != want || want == "" {
			r.t.Errorf("%s waits for %q, and probe says %q", name, want, reasons[name])
		}
	}
}

func (r *batchRun) expectWhy(name, pattern string) {
	r.t.Helper()
	rig.ExpectOutput(r.t, pattern, "why", name, "--from", r.path)
}

func hasSpan(r *rig.Recording, m cycle.Match) bool {
	return slices.ContainsFunc(r.Cycles, func(c *cycle.Cycle) bool { return len(spans(c, m)) > 0 })
}

func TestVolcano(t *testing.T) {
	r := traceBatch(t, "volcano")
	r.Ask("queue tiny 1")
	r.add("web tasks=3", 3)
	r.add("etl tasks=3 cpu=1 queue=small", 2)
	r.add("low cpu=1 queue=tiny", 1)
	r.add("boss cpu=1 queue=tiny urgent", 1)
	r.add("train tasks=16 cpu=20 gang", 0)
	// Volcano tries these tasks in the order of their UIDs, so any two may be the ones that do not fit.
	r.await("the gang's refusal", func(own groundTruth) bool {
		for name, pod := range own.Pods {
			if strings.HasPrefix(name, "default/train-") && strings.Contains(pod.Message, "possibly") {
				return true
			}
		}
		return false
	})
	recording := r.finish("default/low-0")

	r.expectOwnReasons("default/old-0")
	if reason := r.pending()["default/train-0"]; !strings.Contains(reason, "/16 tasks in gang unschedulable") {
		t.Errorf("a task of the gang waits for %q", reason)
	}
	r.expectWhy("old-0", `└ 20 nodes: node\(s\) didn't match Pod's node affinity/selector`)
	r.expectWhy("etl", `refused +over the share of its queue, small`)
	r.expectWhy("train", `^Job train was tried .* refused +it fits, but too few of its gang do`)
	r.expectWhy("web-0", `^Task default/web-0 is bound to node-\d+.* queued\n.* binding\n`)
	for _, m := range []cycle.Match{
		{Level: "job", Phase: "preempt", Name: "default/boss", State: "pipelined"},
		{Level: "victim", Name: "default/low-0", State: "evicted", Info: "preempt on node-"},
		{Level: "action", Name: "reclaim"},
		{Level: "plugin", Phase: "open", Name: "proportion"},
		{Level: "plugin", Phase: "score", Name: "binpack"},
	} {
		if !hasSpan(recording, m) {
			t.Errorf("no span is %v", m)
		}
	}
}

func TestVolcanoFindingNamesTheJob(t *testing.T) {
	v := startBatch(t, "volcano", 500)
	v.Ask("job web tasks=5")
	v.Ask("job etl tasks=300 cpu=40")
	hasRunSessions := func(before rig.Counts, n uint64) func() bool {
		return func() bool {
			time.Sleep(200 * time.Millisecond)
			return v.Do("counts").Since(before).Cycles >= n
		}
	}
	rig.Until(t, "the first refusals", hasRunSessions(v.Do("counts"), 2))
	path := rig.Record(t, v, nil, func(rig.Probe) { rig.Until(t, "six sessions", hasRunSessions(v.Do("counts"), 6)) })
	// On a machine that is short of CPU, a finding about that may come first.
	const cpuFinding = `(  [^\n]*waiting for a CPU[^\n]*\n(    [^\n]*\n)*)?`
	const jobFinding = `  Job default/etl takes [^\n]*(\n    [^\n]*){1,2}Insufficient cpu`
	rig.ExpectOutput(t, `Findings\n`+cpuFinding+jobFinding, "report", path)
}

func TestKueue(t *testing.T) {
	r := traceBatch(t, "kueue")
	r.add("web tasks=3", 1)
	r.add("train tasks=30 cpu=30 gang", 0)
	r.add("low tasks=2 cpu=1 queue=small", 1)
	r.Ask("job boss tasks=2 cpu=1 queue=small urgent")
	// No job controller runs that would stop the victim.
	r.probe.Await(&r.probe.Stdout, "Pending the preemption of 1 workload")
	r.Ask("delete low")
	r.awaitPlaced("boss", 1)
	r.add("etl cpu=1 queue=small", 0)
	own := r.await("the refusals", func(own groundTruth) bool { return own.Pods["default/etl"].Message != "" })
	recording := r.finish("default/low")

	r.expectOwnReasons("default/old", "default/train", "default/etl")
	for _, name := range []string{"default/train", "default/etl"} {
		if m := (cycle.Match{Phase: "admit", Name: name, Info: own.Pods[name].Message}); !hasSpan(recording, m) {
			t.Errorf("no span is %v", m)
		}
	}
	r.expectWhy("etl", `^Workload default/etl is parked.* inadmissible +[^\n]*unused quota for cpu in flavor spot`)
	r.expectWhy("boss", `^Workload default/boss is admitted to small.* preempts 1 victim: default/low\n`)

	// Kueue waits for work inside the root function. That wait must not count as a stuck cycle.
	idle := rig.Trace(t, r.Scheduler.Scheduler, "--stuck", "300ms")
	idle.Await(&idle.Stderr, "the scheduler has nothing to try, but requests are pending")
	if stuck := idle.Stop().Stuck; len(stuck) > 0 {
		t.Errorf("its wait is taken for a cycle: %+v", stuck[0])
	}
}

func TestYuniKornWithItsShim(t *testing.T) {
	r := traceBatch(t, "yunikorn")
	r.add("web tasks=3", 3)
	r.add("etl tasks=3 cpu=1 queue=small", 2)
	r.Ask("job db claim=missing")
	r.add("train tasks=16 cpu=20 gang", 14)
	recording := r.finish()

	reasons := r.pending()
	for name, want := range map[string]string{"default/db-0": "volume claims", "default/train-0": "placeholders"} {
		if !strings.Contains(reasons[name], want) {
			t.Errorf("%s waits for %q", name, reasons[name])
		}
	}

	for _, c := range recording.Cycles {
		for s := range c.Root.All() {
			if slices.ContainsFunc(s.SomeNames(), cycle.IsUID) {
				t.Fatalf("a span goes by a UID: %v", s.Tags)
			}
		}
	}
	const byPlugin = `6 × failed plugin: 'TaintToleration'`
	if m := (cycle.Match{Level: "request", Name: "default/old-0", Info: byPlugin}); !hasSpan(recording, m) {
		t.Errorf("no span is %v", m)
	}
	r.expectWhy("default/old-0", `^Request default/old-0 is queued.*Request default/old-0 was tried in`)
	r.expectWhy("etl", `skip +Not enough queue quota`)
	r.expectWhy("web-0", `^Request default/web-0 is bound to node-\d+.* queued\n.* binding\n`)
	r.expectWhy("00000000-0000-0000-0000-000000000000", `recorded as namespace/name, not by their UIDs`)
	rig.ExpectOutput(t, `room is held by placeholders\. The number of placeholders is 14: 14 for train`,
		"pending", "--from", r.path)

	// A pod can still be asked for by its UID.
	var old struct{ Key string }
	for line := range strings.Lines(rig.Output(t, "pending", "--pid", r.pid(), "--format", "json")) {
		if strings.Contains(line, "default/old-0") {
			rig.Must(t, json.Unmarshal([]byte(line), &old))
		}
	}
	rig.ExpectOutput(t, old.Key+` was tried in`,
		"why", old.Key, "--pid", r.pid(), "--budget", "off", "--duration", "1s")
}

func TestEvictionForAnotherQueue(t *testing.T) {
	for kind, pattern := range map[string]string{
		"volcano":  `^Task default/guest-0 is bound to node-\d+`,
		"yunikorn": `^Request default/guest-0 is bound to node-\d+.* preempts 1 victim[^\n]*: default/hog-\d+\n`,
	} {
		t.Run(kind, func(t *testing.T) {
			r := traceBatch(t, kind)
			r.Ask("queue other 40")
			r.add("hog tasks=14 cpu=30", 14)
			r.Ask("run hog")
			r.add("guest cpu=30 queue=other", 1)
			own := ask(t, r.Scheduler, "list")
			var victims []string
			for task := range 14 {
				if name := fmt.Sprint("default/hog-", task); own.Pods[name].Node == "" {
					victims = append(victims, name)
				}
			}
			if len(victims) != 1 {
				t.Fatalf("the scheduler has evicted %q", victims)
			}
			recording := r.finish(victims...)

			r.expectWhy("guest-0", pattern)
			eviction := cycle.Match{Level: "victim", Name: victims[0], Info: "reclaim on node-"}
			if kind == "volcano" && !hasSpan(recording, eviction) {
				t.Errorf("no span is %v", eviction)
			}
		})
	}
}

func TestAgentFollowsEveryKindOfScheduler(t *testing.T) {
	clusters := map[string]*rig.Scheduler{}
	for _, kind := range []string{"volcano", "kueue", "yunikorn"} {
		clusters[kind] = startBatch(t, kind, 5)
	}
	clusters["kube-scheduler"] = rig.Kube(t, *plane, *plane, 5)
	a := rig.StartAgent(t, rig.AgentCommand())
	for kind, c := range clusters {
		if target := a.AwaitTarget(c.Scheduler, "tracing"); target.Profile != kind || len(target.Warnings) > 0 {
			t.Errorf("%s is traced as %s, with the warnings %q", kind, target.Profile, target.Warnings)
		}
		if kind == "kube-scheduler" {
			c.Ask("misfit")
		} else {
			c.Ask("job etl nowhere")
		}
	}
	for kind := range clusters {
		for _, metric := range []string{"schedprobe_cycles_total", "schedprobe_requests_pending"} {
			positive := regexp.MustCompile(`(?m)^` + metric + `\w*\{[^}]*scheduler="` + kind + `"[^}]*\} [1-9]`)
			a.Until(metric+" of "+kind, func() bool {
				time.Sleep(100 * time.Millisecond)
				return positive.MatchString(a.Get("/metrics"))
			})
		}
	}
	t.Logf("it holds %+v", a.Footprint())
}

// Between two of these cycles, the scheduler is idle for long enough that probe checks why.
func TestTrickleOfWorkloadsKeepsTheBudget(t *testing.T) {
	k := startBatch(t, "kueue", 5)
	k.Ask("stream")
	p := rig.Trace(t, k.Scheduler)
	before := k.Do("counts")
	rig.Until(t, "some seconds of cycles", func() bool {
		time.Sleep(200 * time.Millisecond)
		return k.Do("counts").Since(before).Seconds > 8
	})
	s := p.Stop().Summary
	// The first second's allowance is there from the start.
	allowed := max(s.Elapsed/1000, s.Cost.Busy*3/100) + time.Millisecond
	if s.Cycles == 0 || s.Cost.Overhead > allowed*5/4 {
		t.Errorf("%d cycles have cost %v, where %v is allowed", s.Cycles, s.Cost.Overhead, allowed)
	}
}
