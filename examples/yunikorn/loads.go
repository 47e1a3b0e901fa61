package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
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
	size         size        // where it differs from defaultSize
	occupy       func(*shim) // what runs before the first cycle
	start        func(*shim)
}

// A size says how large a load is. A number that is zero has not been given.
type size struct {
	nodes, apps int
	requests    int // of each application
}

var defaultSize = size{nodes: 100, apps: 10, requests: 2}

// or takes the numbers that s lacks from another size.
func (s size) or(other size) size {
	return size{cmp.Or(s.nodes, other.nodes), cmp.Or(s.apps, other.apps), cmp.Or(s.requests, other.requests)}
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
	{name: "one-gang", about: "the gang etl places its placeholders, replaces them after a second, and stays",
		start: oneGang},
	{name: "reservation", about: "old requests reserve nodes and take turns on the one that is free",
		reservations: true, occupy: func(s *shim) { s.addForeignPods(1) }, start: reservations},
	{name: "preemption", about: "guaranteed queues evict a background job from a full cluster", reservations: true,
		queue: guaranteed, occupy: backgroundJob, start: preemption},
	{name: "vain-preemption", about: "a guaranteed queue looks for victims on every node, and the shim refuses them",
		size: size{apps: 1, requests: 1}, queue: guaranteed, occupy: backgroundJob, start: vainPreemption},
	{name: "all-reserved", about: "a job of low priority has reserved every node; a small request then finds none",
		size: size{nodes: 5}, reservations: true, occupy: func(s *shim) { s.addForeignPods(0) }, start: allReserved},
	{name: "two-gangs", about: "two gangs each hold half of the cluster with placeholders, and need more",
		size: size{nodes: 8}, start: twoGangs},
	{name: "required-node", about: "all requests need node-0, which holds two",
		reservations: true, start: requiredNode},
	{name: "mixed", about: "a trickle of placements, while etl-7 holds ten requests that are too large", start: mixed},
	{name: "zoned", about: "one request; of 1,000 nodes 700 are full, and the predicate refuses the other 300",
		size:   size{nodes: 1000, apps: 1, requests: 1},
		occupy: func(s *shim) { s.addForeignPods(s.nodes * 3 / 10) }, start: zoned},
	{name: "one-too-large", about: "200 nodes; the predicate refuses four applications, and a fifth is too large",
		size: size{nodes: 200, apps: 5, requests: 1}, start: oneTooLarge},
	{name: "picky", about: "one application's 28 requests are placed in 7 s; a slow predicate refuses 9 nodes in 10",
		size: size{apps: 1, requests: 28}, start: picky},
	{name: "slow-events", about: "a slow shim keeps the event handler seconds behind", start: slowEvents},
	{name: "crowd", about: "3,000 applications, each with a request that is too large for any of 10 nodes",
		size: size{nodes: 10, apps: 3000, requests: 1}, start: waiting(2 * nodeCores)},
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

// configFormat is the core's configuration, with places for the partition and the teams' queues.
const configFormat = `
partitions:
  - name: %s
    queues: [{name: root, submitacl: "*", queues: [{name: background}, {name: batch}%s]}]
`

func (l load) config(o options) string {
	var queues strings.Builder
	for i := range o.queues {
		fmt.Fprintf(&queues, ", {name: team-%d, %s}", i, l.queue)
	}
	return fmt.Sprintf(configFormat, partition, queues.String())
}

func (s *shim) appName(i int) string { return s.appPrefix + strconv.Itoa(i) }

func (s *shim) teamQueue(i int) string { return "root.team-" + strconv.Itoa(i%s.queues) }

// A requestFor makes a new request of an application.
type requestFor func(app string) *si.Allocation

func (s *shim) sized(n int) requestFor {
	return func(app string) *si.Allocation { return s.request(app, n) }
}

// submit adds the applications and their requests.
func (s *shim) submit(next requestFor) {
	for i := range s.apps {
		app := s.appName(i)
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

// compute keeps the CPU busy, as a real predicate does. A sleep would last at least 1 ms.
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

func reservations(s *shim) {
	s.churn(200*time.Millisecond, func(app string) *si.Allocation { return aged(s.request(app, nodeCores)) })
}

// aged makes a request old enough to reserve a node, which takes two seconds.
func aged(r *si.Allocation) *si.Allocation {
	setTag(r, common.CreationTime, strconv.FormatInt(time.Now().Unix()-60, 10))
	return r
}

func allReserved(s *shim) {
	s.addApp("backfill", "root.batch", nil)
	for range s.nodes {
		r := aged(s.request("backfill", nodeCores))
		r.Priority = -100
		s.update(r, nil)
	}
	s.addApp("web", s.teamQueue(0), nil)
	// Each cycle reserves one node, and then rests for 100 ms.
	s.after(time.Duration(s.nodes+3)*110*time.Millisecond, func() { s.update(s.request("web", 1), nil) })
}

func requiredNode(s *shim) {
	s.churn(200*time.Millisecond, func(app string) *si.Allocation {
		r := s.request(app, nodeCores/2)
		setTag(r, common.DomainYuniKorn+common.KeyRequiredNode, nodeName(0))
		return r
	})
}

func mixed(s *shim) {
	s.churn(2*time.Second, s.sized(1))
	s.addApp("etl-7", "root.batch", nil)
	for range 10 {
		s.update(s.request("etl-7", 2*nodeCores), nil)
	}
}

var errWrongZone = errors.New("wrong zone")

// zoned asks for more than the full nodes have free, so only the others reach the predicate.
func zoned(s *shim) {
	s.predicate = func(*si.PredicatesArgs) error { return errWrongZone }
	s.submit(s.sized(2))
}

// refusalTime is how long the predicate of oneTooLarge takes. It leaves the application
// that is too large, which never reaches the predicate, between 1% and 2% of the time.
const refusalTime = 8 * time.Microsecond

// oneTooLarge gives the last application requests that no node can hold.
func oneTooLarge(s *shim) {
	s.predicate = func(*si.PredicatesArgs) error {
		compute(refusalTime)
		return errWrongZone
	}
	s.submit(func(app string) *si.Allocation {
		if app == s.appName(s.apps-1) {
			return s.request(app, 2*nodeCores)
		}
		return s.request(app, 1)
	})
}

// picky submits four requests a second for each application, and never ends a pod.
func picky(s *shim) {
	s.predicate = func(args *si.PredicatesArgs) error {
		compute(s.predicateDelay)
		// Every tenth node will do, counted from the last so that a small cluster has one.
		if (s.nodes-1-nodeIndex(args.NodeID))%10 != 0 {
			return errWrongZone
		}
		return nil
	}
	for i := range s.apps {
		app := s.appName(i)
		s.addApp(app, s.teamQueue(i), nil)
		for n := range s.requests {
			request := s.request(app, 1)
			s.after(time.Duration(n)*250*time.Millisecond, func() { s.update(request, nil) })
		}
	}
}

// slowEvents reports running pods faster than the shim takes the core's answers. No cycle has anything to do.
func slowEvents(s *shim) {
	const app, answerTime, mostBehind = "recovered", 25 * time.Millisecond, 400
	var behind atomic.Int64
	s.placed = func(a *si.Allocation) {
		time.Sleep(answerTime)
		behind.Add(-1)
		s.update(nil, finished(a))
	}
	s.addApp(app, "root.batch", nil)
	var report func()
	report = func() {
		if behind.Load() < mostBehind {
			behind.Add(1)
			pod := s.request(app, 0)
			pod.NodeID, pod.ResourcePerAlloc = nodeName(int(s.serial.Load())%s.nodes), pods(1)
			s.update(pod, nil)
		}
		s.after(answerTime/5, report)
	}
	report()
}
