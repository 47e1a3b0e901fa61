package main

import "errors"

// A Job is tasks that are placed one by one.
type Job struct {
	Name  string
	Tasks []*Task
}

// A Task takes some of a node's room for one pass.
type Task struct {
	Name string
	Size int
	node *Node
}

// A Node has room.
type Node struct {
	Name     string
	Free     int
	Cordoned bool
}

// An Action is one step of a pass.
type Action interface{ Execute(*Scheduler) }

// A Scheduler counts what it does.
type Scheduler struct {
	jobs    []*Job
	nodes   []*Node
	actions []Action
	totals  struct{ Passes, Tried, Placed, Trials, Rejected int }
}

// Run makes a pass each time that next returns true. The functions of a real
// scheduler are too long to be inlined; these are only marked so.
//
//go:noinline
func (s *Scheduler) Run(next func() bool) {
	repeat(next, func() {
		s.begin()
		for _, a := range s.actions {
			a.Execute(s)
		}
	})
}

//go:noinline
func repeat(next func() bool, pass func()) {
	for next() {
		pass()
	}
}

func (s *Scheduler) begin() { s.totals.Passes++ }

// Release ends every task.
type Release struct{}

// Execute implements Action.
func (*Release) Execute(s *Scheduler) {
	for _, job := range s.jobs {
		for _, t := range job.Tasks {
			if t.node != nil {
				t.node.Free += t.Size
				t.node = nil
			}
		}
	}
}

// Allocate places every job.
type Allocate struct{}

// Execute implements Action.
func (*Allocate) Execute(s *Scheduler) {
	for _, job := range s.jobs {
		s.tryJob(job)
	}
}

//go:noinline
func (s *Scheduler) tryJob(job *Job) (placed int) {
	for _, t := range job.Tasks {
		s.totals.Tried++
		t.node = s.place(t, s.nodes)
		if t.node != nil {
			t.node.Free -= t.Size
			s.totals.Placed++
			placed++
		}
	}
	return placed
}

//go:noinline
func (s *Scheduler) place(t *Task, nodes []*Node) *Node {
	for _, n := range nodes {
		s.totals.Trials++
		if check(t, n) == nil {
			return n
		}
		s.totals.Rejected++
	}
	return nil
}

//go:noinline
func check(t *Task, n *Node) error {
	switch {
	case n.Cordoned:
		return errors.New("cordoned")
	case n.Free < t.Size:
		return errors.New("no room")
	default:
		return nil
	}
}
