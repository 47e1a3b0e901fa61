package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// Detect returns the first of the profiles whose root function the binary has, or nil. It
// builds no index of names, since most binaries are not schedulers and are not read again.
func Detect(f *gobin.File, profiles []*profile.Profile) *profile.Profile {
	for _, p := range profiles {
		if len(f.Funcs(gobin.NewPattern(p.Root()).Matches)) > 0 {
			return p
		}
	}
	return nil
}

// forBinary returns the profile without the spans that are for other versions.
func forBinary(f *gobin.File, p *profile.Profile) *profile.Profile {
	fitted := *p
	isForAnother := func(s profile.Span) bool { return !isFor(f, p, s.Versions) }
	fitted.Spans = slices.DeleteFunc(slices.Clone(p.Spans), isForAnother)
	return &fitted
}

// isFor reports whether the if and unless keys of a part of a profile accept this binary.
func isFor(f *gobin.File, p *profile.Profile, v profile.Versions) bool {
	lacksIf := v.If != "" && !binaryHas(f, p.Qualify(v.If))
	hasUnless := v.Unless != "" && binaryHas(f, p.Qualify(v.Unless))
	return !lacksIf && !hasUnless
}

// binaryHas reports whether a binary has a function, a type or a field with the given name.
func binaryHas(f *gobin.File, name string) bool {
	pattern := gobin.NewPattern(name)
	hosts, _ := f.InlinedIn(pattern)
	_, _, noType := f.NamedType(name)
	dot := strings.LastIndex(name, ".")
	_, noField := f.FieldOffset(name[:max(dot, 0)], name[dot+1:])
	return len(f.Match(pattern))+len(hosts) > 0 || noType == nil || noField == nil
}

func (b *builder) pattern(name string) gobin.Pattern {
	p, ok := b.patterns[name]
	if !ok {
		p = gobin.NewPattern(b.plan.Profile.Qualify(name))
		b.patterns[name] = p
	}
	return p
}

// maxMatches bounds the functions of one span.
const maxMatches = 256

// choose returns the functions that a span names, or why there is none.
func (b *builder) choose(s *profile.Span) ([]gobin.Func, error) {
	funcs := b.file.Match(b.pattern(s.Func))
	// A wildcard selects closures only if the span asks for them.
	if s.Calls == "" && len(funcs) > 1 && !strings.Contains(s.Func, ".func") {
		funcs = slices.DeleteFunc(funcs, gobin.Func.IsClosure)
	}
	switch {
	case len(funcs) == 0:
		return nil, b.explainAbsence(s)
	case len(funcs) > maxMatches:
		return nil, fmt.Errorf("it selects %d functions, and the limit is %d", len(funcs), maxMatches)
	case s.Calls == "":
		return funcs, nil
	}
	var all []string
	funcs = slices.DeleteFunc(funcs, func(fn gobin.Func) bool {
		callees, _ := b.file.Callees(fn) // A function that cannot be decoded cannot be probed either.
		all = append(all, callees...)
		return !slices.ContainsFunc(callees, b.pattern(s.Calls).Matches)
	})
	if len(funcs) == 0 {
		err := fmt.Errorf("none of the functions that it selects calls %s", s.Calls)
		return nil, suggest(err, b.plan.Profile.Qualify(s.Calls), all)
	}
	return funcs, nil
}

// explainAbsence says why a span selects no function.
func (b *builder) explainAbsence(s *profile.Span) error {
	hosts, err := b.file.InlinedIn(b.pattern(s.Func))
	switch {
	case err != nil:
		return err
	case len(hosts) > 0:
		return fmt.Errorf("it is inlined everywhere, such as in %s: trace a function that it calls, or its caller",
			hosts[0].Name)
	}
	var names []string
	b.file.Funcs(func(name string) bool {
		names = append(names, name)
		return false
	})
	return suggest(errNoFunction, b.plan.Profile.Qualify(s.Func), names)
}

// inlinedCalls returns the functions into which a call of the span has been inlined.
// No probe sees those calls.
func (b *builder) inlinedCalls(s *profile.Span) ([]gobin.Func, error) {
	hosts, err := b.file.InlinedIn(b.pattern(s.Func))
	return slices.DeleteFunc(hosts, func(host gobin.Func) bool {
		callees, _ := b.file.Callees(host)
		otherCaller := len(s.From) > 0 && !b.selects(s.From, append(callees, host.Name))
		otherClosure := s.Calls != "" && !b.selects([]string{s.Calls}, callees)
		return otherCaller || otherClosure
	}), err
}

// selects reports whether one of the patterns selects one of the functions.
func (b *builder) selects(patterns, functions []string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool {
		return slices.ContainsFunc(functions, b.pattern(p).Matches)
	})
}

func (b *builder) landmarks() (l Landmarks) {
	for _, sel := range b.selections {
		if sel.hook.Root || sel.hook.Joins == profile.Follower {
			l.Cycle = append(l.Cycle, sel.fn.Name)
		}
		if after := sel.span.After; after != "" {
			for _, fn := range b.file.Match(b.pattern(after)) {
				l.Waits = append(l.Waits, fn.Name)
				l.Idle = append(l.Idle, fn.Name)
			}
		}
		if sel.hook.Root {
			// If the callers cannot be listed, the goroutine is still known by the root on its stack.
			calls, _ := b.calls(sel.fn, func([]string) bool { return true })
			for _, c := range calls {
				l.Loop = append(l.Loop, c.caller.Name)
			}
		}
	}
	for _, name := range b.plan.Profile.Idle {
		for _, fn := range b.file.Match(b.pattern(name)) {
			l.Idle = append(l.Idle, fn.Name)
		}
	}
	return l
}
