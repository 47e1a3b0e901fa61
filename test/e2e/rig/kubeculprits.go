package rig

import (
	"cmp"
	"encoding/json"
	"syscall"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
)

// A KubeCulprit is a Culprit of kube-scheduler. Its control plane is started once, and Try may then run many times.
type KubeCulprit struct {
	Name  string
	Nodes int
	// Flags are passed to the kube example, and Prepare lists the commands that it is given after it has started.
	Flags, Prepare []string
	Try            func(t T, s *Scheduler) error
}

// KubeCulprits are the culprits that the kube example can produce.
var KubeCulprits = []KubeCulprit{
	{Name: "rate-limit", Nodes: 20, Flags: []string{"--qps", "5"}, Try: tryRateLimit},
	{Name: "anti-affinity", Nodes: 1000, Prepare: []string{"residents 9000", "pause"}, Try: tryAntiAffinity},
	{Name: "standby-and-start-up", Nodes: 1, Try: tryStandbyAndOrphan},
}

// Start starts the culprit's control plane, as Kube does, and gives it the commands of Prepare.
func (c KubeCulprit) Start(t T, plane, scheduler string) *Scheduler {
	t.Helper()
	s := Kube(t, plane, scheduler, c.Nodes, c.Flags...)
	for _, command := range c.Prepare {
		s.Ask(command)
	}
	return s
}

// recordCommand traces the scheduler until it has dealt with the pods of a command.
func recordCommand(t T, s *Scheduler, command string) string {
	return Record(t, s, nil, func(Probe) {
		s.Ask(command)
		s.Ask("pause")
	})
}

func tryRateLimit(t T, s *Scheduler) error {
	path := recordCommand(t, s, "misfits 20")
	return cmp.Or(
		CheckFirstFinding(t, path, analyze.RateLimitFinding, "the client's rate limit"),
		CheckVerdicts(t, path, 0.9, "the client's rate limit"),
	)
}

func tryAntiAffinity(t T, s *Scheduler) error {
	path := recordCommand(t, s, "shy 25")
	return cmp.Or(
		checkSomeFinding(t, path, analyze.ConsumerFinding, "InterPodAffinity"),
		CheckVerdicts(t, path, 0.9, "interpodaffinity"),
	)
}

// tryStandbyAndOrphan traces two schedulers that run no cycle: a standby, and an orphan, which has no API server.
func tryStandbyAndOrphan(t T, s *Scheduler) error {
	start := func(command string) int {
		var answer struct{ OtherPID int }
		Must(t, json.Unmarshal(s.Ask(command), &answer))
		return answer.OtherPID
	}
	standby := &Scheduler{Scheduler: start("standby")}
	orphan := &Scheduler{Scheduler: start("orphan")}
	for _, other := range []*Scheduler{standby, orphan} {
		defer func() { Must(t, syscall.Kill(other.Scheduler, syscall.SIGKILL)) }()
	}
	time.Sleep(time.Second)
	awaitNoCycleNotice := func(p Probe) { p.Await(&p.Stderr, "no cycle for") }
	var orphanRecording string
	standbyRecording := Record(t, standby, nil, func(p Probe) {
		orphanRecording = Record(t, orphan, nil, awaitNoCycleNotice)
		awaitNoCycleNotice(p)
	})
	return cmp.Or(
		CheckFirstFinding(t, standbyRecording, analyze.NoProgressFinding, "is a standby"),
		CheckFirstFinding(t, orphanRecording, analyze.NoProgressFinding, "first lists from the API server"),
	)
}
