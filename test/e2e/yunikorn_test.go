package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// traceLoad traces every call between two pauses of the example.
func traceLoad(t *testing.T, d time.Duration, exampleFlags string, probeFlags ...string) (rig.Recording, rig.Counts) {
	t.Helper()
	s := rig.YuniKorn(t, strings.Fields(exampleFlags)...)
	p := rig.Trace(t, s.PID(), append([]string{"--budget", "off"}, probeFlags...)...)
	counts := s.Run(8, d)
	r := p.Stop()
	if len(r.Header.Warnings) > 0 || r.Summary.LostEvents > 0 || r.Summary.Incomplete > 0 {
		t.Fatalf("not all was traced:\n%s", &p.Stderr)
	}
	return r, counts
}

// checkCounts fails unless probe counted as many cycles, placements and predicate calls as the scheduler did.
func checkCounts(t *testing.T, r *rig.Recording, own rig.Counts) {
	t.Helper()
	got := rig.Counts{
		Cycles:         r.Summary.Cycles,
		Allocations:    uint64(r.Summary.Counters[cycle.RequestsPlaced].Sum.N),
		PredicateCalls: r.Calls("node", "predicates"),
	}
	own.Seconds, own.CycleSeconds = 0, 0
	if got != own {
		t.Errorf("probe counted %+v, and the scheduler %+v", got, own)
	}
	t.Logf("%d cycles, %d placements, %d predicate calls", got.Cycles, got.Allocations, got.PredicateCalls)
}

// Under each load, probe's counts must equal the scheduler's own, and some cycle must have the span
// that the load is designed to cause.
func TestLoads(t *testing.T) {
	const affinity = "failed plugin: 'NodeAffinity'\nnode(s) didn't match Pod's node affinity/selector"
	for load, shows := range map[string]string{
		"idle":                 "level=root,state=skip",
		"steady":               "level=node,phase=tryAllocate,state=Allocated",
		"too-large":            "level=request,info=too large for any of 100 nodes",
		"fragmented":           "level=request,info=no free room on any of 100 nodes",
		"cordoned":             "level=request,info=all 100 nodes are cordoned",
		"quota":                "level=request,info=Not enough queue quota",
		"user-quota":           "level=request,info=Not enough user quota",
		"app-limit --queues 1": "level=app,info=the queue is at its application limit",
		"backoff":              "level=app,info=backing off",
		"slow-predicate":       "level=node,phase=predicates",
		"failing-predicate":    "level=request,info=on all 100 nodes: " + affinity,
		"gang":                 "level=app,phase=tryPlaceholderAllocate,state=Replaced",
		"reservation":          "level=node,phase=unReserve",
		"preemption":           "level=node,phase=tryPreemption",
		"required-node":        "level=request,phase=tryRequiredNode,state=Reserved",
		"mixed":                "level=app,name=etl-7,state=skip",
	} {
		t.Run(load, func(t *testing.T) {
			keep := []string{"--match", shows}
			if load == "steady" {
				keep = []string{"--sample", "0.05"}
			}
			r, own := traceLoad(t, 1500*time.Millisecond, "--load "+load, keep...)
			checkCounts(t, &r, own)
			m, err := cycle.ParseMatch(shows)
			rig.Must(t, err)
			if !slices.ContainsFunc(r.Cycles, func(c *cycle.Cycle) bool { return len(spansOf(c.Root, m)) > 0 }) {
				t.Errorf("no cycle has a span with %s", shows)
			}
		})
	}
}

func TestOtherWaysToAttach(t *testing.T) {
	for _, flags := range []string{"--sites plain", "--attach perf"} {
		t.Run(flags, func(t *testing.T) {
			args := append(strings.Fields(flags), "--all")
			r, own := traceLoad(t, time.Second, "--load reservation --nodes 20", args...)
			checkCounts(t, &r, own)
		})
	}
}

func TestRequestsThatFitNowhere(t *testing.T) {
	for load, reason := range map[string]string{
		"too-large":  "too large for any of 100 nodes",
		"fragmented": "no free room on any of 100 nodes",
	} {
		t.Run(load, func(t *testing.T) {
			s := rig.YuniKorn(t, "--load", load, "--nodes", "100", "--apps", "10", "--requests", "2")
			s.Run(3, 500*time.Millisecond) // The requests arrive.
			p := rig.Trace(t, s.PID(), "--all", "--budget", "off")
			own := s.Run(5, 0)
			r := p.Stop()
			if uint64(len(r.Cycles)) != own.Cycles {
				t.Fatalf("%d cycles were printed, of %d", len(r.Cycles), own.Cycles)
			}
			n := cycle.Counted
			want := cycle.Counters{
				RequestsTried: n(20), RequestsPlaced: n(0), NodesUsed: n(0),
				NodeTrials: n(2000), NodesRejected: n(2000),
			}
			for i, c := range r.Cycles {
				isExact := c.Counters == want && len(c.Estimated) == 0 && c.Detail == cycle.TierNode
				inSequence := c.Number == uint64(i) && (c.Rest == nil) == (i == 0)
				if !isExact || !inSequence {
					t.Errorf("cycle %d is %+v", i, c)
				}
				checkOwners(t, c, reason)
			}
		})
	}
}

// checkOwners fails unless each of the 20 requests has the reason, and is under its own application and queue.
func checkOwners(t *testing.T, c *cycle.Cycle, reason string) {
	t.Helper()
	paths := pathsTo(c.Root, cycle.Match{Level: "request", Phase: "tryAllocate"})
	if len(paths) != 20 {
		t.Errorf("cycle %d has %d requests", c.Number, len(paths))
	}
	for _, path := range paths {
		queue, app, request := path[len(path)-3], path[len(path)-2], path[len(path)-1]
		number, _ := strconv.Atoi(strings.TrimPrefix(app.Name, "app-"))
		owned := queue.Name == fmt.Sprint("root.team-", number) && strings.HasPrefix(request.Name, app.Name+"-")
		if !owned || request.Info != reason {
			t.Errorf("cycle %d has %v under %s under %s", c.Number, request.Tags, app.Name, queue.Name)
		}
	}
}

// The partition's functions hide some of these states from their callers.
func TestStatesReachTheRoot(t *testing.T) {
	for _, c := range []struct {
		load, origin string
		placed       int64
	}{
		{"gang", "level=app,phase=tryPlaceholderAllocate,state=Replaced", 1},
		{"reservation", "level=request,phase=tryAllocate,state=Reserved", 0},
		{"reservation", "level=request,phase=tryReservedAllocate,state=AllocatedReserved", 1},
		{"preemption", "level=request,phase=tryPreemption,state=Reserved", 0},
		{"required-node", "level=request,phase=tryRequiredNode,state=Allocated", 1},
	} {
		t.Run(c.load+" "+c.origin, func(t *testing.T) {
			m, err := cycle.ParseMatch(c.origin)
			rig.Must(t, err)
			s := rig.YuniKorn(t, "--load", c.load, "--nodes", "30")
			p := rig.Trace(t, s.PID(), "--budget", "off", "--match", c.origin, "--count", "2")
			s.Do("resume")
			p.Succeed()
			r := rig.Parse(t, p.Stdout.String())
			if len(r.Cycles) != 2 {
				t.Fatalf("%d cycles were kept", len(r.Cycles))
			}
			for _, kept := range r.Cycles {
				for _, span := range pathsTo(kept.Root, m)[0] {
					if span.State != m.State {
						t.Errorf("cycle %d: %s is %s", kept.Number, span.Title(), span.State)
					}
				}
				if kept.Counters.RequestsPlaced != cycle.Counted(c.placed) {
					t.Errorf("cycle %d placed %v", kept.Number, kept.Counters.RequestsPlaced)
				}
			}
		})
	}
}
