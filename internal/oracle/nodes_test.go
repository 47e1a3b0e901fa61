package oracle

import (
	"sort"
	"strconv"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Calls that are made once for each node are too many to note one by one. A route lists
// them instead. The scheduler makes the calls from that list, and their truth is worked out from it too.

// A step is a call that is made for a node.
type step struct {
	*function
	// name is empty if the call is named after the node.
	name    string
	outcome *outcome
	failed  bool
	// dropped is set if the profile leaves the call out.
	dropped bool
	// own is its time outside the inner steps.
	own   time.Duration
	inner []step
}

func lengthOf(steps []step) (total time.Duration) {
	for i := range steps {
		total += steps[i].own + lengthOf(steps[i].inner)
	}
	return total
}

// A visit is all that is done for one node.
type visit struct {
	steps []step
	// refusal is empty if the node fits.
	refusal string
}

// A route lists the visits of a walk over the nodes. Visit i is to nodeNames[i].
type route struct {
	visits []*visit
	// elapsed[i] is the time that the first i visits take. Its last element is the time of the whole route.
	elapsed []time.Duration
	// offered counts the nodes on offer, and refusals counts the nodes that give each reason.
	// Both include the reserved nodes, which are not visited.
	offered  int
	refusals map[string]int
	// rejected counts the visits that end in a refusal.
	rejected int
	// nodesByVisit counts how often each visit occurs in visits.
	nodesByVisit map[*visit]int
}

const reasonReserved = "reserved"

func newRoute(visits []*visit, reserved int) *route {
	r := &route{visits: visits, offered: len(visits) + reserved, refusals: map[string]int{}}
	r.elapsed = make([]time.Duration, len(visits)+1)
	r.nodesByVisit = map[*visit]int{}
	for i, v := range visits {
		r.elapsed[i+1] = r.elapsed[i] + lengthOf(v.steps)
		r.nodesByVisit[v]++
		if v.refusal != "" {
			r.refusals[v.refusal]++
			r.rejected++
		}
	}
	if reserved > 0 {
		r.refusals[reasonReserved] = reserved
	}
	return r
}

// allRefuse reports whether every node refuses.
func (r *route) allRefuse() bool { return r.rejected == len(r.visits) }

// A walk is a route that was taken. The route's times are multiplied by timeScale.
type walk struct {
	*route
	timeScale float64
}

func (w walk) scale(d time.Duration) time.Duration {
	return time.Duration(w.timeScale*float64(d) + 0.5)
}

func (w walk) length(from, to int) time.Duration { return w.scale(w.elapsed[to] - w.elapsed[from]) }

const maxNodes = 1000

var nodeNames = func() (names [maxNodes]string) {
	for i := range names {
		names[i] = "node-" + strconv.Itoa(i)
	}
	return names
}()

// walk takes a route inside the open call, on this goroutine or on some workers.
func (g *goroutine) walk(r *route, workers int) {
	w := walk{r, 0.8 + 0.4*g.random.Float64()}
	g.open.walk = w
	nodes := len(r.visits)
	if workers == 0 {
		g.visit(w, 0, nodes)
		return
	}
	var longest time.Duration
	for i := range workers {
		longest = max(longest, w.length(i*nodes/workers, (i+1)*nodes/workers))
	}
	if g.unprobedFor(bpf.Group(cycle.TierNode), longest) {
		g.work(longest)
		return
	}
	g.inParallel(workers, func(worker *goroutine, i int) {
		worker.visit(w, i*nodes/workers, (i+1)*nodes/workers)
	})
}

// visit goes through the nodes [from, to) of a walk. For those that no probe can see, it only lets their time pass.
func (g *goroutine) visit(w walk, from, to int) {
	for from < to {
		unseen := sort.Search(to-from, func(n int) bool {
			return !g.unprobedFor(bpf.Group(cycle.TierNode), w.length(from, from+n+1))
		})
		if unseen > 0 {
			g.work(w.length(from, from+unseen))
			from += unseen
			continue
		}
		g.runSteps(w, w.visits[from].steps, nodeNames[from])
		from++
	}
}

func (g *goroutine) runSteps(w walk, steps []step, node string) {
	for i := range steps {
		s := &steps[i]
		g.argument = subject{name: s.name}
		if s.name == "" {
			g.argument.name = node
		}
		g.enter(s.function, &g.argument)
		g.work(w.scale(s.own))
		g.runSteps(w, s.inner, node)
		g.leave(s.function, s.outcome)
	}
}
