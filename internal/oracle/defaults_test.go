package oracle

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// An answer can be true and of no use. These tests say how good some answers must be with default flags.

// withDefaults returns a scenario that traces a busy scheduler for 10 s with default flags, on a host without faults.
func withDefaults(seed uint64, build func(*workload) scheduler) *scenario {
	const duration, hit = 10 * time.Second, 900 * time.Nanosecond
	w := &workload{Rand: rand.New(rand.NewPCG(seed, 1))}
	w.from = after(attachAt, -time.Duration(w.IntN(200))*time.Millisecond)
	w.until = after(attachAt, duration)
	return &scenario{
		seed: seed, runSeed: seed, planChoice: planChoice{profile: "queues", detail: cycle.TierNode},
		duration: duration, busyAtAttach: true, busyAtEnd: true, workload: w, scheduler: build(w),
		host: host{calibrated: hit, hitCost: hit, quickDetach: true, ringBytes: 4 << 20},
	}
}

// blockedScheduler returns a scheduler that has one application for each route, with one request that takes it.
func blockedScheduler(w *workload, routes ...*route) scheduler {
	var apps []*application
	for i, r := range routes {
		app := &application{name: fmt.Sprint("blocked-", i), own: 5 * time.Microsecond}
		w.addRequest(app, w.from, always(r))
		apps = append(apps, app)
	}
	return &queueScheduler{queues: inQueues(apps), rest: 100 * time.Millisecond}
}

func mustTrace(t *testing.T, s *scenario, plans map[planChoice]*plan.Plan) *run {
	t.Helper()
	r, err := trace(s, plans[s.planChoice])
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestDefaults(t *testing.T) {
	plans := makePlans(t)
	for name, test := range map[string]func(*testing.T, uint64, map[planChoice]*plan.Plan){
		"why gives 700 and 300 nodes within 5 points": whyGivesBothReasons,
		"a cheap refusal has its small share":         cheapRefusalHasSmallShare,
		"the calls of slow cycles are counted":        slowCallsAreCounted,
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				test(t, seed, plans)
			}
		})
	}
}

func whyGivesBothReasons(t *testing.T, seed uint64, plans map[planChoice]*plan.Plan) {
	v := newQueueVisits(10 * time.Microsecond)
	s := withDefaults(seed, func(w *workload) scheduler {
		mixed := newRoute(w.arrange(block{v.full, 700}, block{v.wrongZone, 300}), 0)
		return blockedScheduler(w, slices.Repeat([]*route{mixed}, 1+int(seed%2))...)
	})
	why := analyze.NewWhy(fmt.Sprint("blocked-", seed%2))
	s.keep.Matches = []cycle.Match{why.Match()}
	s.extension = s.duration
	s.workload.until = after(s.workload.until, s.extension)
	if err := mustTrace(t, s, plans).replay(why); err != nil {
		t.Fatal(err)
	}
	nodes := map[string]float64{}
	for _, r := range why.Answer().Requests {
		for _, refusal := range r.Refusals {
			nodes[refusal.Reason] = float64(refusal.Nodes.N)
		}
	}
	if math.Abs(nodes[reasonNoRoom]-700) > 50 || math.Abs(nodes["wrong zone"]-300) > 50 {
		t.Errorf("seed %d: the nodes are %v", seed, nodes)
	}
}

func cheapRefusalHasSmallShare(t *testing.T, seed uint64, plans map[planChoice]*plan.Plan) {
	v := newQueueVisits(4 * time.Microsecond)
	costly := newRoute(inOrder(block{v.wrongZone, 1000}), 0)
	cheap := newRoute(inOrder(block{v.tooLarge, 1000}), 0)
	s := withDefaults(seed, func(w *workload) scheduler {
		return blockedScheduler(w, cheap, costly, costly, costly, costly)
	})
	reasons := mustTrace(t, s, plans).final().Breakdown.Reasons
	i := slices.IndexFunc(reasons, func(r cycle.ReasonShare) bool { return strings.Contains(r.Reason, "too large") })
	if i < 0 {
		t.Errorf("seed %d: no reason is that the request is too large: %+v", seed, reasons)
		return
	}
	// The probes take longer than those checks do, so their share is known only roughly.
	if share := reasons[i].Share; share.Value > 0.03 {
		t.Errorf("seed %d: that reason takes %s, but it is 1.3%%", seed, formatFigure(share))
	}
}

func slowCallsAreCounted(t *testing.T, seed uint64, plans map[planChoice]*plan.Plan) {
	slow := newRoute(inOrder(block{newQueueVisits(600 * time.Microsecond).wrongZone, 100}), 0)
	s := withDefaults(seed, func(w *workload) scheduler { return blockedScheduler(w, slow, slow) })
	summary := mustTrace(t, s, plans).final()
	apps := summary.Breakdown.Rankings[0].Consumers
	if len(apps) != 2 {
		t.Fatalf("seed %d: the first ranking has %d names, not the 2 applications", seed, len(apps))
	}
	for _, c := range apps {
		if c.Calls.Value != float64(summary.Cycles) {
			t.Errorf("seed %d: %s has %s calls in %d cycles", seed, c.Name, formatFigure(c.Calls), summary.Cycles)
		}
	}
}
