package stall

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// A Search looks for the scheduling goroutine while no probe fires. It goes in
// short steps, between which its caller can see to other things.
type Search struct {
	*Sampler
	goroutines goroutineCursor
	// known is the goroutine that ran the latest cycle, if any.
	known memory.Goroutine

	// Found is nil, once the search is done, if no goroutine is in a cycle or in the scheduling loop.
	Found *SearchResult
	// MissedStack is set if a goroutine ran, and no sample caught it in its own code.
	MissedStack bool
	// AwaitsLease and AwaitsLists are set if some goroutine waits to become the leader, or for
	// the first lists from an API server.
	AwaitsLease, AwaitsLists bool
}

// A SearchResult is the scheduling goroutine, and what it is doing.
type SearchResult struct {
	memory.Goroutine
	// InCycle is set if its stack holds a cycle.
	InCycle bool
	// Idle is set if it waits for work.
	Idle  bool
	Stack cycle.Stack
}

// Search starts a search. It looks first at the goroutine that ran the latest cycle, unless that is zero.
func (s *Sampler) Search(known memory.Goroutine) *Search {
	return &Search{Sampler: s, known: known, goroutines: goroutineCursor{queue: []uint64{known.G}}}
}

// stepTime is how long a step goes on to further goroutines.
const stepTime = 2 * time.Millisecond

// Step looks at some more goroutines, and reports whether the search is done.
func (s *Search) Step() bool {
	start := s.Now()
	for s.Now().Sub(start) < stepTime {
		g, ok := s.goroutines.next(s.Process)
		if !ok {
			return true
		}
		f := s.examine(s.State(g).Goroutine)
		// One that is in a cycle beats one that is merely in the loop.
		if f == nil || !f.InCycle && s.Found != nil {
			continue
		}
		s.Found = f
		if f.InCycle || f.Goroutine == s.known {
			return true
		}
	}
	return false
}

// A goroutineCursor goes through the runtime's list of goroutines, and reads it a part at a time.
type goroutineCursor struct {
	// queue holds the gs to look at next, and position is where the runtime's list goes on.
	queue    []uint64
	position int
}

// next returns the next g to look at, until there is none.
func (c *goroutineCursor) next(p *memory.Process) (g uint64, ok bool) {
	if len(c.queue) == 0 {
		c.queue = p.Goroutines(c.position, scanStep)
		c.position += len(c.queue)
	}
	if len(c.queue) == 0 {
		return 0, false
	}
	g, c.queue = c.queue[0], c.queue[1:]
	return g, true
}

// These are where the users of Kubernetes's client library wait before they begin to work.
var (
	awaitLease = []string{"k8s.io/client-go/tools/leaderelection.(*LeaderElector).acquire"}
	awaitLists = []string{
		"k8s.io/client-go/tools/cache.WaitForCacheSync", "k8s.io/client-go/tools/cache.WaitFor",
	}
)

// examine returns nil for any goroutine but a scheduling one.
func (s *Search) examine(g memory.Goroutine) *SearchResult {
	o, alive := s.observe(g)
	if !alive {
		return nil
	}
	if o.OnThread() {
		s.sampleOnce(&o)
		s.MissedStack = s.MissedStack || len(o.stack.Calls) == 0
	}
	s.AwaitsLease = s.AwaitsLease || o.isIn(awaitLease)
	s.AwaitsLists = s.AwaitsLists || o.isIn(awaitLists)
	schedules := o.inCycle || g == s.known || o.isIn(s.Loop) || o.isIn(s.Idle)
	if len(o.stack.Calls) == 0 || !schedules {
		return nil
	}
	return &SearchResult{Goroutine: g, InCycle: o.inCycle, Idle: s.awaitsWork(&o), Stack: s.stackOf(&o)}
}

// awaitsWork reports whether the scheduling goroutine waits for work.
func (s *Sampler) awaitsWork(o *observation) bool {
	mayAwaitWork := o.cause == cycle.Channel || o.cause == cycle.Sleep || o.waitReason == condReason
	inIdleFunction := len(s.Idle) == 0 || o.isIn(s.Idle)
	return len(o.stack.Calls) > 0 && !o.inCycle && mayAwaitWork && inIdleFunction
}

func (s *Sampler) stackOf(o *observation) cycle.Stack {
	return s.describeStack(o.stack, o.cause, o.waitReason)
}

// isIn reports whether the goroutine is in a call of one of some functions.
func (o *observation) isIn(functions []string) bool {
	return slices.ContainsFunc(o.inner, func(name string) bool { return slices.Contains(functions, name) })
}

// sampleOnce gives a running goroutine the stack of one sample, if that comes soon.
func (s *Sampler) sampleOnce(o *observation) {
	const mostPeriods = 10
	defer s.releaseThreadsExcept(nil)
	// One sample costs the same whenever it comes, and a small budget's period would outlast the wait.
	period := min(s.period, 3*time.Millisecond)
	s.follow(o, s.Now(), period)
	if o.threadID == 0 || o.cause != cycle.Running || !s.followed[o.threadID].sampled {
		return
	}
	for i := 0; i < mostPeriods && len(o.stack.Calls) == 0; i++ {
		time.Sleep(period)
		for _, tick := range s.takeTicks() {
			if o.owns(tick.stack) {
				o.stack = tick.stack
			}
		}
	}
	o.inner, o.outer, o.inCycle = s.split(s.functions(o.stack.Calls))
}
