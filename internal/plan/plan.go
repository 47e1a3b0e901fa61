// Package plan joins a profile with a binary: where each probe goes, what it
// reads there, and what a hit means. It is pure, and needs no privileges.
package plan

import (
	"slices"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// MaxSites is how many probes one plan may have.
const MaxSites = 2048

// Limits of what one probe can do, which the BPF program sets.
const (
	MaxReads = bpf.MaxReads // at one site
	MaxHops  = bpf.MaxHops  // loads in one read
	// A name and a message are cut to this many bytes.
	NameBytes    = bpf.NameBytes
	MessageBytes = bpf.MessageBytes
	// A record begins with a header, and is at most MaxRecord bytes long.
	HeaderBytes = bpf.HeaderBytes
	MaxRecord   = bpf.MaxRecord
)

// MaxValues is how many values one span may read or work out.
const MaxValues = 24

// A Plan is everything that tracing one binary needs.
type Plan struct {
	// Profile has only the spans that are for this binary's version.
	Profile *profile.Profile
	Arch    *insn.Arch
	G       gobin.GLayout
	// Hooks begins with the root.
	Hooks []*Hook
	// Sites are in order of address. A record names its site by index.
	Sites []Site
	// Kinds has each level and phase that is traced, the root first. After those come
	// the ones that the binary cannot give at all, which are Partial and have no hook.
	Kinds []cycle.Kind
	// Detail is the deepest tier that has a site.
	Detail cycle.Tier
	// CountsByExits is set if every hit of the root's exits ends a cycle, so that they can stay armed alone.
	CountsByExits bool
	// Measures says which counters can be trusted. One whose span was left out cannot.
	Measures  Measures
	Warnings  []Warning
	Landmarks Landmarks
	Follows   Follows
	// State is nil if the profile names none.
	State *State
}

// Landmarks are the functions by which the scheduling goroutine's stack is known.
type Landmarks struct {
	// Cycle has the root, and then its followers. Loop has the functions that call the
	// root, and Idle the functions that wait for work.
	Cycle, Loop, Idle []string
	// Waits has the functions in Idle that a root itself calls. The cycle begins when one returns.
	Waits []string
}

// A Warning says what a span lacks, and why.
type Warning struct {
	Span *profile.Span
	Text string
}

// WarningTexts returns each warning as a sentence that begins with its span.
func (p *Plan) WarningTexts() (all []string) {
	for _, w := range p.Warnings {
		all = append(all, p.Profile.Cite(w.Span)+" "+w.Text)
	}
	if p.State != nil {
		all = append(all, p.State.Warnings...)
	}
	return all
}

// Joins reports whether a hook joins cycles in some way.
func (p *Plan) Joins(how profile.Join) bool {
	return slices.ContainsFunc(p.Hooks, func(h *Hook) bool { return h.Joins == how })
}

// HasAliases reports whether requests are to be shown by other names than the UIDs that the probes read.
func (p *Plan) HasAliases() bool {
	return slices.ContainsFunc(p.Hooks, func(h *Hook) bool { return h.Alias != NoSlot })
}

// Levels returns the levels of requests and of nodes. The first is that of the first span
// that tries a request, and the second that of the first trial at another level.
func (p *Plan) Levels() (l cycle.Levels) {
	for _, s := range p.Profile.Spans {
		if s.Tries != nil && l.Request == "" {
			l.Request = s.Level
		}
	}
	for _, s := range p.Profile.Spans {
		if s.Trial && s.Level != l.Request && l.Node == "" {
			l.Node = s.Level
		}
	}
	return l
}

// Measures says which counters a plan can give. Each flag is set if the profile has
// spans that feed the counter, and the binary lets all of them be traced in full.
type Measures struct {
	// Tried is for the requests that were tried, Placed for the placements and the
	// nodes that they used, and Trials for the checks of a request against a node.
	Tried, Placed, Trials bool
	// Offers is for the numbers of candidates on offer, from which the trials of a walk
	// are estimated. It is also false if such a span is deeper than Options.Detail.
	Offers bool
}

// Counters lists the counters that a plan with these measures gives, if all tiers are armed.
func (m Measures) Counters() (counters []cycle.Counter) {
	if m.Tried {
		counters = append(counters, cycle.RequestsTried)
	}
	if m.Placed {
		counters = append(counters, cycle.RequestsPlaced, cycle.NodesUsed)
	}
	if m.Trials {
		counters = append(counters, cycle.NodeTrials, cycle.NodesRejected)
	}
	return counters
}

// A Site is one probe: an instruction, the values to read there, and what a hit means.
type Site struct {
	Addr   insn.Addr
	Offset gobin.FileOffset
	// Tier is the shallowest that needs the site.
	Tier cycle.Tier
	// Ends is set on the root's exits, if the plan CountsByExits.
	Ends bool
	// Emulated and StackCheck are copied from the site's insn.Inst.
	Emulated, StackCheck bool
	Reads                []Read
	// Bytes is the length of its records, header included.
	Bytes   int
	Actions []Action
}

// Group returns the group of probes with which the site is armed.
func (s *Site) Group() bpf.Group {
	if s.Ends {
		return bpf.Ends
	}
	return bpf.Group(s.Tier)
}

// A Read fetches one value. It starts with a register, and for each offset in
// Path adds that and loads what is there; a nil pointer on the way ends it.
type Read struct {
	Reg  insn.Reg
	Path [MaxHops]int32
	Hops int
	// Size is the width of a number. Text has none, but a Capacity: the last
	// load then takes a string header. With no load, LenReg holds the length.
	Size     int
	Capacity int
	LenReg   insn.Reg
	// At is where the value lies in the record: a number in 8 bytes, or text as
	// its full length in 8 bytes and then its first Capacity bytes.
	At int
}

// A Verb is what a hit of a probe says about a call. At one site, verbs take effect in this order.
type Verb uint8

// The meanings of a hit.
const (
	AfterCall Verb = iota // a call has just returned to this function
	Retry                 // the entry that comes next repeats one already seen
	Enter
	AtRet  // this function is about to return
	Unwind // the goroutine is ending
)

func (v Verb) isExit() bool { return v == AfterCall || v == AtRet }

// An Action is what a hit of a site means for one hook. A site may have several.
type Action struct {
	Verb Verb
	Hook *Hook
	// Depth is added to the depth of the stack pointer at the site to give the
	// depth that it had when the call began.
	Depth    int32
	Bindings []SlotRead
	// Caller, if set, must recognise the return address for Enter to count.
	Caller *CallerCheck
}

// A SlotRead says which of the site's reads gives one of the hook's values.
type SlotRead struct {
	Slot Slot
	Read int
}

// A CallerCheck tells callers apart at a site that all of them pass.
type CallerCheck struct {
	// Return and PC are the reads of the return address and of the site's own
	// address. Their difference does not depend on where the binary is loaded.
	Return, PC int
	Distances  []int64
	// Exhaustive is set if Distances should cover every caller. A call from anywhere
	// else is then one whose return will not be seen.
	Exhaustive bool
}
