package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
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
	// StateOnly plans no probes, and only how to read the scheduler's memory.
	StateOnly bool
}

// A selection is a span of the profile, one function that it selects, and the hook of the two.
type selection struct {
	span *profile.Span
	fn   gobin.Func
	hook *Hook
}

// A builder holds what Build has found so far.
type builder struct {
	Options
	file       *gobin.File
	plan       *Plan
	selections []selection
	callers    map[insn.Addr]*gobin.Callers
	code       map[insn.Addr]*insn.Code
	// entryTiers holds, by function, the tier that sees all of its entries.
	entryTiers map[insn.Addr]cycle.Tier
	// spansByFunc holds the spans that select each function, even those of tiers that are not planned.
	spansByFunc map[insn.Addr][]*profile.Span
	patterns    map[string]gobin.Pattern
	constants   map[string]map[gobin.Hash]string
	sites       siteTable
	// rootProbes are the probes that were placed for the root.
	rootProbes []probe
	// missed holds the spans of which some calls go unseen, and unnamed those whose
	// name cannot be read.
	missed, unnamed map[*profile.Span]bool
}

// Build makes the plan. A span that cannot be traced in this binary is left out with a
// warning. If that span is the root, Build fails.
func Build(f *gobin.File, p *profile.Profile, opts Options) (*Plan, error) {
	g, err := f.GLayout()
	if err != nil {
		return nil, err
	}
	p = forBinary(f, p)
	b := &builder{
		Options: opts, file: f, plan: &Plan{Profile: p, Arch: f.Arch, G: g}, sites: siteTable{},
		code: map[insn.Addr]*insn.Code{}, entryTiers: map[insn.Addr]cycle.Tier{},
		spansByFunc: map[insn.Addr][]*profile.Span{},
		patterns:    map[string]gobin.Pattern{}, constants: map[string]map[gobin.Hash]string{},
		missed: map[*profile.Span]bool{}, unnamed: map[*profile.Span]bool{},
	}
	b.plan.State = b.buildState()
	if opts.StateOnly {
		b.plan.Follows = b.follows()
		return b.plan, nil
	}
	for i := range p.Spans {
		b.plan.Measures = b.plan.Measures.with(&p.Spans[i], true)
	}
	for i := range p.Spans {
		if err := b.addSpan(&p.Spans[i]); err != nil {
			return nil, err
		}
	}
	funcs := make([]gobin.Func, len(b.selections))
	for i, sel := range b.selections {
		funcs[i] = sel.fn
	}
	b.callers, err = f.FindCallers(funcs)
	if err != nil {
		return nil, err
	}
	if err := b.placeAll(); err != nil {
		return nil, err
	}
	b.linkWorkers()
	b.markPartialKinds()
	b.plan.Landmarks = b.landmarks()
	b.plan.Follows = b.follows()
	return b.plan, b.finish()
}

func (b *builder) root() *profile.Span { return &b.plan.Profile.Spans[0] }

// with returns m with the counters that s feeds set to measured.
func (m Measures) with(s *profile.Span, measured bool) Measures {
	if s.Tries != nil {
		m.Tried = measured
	}
	if s.Places != nil {
		m.Placed = measured
	}
	if s.Trial || s.Walks != "" || s.Counts() {
		m.Trials = measured
	}
	if s.Offers != nil {
		m.Offers = measured
	}
	return m
}

func (b *builder) warn(s *profile.Span, effect string, cause error) {
	w := Warning{Span: s, Text: fmt.Sprintf("%s: %v", effect, cause)}
	if !slices.Contains(b.plan.Warnings, w) {
		b.plan.Warnings = append(b.plan.Warnings, w)
	}
}

// dropCounters warns of a span, and gives up the counters that it feeds.
func (b *builder) dropCounters(s *profile.Span, effect string, cause error) {
	b.warn(s, effect, cause)
	b.plan.Measures = b.plan.Measures.with(s, false)
}

// missCalls notes that some or all of a span's calls will go unseen.
func (b *builder) missCalls(s *profile.Span, effect string, cause error) {
	b.dropCounters(s, effect, cause)
	b.missed[s] = true
}

// leaveOut notes why a span cannot be traced, if there is a cause. It returns an error only for the root.
func (b *builder) leaveOut(s *profile.Span, cause error) error {
	switch {
	case cause == nil:
	case s == b.root():
		return diag.WithFix(fmt.Errorf("the root span %s cannot be traced: %w", b.plan.Profile.Cite(s), cause),
			"choose another binary or profile; probe inspect BINARY --functions PATTERN lists a binary's functions")
	default:
		b.missCalls(s, "is not traced", cause)
	}
	return nil
}

var errNoFunction = errors.New("the binary has no such function")

func (b *builder) addSpan(s *profile.Span) error {
	funcs, err := b.choose(s)
	for _, fn := range funcs {
		b.spansByFunc[fn.Entry] = append(b.spansByFunc[fn.Entry], s)
	}
	if s.Tier > b.Detail {
		if s.Offers != nil {
			b.plan.Measures.Offers = false
		}
		return nil
	}
	if err != nil {
		return b.leaveOut(s, err)
	}
	for _, fn := range funcs {
		if err := b.leaveOut(s, b.addFunc(s, fn)); err != nil {
			return err
		}
	}
	hosts, err := b.inlinedCalls(s)
	if len(hosts) > 0 {
		b.missCalls(s, "is traced in part", fmt.Errorf("some of its calls are inlined, such as in %s", hosts[0].Name))
	}
	return err
}

func (b *builder) addFunc(s *profile.Span, fn gobin.Func) error {
	hasNoFrom := func(o *profile.Span) bool { return len(o.From) == 0 }
	spans := b.spansByFunc[fn.Entry]
	switch {
	case fn.Assembly:
		return errors.New("it is written in assembly")
	case hasNoFrom(s) && spans[slices.IndexFunc(spans, hasNoFrom)] != s:
		return fmt.Errorf("an earlier span takes the calls of %s", fn.Name)
	case fn.IsClosure() && s.Calls == "":
		cause := errors.New("the numbers of closures change with the compiler, " +
			"so add calls: to the span, and name a function that the closure calls")
		b.warn(s, "may be the wrong closure", cause)
	}
	hook, lostTags, err := b.compileHook(s, fn)
	if err != nil && !canBeTimedOnly(s) {
		return err
	}
	if err != nil {
		hook = b.timingHook(s, fn)
		lostTags = nil
		b.dropCounters(s, "is only timed, with no tags or counters", err)
		hook.OutcomeLost = len(s.Outcomes) > 0
	}
	if s.Name != nil && hook.Name == NoSlot {
		b.unnamed[s] = true
	}
	for _, tag := range slices.Sorted(maps.Keys(lostTags)) {
		b.warn(s, "has no "+tag, lostTags[tag])
	}
	b.selections = append(b.selections, selection{s, fn, hook})
	return nil
}

// canBeTimedOnly reports whether a span is still right if it only times its calls. It is
// not if its values decide which calls are shown, or to which cycle they belong.
func canBeTimedOnly(s *profile.Span) bool {
	drops := slices.ContainsFunc(s.Outcomes, func(o profile.Outcome) bool { return o.Drop })
	return !drops && s.As == profile.Timed && s.Joins != profile.Async
}

// placeAll chooses the probes of every hook, and adds those hooks to the plan whose probes fit.
func (b *builder) placeAll() error {
	// Where an exit may go depends on whether its caller's entry is probed, so the entries come first.
	for _, sel := range b.selections {
		if _, err := b.entry(sel.fn); err == nil && !b.isSplit(sel.fn) {
			b.entryTiers[sel.fn.Entry] = sel.hook.Tier
		}
	}
	for _, sel := range b.selections {
		probes, err := b.place(sel)
		if err == nil {
			err = b.sites.add(probes)
		}
		if err != nil {
			if err := b.leaveOut(sel.span, err); err != nil {
				return err
			}
			continue
		}
		b.addHook(sel.hook)
		if sel.hook.Root {
			b.rootProbes = append(b.rootProbes, probes...)
		}
	}
	return b.placeGoexit()
}

// placeGoexit probes runtime.Goexit, if it can. A goroutine that ends inside a cycle
// gives no other hit to show that.
func (b *builder) placeGoexit() error {
	if fn, ok := b.file.Lookup("runtime.Goexit"); ok {
		if e, err := b.entry(fn); err == nil {
			return b.sites.add([]probe{{at: e.Site, verb: Unwind, hook: b.plan.Hooks[0]}})
		}
	}
	return nil
}

func (b *builder) addHook(h *Hook) {
	b.plan.Hooks = append(b.plan.Hooks, h)
	b.plan.Detail = max(b.plan.Detail, h.Tier)
	if h.Shape.IsSpan() {
		h.Kind = b.kindOf(h.Span)
	}
}

// linkWorkers gives each worker the hooks of the function that its within key names.
func (b *builder) linkWorkers() {
	for _, worker := range b.plan.Hooks {
		if worker.Span.Within == "" {
			continue
		}
		starters := b.plan.Profile.Starters(worker.Span)
		worker.HasWithin = true
		for _, h := range b.plan.Hooks {
			if slices.Contains(starters, h.Span) {
				worker.Within = append(worker.Within, h)
			}
		}
		someMissed := slices.ContainsFunc(starters, func(s *profile.Span) bool { return b.missed[s] })
		if someMissed || len(worker.Within) == 0 {
			cause := fmt.Errorf("it joins a cycle only within %s, which is not traced in full", worker.Span.Within)
			b.missCalls(worker.Span, "is traced in part", cause)
		}
	}
}

// finish puts the sites in order, and finds the place of each in the file.
func (b *builder) finish() error {
	b.markCycleEnds()
	b.plan.Sites = b.sites.sorted()
	if len(b.plan.Sites) > MaxSites {
		cause := fmt.Errorf("the profile needs %d probes, and the limit is %d", len(b.plan.Sites), MaxSites)
		return diag.WithFix(cause, "narrow the wildcards in the profile's spans, or lower --detail")
	}
	for i := range b.plan.Sites {
		s := &b.plan.Sites[i]
		offset, err := b.file.Offset(s.Addr)
		if err != nil {
			return err
		}
		s.Offset = offset
	}
	return nil
}
