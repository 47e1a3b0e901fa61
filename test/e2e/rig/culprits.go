package rig

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A Culprit is a load on which it is easy to blame the wrong thing.
type Culprit struct {
	Name string
	// Try traces a build of a program under that load, and says what is wrong with the answer.
	Try func(t T, program string) error
}

// FixtureCulprits are the culprits that the stalls fixture can produce.
var FixtureCulprits = []Culprit{
	{"sleeper", hang{command: "sleeper", holder: "registry.longTurn"}.try},
	{"sleeper-before", hang{command: "sleeper", holder: "registry.longTurn", beforeAttach: true}.try},
	{"deadlock", hang{command: "deadlock", holder: "registry.backwards", isDeadlock: true}.try},
	{
		"deadlock-before",
		hang{command: "deadlock", holder: "registry.backwards", isDeadlock: true, beforeAttach: true}.try,
	},
	{"leak", tryLeak},
}

// YuniKornCulprits are the culprits that the YuniKorn example can produce.
var YuniKornCulprits = []Culprit{
	{"memory-limit", tryMemoryLimit},
	{"quota", tryQuota},
	{"work-and-wait", tryWorkAndWait},
	{"preemption", tryPreemption},
	{"reservations", hold{load: "all-reserved", words: []string{"reservations", "5 for backfill"}}.try},
	{"placeholders", hold{load: "two-gangs", words: []string{"placeholders", "4 for train-a", "4 for train-b"}}.try},
}

// A hang is a cycle that waits for a lock which is never released.
type hang struct {
	command, holder          string
	isDeadlock, beforeAttach bool
}

func (h hang) try(t T, program string) error {
	s := StartScheduler(t, exec.Command(Bin(program)))
	defer s.Kill()
	if h.beforeAttach {
		s.Ask(h.command + " 1h hang")
	}
	flags := []string{StallsProfile}
	if Emulated() { // Under emulation, even the probes of the root function cost more than the budget.
		flags = append(flags, "--budget", "off")
	}
	p := Trace(t, s.PID(), flags...)
	if !h.beforeAttach {
		time.Sleep(200 * time.Millisecond)
		s.Ask(h.command + " 1h hang")
	}
	p.Await(&p.Stdout, `"type":"stuck"`)
	stuck := p.Stop().Stuck[0]
	if stuck.Stack == nil || len(stuck.Stack.HeldBy) != 1 {
		return fmt.Errorf("%q: it is at %+v", stuck.Verdict, stuck.Stack)
	}
	found := stuck.Stack.HeldBy[0]
	isNamed := cycle.ShortName(found.Function) == h.holder && strings.Contains(stuck.Verdict, h.holder)
	isStillCandidate := found.Candidate && found.Still >= time.Second
	if !isNamed || !isStillCandidate || found.Deadlock != h.isDeadlock {
		return fmt.Errorf("%q: it may be held by %+v", stuck.Verdict, found)
	}
	return nil
}

// RecordFor traces a scheduler for the given time, and returns the path of the recording.
func RecordFor(t T, s *Scheduler, length time.Duration, flags ...string) string {
	t.Helper()
	return Record(t, s, flags, func(Probe) { time.Sleep(length) })
}

// CheckFirstFinding returns an error unless a recording's first finding is of the given kind and has all the words.
func CheckFirstFinding(t T, path string, kind analyze.FindingKind, words ...string) error {
	t.Helper()
	if found, _ := Findings(t, path); len(found) == 0 || !found[0].Is(kind, words...) {
		return fmt.Errorf("want first a finding of %s with %q: %+v", kind, words, found)
	}
	return nil
}

func checkSomeFinding(t T, path string, kind analyze.FindingKind, words ...string) error {
	t.Helper()
	found, _ := Findings(t, path)
	if !slices.ContainsFunc(found, func(f Finding) bool { return f.Is(kind, words...) }) {
		return fmt.Errorf("want a finding of %s with %q: %+v", kind, words, found)
	}
	return nil
}

func checkDiff(t T, before, after, prefix string) error {
	t.Helper()
	if text := Output(t, "diff", before, after); !strings.HasPrefix(text, prefix) {
		return fmt.Errorf("want a diff that begins with %q:\n%s", prefix, text)
	}
	return nil
}

// CheckVerdicts returns an error unless a recording has slow cycles, and at least the given share of
// their verdicts has all the words. The words must be in lower case.
func CheckVerdicts(t T, path string, share float64, words ...string) error {
	t.Helper()
	var slow int
	var wrong []string
	for _, c := range Parse(t, Output(t, "report", path, "--format", "json")).Cycles {
		if c.Verdict == "" || c.Root.Ended != "" {
			continue
		}
		slow++
		if !containsAll(strings.ToLower(c.Verdict), words) {
			wrong = append(wrong, c.Verdict)
		}
	}
	if slow == 0 || float64(slow-len(wrong)) < share*float64(slow) {
		return fmt.Errorf("of %d verdicts, these lack %q: %q", slow, words, wrong)
	}
	return nil
}

func tryLeak(t T, program string) error {
	s := StartScheduler(t, exec.Command(Bin(program)))
	defer s.Kill()
	path := Record(t, s, []string{StallsProfile}, func(Probe) {
		s.Ask("leak 1h")
		time.Sleep(2500 * time.Millisecond)
	})
	return checkSomeFinding(t, path, analyze.GoroutinesFinding, "main.watchEach started")
}

// traceLength is how long a load is traced.
const traceLength = 2500 * time.Millisecond

// startLoad starts a load, and returns once it has run for a while.
func startLoad(t T, program string, flags ...string) *Scheduler {
	t.Helper()
	s := StartScheduler(t, exec.Command(Bin(program), flags...))
	time.Sleep(1200 * time.Millisecond)
	return s
}

func tryMemoryLimit(t T, program string) error {
	s := startLoad(t, program, "--nodes", "5000")
	defer s.Kill()
	before := RecordFor(t, s, traceLength)
	s.Ask("limit-memory")
	after := RecordFor(t, s, traceLength)
	return cmp.Or(
		CheckFirstFinding(t, after, analyze.GCFinding, "Garbage collection took",
			"of a GOMEMLIMIT of", "Raise GOMEMLIMIT"),
		checkDiff(t, before, after, "Garbage collection: "),
	)
}

func tryQuota(t T, program string) error {
	s := startLoad(t, program, LongerCycles...)
	defer s.Kill()
	before := RecordFor(t, s, traceLength)
	Must(t, s.CapCPU(0.3))
	after := RecordFor(t, s, traceLength)
	return cmp.Or(
		CheckFirstFinding(t, after, analyze.CPUFinding, "throttled", "quota of 0.3 cores"),
		checkDiff(t, before, after, "CPU throttling: "),
	)
}

func tryWorkAndWait(t T, program string) error {
	s := startLoad(t, program, "--load", "mixed", "--nodes", "20000")
	defer s.Kill()
	Must(t, s.CapCPU(0.3))
	path := RecordFor(t, s, 2*traceLength)
	return cmp.Or(
		checkSomeFinding(t, path, analyze.ConsumerFinding, "etl-7 takes"),
		checkSomeFinding(t, path, analyze.CPUFinding),
		CheckVerdicts(t, path, 0.5, "for etl-7", "waiting for a cpu"),
	)
}

// tryPreemption has so many queues that copying their snapshots takes nearly all of the time.
func tryPreemption(t T, program string) error {
	s := startLoad(t, program, "--load", "vain-preemption", "--nodes", "1500", "--queues", "100")
	defer s.Kill()
	path := RecordFor(t, s, traceLength)
	return cmp.Or(
		CheckFirstFinding(t, path, analyze.ConsumerFinding, "Running in objects.", "Snapshot", "tryPreemption"),
		CheckVerdicts(t, path, 0.8, "preemption"),
	)
}

// A hold is a load in which requests wait for capacity that reservations or placeholders take up.
type hold struct {
	load  string
	words []string
}

func (h hold) try(t T, program string) error {
	s := startLoad(t, program, "--load", h.load)
	defer s.Kill()
	return CheckFirstFinding(t, RecordFor(t, s, 2*traceLength), analyze.NoProgressFinding, h.words...)
}

// BlamingFindings returns the findings of a recording that blame something. A finding that only says
// which step takes most of the time is not one of them.
func BlamingFindings(t T, path string) []Finding {
	t.Helper()
	found, _ := Findings(t, path)
	return slices.DeleteFunc(found, func(f Finding) bool {
		switch f.Kind {
		case analyze.IdleFinding, analyze.CoverageFinding:
			return true
		case analyze.SlowCyclesFinding, analyze.ConsumerFinding:
			return f.Subject == "" || strings.HasPrefix(f.Text, "The step ")
		default:
			return false
		}
	})
}
