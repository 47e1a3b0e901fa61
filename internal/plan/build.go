package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// Options choose among the plans for one profile and binary.
type Options struct {
	// Detail is the deepest tier to plan.
	Detail cycle.Tier
	// Plain puts probes on first instructions and RETs, for comparison.
	Plain bool
}

// A probed is a span of the profile that the binary has.
type probed struct {
	span *profile.Span
	fn   gobin.Func
	hook *Hook
}

type builder struct {
	Options
	file    *gobin.File
	plan    *Plan
	probed  []probed
	callers map[insn.Addr]*gobin.Callers
	code    map[insn.Addr]*insn.Code
	// entered holds, by function, the tier that sees all of its entries.
	entered map[insn.Addr]cycle.Tier
	sites   siteTable
}

// Detect returns the first of the profiles whose root function the binary has, or nil.
func Detect(f *gobin.File, profiles []*profile.Profile) *profile.Profile {
	for _, p := range profiles {
		if _, ok := f.Lookup(p.Root()); ok {
			return p
		}
	}
	return nil
}

// Build makes the plan. A span that the binary cannot give is left out with a
// warning, but for the root, which is an error.
func Build(f *gobin.File, p *profile.Profile, opts Options) (*Plan, error) {
	g, err := f.GLayout()
	if err != nil {
		return nil, err
	}
	b := &builder{
		Options: opts, file: f, plan: &Plan{Profile: p, Arch: f.Arch, G: g},
		code: map[insn.Addr]*insn.Code{}, entered: map[insn.Addr]cycle.Tier{}, sites: siteTable{},
	}
	for i := range p.Spans {
		s := &p.Spans[i]
		b.plan.Measures = b.plan.Measures.with(s, true)
	}
	for i := range p.Spans {
		if s := &p.Spans[i]; s.Tier <= opts.Detail {
			if err := b.leaveOut(s, b.compile(s)); err != nil {
				return nil, err
			}
		}
	}
	funcs := make([]gobin.Func, len(b.probed))
	for i, pr := range b.probed {
		funcs[i] = pr.fn
	}
	if b.callers, err = f.FindCallers(funcs); err != nil {
		return nil, err
	}
	if err := b.placeAll(); err != nil {
		return nil, err
	}
	return b.plan, b.finish()
}

// with returns m with the counters that s feeds set to measured.
func (m Measures) with(s *profile.Span, measured bool) Measures {
	if s.Tries != nil {
		m.Tried = measured
	}
	if s.Places != nil {
		m.Placed = measured
	}
	if s.Trial || s.Walks != "" {
		m.Trials = measured
	}
	return m
}

func (b *builder) warn(s *profile.Span, what string, cause error) {
	b.plan.Warnings = append(b.plan.Warnings, fmt.Sprintf("%s %s: %v", s.Func, what, cause))
}

// leaveOut notes why a span cannot be traced, if there is a cause.
func (b *builder) leaveOut(s *profile.Span, cause error) error {
	switch {
	case cause == nil:
	case s == &b.plan.Profile.Spans[0]:
		return fmt.Errorf("its cycle, %s, cannot be traced: %w", s.Func, cause)
	default:
		b.warn(s, "is not traced", cause)
		b.plan.Measures = b.plan.Measures.with(s, false)
	}
	return nil
}

func (b *builder) compile(s *profile.Span) error {
	p := b.plan.Profile
	fn, ok := b.file.Lookup(p.Qualify(s.Func))
	if !ok {
		return errors.New("the binary has no such function: it is inlined everywhere, or this version lacks it")
	}
	if fn.Assembly {
		return errors.New("it is written in assembly")
	}
	in := scope{method: isMethod(fn.Name)}
	sig, err := b.file.Signature(fn)
	if in.err = err; err == nil {
		in.frame, in.err = b.file.Frame(fn, sig)
	}
	hook, nameErr, err := compileHook(p, s, fn, in)
	if err != nil {
		return err
	}
	if nameErr != nil {
		b.warn(s, "has no name", nameErr)
	}
	if sig.Inlined {
		b.warn(s, "is traced in part", errors.New("some of its calls are inlined"))
		b.plan.Measures = b.plan.Measures.with(s, false)
	}
	hook.Root = s == &p.Spans[0]
	b.probed = append(b.probed, probed{s, fn, hook})
	return nil
}

// isMethod tells pkg.(*T).M and pkg.T.M from pkg.F and its closures.
func isMethod(name string) bool {
	parts := strings.Split(name[strings.LastIndex(name, "/")+1:], ".")
	return len(parts) == 3 && !strings.HasPrefix(parts[2], "func")
}

func (b *builder) placeAll() error {
	// Exits rely on their callers' entries, so those are all known first.
	for _, pr := range b.probed {
		if _, err := b.entry(pr.fn); err == nil && !b.split(pr.span) {
			b.entered[pr.fn.Entry] = pr.hook.Tier
		}
	}
	for _, pr := range b.probed {
		probes, err := b.place(pr)
		if err == nil {
			err = b.sites.add(probes)
		}
		if err != nil {
			if err := b.leaveOut(pr.span, err); err != nil {
				return err
			}
			continue
		}
		b.addHook(pr.hook)
	}
	// A goroutine that ends inside a cycle gives no later hit to show that.
	if fn, ok := b.file.Lookup("runtime.Goexit"); ok {
		if e, err := b.entry(fn); err == nil {
			return b.sites.add([]probe{{at: e.Site, verb: Unwind, hook: b.plan.Hooks[0]}})
		}
	}
	return nil
}

func (b *builder) addHook(h *Hook) {
	p := b.plan
	p.Hooks, p.Detail = append(p.Hooks, h), max(p.Detail, h.Tier)
	if h.Shape == profile.Note {
		return
	}
	i := slices.IndexFunc(p.Kinds, func(k cycle.Kind) bool { return k.Level == h.Level && k.Phase == h.Phase })
	if i < 0 {
		i = len(p.Kinds)
		p.Kinds = append(p.Kinds, cycle.Kind{Level: h.Level, Phase: h.Phase})
	}
	h.Kind = cycle.KindID(i)
	for _, s := range p.Profile.Spans {
		if s.Level == h.Level && s.Phase == h.Phase {
			p.Kinds[i].Tier = max(p.Kinds[i].Tier, s.Tier)
		}
	}
}

func (b *builder) finish() (err error) {
	b.plan.Sites = b.sites.sorted()
	if len(b.plan.Sites) > MaxSites {
		return fmt.Errorf("the profile needs %d probes, and the limit is %d", len(b.plan.Sites), MaxSites)
	}
	for i := range b.plan.Sites {
		s := &b.plan.Sites[i]
		if s.Offset, err = b.file.Offset(s.Addr); err != nil {
			return err
		}
	}
	return nil
}
