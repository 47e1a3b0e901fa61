package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/view/words"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// These tests ask the questions of docs/debugging.md. The one about plugins and extenders
// needs kube-scheduler, so it is tested in test/e2e/versions.

// recordLoad records the YuniKorn example for at least 20 cycles and at least d, and returns the recording's path.
// load is the name of a load and any more flags for the example, and flags is for probe. Both are split at spaces.
func recordLoad(t *testing.T, load, flags string, d time.Duration) string {
	t.Helper()
	s := rig.YuniKorn(t, strings.Fields("--load "+load)...)
	defer s.Kill()
	s.Run(3, 200*time.Millisecond)
	return rig.Record(t, s, strings.Fields(flags), func(rig.Probe) { s.Run(20, d) })
}

func TestWhoConsumesTheSchedulerAndWhy(t *testing.T) {
	// With this many nodes, every cycle is slow on a fast machine too.
	nodes := "15000"
	if rig.Emulated() {
		nodes = "5000"
	}
	s := rig.YuniKorn(t, "--load", "mixed", "--nodes", nodes, "--apps", "9")
	s.Do("resume")
	const reason = `too large for (the node|any of 1?5,000 nodes)`
	// A window that opens in mid-cycle may see the node checks, but not the request that they are for.
	explained := regexp.MustCompile(`"name":"etl-7".*"name":"etl-7-exec-\d+".*` + reason)
	path := rig.Record(t, s, strings.Fields("--slow 10ms --stuck 1h "+rig.PacedBudget()), func(p rig.Probe) {
		rig.Until(t, "ten cycles, and a reason", func() bool {
			return explained.MatchString(p.Stdout.String()) && strings.Count(p.Stdout.String(), `"type":"cycle"`) >= 10
		})
	})
	const firstRow = `\n[^\n]*\n[^\n]*\n[^\n]*`
	for _, pattern := range []string{
		`Findings\n  Application etl-7 takes`,
		`Time by application` + firstRow + ` etl-7 .*Time by queue` + firstRow + ` root.batch `,
		`Slowest cycles.* in 10 calls of \[request\]tryAllocate .*for etl-7`,
		`No progress: etl-7-exec-\d+ of etl-7 .* 9 more requests .*Repeated without progress`,
	} {
		rig.ExpectOutput(t, pattern, "report", path)
	}
	rig.ExpectOutput(t, `^Application etl-7 was tried .*etl-7-exec-\d+ .*`+reason, "why", "etl-7", "--from", path)
}

func TestPprofReadsARecording(t *testing.T) {
	path := recordLoad(t, "mixed", "--all --budget off --detail object", 0)
	profile := filepath.Join(t.TempDir(), "run.pprof")
	rig.Must(t, os.WriteFile(profile, []byte(rig.Output(t, "report", path, "--format", "pprof")), 0o600))
	top, err := exec.Command(rig.Bin("pprof"), "-top", profile).CombinedOutput()
	if err != nil || !strings.Contains(string(top), "[app]tryAllocate etl-7") {
		t.Errorf("go tool pprof: %v\n%s", err, top)
	}
}

func TestWasItTriedAtAll(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "quota", "--queues", "1", "--apps", "1")
	s.Run(3, 0)
	s.Do("resume")
	ask := func(name string, flags ...string) analyze.Answer {
		return rig.Why(t, s, name, rig.Paced(time.Second), flags...)
	}
	p := rig.Trace(t, s.PID(), "--attach", "perf", "--detail", "object")
	p.Interrupt()
	if !strings.Contains(p.Stderr.String(), "names are read only while cycles are slow") {
		t.Errorf("without uprobe_multi:\n%s", &p.Stderr)
	}
	flagSets := []string{"--attach perf --budget off --detail object"}
	if rig.Multi() {
		flagSets = append(flagSets, "")
	}
	for _, flags := range flagSets {
		a := ask("app-0", strings.Fields(flags)...)
		if a.Outcome != analyze.Tried || a.Placed != 0 || !strings.Contains(a.Requests[0].Info, "quota") {
			t.Errorf("the application, with %q: %+v", flags, a)
		}
	}
	a := ask("APP", "--budget", "off")
	if a.Outcome != analyze.NeverTried || a.Examined == 0 || !strings.HasPrefix(a.Similar[0], "app-0") {
		t.Errorf("a name that there is not: %+v", a)
	}
	if a := ask("app-0", "--detail", "cycle"); a.Outcome != analyze.NotSeen {
		t.Errorf("without the probes for names: %+v", a)
	}
}

func TestWhereDidItWaitAndIsItStuck(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "slow-predicate")
	s.Do("resume")
	length := rig.Paced(time.Second)
	flags := []string{"--slow", (length * 2 / 5).String(), "--stuck", (length / 2).String()}
	path := rig.Record(t, s, flags, func(p rig.Probe) {
		s.Ask("slow-manager " + length.String())
		p.Await(&p.Stdout, `"type":"cycle"`)
	})
	slow := rig.Parse(t, rig.Output(t, "report", path, "--format", "json")).Cycles[0].Number
	const waiting = `waiting on a channel in ClusterContext.notifyRMNewAllocation`
	const firstCause = `.*Causes\n[^\n]*\n[^\n]*\n *~\d+%  waiting on a channel`
	stuck := fmt.Sprint(`Findings\n  Cycle `, slow, ` was stuck [^\n]*\n +Stuck because: [^\n]*`)
	rig.ExpectOutput(t, stuck+waiting+firstCause, "report", path)
	rig.ExpectOutput(t, `slow because: \d+% `+waiting+`.*\[root\]`, "report", path, "--cycle", fmt.Sprint(slow))
}

func TestWhatDoesPreemptionCost(t *testing.T) {
	path := recordLoad(t, "preemption --nodes 500", "--all --budget off --detail object", time.Second)
	var preempting, total time.Duration
	r := rig.Parse(t, rig.Output(t, "report", path, "--format", "json"))
	for _, c := range r.Cycles {
		total += c.Duration - c.Root.Overhead
		for _, s := range spansOf(c.Root, cycle.Match{Level: "request", Phase: "tryPreemption"}) {
			preempting += s.Duration - s.Overhead
		}
	}
	if preempting == 0 {
		t.Fatal("nothing was preempted")
	}
	kinds := r.Summary.Breakdown.Kinds
	i := slices.IndexFunc(kinds, func(k cycle.KindShare) bool { return k.Phase == "tryPreemption" })
	if i < 0 {
		t.Fatalf("the breakdown has no preemption: %+v", kinds)
	}
	share := kinds[i].Share
	if math.Abs(share.Value-float64(preempting)/float64(total)) > 0.01 {
		t.Errorf("it has the share %+v, and %v of %v in the trees", share, preempting, total)
	}
	printed := regexp.QuoteMeta(words.Figure(share, words.Share))
	rig.ExpectOutput(t, `\n  \[request\]tryPreemption +`+printed, "report", path)
}

func TestWhatChanged(t *testing.T) {
	record := func(delay time.Duration) string {
		load := "slow-predicate --predicate-delay " + rig.Paced(delay).String()
		return recordLoad(t, load, rig.PacedBudget(), rig.Paced(2*time.Second))
	}
	before := record(time.Millisecond)
	rig.ExpectOutput(t, `^No change\n`, "diff", before, record(time.Millisecond))
	rig.ExpectOutput(t, `^\[node\]predicates: slower calls`, "diff", before, record(4*time.Millisecond))
	few := recordLoad(t, "too-large --requests 2", "--budget off --detail object", 0)
	many := recordLoad(t, "too-large --requests 20", "--budget off --detail object", 0)
	rig.ExpectOutput(t, `\[request\]tryAllocate [^\n]* 20 → 200 +more`, "diff", few, many)
}

func TestRecordingIsTheCallersAndNeedsNoRoot(t *testing.T) {
	s, path := rig.YuniKorn(t, "--load", "idle"), filepath.Join(rig.TempDir(t), "run.zst")
	s.Do("resume")
	cmd := rig.TraceCommand(s.PID(), "--all", "--format", "json", "--write", path)
	cmd.Env = []string{fmt.Sprint("SUDO_UID=", nobody), fmt.Sprint("SUDO_GID=", nobody)}
	p := rig.Attach(t, cmd)
	p.Await(&p.Stdout, `"number":5`)
	p.Kill()
	reader := startIsolated(t, asNobody+"probe report --format mantis "+path)
	code := reader.Wait()
	hasCycles := strings.Contains(reader.Stdout.String(), `"iterationNumber":3`)
	if code != 0 || !hasCycles || !strings.Contains(reader.Stderr.String(), "cut off") {
		t.Errorf("%s%s", &reader.Stdout, &reader.Stderr)
	}
}

func TestRecordingIsSentOn(t *testing.T) {
	path, address := recordLoad(t, "mixed", "--all --budget off", 0), rig.FreeAddress(t)
	endpoint := "--otlp-endpoint=http://" + address
	down := rig.Start(t, exec.Command(rig.Bin("probe"), "report", path, "--format", "none", endpoint))
	if down.Wait() != 1 || !strings.Contains(down.Stderr.String(), "connection refused") {
		t.Errorf("with no receiver:\n%s", &down.Stderr)
	}
	c := startCollector(t, "http/protobuf", address)
	c.checkTraces(t, new(rig.Parse(t, rig.Output(t, "report", path, "--format", "json", endpoint))))
}
