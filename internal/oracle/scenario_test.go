package oracle

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/plan"
)

// A scenario is all that a seed decides about a run.
type scenario struct {
	// seed decides the scenario. runSeed decides all that may differ between two runs of it.
	seed, runSeed uint64
	load          load
	// ideal is set if the run has no budget, losses or other obstacles, so that probe's answers must be exact.
	ideal bool

	// These are probe's flags. An empty budget is the default.
	planChoice
	budget string
	keep   cycle.Keep
	// maxRate and recent are set as the agent sets them, but smaller.
	maxRate             float64
	recent              time.Duration
	duration, extension time.Duration
	// scraped is set if the session has metrics.
	scraped bool

	host
	// busyAtAttach and busyAtEnd are set if the scheduler is at work when tracing begins, and ends.
	busyAtAttach, busyAtEnd bool
	// swapsOut is set if one name can never be read.
	swapsOut bool

	workload  *workload
	scheduler scheduler
	// asked holds the names that why is asked about. A keep rule may match the first of them.
	asked []string
}

// attachAt is the time at which probe starts.
const attachAt = bpf.Ktime(time.Minute)

func newScenario(seed uint64) *scenario {
	random := rand.New(rand.NewPCG(seed, 1))
	s := &scenario{seed: seed, runSeed: seed, load: pick(random, loads...), ideal: random.IntN(5) == 0, budget: "off"}
	s.planChoice = planChoice{profile: s.load.profile, detail: cycle.TierNode}
	s.duration = pick(random, 2*time.Second, 5*time.Second, 10*time.Second, 10*time.Second)
	s.calibrated = pick(random, 500*time.Nanosecond, 900*time.Nanosecond, 1500*time.Nanosecond)
	s.hitCost = s.calibrated
	s.quickDetach = true
	s.ringBytes = 64 << 20
	s.workload = &workload{Rand: random, aliases: map[string]string{}}
	if !s.ideal {
		s.addObstacles(random)
	}

	s.workload.from = after(attachAt, 30*time.Millisecond)
	s.workload.until = after(attachAt, s.duration)
	if s.busyAtAttach {
		s.workload.from = after(attachAt, -100*time.Millisecond)
	}
	s.scheduler = s.load.build(s.workload)
	names := s.workload.names
	s.asked = []string{pick(random, names...), pick(random, names...)}
	s.asked = append(s.asked, pick(random, "nobody", nodeNames[0], nodeNames[7]))
	s.chooseKeepRules(random)
	s.scraped = random.IntN(4) == 0
	return s
}

func (s *scenario) addObstacles(random *rand.Rand) {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	s.budget = pick(random, "", "", "", "", "1%", "10%", "off")
	s.hitCost = time.Duration(float64(s.calibrated) * (0.85 + 0.3*random.Float64()))
	s.quickDetach = !oneIn(10)
	s.busyAtAttach, s.busyAtEnd = oneIn(2), oneIn(2)
	s.workload.uids = oneIn(8)
	s.workload.oddNames = oneIn(4)
	s.swapsOut = oneIn(10)
	if oneIn(8) {
		s.detail = pick(random, cycle.TierCycle, cycle.TierObject, cycle.TierObject)
	}
	if oneIn(6) {
		s.flaw = pick(random, flaws[s.profile]...)
	}
	if oneIn(5) {
		s.ringBytes = pick(random, 4<<10, 64<<10, 1<<20)
		s.readerStalls = pick(random, 0, 0.02, 0.2)
	}
	if oneIn(12) {
		s.hitLosses = pick(random, 0.0001, 0.01)
	}
	if oneIn(6) {
		s.textFaults = pick(random, 0, 0.002, 0.1)
		s.numberFaults = pick(random, 0, 0.002, 0.1)
	}
}

func (s *scenario) chooseKeepRules(random *rand.Rand) {
	slow := pick(random, time.Millisecond, 20*time.Millisecond)
	match := []cycle.Match{{Name: asShown(s.asked[0])}}
	s.keep = pick(random,
		cycle.Keep{}, cycle.Keep{}, cycle.Keep{All: true}, cycle.Keep{Slow: &slow}, cycle.Keep{Sample: 0.1},
		cycle.Keep{Spread: true}, cycle.Keep{Matches: match}, cycle.Keep{Matches: match},
	)
	if !s.ideal && random.IntN(8) == 0 {
		s.maxRate, s.recent = 2, 3*time.Second
	}
}

func (s *scenario) String() string {
	return fmt.Sprintf("seed %d: %s for %s, ideal %t\n"+
		"budget %q, detail %s, flaw %q, keep %+v, rate %g\n%+v\n"+
		"busy at the attach %t and at the end %t; UIDs %t, odd names %t, a name swapped out %t",
		s.seed, s.load.name, s.duration, s.ideal,
		s.budget, s.detail, s.flaw.name, s.keep, s.maxRate, s.host,
		s.busyAtAttach, s.busyAtEnd, s.workload.uids, s.workload.oddNames, s.swapsOut)
}

// newWorld starts the scheduler, and lets it run until the attach.
func (s *scenario) newWorld(p *plan.Plan) *world {
	w := &world{
		kernel: newKernel(p, s.host, rand.New(rand.NewPCG(s.runSeed, 2))),
		truth:  &truth{},
		random: rand.New(rand.NewPCG(s.runSeed, 3)),
		now:    min(s.workload.from, attachAt),
	}
	if s.swapsOut {
		w.kernel.swappedOut = withoutNamespace(s.asked[0])
	}
	w.start(s.workload.from, 0, func(g *goroutine) {
		g.awaitTurn()
		for !w.stopping && !s.shouldGoIdle(g) {
			s.scheduler.runOnce(g)
			g.awaitTurn()
		}
	})
	w.advance(attachAt.Sub(w.now), false)
	return w
}

// shouldGoIdle reports whether the scheduler should stop, so as to be idle when tracing ends.
func (s *scenario) shouldGoIdle(g *goroutine) bool {
	const longestWork = 900 * time.Millisecond
	return !s.busyAtEnd && (s.reachedWorkLimit(g.world) || after(g.now, longestWork) > s.workload.until)
}

// reachedWorkLimit reports whether a run has done as much work as it may, which keeps each one short.
func (s *scenario) reachedWorkLimit(w *world) bool {
	maxCalls := 40_000
	if s.keep.All || s.keep.Matches != nil || s.keep.Slow != nil {
		maxCalls = 8_000
	}
	return w.truth.calls > maxCalls || w.kernel.written > 80_000
}

// jitter returns a time that varies around a typical one, as real times do.
func (g *goroutine) jitter(typical time.Duration) time.Duration {
	return time.Duration(float64(typical) * math.Exp(0.2*g.random.NormFloat64()))
}
