package oracle

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
)

// A queueScheduler is like YuniKorn. Each cycle goes through queues, applications and
// requests, and ends at the first request that it can place or reserve a node for.
type queueScheduler struct {
	queues []*queue
	// rest is the sleep after a cycle that placed nothing.
	rest time.Duration
	// preempts is set if a request that every node refuses goes on to try preemption.
	preempts bool

	*goroutine
	cycle *trueCycle
}

type queue struct {
	name string
	apps []*application
}

type application struct {
	name string
	// requests are in the order of their arrival. One that is placed leaves.
	requests []*request
	// own is the time that a cycle spends on the application itself, outside its requests.
	own time.Duration
}

// A request waits from its arrival until it is placed or withdrawn.
type request struct {
	subject
	arrives, withdrawn bpf.Ktime
	// route returns the request's route at a given time. It is nil if the request is over its quota, or in a gang.
	route func(bpf.Ktime) *route
	// replaces is set for a member of a gang, which takes the node of its placeholder.
	replaces bool
	// reserves is set if it will reserve a node when all refuse it.
	reserves bool
}

// The codes of a result. resultStates holds the state that each stands for.
const (
	codeAllocated = iota + 1
	codeReserved
	codeReplaced
)

var resultStates = [...]string{codeAllocated: "Allocated", codeReserved: "Reserved", codeReplaced: "Replaced"}

const (
	reasonQuota        = "Not enough queue quota"
	reasonNoPreemption = "nothing was preempted"
	reasonTooLarge     = "too large for the node"
	reasonNoRoom       = "no free room"
)

func verdictOfResult(o *outcome) verdict {
	if o == nil {
		return verdict{state: "skip", failed: true}
	}
	return verdict{state: resultStates[o.code]}
}

var partition = &subject{name: "default"}

func (s *queueScheduler) runOnce(g *goroutine) {
	s.goroutine = g
	s.cycle = g.beginCycle(fnSchedule, &subject{})
	g.work(g.jitter(12 * time.Microsecond))
	placed := s.tryPlaceholders()
	if placed == nil {
		placed = s.tryPartition()
	}
	if placed == nil {
		g.end(nil, verdict{state: "notPlaced", failed: true})
		g.work(g.jitter(s.rest))
		return
	}
	s.cycle.request, s.cycle.node = placed.request, placed.node
	g.work(g.jitter(30 * time.Microsecond))
	g.end(placed, verdict{state: "placed"})
	g.work(g.jitter(5 * time.Microsecond))
}

func (s *queueScheduler) slowDown() {
	for _, app := range s.queues[0].apps {
		app.own *= 20
	}
}

// waiting returns the requests of an application that have arrived.
func (s *queueScheduler) waiting(app *application) []*request {
	for len(app.requests) > 0 && app.requests[0].withdrawn <= s.now {
		app.requests = app.requests[1:]
	}
	n := slices.IndexFunc(app.requests, func(r *request) bool { return r.arrives > s.now })
	if n < 0 {
		return app.requests
	}
	return app.requests[:n]
}

func (app *application) remove(r *request) {
	if app.requests[0] == r {
		app.requests = app.requests[1:]
		return
	}
	app.requests = slices.DeleteFunc(app.requests, func(other *request) bool { return other == r })
}

// tryPlaceholders places a member of a gang, if one waits. No span has the member's name.
func (s *queueScheduler) tryPlaceholders() *outcome {
	for _, app := range s.queues[0].apps {
		waiting := s.waiting(app)
		if len(waiting) == 0 || !waiting[0].replaces {
			continue
		}
		member := waiting[0]
		placed := &outcome{code: codeReplaced, request: member.name, node: nodeNames[s.random.IntN(10)]}
		s.begin(fnPartitionTryPlaceholder, partition)
		s.begin(fnAppTryPlaceholder, &subject{name: app.name})
		s.begin(fnPlaceholderPredicates, &subject{name: placed.node, address: member.address})
		s.work(s.jitter(20 * time.Microsecond))
		s.end(nil, verdict{})
		s.end(placed, verdictOfResult(placed))
		s.end(placed, verdictOfResult(placed))
		s.cycle.tried = append(s.cycle.tried, member.name)
		s.cycle.trials++
		app.remove(member)
		return placed
	}
	return nil
}

func (s *queueScheduler) tryPartition() *outcome {
	s.begin(fnPartitionTry, partition)
	result := s.tryRootQueue()
	v := verdictOfResult(result)
	if result != nil {
		s.begin(fnPartitionAllocate, partition)
		s.work(s.jitter(15 * time.Microsecond))
		if result.code == codeReserved {
			s.begin(fnReserveNode, &subject{name: result.node})
			s.work(s.jitter(5 * time.Microsecond))
			s.end(nil, verdict{})
		}
		s.end(result, v)
	}
	// As in YuniKorn, a reservation is not returned to the caller.
	if result != nil && result.code == codeReserved {
		result = nil
	}
	s.end(result, v)
	return result
}

func (s *queueScheduler) tryRootQueue() (result *outcome) {
	s.begin(fnQueueTry, &subject{name: "root"})
	s.work(s.jitter(4 * time.Microsecond))
	for i := 0; i < len(s.queues) && result == nil; i++ {
		result = s.tryQueue(s.queues[i])
	}
	s.end(result, verdictOfResult(result))
	return result
}

func (s *queueScheduler) tryQueue(q *queue) (result *outcome) {
	s.begin(fnQueueTry, &subject{name: q.name})
	s.work(s.jitter(6 * time.Microsecond))
	for i := 0; i < len(q.apps) && result == nil; i++ {
		result = s.tryApplication(q.apps[i])
	}
	s.end(result, verdictOfResult(result))
	return result
}

func (s *queueScheduler) tryApplication(app *application) (result *outcome) {
	waiting := s.waiting(app)
	if len(waiting) == 0 || waiting[0].replaces {
		return nil
	}
	s.begin(fnAppTry, &subject{name: app.name})
	s.work(s.jitter(app.own))
	for i := 0; i < len(waiting) && result == nil; i++ {
		result = s.tryRequest(app, waiting[i])
	}
	s.end(result, verdictOfResult(result))
	return result
}

func (s *queueScheduler) tryRequest(app *application, r *request) (result *outcome) {
	s.cycle.tried = append(s.cycle.tried, r.name)
	if r.route == nil {
		s.mark(fnOverQuota, &r.subject, verdict{state: "skip", reason: reasonQuota, failed: true})
		return nil
	}
	route := r.route(s.now)
	s.begin(fnTryNodes, &r.subject)
	s.mark(fnListNodes, &subject{count: route.offered}, verdict{})
	s.work(s.jitter(3 * time.Microsecond))
	s.walk(route, 0)
	s.cycle.trials += len(route.visits)
	s.cycle.rejected += route.rejected
	switch {
	case !route.allRefuse():
		result = &outcome{code: codeAllocated, request: r.name, node: nodeNames[len(route.visits)-1]}
		app.remove(r)
	case r.reserves:
		result = &outcome{code: codeReserved, request: r.name, node: nodeNames[0]}
		r.reserves = s.random.IntN(2) == 0
	}
	s.end(result, verdictOfResult(result))

	if result == nil && s.preempts {
		s.begin(fnTryPreemption, &r.subject)
		s.work(s.jitter(10 * time.Microsecond))
		s.end(nil, verdict{state: "skip", reason: reasonNoPreemption, failed: true})
	}
	return result
}

// queueVisits are the ways in which a queueScheduler's check of a node can go.
type queueVisits struct{ tooLarge, full, wrongZone, tainted, fits *visit }

// newQueueVisits returns the visits, given the time that the predicates take for one node.
func newQueueVisits(predicates time.Duration) queueVisits {
	const quick = 250 * time.Nanosecond
	largeEnough := step{function: fnFitInNode, outcome: &outcome{}, dropped: true, own: quick}
	refusedBy := func(reason string) *visit {
		note := step{function: fnLogFailure, name: reason}
		check := step{function: fnPredicates, outcome: &outcome{}, failed: true, own: predicates, inner: []step{note}}
		trial := step{function: fnTryNode, outcome: &outcome{}, failed: true, own: 2 * quick, inner: []step{check}}
		return &visit{steps: []step{largeEnough, trial}, refusal: reason}
	}
	noRoom := step{function: fnTryNode, failed: true, own: 2 * quick}
	passes := step{function: fnPredicates, own: predicates}
	fits := step{function: fnTryNode, outcome: &outcome{code: codeAllocated}, own: 8 * quick, inner: []step{passes}}
	return queueVisits{
		tooLarge:  &visit{steps: []step{{function: fnFitInNode, failed: true, own: quick}}, refusal: reasonTooLarge},
		full:      &visit{steps: []step{largeEnough, noRoom}, refusal: reasonNoRoom},
		wrongZone: refusedBy("wrong zone"),
		tainted:   refusedBy("untolerated taint"),
		fits:      &visit{steps: []step{largeEnough, fits}},
	}
}
