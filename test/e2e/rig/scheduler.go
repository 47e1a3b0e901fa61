package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Counts are what the scheduler itself has counted.
type Counts struct {
	Seconds        float64
	Cycles         uint64
	CycleSeconds   float64
	Allocations    uint64
	PredicateCalls uint64
}

// Since returns what was counted after an earlier reading.
func (c Counts) Since(o Counts) Counts {
	return Counts{
		Seconds:        c.Seconds - o.Seconds,
		Cycles:         c.Cycles - o.Cycles,
		CycleSeconds:   c.CycleSeconds - o.CycleSeconds,
		Allocations:    c.Allocations - o.Allocations,
		PredicateCalls: c.PredicateCalls - o.PredicateCalls,
	}
}

// A Scheduler is a program that answers each line on its stdin with a line of JSON.
type Scheduler struct {
	*Process

	// Scheduler is the pid to trace. It differs from PID if the program runs the scheduler as a child.
	Scheduler int

	commands io.Writer
	answers  *os.File
	decoder  *json.Decoder
}

// YuniKorn starts the example, paused, with the given flags.
func YuniKorn(t T, args ...string) *Scheduler {
	t.Helper()
	return StartScheduler(t, exec.Command(Bin(YuniKornBuild.Name), append([]string{"--paused"}, args...)...))
}

// StartScheduler returns once the program has given its first answer.
func StartScheduler(t T, cmd *exec.Cmd) *Scheduler {
	t.Helper()
	commands, err := cmd.StdinPipe()
	Must(t, err)
	answers, w, err := os.Pipe()
	Must(t, err)
	defer w.Close()
	t.Cleanup(func() { _ = answers.Close() })
	cmd.Stdout = w
	s := &Scheduler{Process: Start(t, cmd), commands: commands, answers: answers, decoder: json.NewDecoder(answers)}
	var first struct{ PID int }
	Must(t, json.Unmarshal(s.answer(), &first))
	s.Scheduler = cmp.Or(first.PID, s.PID())
	return s
}

// Kube starts a control plane from one directory, with the kube-scheduler of another.
func Kube(t T, plane, scheduler string, nodes int, flags ...string) *Scheduler {
	t.Helper()
	return startCluster(t, plane, filepath.Join(scheduler, "bin", "kube-scheduler"), nodes, flags...)
}

// Batch starts a control plane with a batch scheduler, from the directory that make schedulers fills.
func Batch(t T, plane, schedulers, kind string, nodes int) *Scheduler {
	t.Helper()
	return startCluster(t, plane, filepath.Join(schedulers, "bin", kind), nodes, "--kind", kind)
}

func startCluster(t T, plane, scheduler string, nodes int, flags ...string) *Scheduler {
	t.Helper()
	flags = append(flags,
		"--dir", TempDir(t), "--nodes", fmt.Sprint(nodes),
		"--bin", filepath.Join(plane, "bin"), "--scheduler", scheduler)
	s := StartScheduler(t, exec.Command(Bin(KubeBuild.Name), flags...))
	t.Cleanup(func() {
		s.Signal(syscall.SIGTERM)
		s.Wait()
	})
	return s
}

// Do gives a command, such as pause, resume or counts, and returns the counts in its answer.
func (s *Scheduler) Do(command string) (c Counts) {
	s.t.Helper()
	Must(s.t, json.Unmarshal(s.Ask(command), &c))
	return c
}

// Ask gives any command, and returns the answer.
func (s *Scheduler) Ask(command string) json.RawMessage {
	s.t.Helper()
	if _, err := fmt.Fprintln(s.commands, command); err != nil {
		s.t.Fatal(fmt.Sprintf("the scheduler has exited:\n%s", &s.Stderr))
	}
	return s.answer()
}

func (s *Scheduler) answer() (line json.RawMessage) {
	s.t.Helper()
	Must(s.t, s.answers.SetReadDeadline(time.Now().Add(waitLimit())))
	if err := s.decoder.Decode(&line); err != nil {
		s.t.Fatal(fmt.Sprintf("the scheduler did not answer: %v\n%s", err, &s.Stderr))
	}
	return line
}

// Run lets the scheduler run for at least so many cycles and so long, and returns
// what it counted between the two pauses.
func (s *Scheduler) Run(cycles uint64, d time.Duration) Counts {
	s.t.Helper()
	before := s.Do("counts")
	s.Do("resume")
	time.Sleep(d)
	Until(s.t, "the scheduler's cycles", func() bool { return s.Do("counts").Since(before).Cycles >= cycles })
	return s.Do("pause").Since(before)
}
