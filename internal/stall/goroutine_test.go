package stall

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/target"
)

const here = "github.com/schedprobe/schedprobe/internal/stall."

// self returns a sampler of this process, whose cycle is the function asCycle.
func self(t *testing.T) *Sampler {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p, err := target.Open(os.Getpid())
	must(err)
	t.Cleanup(p.Close)
	file, err := gobin.Open(p.Exe)
	must(err)
	program, err := ReadProgram(file)
	must(err)
	memory, entry, err := p.OpenMemory()
	must(err)
	t.Cleanup(func() { _ = memory.Close() })
	program.Cycle = []string{here + "asCycle"}
	return New(Config{Program: program, Memory: memory, Entry: entry, Share: 1})
}

//go:noinline
func asCycle(f func()) { f() }

// find waits for the one goroutine that is parked in asCycle, and has the given wait reason.
func find(t *testing.T, s *Sampler, reason string) observation {
	t.Helper()
	for range 2000 {
		for _, g := range s.Goroutines(0, scanStep) {
			o, alive := s.observe(s.State(g).Goroutine)
			if alive && o.inCycle && o.waitReason == reason {
				return o
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
	t.Fatalf("no goroutine is in %q", reason)
	return observation{}
}

// The runtime's own traceback is the witness.
func TestStackEqualsTheRuntimes(t *testing.T) {
	s := self(t)
	var (
		lock    sync.Mutex
		callers [64]uintptr
		n       int
		done    = make(chan struct{})
	)
	lock.Lock()
	go asCycle(func() {
		func() { n = runtime.Callers(1, callers[:]); lock.Lock() }()
		close(done)
	})
	v := find(t, s, "sync.Mutex.Lock")
	lock.Unlock()
	<-done

	var want []cycle.Frame
	for frames := runtime.CallersFrames(callers[:n]); ; {
		f, more := frames.Next()
		if !more { // runtime.goexit
			break
		}
		want = append(want, cycle.Frame{Function: f.Function, File: f.File, Line: f.Line, Inlined: f.Func == nil})
	}
	trace := s.trace(v.stack, v.cause)
	got := slices.DeleteFunc(trace.Frames, func(f cycle.Frame) bool {
		return !strings.HasPrefix(f.Function, here) || strings.Contains(f.Function, "gowrap")
	})
	if v.cause != cycle.Lock || !slices.Equal(got, want) || trace.Function != want[0].Function {
		t.Errorf("%s in %s:\n got %+v\nwant %+v", v.cause, trace.Function, got, want)
	}
}

func TestUnknownWaitReasonIsUnknown(t *testing.T) {
	s := self(t)
	for reason, want := range map[int]cycle.Cause{
		slices.Index(s.Runtime.WaitReasons, "sleep"):     cycle.Sleep,
		slices.Index(s.Runtime.WaitReasons, "coroutine"): cycle.Unknown,
		255: cycle.Unknown,
	} {
		got := s.classify(&memory.State{Status: memory.Waiting, Reason: uint8(reason)}, []string{"main.f"})
		if got != want {
			t.Errorf("reason %d is %s, want %s", reason, got, want)
		}
	}
}

// Two sets of functions, with frames of the same sizes, take turns on one stack.

//go:noinline
func red(n int) byte { return descend(green, n) }

//go:noinline
func green(n int) byte { return descend(red, n) }

//go:noinline
func cyan(n int) byte { return descend(magenta, n) }

//go:noinline
func magenta(n int) byte { return descend(cyan, n) }

//go:noinline
func descend(next func(int) byte, n int) byte {
	var pad [700]byte
	if n == 0 {
		time.Sleep(time.Microsecond)
		return 0
	}
	pad[n] = next(n - 1)
	return pad[n/2]
}

func TestNoStackIsTornWhileItGrowsAndShrinks(t *testing.T) {
	s := self(t)
	var stop atomic.Bool
	done := make(chan struct{})
	go asCycle(func() {
		for turn := 0; !stop.Load(); turn++ {
			first := []func(int) byte{red, cyan}[turn%2]
			first(turn * 7 % 50)
			// Each collection halves the stack, and the sleep shows it at that size.
			for i := 0; turn%20 == 0 && i < 3; i++ {
				runtime.GC()
				time.Sleep(time.Millisecond)
			}
		}
		close(done)
	})
	defer func() { stop.Store(true); <-done }()

	g, sizes := find(t, s, "sleep").Goroutine, map[uint64]bool{}
	callers := map[string]string{"red": "green", "green": "red", "cyan": "magenta", "magenta": "cyan"}
	for whole, looks := 0, 0; whole < 3000 || len(sizes) < 3; looks++ {
		if looks == 1_000_000 {
			t.Fatalf("only %d stacks were read, of these sizes: %v", whole, sizes)
		}
		v, _ := s.observe(g)
		if len(v.stack.Calls) == 0 {
			continue
		}
		whole++
		sizes[v.High-v.Low] = true
		previous := ""
		for _, name := range v.inner {
			name = strings.TrimPrefix(name, here)
			if callers[name] == "" {
				continue
			}
			if previous != "" && callers[previous] != name || !v.inCycle {
				t.Fatalf("this stack cannot be: %q", v.inner)
			}
			previous = name
		}
	}
}
