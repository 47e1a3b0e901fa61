package main

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

const (
	rmID      = "simulator"
	partition = "default"
)

// A shim is the resource manager that the core talks to.
type shim struct {
	options
	core *core
	load load

	// A load sets these before it submits anything.
	predicate func(*si.PredicatesArgs) error
	placed    func(*si.Allocation)
	preempted func()
	// refusesVictims is set if no eviction would let a request pass the predicates.
	refusesVictims bool

	predicateCalls atomic.Uint64
	nodesAccepted  atomic.Int64
	serial         atomic.Uint64
	// replacing counts placeholders whose successor the core has chosen but
	// not yet announced, which it does outside a cycle.
	replacing atomic.Int64

	// slowManager is how long the announcement of the next placement takes, and
	// busyPredicate how long the next call of the predicate takes.
	slowManager, busyPredicate atomic.Int64

	mu       sync.Mutex
	holding  bool
	heldBack []func()
}

// newShim builds the cluster and returns paused, with the load not yet begun.
func newShim(o options, l load) (*shim, error) {
	c, err := startCore(l.reservations)
	if err != nil {
		return nil, err
	}
	s := &shim{options: o, core: c, load: l}
	_, err = c.RMProxy.RegisterResourceManager(&si.RegisterResourceManagerRequest{
		RmID: rmID, PolicyGroup: "queues", Version: "1", Config: l.config(o),
		ExtraConfig: map[string]string{"log.level": "ERROR"},
	}, s)
	if err != nil {
		return nil, fmt.Errorf("register with the core: %w", err)
	}
	if err := s.buildCluster(); err != nil {
		return nil, err
	}
	s.pause()
	s.whenRunning(func() { l.start(s) })
	return s, nil
}

// pause halts the core between two cycles, with every placement announced.
func (s *shim) pause() {
	s.mu.Lock()
	s.holding = true
	s.mu.Unlock()
	s.core.halt()
	for s.replacing.Load() > 0 {
		s.core.restart()
		time.Sleep(20 * time.Millisecond)
		s.core.halt()
	}
}

func (s *shim) resume() {
	s.mu.Lock()
	held := s.heldBack
	s.holding = false
	s.heldBack = nil
	s.mu.Unlock()
	for _, f := range held {
		f()
	}
	s.core.restart()
}

// whenRunning calls f now, or at the end of the pause.
func (s *shim) whenRunning(f func()) {
	s.mu.Lock()
	holding := s.holding
	if holding {
		s.heldBack = append(s.heldBack, f)
	}
	s.mu.Unlock()
	if !holding {
		f()
	}
}

// after calls f once d has passed and the shim is not paused.
func (s *shim) after(d time.Duration, f func()) {
	time.AfterFunc(d, func() { s.whenRunning(f) })
}

// logError reports a call that the core refused. The load goes on without it.
func logError(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "yunikorn:", err)
	}
}

func (s *shim) UpdateAllocation(r *si.AllocationResponse) error {
	for _, a := range r.New {
		time.Sleep(time.Duration(s.slowManager.Swap(0)))
		if a.TaskGroupName != "" && !a.Placeholder {
			s.replacing.Add(-1)
		}
		s.whenRunning(func() {
			if s.placed != nil {
				s.placed(a)
			}
		})
	}
	for _, released := range r.Released {
		switch released.TerminationType {
		case si.TerminationType_PLACEHOLDER_REPLACED:
			s.replacing.Add(1)
			s.update(nil, released)
		case si.TerminationType_PREEMPTED_BY_SCHEDULER:
			s.update(nil, released)
			s.preempted()
		default:
		}
	}
	for _, a := range r.RejectedAllocations {
		logError(fmt.Errorf("request %s rejected: %s", a.AllocationKey, a.Reason))
	}
	return nil
}

func (s *shim) UpdateApplication(r *si.ApplicationResponse) error {
	for _, a := range r.Rejected {
		logError(fmt.Errorf("application %s rejected: %s", a.ApplicationID, a.Reason))
	}
	return nil
}

func (s *shim) UpdateNode(r *si.NodeResponse) error {
	s.nodesAccepted.Add(int64(len(r.Accepted)))
	return nil
}

func (s *shim) Predicates(args *si.PredicatesArgs) error {
	s.predicateCalls.Add(1)
	if s.busyPredicate.Load() > 0 {
		compute(time.Duration(s.busyPredicate.Swap(0)))
	}
	if s.predicate == nil {
		return nil
	}
	return s.predicate(args)
}

func (s *shim) PreemptionPredicates(args *si.PreemptionPredicatesArgs) *si.PreemptionPredicatesResponse {
	return &si.PreemptionPredicatesResponse{Success: !s.refusesVictims, Index: args.StartIndex}
}

func (*shim) SendEvent([]*si.EventRecord) {}

func (*shim) UpdateContainerSchedulingState(*si.UpdateContainerSchedulingStateRequest) {}
