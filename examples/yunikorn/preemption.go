package main

import (
	"sync/atomic"
	"time"
	_ "unsafe" // for linkname

	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

// guaranteed holds the settings of a queue that may preempt at once.
const guaranteed = "resources: {guaranteed: {vcore: 100000}}, properties: {preemption.delay: 1ms}"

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

// preemptionPause is the time for which a request does not try again to preempt.
//
//go:linkname preemptionPause github.com/apache/yunikorn-core/pkg/scheduler/objects.preemptAttemptFrequency
var preemptionPause time.Duration

// vainPreemption does the same work in every cycle, as a stream of new requests would cause.
func vainPreemption(s *shim) {
	preemptionPause = 0
	s.refusesVictims = true
	s.submit(s.sized(nodeCores))
}
