package versions

import (
	"fmt"
	"maps"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// All of these tests run with default flags.

// The subtests of each version share one cluster, and run in this order.
func TestWaits(t *testing.T) {
	forEachDir(t, *schedulers, func(t *testing.T, dir string) {
		k := rig.Kube(t, planeFor(dir), dir, 20, "--qps", "10")
		t.Run("idle", func(t *testing.T) { checkIdle(t, k) })
		t.Run("stages", func(t *testing.T) { checkStages(t, k) })
		misfit := addPod(t, k, "misfit 3")
		gated := addPod(t, k, "gated")
		t.Run("at once", func(t *testing.T) {
			if dir == *plane {
				time.Sleep(time.Duration(rig.Effort(0, 60)) * time.Second)
			}
			expectAtOnce(t, k, misfit, "Insufficient cpu")
			expectAtOnce(t, k, gated, "scheduling gate example.com/approval")
		})
		t.Run("pending", func(t *testing.T) { checkPending(t, k) })
		t.Run("unknown", func(t *testing.T) {
			a := rig.Why(t, k, strings.Replace(misfit, "misfit", "misfti", 1), 300*time.Millisecond)
			if !a.Unknown || a.Status != nil || !slices.Contains(a.Similar, misfit) {
				t.Errorf("the answer is %+v", a)
			}
		})
		t.Run("frozen", func(t *testing.T) { checkFrozenAPIServer(t, k) })
	})
}

func checkIdle(t *testing.T, k *rig.Scheduler) {
	k.Ask("pods 1") // Once the scheduler has placed a pod, it has finished starting.
	path := rig.Record(t, k, nil, func(rig.Probe) { time.Sleep(time.Second) })
	rig.ExpectFirstFinding(t, path, analyze.Idle, analyze.IdleFinding, "No pod was pending, and nothing was in flight")
}

// checkStages checks the timeline of a pod that is gated, refused and woken twice, and then bound behind many others.
func checkStages(t *testing.T, k *rig.Scheduler) {
	var pod string
	var created, ungated, woken, fitted, bound time.Time
	var before, after groundTruth
	others := rig.Effort(50, 200)
	// The back-offs take 1 s and 2 s, and so have passed at each waking.
	path := rig.Record(t, k, nil, func(p rig.Probe) {
		before = ask(t, k, "counts")
		pod = addPod(t, k, "gated")
		created = time.Now()
		time.Sleep(2 * time.Second)
		k.Ask("ungate")
		ungated = time.Now()
		time.Sleep(2500 * time.Millisecond)
		k.Ask("wake")
		woken = time.Now()
		time.Sleep(3 * time.Second)
		k.Ask(fmt.Sprint("burst ", others))
		k.Ask("fit")
		fitted = time.Now()
		rig.Until(t, "its binding", func() bool {
			after = ask(t, k, "counts")
			bound = time.Now()
			return after.Waits == before.Waits+others+1
		})
		// The scheduler counts a binding a moment before the binding's function returns.
		p.Await(&p.Stdout, `"name":"`+pod+`","status":"bound"`)
	})
	a := rig.WhyFrom(t, path, pod)
	if a.Status == nil {
		t.Fatalf("its wait is not known:\n%s", rig.Output(t, "why", pod, "--from", path))
	}
	stages, events := map[cycle.Stage]time.Duration{}, []time.Time{}
	for _, step := range a.Timeline {
		if step.Duration != nil {
			stages[step.Stage] += *step.Duration
		}
		if step.Stage == cycle.StageWoken {
			events = append(events, step.Start.Time)
		}
	}
	const tolerance = 500 * time.Millisecond
	want := map[cycle.Stage]time.Duration{
		cycle.StageGated: ungated.Sub(created), cycle.StageParked: fitted.Sub(ungated),
		cycle.StageBinding: bound.Sub(fitted),
	}
	for _, stage := range cycle.Stages {
		if (stages[stage] - want[stage]).Abs() > tolerance {
			t.Errorf("it was %s for %v, want %v", stage, stages[stage], want[stage])
		}
	}
	isNear := func(a, b time.Time) bool { return a.Sub(b).Abs() <= tolerance }
	if !slices.EqualFunc(events, []time.Time{woken, fitted}, isNear) || *a.Status != cycle.StatusBound {
		t.Errorf("it is %s, and was woken at %v, want at %v and %v", *a.Status, events, woken, fitted)
	}
	t.Logf("the test's clock has %v:\n%s", want, rig.Output(t, "why", pod, "--from", path))
	rig.ExpectOutput(t, `binding +waited for the client's rate limit`, "why", pod, "--from", path)
	rig.ExpectFirstFinding(t, path, analyze.HeldInBinding, analyze.BindingFinding, "the client's rate limit")

	// The scheduler's own figure leaves out the time behind a gate.
	waits := rig.Parse(t, rig.Output(t, "report", path, "--format", "json")).Summary.Waits
	got := (waits.Total.Sum - waits.Stages[cycle.StageGated].Sum).Seconds()
	own := after.WaitSeconds - before.WaitSeconds
	t.Logf("%d pods have waited %.2f s, and the scheduler counted %.2f s", waits.Total.Count, got, own)
	if int(waits.Total.Count) != after.Waits-before.Waits || math.Abs(got/own-1) > 0.02 {
		t.Error("those differ")
	}
}

// expectAtOnce checks that probe why prints a pod's reason without waiting for the end of its --duration.
func expectAtOnce(t *testing.T, k *rig.Scheduler, pod, reason string) {
	start := time.Now()
	cmd := exec.Command(rig.Bin(rig.ProbeBuild.Name), "why", pod, "--pid", fmt.Sprint(k.Scheduler), "--duration", "1h")
	p := rig.Probe{Process: rig.Start(t, cmd)}
	p.Await(&p.Stdout, reason)
	t.Logf("after %v:\n%s", time.Since(start), &p.Stdout)
	p.Interrupt()
}

func checkPending(t *testing.T, k *rig.Scheduler) {
	var own groundTruth
	rig.Until(t, "a quiet queue", func() bool {
		own = ask(t, k, "list")
		return own.Pending["active"]+own.Pending["backoff"] == 0
	})
	path := rig.Record(t, k, nil, func(rig.Probe) {})
	for _, flag := range []string{"--pid=" + fmt.Sprint(k.Scheduler), "--from=" + path} {
		listed := rig.Pending(t, flag)
		counts := map[cycle.Status]int{}
		for name, r := range listed {
			counts[r.Status]++
			pod, exists := own.Pods[name]
			hasWrongReason := r.Status == cycle.StatusParked && r.Reason != pod.Message
			if !exists || pod.Node != "" || hasWrongReason {
				t.Errorf("%s: %+v is listed, and the API server has %+v", flag, r, pod)
			}
		}
		for name, pod := range own.Pods {
			if _, ok := listed[name]; !ok && pod.Node == "" {
				t.Errorf("%s: %s is not listed", flag, name)
			}
		}
		want := map[cycle.Status]int{
			cycle.StatusParked: own.Pending["unschedulable"],
			cycle.StatusGated:  own.Pending["gated"],
		}
		if !maps.Equal(counts, want) || len(listed) != 4 {
			t.Errorf("%s: %v are listed, and the scheduler counts %v", flag, counts, own.Pending)
		}
	}
}

// checkFrozenAPIServer adds fewer pods than the client's burst, so that the client's rate limit delays none of them.
func checkFrozenAPIServer(t *testing.T, k *rig.Scheduler) {
	defer k.Ask("thaw")
	path := rig.Record(t, k, nil, func(p rig.Probe) {
		k.Ask("freeze 8")
		p.Await(&p.Stdout, `"type":"overdue"`)
	})
	rig.ExpectFirstFinding(t, path, analyze.HeldInBinding, analyze.BindingFinding,
		"waiting for the API server. At the worst, that affected 8 ")
}

func TestBindingWaitsForAVolume(t *testing.T) {
	forEachDir(t, *plane, func(t *testing.T, dir string) {
		k := rig.Kube(t, dir, dir, 20)
		pod := addPod(t, k, "volume")
		rig.Until(t, "its attempt", func() bool { return len(rig.Pending(t, "--pid", fmt.Sprint(k.Scheduler))) == 1 })
		path := rig.Record(t, k, nil, func(p rig.Probe) { p.Await(&p.Stdout, `"type":"overdue"`) })
		rig.ExpectFirstFinding(t, path, analyze.HeldInBinding, analyze.BindingFinding, "waiting for a volume")
		rig.ExpectOutput(t, `^Pod \S+ is binding to node-\d+, held up by a volume`, "why", pod, "--from", path)
	})
}

func TestQueuedPodIsToldWhatIsAhead(t *testing.T) {
	forEachDir(t, *plane, func(t *testing.T, dir string) {
		k := rig.Kube(t, dir, dir, 20)
		k.Ask("crowd 40")
		a := rig.Why(t, k, addPod(t, k, "burst 1"), time.Second)
		if *a.Status != cycle.StatusQueued || a.Ahead.Higher == 0 || int64(a.Ahead.Higher) != a.Ahead.Requests.N {
			t.Errorf("it is %s, behind %+v", *a.Status, a.Ahead)
		}
	})
}

// A churned pod's number tells what its entry must say: an even one is gated, and an odd one fits on no node.
func TestNoWrongEntryUnderChurn(t *testing.T) {
	forEachDir(t, *plane, func(t *testing.T, dir string) {
		k := rig.Kube(t, dir, dir, 20)
		start := time.Now()
		k.Ask("churn")
		refusal := regexp.MustCompile(`^(0/\d+ nodes are available: [ -~]+\.)?$`)
		entries, names := 0, map[string]bool{}
		for range rig.Effort(20, 1000) {
			for name, r := range rig.Pending(t, "--pid", fmt.Sprint(k.Scheduler)) {
				number, err := strconv.Atoi(strings.TrimPrefix(name, "default/churn-"))
				isGated := r.Status == cycle.StatusGated
				isRight := !isGated && refusal.MatchString(r.Reason)
				if number%2 == 0 {
					reason := fmt.Sprint("scheduling gate example.com/churn-", number)
					isRight = isGated && r.Reason == reason && *r.Attempts == 0
				}
				isPossibleWait := r.WaitedNs >= 0 && r.WaitedNs <= time.Since(start)+time.Second
				if err != nil || !isRight || !isPossibleWait {
					t.Fatalf("%+v is listed", r)
				}
				entries++
				names[name] = true
			}
		}
		t.Logf("%d entries of %d pods", entries, len(names))
		if len(names) <= 200 {
			t.Error("no pod was replaced meanwhile")
		}
	})
}
