package stall

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
)

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	full := strings.Repeat("a", 1024)
	for name, want := range map[string]string{
		full:           full,
		full + "b":     full + cycle.Cut,
		full[1:] + "é": full[1:] + cycle.Cut,
		"a\xffb":       "a\uFFFDb",
	} {
		if got := boundedText(name); got != want {
			t.Errorf("%q became %q", name, got)
		}
	}
}

func TestLongTraceIsCutAndMarked(t *testing.T) {
	s := self(t)
	pc, _, _, _ := runtime.Caller(0)
	for calls, cut := range map[int]bool{256: false, 257: true} {
		trace := s.trace(memory.Stack{Calls: slices.Repeat([]insn.Addr{insn.Addr(pc)}, calls)}, cycle.Running)
		if len(trace.Frames) != 256 || trace.Truncated != cut || trace.Function != here+t.Name() {
			t.Errorf("%d calls gave %d frames in %s, truncated: %v",
				calls, len(trace.Frames), trace.Function, trace.Truncated)
		}
	}
}

func TestBlame(t *testing.T) {
	s := &Sampler{Config: Config{Program: Program{Cycle: []string{"github.com/apache/core/pkg.(*Context).schedule"}}}}
	var frames []cycle.Frame
	for _, name := range []string{
		"runtime.gopark",
		"sync.(*RWMutex).Lock",
		"github.com/other/deadlock.lock",
		"github.com/apache/core/locking.(*RWMutex).Lock",
		"github.com/apache/shim/pkg.check",
	} {
		frames = append(frames, cycle.Frame{Function: name})
	}
	for cause, want := range map[cycle.Cause]int{cycle.Lock: 4, cycle.Running: 2} {
		if got := s.blame(frames, cause); got != frames[want].Function {
			t.Errorf("%s is blamed on %s", cause, got)
		}
	}
	if got := s.blame(frames[:2], cycle.Lock); got != frames[1].Function {
		t.Errorf("a stack of Go's library alone is blamed on %s", got)
	}
}

func TestReleaseInADeferredClosureIsChargedToItsFunction(t *testing.T) {
	for stack, want := range map[string]string{
		"main.page.func1 main.page":                     "main.page",
		"main.page.func1 runtime.deferreturn main.page": "main.page",
		"main.page.func1 main.each main.page":           "main.page.func1",
		"main.page.func1 runtime.goexit":                "main.page.func1",
		"main.render main.page":                         "main.render",
	} {
		trace := cycle.Trace{Function: strings.Fields(stack)[0]}
		for function := range strings.FieldsSeq("sync.(*RWMutex).RUnlock " + stack) {
			trace.Frames = append(trace.Frames, cycle.Frame{Function: function})
		}
		if got := deferrerOf(&trace); got != want {
			t.Errorf("%s is charged to %s, want %s", stack, got, want)
		}
	}
}
