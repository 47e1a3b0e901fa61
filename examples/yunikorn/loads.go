package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/yunikorn-scheduler-interface/lib/go/common"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

// A load is a cluster's state and the work that arrives in it.
type load struct {
	name, about  string
	queue        string // settings of each team's queue, as entries of a YAML flow mapping
	reservations bool
	occupy       func(*shim) // what runs before the first cycle
	start        func(*shim)
}

var loads = []load{
	{name: "idle", about: "nothing to place", start: func(*shim) {}},
	{name: "steady", about: "every request is placed at once, and a new one follows",
		start: func(s *shim) { s.churn(0, s.sized(1)) }},
	{name: "too-large", about: "requests larger than any node", start: waiting(2 * nodeCores)},
	{name: "fragmented", about: "each node has one core free, each request needs two",
		occupy: func(s *shim) { s.addForeignPods(0) }, start: waiting(2)},
	{name: "cordoned", about: "every node is unschedulable",
		occupy: func(s *shim) { s.updateNodes(si.NodeInfo_DRAIN_NODE) }, start: waiting(1)},
	{name: "quota", about: "each queue's first request takes its whole quota",
		queue: "resources: {max: {vcore: 1}}", start: waiting(1)},
	{name: "user-quota", about: "the same, with a limit on the user",
		queue: "limits: [{limit: small, users: [tenant], maxresources: {vcore: 1}}]", start: waiting(1)},
	{name: "app-limit", about: "a queue runs one application; give it more with --queues 1",
		queue: "maxapplications: 1", start: waiting(1)},
	{name: "backoff", about: "applications back off after one request that is too large",
		queue: `properties: {application.unschedasks.backoff: "1", application.unschedasks.backoff.delay: 1s}`,
		start: waiting(2 * nodeCores)},
	{name: "slow-predicate", about: "steady, but each predicate call takes --predicate-delay", start: slowPredicate},
	{name: "failing-predicate", about: "the predicate refuses every node", start: failingPredicate},
	{name: "gang", about: "gangs place their placeholders, replace them and end", start: gangs},
	{name: "reservation", about: "old requests reserve nodes and take turns on the one that is free", reservations: true,
		occupy: func(s *shim) { s.addForeignPods(1) }, start: reservations},
	{name: "preemption", about: "guaranteed queues evict a background job from a full cluster", reservations: true,
		queue:  "resources: {guaranteed: {vcore: 100000}}, properties: {preemption.delay: 1ms}",
		occupy: backgroundJob, start: preemption},
	{name: "required-node", about: "all requests need node-0, which holds two", reservations: true, start: requiredNode},
	{name: "mixed", about: "a trickle of placements, while etl-7 holds ten requests that are too large", start: mixed},
}

func findLoad(name string) (load, error) {
	var names []string
	for _, l := range loads {
		if l.name == name {
			return l, nil
		}
		names = append(names, l.name)
	}
	return load{}, fmt.Errorf("unknown load %q: choose from %s", name, strings.Join(names, ", "))
}

func (l load) config(o options) string {
	var queues strings.Builder
	for i := range o.queues {
		fmt.Fprintf(&queues, ", {name: team-%d, %s}", i, l.queue)
	}
	return fmt.Sprintf(`partitions: [{name: %s, queues: [{name: root, submitacl: "*", queues: [{name: background}, {name: batch}%s]}]}]`,
		partition, queues.String())
}

func (s *shim) teamQueue(i int) string { return "root.team-" + strconv.Itoa(i%s.queues) }

// A requestFor makes a new request of an application.
type requestFor func(app string) *si.Allocation

func (s *shim) sized(n int) requestFor {
	return func(app string) *si.Allocation { return s.request(app, n) }
}

// submit adds the applications and their requests.
func (s *shim) submit(next requestFor) {
	for i := range s.apps {
		app := "app-" + strconv.Itoa(i)
		s.addApp(app, s.teamQueue(i), nil)
		for range s.requests {
			s.update(next(app), nil)
		}
	}
}

// churn ends each pod once it has run for its lifetime, and asks for another.
func (s *shim) churn(lifetime time.Duration, next requestFor) {
	s.placed = func(a *si.Allocation) {
		replace := func() { s.update(next(a.ApplicationID), finished(a)) }
		if lifetime == 0 {
			replace()
		} else {
			s.after(lifetime, replace)
		}
	}
	s.submit(next)
}

// waiting submits requests of n cores, and never ends a pod.
func waiting(n int) func(*shim) {
	return func(s *shim) { s.submit(s.sized(n)) }
}

// compute takes its time as a real predicate does; a sleep would last at least 1 ms.
func compute(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		continue
	}
}

func slowPredicate(s *shim) {
	s.predicate = func(*si.PredicatesArgs) error {
		compute(s.predicateDelay)
		return nil
	}
	s.churn(0, s.sized(1))
}

func failingPredicate(s *shim) {
	// Like the real shim's, the text is long and has more than one line.
	err := errors.New("failed plugin: 'NodeAffinity'\nnode(s) didn't match Pod's node affinity/selector")
	s.predicate = func(*si.PredicatesArgs) error { return err }
	s.submit(s.sized(1))
}

func gangs(s *shim) {
	type gang struct {
		queue  string
		placed int
	}
	var mu sync.Mutex
	running := map[string]*gang{}
	members := func(app string, placeholder bool) {
		for range s.requests {
			r := s.request(app, 1)
			r.TaskGroupName, r.Placeholder = "workers", placeholder
			s.update(r, nil)
		}
	}
	begin := func(queue string) {
		mu.Lock()
		defer mu.Unlock()
		app := "gang-" + strconv.FormatUint(s.serial.Add(1), 10)
		running[app] = &gang{queue: queue}
		s.addApp(app, queue, cores(s.requests))
		members(app, true)
	}
	s.placed = func(a *si.Allocation) {
		mu.Lock()
		defer mu.Unlock()
		g := running[a.ApplicationID]
		switch g.placed++; g.placed {
		case s.requests:
			members(a.ApplicationID, false)
		case 2 * s.requests:
			delete(running, a.ApplicationID)
			s.removeApp(a.ApplicationID)
			s.after(100*time.Millisecond, func() { begin(g.queue) })
		}
	}
	for i := range s.apps {
		begin(s.teamQueue(i))
	}
}

func reservations(s *shim) {
	s.churn(200*time.Millisecond, func(app string) *si.Allocation {
		r := s.request(app, nodeCores)
		// Only a request that has waited for two seconds may reserve.
		r.AllocationTags = map[string]string{common.CreationTime: strconv.FormatInt(time.Now().Unix()-60, 10)}
		return r
	})
}

func requiredNode(s *shim) {
	s.churn(200*time.Millisecond, func(app string) *si.Allocation {
		r := s.request(app, nodeCores/2)
		r.AllocationTags = map[string]string{common.DomainYuniKorn + common.KeyRequiredNode: nodeName(0)}
		return r
	})
}

// backgroundJob fills every node with a pod that may be evicted.
func backgroundJob(s *shim) {
	s.addApp("background", "root.background", nil)
	for i := range s.nodes {
		r := s.request("background", nodeCores)
		r.NodeID = nodeName(i)
		s.update(r, nil)
	}
}

func preemption(s *shim) {
	var evicted atomic.Int64
	s.preempted = func() { evicted.Add(1) }
	s.placed = func(a *si.Allocation) {
		if a.ApplicationID == "background" {
			return
		}
		// The pod ends, an evicted one takes its place, and the next must evict again.
		s.after(200*time.Millisecond, func() {
			s.update(nil, finished(a))
			for range evicted.Swap(0) {
				s.update(s.request("background", nodeCores), nil)
			}
			s.after(200*time.Millisecond, func() { s.update(s.request(a.ApplicationID, nodeCores), nil) })
		})
	}
	s.submit(s.sized(nodeCores))
}

func mixed(s *shim) {
	s.churn(2*time.Second, s.sized(1))
	s.addApp("etl-7", "root.batch", nil)
	for range 10 {
		s.update(s.request("etl-7", 2*nodeCores), nil)
	}
}
