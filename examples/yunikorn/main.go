// Command yunikorn runs the unmodified YuniKorn core against a simulated
// cluster. It plays the part of the Kubernetes shim and opens no port.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/trace"
	"strings"
	"syscall"
	"time"
)

// options holds the command's flags.
type options struct {
	size
	load           string
	queues         int
	appPrefix      string
	uids           bool
	predicateDelay time.Duration
	duration       time.Duration
	paused         bool
}

const usage = `Runs YuniKorn's core against a simulated cluster.

Type pause, resume, counts or quit; SIGUSR1 also pauses and resumes. Each prints
what the scheduler has counted so far as a line of JSON. A pause falls between
two cycles, so its counts are exact. "slow-manager 300ms" and "busy-predicate 2s"
each stall the next cycle that places a request. start-trace and stop-trace switch
Go's execution tracer, whose output is thrown away, so that its cost can be compared.
After the first collect, garbage is collected only on that command. limit-memory
sets GOMEMLIMIT to just above the live heap.

Flags:
`

func main() {
	var o options
	flag.StringVar(&o.load, "load", "steady", "one of the loads below")
	flag.IntVar(&o.nodes, "nodes", 0, "nodes in the cluster (default 100, or what the load says)")
	flag.IntVar(&o.queues, "queues", 10, "leaf queues; app-N goes to root.team-(N mod queues)")
	flag.IntVar(&o.apps, "apps", 0, "applications (default 10, or what the load says)")
	flag.IntVar(&o.requests, "requests", 0, "open requests of each application (default 2, or what the load says)")
	flag.StringVar(&o.appPrefix, "app-prefix", "app-", "what stands before an application's number; any bytes will do")
	flag.BoolVar(&o.uids, "uids", false, "name the requests by UIDs, as the Kubernetes shim does")
	flag.DurationVar(&o.predicateDelay, "predicate-delay", time.Millisecond,
		"length of a predicate call in the loads slow-predicate and picky")
	flag.DurationVar(&o.duration, "duration", 0, "exit after this long (0: run until interrupted)")
	flag.BoolVar(&o.paused, "paused", false, "build the cluster, then wait for resume")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
		fmt.Fprintln(os.Stderr, "\nLoads:")
		for _, l := range loads {
			fmt.Fprintf(os.Stderr, "  %-18s %s\n", l.name, l.about)
		}
	}
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "yunikorn:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	l, err := findLoad(o.load)
	if err != nil {
		return err
	}
	o.size = o.size.or(l.size).or(defaultSize)
	if min(o.nodes, o.queues, o.apps, o.requests) < 1 {
		return errors.New("--nodes, --queues, --apps and --requests must each be at least 1")
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1)

	s, err := newShim(o, l)
	if err != nil {
		return err
	}
	var deadline <-chan time.Time
	if o.duration > 0 {
		deadline = time.After(o.duration)
	}
	commands := readCommands()
	command := "resume"
	if o.paused {
		command = "pause"
	}
	for {
		if err := handle(s, command); err != nil {
			return err
		}
		if command == "quit" {
			return nil
		}
		select {
		case command = <-commands:
		case <-deadline:
			command = "quit"
		case sig := <-signals:
			switch {
			case sig != syscall.SIGUSR1:
				command = "quit"
			case s.core.running:
				command = "pause"
			default:
				command = "resume"
			}
		}
	}
}

func handle(s *shim, command string) error {
	verb, argument, _ := strings.Cut(command, " ")
	length, _ := time.ParseDuration(argument)
	switch verb {
	case "slow-manager":
		s.slowManager.Store(int64(length))
	case "busy-predicate":
		s.busyPredicate.Store(int64(length))
	case "pause", "quit":
		s.pause()
	case "resume":
		s.resume()
	case "start-trace":
		if err := trace.Start(io.Discard); err != nil {
			fmt.Fprintln(os.Stderr, "yunikorn:", err)
		}
	case "stop-trace":
		trace.Stop()
	case "collect":
		debug.SetGCPercent(-1)
		runtime.GC()
	case "limit-memory":
		limitMemory()
	case "counts":
	default:
		fmt.Fprintf(os.Stderr, "yunikorn: unknown command %q: see --help\n", command)
		return nil
	}
	c, err := s.counts(command)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(c)
}

// readCommands yields the lines of stdin. The end of stdin ends nothing, so
// that the example can run in the background.
func readCommands() <-chan string {
	// A background job that reads its terminal then gets an error, not a stop.
	signal.Ignore(syscall.SIGTTIN)
	commands := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if line := strings.ToLower(strings.TrimSpace(lines.Text())); line != "" {
				commands <- line
			}
		}
	}()
	return commands
}

func limitMemory() {
	runtime.GC()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(int64(live[0].Value.Uint64()) * 105 / 100)
}
