// Package inspect shows what probe would do with a binary, and what the author of
// a profile needs to know of it. It touches no process.
package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A Report describes a binary and, if a profile fits it, the plan.
type Report struct {
	cycle.Binary
	PIE      bool `json:"pie"`
	Stripped bool `json:"stripped"`
	// Profile is empty if none fits.
	Profile string `json:"profile"`
	// Counters are those that the plan can give.
	Counters []cycle.Counter `json:"counters"`
	// Sites is the number of probes. Stepped is how many of them are single-stepped, which costs a second trap.
	Sites   int    `json:"sites"`
	Stepped int    `json:"stepped"`
	Spans   []Span `json:"spans"`
	// State is nil if the profile names none.
	State *State `json:"state,omitempty"`
}

// A Span is one of the profile's spans, and what the plan made of it. It is traced if it has functions.
type Span struct {
	Func      string        `json:"func"`
	Line      int           `json:"line"`
	As        profile.Shape `json:"as"`
	Level     string        `json:"level,omitempty"`
	Phase     string        `json:"phase,omitempty"`
	Tier      cycle.Tier    `json:"tier"`
	Joins     profile.Join  `json:"joins,omitempty"`
	Functions []Probed      `json:"functions"`
	Warnings  []string      `json:"warnings,omitempty"`
}

// A Probed is a function that a span selects, with the probes that see its calls begin and end.
type Probed struct {
	Name  string `json:"name"`
	Sites []Site `json:"sites"`
}

// A Site is one probe, and what it does for one span.
type Site struct {
	Address string           `json:"address"`
	Offset  gobin.FileOffset `json:"fileOffset"`
	// Role is enter, exit, or retry for one that only marks a repeated entry.
	Role string `json:"role"`
	// Cost is emulated, or stepped.
	Cost  string `json:"cost"`
	In    string `json:"in"`
	Reads []Read `json:"reads"`
}

// A Read is an expression, and the register and the offsets that lead to it.
type Read struct {
	Expr string `json:"expr"`
	From string `json:"from"`
}

// Describe reports on a binary. The plan may be nil.
func Describe(path string, f *gobin.File, p *plan.Plan) *Report {
	r := &Report{
		Binary: cycle.Binary{Path: path, GoVersion: f.GoVersion, Arch: f.Arch.Name},
		PIE:    f.PIE(), Stripped: f.Stripped(),
		Counters: []cycle.Counter{}, Spans: []Span{},
	}
	if p == nil {
		return r
	}
	r.Profile = p.Profile.Name
	r.Sites = len(p.Sites)
	r.Counters = append(r.Counters, p.Measures.Counters()...)
	sites := map[*plan.Hook][]Site{}
	for i := range p.Sites {
		s := &p.Sites[i]
		if !s.Emulated {
			r.Stepped++
		}
		for _, a := range s.Actions {
			if a.Verb != plan.Unwind {
				sites[a.Hook] = append(sites[a.Hook], describeSite(f, s, a))
			}
		}
	}
	for i := range p.Profile.Spans {
		r.Spans = append(r.Spans, describeSpan(p, &p.Profile.Spans[i], sites))
	}
	r.State = describeState(p.State)
	return r
}

func describeSpan(p *plan.Plan, s *profile.Span, sites map[*plan.Hook][]Site) Span {
	out := Span{
		Func: s.Func, Line: s.Line, As: s.As, Level: s.Level, Phase: s.Phase, Tier: s.Tier, Joins: s.Joins,
		Functions: []Probed{},
	}
	for _, h := range p.Hooks {
		if h.Span == s {
			slices.SortStableFunc(sites[h], func(a, b Site) int { return strings.Compare(a.Role, b.Role) })
			out.Functions = append(out.Functions, Probed{h.Function, sites[h]})
		}
	}
	for _, w := range p.Warnings {
		if w.Span == s {
			out.Warnings = append(out.Warnings, w.Text)
		}
	}
	return out
}

var roles = map[plan.Verb]string{plan.Enter: "enter", plan.AfterCall: "exit", plan.AtRet: "exit", plan.Retry: "retry"}

func describeSite(f *gobin.File, s *plan.Site, a plan.Action) Site {
	holder, _ := f.FuncAt(s.Addr)
	out := Site{
		Address: fmt.Sprintf("%#x", s.Addr), Offset: s.Offset, In: holder.Name,
		Role: roles[a.Verb], Cost: "stepped", Reads: []Read{},
	}
	if s.Emulated {
		out.Cost = "emulated"
	}
	for _, b := range a.Bindings {
		out.Reads = append(out.Reads, Read{a.Hook.Exprs[b.Slot], describeRead(f.Arch, s.Reads[b.Read])})
	}
	return out
}

// describeRead puts brackets around each address that is loaded from.
func describeRead(arch *insn.Arch, r plan.Read) string {
	text := arch.RegName(r.Reg)
	if r.Hops == 0 && r.Capacity > 0 {
		return text + ", " + arch.RegName(r.LenReg)
	}
	for _, offset := range r.Path[:r.Hops] {
		text = fmt.Sprintf("[%s%+d]", text, offset)
	}
	return text
}
