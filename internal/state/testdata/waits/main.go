// Command waits is a scheduler that only holds jobs. It answers each command on stdin with a line.
// All that a job has follows from its number, so that a reader can tell a wrong entry.
package main

import (
	"bufio"
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"
)

type Condition struct{ Type, Message string }

// A Spec never changes.
type Spec struct {
	Name       string
	Created    time.Time
	Tags       map[string]string
	Conditions []Condition
	Priority   *int32
}

type Job struct {
	Spec  *Spec
	Tries int
	Since time.Time
	Gate  string
}

// Set is a named map whose values lie 16 bytes into a slot.
type Set map[string]struct{}

type Scheduler struct {
	parked, done map[string]*Job
	queue        []*Job
	nodes        Set
	events       chan int
	stop         chan struct{}
}

func newSpec(n int) *Spec {
	name, priority := fmt.Sprint("job-", n), int32(-n)
	return &Spec{
		Name: name, Created: time.Unix(1_700_000_000+int64(n), 0), Priority: &priority,
		Tags:       map[string]string{"team": "blue", "title": "title of " + name},
		Conditions: []Condition{{"Ready", "no"}, {"Scheduled", "no room for " + name}},
	}
}

func newJob(n int) *Job {
	job := &Job{Spec: newSpec(n), Tries: n, Since: time.Now()}
	if n%10 == 0 {
		job.Gate = "gate of " + job.Spec.Name
	}
	return job
}

//go:noinline
func (s *Scheduler) Run() {
	<-s.stop
	fmt.Println(len(s.nodes))
}

//go:noinline
func (s *Scheduler) cycle() {}

//go:noinline
func (s *Scheduler) bind(job *Job, wait func()) {
	wait()
	fmt.Println(job.Tries)
}

// forget does not need its job while it waits.
//
//go:noinline
func (s *Scheduler) forget(job *Job, wait func()) {
	s.nodes[job.Spec.Name] = struct{}{}
	wait()
}

//go:noinline
func awaitPermit() { select {} }

//go:noinline
func awaitOther() { time.Sleep(time.Hour) }

var garbage [256]any

// churn keeps replacing jobs and their specs, and fills what is freed with secrets of the same shapes.
func (s *Scheduler) churn() {
	debug.SetGCPercent(1)
	secret := func(like string) string { return strings.Repeat("SECRET", 10)[:len(like)] }
	resumed := time.Now()
	for oldest, turn := 1, 0; ; turn++ {
		// With a core to itself it replaces every job within one listing. A pause lets some be listed.
		if time.Since(resumed) > time.Second {
			time.Sleep(400 * time.Millisecond)
			resumed = time.Now()
		}
		if turn%2 == 0 {
			next := newJob(oldest + len(s.parked))
			s.parked[next.Spec.Name] = next
			delete(s.parked, fmt.Sprint("job-", oldest))
			oldest++
		}
		n := oldest + rand.Intn(len(s.parked))
		s.parked[fmt.Sprint("job-", n)].Spec = newSpec(n)
		for i := 0; i < 8; i++ {
			decoy := newJob(n)
			decoy.Tries = -1
			decoy.Spec.Conditions[1].Message = strings.Clone(secret(decoy.Spec.Conditions[1].Message))
			decoy.Spec.Tags["title"] = strings.Clone(secret(decoy.Spec.Tags["title"]))
			garbage[rand.Intn(len(garbage))] = decoy
		}
	}
}

// collect answers with what the runtime itself says of the collection.
func collect() {
	runtime.GC()
	m := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/cpu/classes/gc/total:cpu-seconds"},
		{Name: "/cpu/classes/gc/mark/idle:cpu-seconds"},
		{Name: "/cpu/classes/user:cpu-seconds"},
	}
	metrics.Read(m)
	fmt.Println(m[0].Value.Uint64(), m[1].Value.Float64(), m[2].Value.Float64(), m[3].Value.Float64())
}

func (s *Scheduler) obey(verb string, n int) {
	switch verb {
	case "park":
		for len(s.parked) < n {
			job := newJob(len(s.parked) + 1)
			s.parked[job.Spec.Name] = job
		}
	case "queue":
		s.queue = append(s.queue, newJob(n))
	case "finish":
		s.done[fmt.Sprint("job-", n)] = newJob(n)
	case "send":
		s.events <- n
	case "receive":
		<-s.events
	case "permit":
		go s.bind(newJob(n), awaitPermit)
	case "bind":
		go s.bind(newJob(n), awaitOther)
	case "forget":
		go s.forget(newJob(n), awaitOther)
	case "churn":
		go s.churn()
	case "gogc":
		debug.SetGCPercent(n)
	case "limit":
		debug.SetMemoryLimit(int64(n))
	case "collect":
		collect()
		return
	case "run":
		go s.Run()
	case "stop":
		close(s.stop)
		return
	}
	s.cycle()
	// With one P, a goroutine that was started has parked by the end of a sleep.
	time.Sleep(time.Millisecond)
	fmt.Println("ok")
}

func main() {
	runtime.GOMAXPROCS(1)
	s := &Scheduler{
		parked: map[string]*Job{}, done: map[string]*Job{}, nodes: Set{},
		events: make(chan int, 8), stop: make(chan struct{}),
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var verb string
		var n int
		_, _ = fmt.Sscan(lines.Text(), &verb, &n)
		s.obey(verb, n)
	}
}
