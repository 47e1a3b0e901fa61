package rig

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// An Agent is a running probe agent. Unless it is given --pid, it traces every scheduler that it can see,
// so its tests must run under Isolated.
type Agent struct {
	Probe
	Address string
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(t T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer l.Close()
	return l.Addr().String()
}

// AgentCommand returns the command of an agent that listens on loopback.
func AgentCommand(args ...string) *exec.Cmd {
	return exec.Command(Bin(ProbeBuild.Name), append([]string{"agent", "--listen", "127.0.0.1:0"}, args...)...)
}

// StartAgent runs an agent's command, and returns once the agent waits for schedulers.
func StartAgent(t T, cmd *exec.Cmd) Agent {
	t.Helper()
	a := Agent{Probe: Probe{Start(t, cmd)}}
	a.Await(&a.Stderr, "waiting for schedulers")
	a.Address = regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(a.Stderr.String())[1]
	return a
}

// Get returns the body of a URL that must answer with 200.
func Get(t T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatal(url, ": ", response.Status, ": ", string(body))
	}
	return string(body)
}

// Get returns the body of a route.
func (a Agent) Get(route string) string {
	a.t.Helper()
	return Get(a.t, "http://"+a.Address+route)
}

// Metric returns the sum of all series of the named metric, which must have some.
func (a Agent) Metric(name string) float64 {
	a.t.Helper()
	sum, found := a.findMetric(name)
	if !found {
		a.t.Fatal("the agent has no metric " + name)
	}
	return sum
}

// AwaitMetric waits until the named metric has its first series.
func (a Agent) AwaitMetric(name string) {
	a.t.Helper()
	Until(a.t, "the metric "+name, func() bool {
		_, found := a.findMetric(name)
		return found
	})
}

func (a Agent) findMetric(name string) (sum float64, found bool) {
	a.t.Helper()
	for line := range strings.Lines(a.Get("/metrics")) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			Must(a.t, err)
			sum += value
			found = true
		}
	}
	return sum, found
}

// A Target is one attachment of the agent to a process, as /api/v1/targets lists it.
type Target struct {
	cycle.Header
	Target, State string
	Summary       *cycle.Summary
	Stuck         *cycle.Stuck
}

// AwaitTarget waits until the latest attachment to a process is in the given state, and returns it.
func (a Agent) AwaitTarget(pid int, state string) (found Target) {
	a.t.Helper()
	Until(a.t, "pid "+strconv.Itoa(pid)+" to be "+state, func() bool {
		var answer struct{ Targets []Target }
		Must(a.t, json.Unmarshal([]byte(a.Get("/api/v1/targets")), &answer))
		for _, t := range answer.Targets {
			if t.Process.PID == pid {
				found = t
			}
		}
		return found.State == state
	})
	return found
}

// A Footprint is the memory, goroutines and file descriptors that the agent holds.
type Footprint struct{ HeapMB, ResidentMB, Goroutines, Descriptors float64 }

// Footprint reads the agent's own metrics. HeapMB is the heap size at which the next collection is due.
func (a Agent) Footprint() Footprint {
	a.t.Helper()
	return Footprint{
		HeapMB:      a.Metric("go_memstats_next_gc_bytes") / 1e6,
		ResidentMB:  a.Metric("process_resident_memory_bytes") / 1e6,
		Goroutines:  a.Metric("go_goroutines"),
		Descriptors: a.Metric("process_open_fds"),
	}
}
