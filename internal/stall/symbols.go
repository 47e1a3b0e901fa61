package stall

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// functions names the function that holds each call.
func (s *Sampler) functions(calls []insn.Addr) (names []string) {
	for _, at := range calls {
		names = append(names, s.FuncOf(at).Name)
	}
	return names
}

// split cuts a stack's functions after the outermost that makes a cycle. With none, all are inner.
func (s *Sampler) split(functions []string) (inner, outer []string, inCycle bool) {
	for i, name := range slices.Backward(functions) {
		isWaiting := i > 0 && slices.Contains(s.Waits, functions[i-1])
		if slices.Contains(s.Cycle, name) && !isWaiting {
			return functions[:i+1], functions[i+1:], true
		}
	}
	return functions, nil, false
}

// These bound a trace. The rest of a name, or of the calls, is left out.
const maxText, maxFrames = 1024, 2 * memory.MaxCalls

// boundedText returns a copy of text from the binary, as UTF-8 and within maxText.
func boundedText(name string) string {
	if len(name) > maxText {
		return strings.ToValidUTF8(name[:maxText], "") + cycle.Cut
	}
	return strings.Clone(strings.ToValidUTF8(name, "\uFFFD"))
}

// describeStack returns a stack that has no time yet.
func (s *Sampler) describeStack(calls memory.Stack, cause cycle.Cause, reason string) cycle.Stack {
	stack := cycle.Stack{Cause: cause, Reason: boundedText(reason), Trace: s.trace(calls, cause)}
	inLimiter := func(f cycle.Frame) bool { return rateLimiter.fits(f.Function) }
	stack.RateLimited = cause == cycle.Sleep && slices.ContainsFunc(stack.Frames, inLimiter)
	return stack
}

// trace gives each call its source, and so the calls that were inlined.
func (s *Sampler) trace(calls memory.Stack, cause cycle.Cause) cycle.Trace {
	t := cycle.Trace{Truncated: calls.Truncated}
	frames := 0
	for _, at := range calls.Calls {
		source := s.sourceOf(at)
		frames += source.depth
		if frames > maxFrames {
			t.Truncated = true
			break
		}
		t.Frames = append(t.Frames, source.frames...)
	}
	t.Function = s.blame(t.Frames, cause)
	return t
}

func (s *Sampler) sourceOf(at insn.Addr) source {
	if known, ok := s.sources.get(at); ok {
		return known
	}
	fn, _ := s.File.FuncAt(at)
	positions, err := s.File.Source(fn, at)
	found := source{depth: len(positions)}
	if err != nil {
		found.frames = append(found.frames, cycle.Frame{Function: boundedText(fn.Name)})
	}
	for i, p := range positions {
		if p.Generated() {
			continue
		}
		found.frames = append(found.frames, cycle.Frame{
			Function: boundedText(p.Function),
			File:     boundedText(p.File),
			Line:     p.Line,
			Inlined:  i < len(positions)-1,
		})
	}
	s.sources.add(at, found)
	return found
}

// owner returns the part of a function's import path that its project's others share.
func owner(function string) string {
	path, _, _ := strings.Cut(function, "[")
	parts := strings.SplitN(path, "/", 3)
	if len(parts) == 1 {
		path, _, _ = strings.Cut(path, ".")
		return path
	}
	if len(parts) == 3 && strings.Contains(parts[0], ".") {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

func isLockMethod(function string) bool {
	return hasSuffixIn(function, []string{".Lock", ".RLock", "Unlock"})
}

// isOwn reports whether a function is of the scheduler's own project, and more than a wrapper.
func (s *Sampler) isOwn(function string) bool {
	project := owner(function)
	inScheduler := project == "main" || project == owner(s.Cycle[0])
	return inScheduler && !isLockMethod(function) && !isCallWrapper(function)
}

// isCallWrapper reports whether the compiler has made a function for a defer or a go statement.
func isCallWrapper(function string) bool {
	name := strings.TrimRight(function, "0123456789")
	return strings.HasSuffix(name, ".deferwrap") || strings.HasSuffix(name, ".gowrap")
}

// blame picks the function that a person would look at first. For work that is the
// innermost outside Go's own library. A wait is mostly in some library's code, or in
// a wrapper of a lock, so there it is the innermost of the scheduler's own.
func (s *Sampler) blame(frames []cycle.Frame, cause cycle.Cause) string {
	own := func(f cycle.Frame) bool { return s.isOwn(f.Function) }
	preferences := []func(cycle.Frame) bool{
		own,
		func(f cycle.Frame) bool { return own(f) || strings.Contains(owner(f.Function), ".") },
		func(f cycle.Frame) bool { return owner(f.Function) != "runtime" },
		func(cycle.Frame) bool { return true },
	}
	if cause == cycle.Running || cause == cycle.CPUWait || cause == cycle.GC {
		preferences = preferences[1:]
	}
	for _, prefer := range preferences {
		if i := slices.IndexFunc(frames, prefer); i >= 0 {
			return frames[i].Function
		}
	}
	return ""
}
