package main

import (
	"strconv"
	"sync"
	"time"

	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

// submitMembers submits a gang's placeholders, or the requests that replace them.
func (s *shim) submitMembers(app string, placeholders bool) {
	for range s.requests {
		r := s.request(app, 1)
		r.TaskGroupName, r.Placeholder = "workers", placeholders
		s.update(r, nil)
	}
}

func oneGang(s *shim) {
	s.addApp("etl", s.teamQueue(0), cores(s.requests))
	s.submitMembers("etl", true)
	s.after(time.Second, func() { s.submitMembers("etl", false) })
}

func gangs(s *shim) {
	type gang struct {
		queue  string
		placed int
	}
	var mu sync.Mutex
	running := map[string]*gang{}
	begin := func(queue string) {
		mu.Lock()
		defer mu.Unlock()
		app := "gang-" + strconv.FormatUint(s.serial.Add(1), 10)
		running[app] = &gang{queue: queue}
		s.addApp(app, queue, cores(s.requests))
		s.submitMembers(app, true)
	}
	s.placed = func(a *si.Allocation) {
		mu.Lock()
		defer mu.Unlock()
		g := running[a.ApplicationID]
		g.placed++
		switch g.placed {
		case s.requests:
			s.submitMembers(a.ApplicationID, false)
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

// twoGangs each need three quarters of the nodes. Their placeholders arrive in turn.
func twoGangs(s *shim) {
	names, members := []string{"train-a", "train-b"}, s.nodes*3/4
	for i, app := range names {
		s.addApp(app, s.teamQueue(i), cores(members*nodeCores))
	}
	for i := range members {
		s.after(time.Duration(i)*50*time.Millisecond, func() {
			for _, app := range names {
				r := s.request(app, nodeCores)
				r.TaskGroupName, r.Placeholder = "workers", true
				s.update(r, nil)
			}
		})
	}
}
