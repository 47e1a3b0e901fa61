package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
)

// A podScheduler is like kube-scheduler. Each cycle takes one pod, filters and scores the
// nodes on worker goroutines, and leaves the binding to a goroutine that it does not wait for.
type podScheduler struct {
	// pods are in the order in which they are due.
	pods    []*pod
	workers int
	// bindTime is how long a binding's call to the API server takes, and permitTime is the wait before that call.
	bindTime, permitTime time.Duration
	// scores is the route over the nodes that passed the filters.
	scores *route

	// freeKeys holds the keys of finished cycles. A key is the address of a cycle's state, so later cycles reuse it.
	freeKeys []uint64
}

// A pod is tried when it is due. If it is refused, it is due again after its retry, unless that is 0.
type pod struct {
	subject
	due   bpf.Ktime
	retry time.Duration
	route func(bpf.Ktime) *route
	// denied is set if its binding fails.
	denied bool
}

// The codes of a status.
const (
	codeError = iota + 1
	codeUnschedulable
)

const reasonDenied = `admission webhook "policy.example.com" denied the request`

func verdictOfStatus(o *outcome) verdict {
	if o == nil || o.code == 0 {
		return verdict{state: "Success"}
	}
	states := [...]string{codeError: "Error", codeUnschedulable: "Unschedulable"}
	return verdict{state: states[o.code], reason: o.text, failed: true}
}

func (s *podScheduler) runOnce(g *goroutine) {
	if len(s.pods) == 0 || s.pods[0].due > g.now {
		g.work(g.jitter(5 * time.Millisecond))
		return
	}
	p := s.pods[0]
	s.pods = s.pods[1:]
	argument := p.subject
	argument.key = s.takeKey(g)
	c := g.beginCycle(fnSchedulePod, &argument)
	c.tried = []string{p.fullName()}
	route := p.route(g.now)
	c.trials, c.rejected = len(route.visits), route.rejected
	s.findNodes(g, route)
	if route.allRefuse() {
		s.refuse(g, c, route)
		s.freeKeys = append(s.freeKeys, argument.key)
		s.requeue(p, g.now)
	} else {
		s.place(g, c, route)
		g.start(after(g.now, g.jitter(20*time.Microsecond)), g.id, func(binder *goroutine) {
			s.bind(binder, c, &argument, p.denied)
		})
	}
	g.work(g.jitter(10 * time.Microsecond))
}

func (s *podScheduler) slowDown() { s.bindTime *= 4 }

func (s *podScheduler) takeKey(g *goroutine) uint64 {
	last := len(s.freeKeys) - 1
	if last < 0 {
		return uint64(len(g.truth.cycles)+1) << 6
	}
	key := s.freeKeys[last]
	s.freeKeys = s.freeKeys[:last]
	return key
}

func (s *podScheduler) requeue(p *pod, now bpf.Ktime) {
	if p.retry == 0 {
		return
	}
	p.due = after(now, p.retry)
	i, _ := slices.BinarySearchFunc(s.pods, p, byDue)
	s.pods = slices.Insert(s.pods, i, p)
}

func byDue(a, b *pod) int { return int(a.due - b.due) }

func runPlugin(g *goroutine, f *function, name string, length time.Duration, status *outcome) {
	g.begin(f, &subject{name: name})
	g.work(g.jitter(length))
	g.end(status, verdictOfStatus(status))
}

func (s *podScheduler) findNodes(g *goroutine, r *route) {
	g.work(g.jitter(20 * time.Microsecond))
	g.begin(fnFindNodes, &subject{})
	g.begin(fnPreFilter, &subject{})
	runPlugin(g, fnPreFilterPlugin, "NodePorts", 90*time.Nanosecond, nil)
	runPlugin(g, fnPreFilterPlugin, "PodTopologySpread", 25*time.Microsecond, nil)
	g.end(nil, verdictOfStatus(nil))

	g.begin(fnFilter, &subject{count: r.offered})
	g.work(g.jitter(5 * time.Microsecond))
	g.walk(r, s.workers)
	if r.allRefuse() {
		g.end(nil, verdict{state: "Unschedulable", failed: true})
	} else {
		g.end(&outcome{}, verdictOfStatus(nil))
	}
	g.end(&outcome{fit: len(r.visits) - r.rejected, refused: r.rejected}, verdict{})
}

// refuse ends a cycle that found no node. The failure handler follows the root, and its time is added to the root's.
func (s *podScheduler) refuse(g *goroutine, c *trueCycle, r *route) {
	var counts []string
	for _, reason := range slices.Sorted(maps.Keys(r.refusals)) {
		counts = append(counts, fmt.Sprint(r.refusals[reason], " ", reason))
	}
	message := fmt.Sprintf("0/%d nodes are available: %s.", r.offered, strings.Join(counts, ", "))
	status := &outcome{code: codeUnschedulable, text: message}
	g.end(status, verdictOfStatus(status))

	before := g.worked
	g.work(g.jitter(2 * time.Microsecond))
	g.open = c.root
	follower := g.begin(fnHandleFailure, &subject{})
	g.work(g.jitter(300 * time.Microsecond))
	// The follower has no reason of its own, because its message is shown as the root's.
	g.end(status, verdict{state: c.root.state, failed: true})
	g.open = nil
	c.root.end = follower.end
	c.root.endSeen = c.root.endSeen && follower.endSeen
	c.root.length += g.worked - before
}

func (s *podScheduler) place(g *goroutine, c *trueCycle, r *route) {
	g.begin(fnScore, &subject{})
	g.work(g.jitter(5 * time.Microsecond))
	g.walk(s.scores, s.workers)
	g.end(nil, verdictOfStatus(nil))
	chosen := g.random.IntN(len(r.visits))
	for r.visits[chosen].refusal != "" {
		chosen = (chosen + 1) % len(r.visits)
	}
	c.request, c.node = c.root.name, nodeNames[chosen]
	g.end(&outcome{node: c.node}, verdictOfStatus(nil))
}

func (s *podScheduler) bind(g *goroutine, c *trueCycle, argument *subject, denied bool) {
	c.binding = g.begin(fnBinding, argument)
	g.work(g.jitter(s.permitTime))
	g.begin(fnPreBind, &subject{})
	runPlugin(g, fnPreBindPlugin, "VolumeBinding", 15*time.Microsecond, nil)
	g.end(nil, verdictOfStatus(nil))

	var status *outcome
	if denied {
		status = &outcome{code: codeError, text: reasonDenied}
	}
	g.begin(fnBind, &subject{})
	runPlugin(g, fnBindPlugin, "DefaultBinder", s.bindTime, status)
	g.end(status, verdictOfStatus(status))
	g.end(status, verdictOfStatus(status))
	s.freeKeys = append(s.freeKeys, argument.key)
}

// podVisits are the ways in which a podScheduler's work on a node can go.
type podVisits struct{ tainted, full, wrongZone, fits, scored *visit }

// newPodVisits returns the visits, given the time that the last filter plugin takes.
func newPodVisits(lastFilterTime time.Duration) podVisits {
	plugins := []step{
		{function: fnFilterPlugin, name: "NodeName", own: 60 * time.Nanosecond},
		{function: fnFilterPlugin, name: "TaintToleration", own: 200 * time.Nanosecond},
		{function: fnFilterPlugin, name: "NodeResourcesFit", own: 700 * time.Nanosecond},
		{function: fnFilterPlugin, name: "PodTopologySpread", own: lastFilterTime},
	}
	const own = 400 * time.Nanosecond
	refusedBy := func(index int, reason string) *visit {
		status := &outcome{code: codeUnschedulable, text: reason}
		ran := slices.Clone(plugins[:index+1])
		ran[index].outcome, ran[index].failed = status, true
		trial := step{function: fnFilterNode, outcome: status, failed: true, own: own, inner: ran}
		return &visit{steps: []step{trial}, refusal: reason}
	}
	return podVisits{
		tainted:   refusedBy(1, "untolerated taint"),
		full:      refusedBy(2, "Insufficient cpu"),
		wrongZone: refusedBy(3, "wrong zone"),
		fits:      &visit{steps: []step{{function: fnFilterNode, own: own, inner: plugins}}},
		scored: &visit{steps: []step{
			{function: fnScorePlugin, name: "ImageLocality", own: 150 * time.Nanosecond},
			{function: fnScorePlugin, name: "NodeResourcesFit", own: 1500 * time.Nanosecond},
		}},
	}
}
