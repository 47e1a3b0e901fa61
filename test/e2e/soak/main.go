// Command soak runs an agent for a long time, through changing loads, restarts of schedulers and outages of its
// OTLP receiver. It fails if a scheduler or an attachment fails, or if the agent's footprint grows.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var (
	length = flag.Duration("time", 30*time.Minute, "how long to go on")
	race   = flag.Bool("race", false, "build the agent with the race detector, which needs gcc")
)

var loads = []string{
	"idle", "steady", "too-large", "fragmented", "quota", "slow-predicate", "failing-predicate",
	"gang", "reservation", "preemption", "required-node", "mixed",
}

// Each round takes one entry from each of these lists.
var (
	modes    = []int32{accepting, accepting, accepting, accepting, refusing, hanging}
	commands = []string{"slow-manager 1500ms", "busy-predicate 200ms", "counts"}
	routes   = []string{"/", "/api/v1/cycles?limit=200", "/api/v1/activities", "/api/v1/counters"}
)

func main() {
	flag.Parse()
	probe := rig.ProbeBuild
	if *race {
		probe.Flags, probe.Env = []string{"-race"}, []string{"CGO_ENABLED=1"}
	}
	os.Exit(rig.Main([]rig.Build{probe, rig.YuniKornBuild}, rig.Isolated(func() int {
		if !rig.Try(soak) {
			return 1
		}
		return 0
	})))
}

// A receiver takes everything, refuses everything, or hangs.
type receiver struct{ mode atomic.Int32 }

// The modes of a receiver.
const (
	accepting = iota
	refusing
	hanging
)

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	switch r.mode.Load() {
	case refusing:
		w.WriteHeader(http.StatusServiceUnavailable)
	case hanging:
		<-request.Context().Done()
	}
}

func soak(t *rig.Runner) {
	var r receiver
	server := httptest.NewServer(&r)
	t.Cleanup(server.Close)
	cmd := rig.AgentCommand("--slow", "2ms", "--spread", "--stuck", "1s", "--otlp-endpoint", server.URL)
	a := rig.StartAgent(t, cmd)
	random := rand.New(rand.NewPCG(1, 1))
	longLived := rig.YuniKorn(t, "--load", "mixed", "--nodes", "1000")
	longLived.Do("resume")
	first := a.AwaitTarget(longLived.PID(), "tracing")

	var early, late []rig.Footprint
	start, rounds := time.Now(), 0
	for ; time.Since(start) < *length; rounds++ {
		r.mode.Store(modes[random.IntN(len(modes))])
		before := longLived.Do("counts")
		load := loads[random.IntN(len(loads))]
		nodes := 10 << random.IntN(8)
		s := rig.YuniKorn(t, "--load", load, "--nodes", fmt.Sprint(nodes))
		a.AwaitTarget(s.PID(), "tracing")
		longLived.Ask(commands[random.IntN(len(commands))])
		s.Run(3, 3*time.Second)
		a.Get(routes[rounds%len(routes)])
		s.Kill()
		a.AwaitTarget(s.PID(), "ended")
		time.Sleep(5 * time.Second)
		if longLived.Do("counts").Since(before).Allocations == 0 {
			t.Fatal("the scheduler that lasts has placed nothing")
		}
		// The first sixth of the run is a warm-up. The rest is split into an early half and a late half.
		footprint := a.Footprint()
		switch twelfths := 12 * time.Since(start) / *length; {
		case twelfths >= 7:
			late = append(late, footprint)
		case twelfths >= 2:
			early = append(early, footprint)
		}
	}
	r.mode.Store(accepting)
	rig.Until(t, "the queue to drain", func() bool { return a.Metric("schedprobe_export_queue_bytes") == 0 })
	fmt.Printf("%d restarts; %.0f cycles delivered and %.0f dropped\n", rounds,
		a.Metric("schedprobe_export_delivered_cycles_total"), a.Metric("schedprobe_export_dropped_cycles_total"))
	sameAttachment := a.AwaitTarget(longLived.PID(), "tracing").Target == first.Target
	failures := a.Metric("schedprobe_attach_failures_total")
	a.Interrupt()
	if !sameAttachment || failures != 0 || strings.Contains(a.Stderr.String(), "level=ERROR") {
		t.Fatal("an attachment has failed:\n", &a.Stderr)
	}
	checkNoGrowth(t, early, late)
}

// checkNoGrowth fails if any part of the footprint has a clearly higher median in the late half than in the early.
func checkNoGrowth(t *rig.Runner, early, late []rig.Footprint) {
	if len(early) == 0 || len(late) == 0 {
		t.Fatal("the run was too short to compare its halves: raise -time")
	}
	flat := true
	for _, m := range []struct {
		name  string
		of    func(rig.Footprint) float64
		slack float64
	}{
		{"heap, MB", func(f rig.Footprint) float64 { return f.HeapMB }, 4},
		{"resident, MB", func(f rig.Footprint) float64 { return f.ResidentMB }, 10},
		{"goroutines", func(f rig.Footprint) float64 { return f.Goroutines }, 3},
		{"descriptors", func(f rig.Footprint) float64 { return f.Descriptors }, 3},
	} {
		median := func(all []rig.Footprint) float64 {
			slices.SortFunc(all, func(a, b rig.Footprint) int { return cmp.Compare(m.of(a), m.of(b)) })
			return m.of(all[len(all)/2])
		}
		fmt.Printf("%-14s %.0f, and then %.0f\n", m.name, median(early), median(late))
		flat = flat && median(late) <= 1.05*median(early)+m.slack
	}
	if !flat {
		t.Fatal("the agent has grown")
	}
}
