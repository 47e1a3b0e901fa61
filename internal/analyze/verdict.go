package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const (
	// majority is the share that one thing must have to be called the cause.
	majority = 0.5
	// nearlyAll is the share from which one thing may stand for the whole.
	nearlyAll = 0.9
	// notable is the share from which a thing is worth naming.
	notable = 0.2
	// minor is the share below which a function is not named.
	minor = 0.005
)

// A Verdict is the evidence for why one cycle took as long as it did. A wait is known by
// its stack, and work by its spans, which know whose work it was.
type Verdict struct {
	// Causes are what its goroutine was seen doing, the longest first.
	Causes []CauseShare
	// Sampled is the share of the cycle that they cover.
	Sampled float64
	// Work is nil unless some like spans hold most of the cycle.
	Work *Work
	// Focus is nil unless one of the scheduler's functions has most of the running time.
	Focus *Focus
	// EarlierFocus is as in a cycle.Diagnosis.
	EarlierFocus string
	// ProbeShare is the share that the probes took. It is 0 unless it is notable.
	ProbeShare float64

	pause time.Duration
}

// pauseIn returns how long a cycle waited for a CPU, if that is most of it and it had notable work too.
// A quota's pause comes in one piece, and says nothing of the call that it falls into.
func pauseIn(d *cycle.Diagnosis, length time.Duration) time.Duration {
	wait := d.Causes[cycle.CPUWait]
	if shareOf(wait, length) < majority || shareOf(d.Causes[cycle.Running], length) < notable {
		return 0
	}
	return wait
}

// A CauseShare is the part of some time that went to one cause.
type CauseShare struct {
	Cause cycle.Cause `json:"cause"`
	Share float64     `json:"share"`
	// Functions are the leading few, each with its own share of the same whole.
	Functions []FunctionShare `json:"functions,omitempty"`
	// WokenBy is the function that ended most of the wait, if that is known.
	WokenBy string `json:"wokenBy,omitempty"`
	// HeldBy has the functions that held the lock for a notable part of the wait, with their shares of the same whole.
	HeldBy []FunctionShare `json:"heldBy,omitempty"`
	// RateLimited is set if most of the cause is a sleep in a client's rate limiter.
	RateLimited bool `json:"rateLimited,omitempty"`
	// Candidates are those of the lock in a stuck cycle.
	Candidates []cycle.Holder `json:"-"`
}

// A Focus is a cycle.Focus, with shares for its times.
type Focus struct {
	FunctionShare
	Callees []FunctionShare
}

func focusOf(f *cycle.Focus, whole time.Duration) *Focus {
	focus := &Focus{FunctionShare: FunctionShare{f.Function, shareOf(f.Time, whole)}}
	for _, callee := range f.Callees {
		focus.Callees = append(focus.Callees, FunctionShare{callee.Function, shareOf(callee.Time, whole)})
	}
	return focus
}

// A FunctionShare is the part of some time that is blamed on one function.
type FunctionShare struct {
	Function string  `json:"function"`
	Share    float64 `json:"share"`
}

// SoleFunction returns the function that has nearly all of the cause's time, or "".
func (c *CauseShare) SoleFunction() string {
	if len(c.Functions) > 0 && c.Functions[0].Share >= nearlyAll*c.Share {
		return c.Functions[0].Function
	}
	return ""
}

// NewVerdict weighs the evidence on a cycle, ended or stuck.
func NewVerdict(root *cycle.Span, d *cycle.Diagnosis) *Verdict {
	v := &Verdict{EarlierFocus: d.EarlierFocus, pause: pauseIn(d, root.Duration)}
	v.Work = heaviestWork(root, v.pause)
	for _, c := range causeShares(d.Causes, d.Hotspots, root.Duration) {
		if c.Cause == cycle.Unknown {
			continue
		}
		if c.SoleFunction() != "" {
			c.WokenBy = mainWaker(d, c.Cause)
		}
		if c.Cause == cycle.Lock {
			holders := map[string]time.Duration{}
			addHolders(holders, d)
			c.HeldBy = mainHolders(holders, root.Duration, c.Share)
			c.Candidates = candidatesOf(d)
		}
		v.Causes = append(v.Causes, c)
		v.Sampled += c.Share
	}
	if f := d.Focus; f != nil && shareOf(f.Time, d.Causes[cycle.Running]) >= majority {
		v.Focus = focusOf(f, root.Duration)
	}
	if share := shareOf(root.Overhead, root.Duration); share >= notable {
		v.ProbeShare = min(share, 1)
	}
	return v
}

// MainWait returns the wait that takes most of the cycle, or nil.
func (v *Verdict) MainWait() *CauseShare {
	if len(v.Causes) > 0 && v.Causes[0].Cause != cycle.Running && v.Causes[0].Share >= majority {
		return &v.Causes[0]
	}
	return nil
}

// mainCause is that of MainWait, or "" if there is none.
func (v *Verdict) mainCause() cycle.Cause {
	if wait := v.MainWait(); wait != nil {
		return wait.Cause
	}
	return ""
}

// SideWait returns the longest wait, if it is notable or longer than the running. Otherwise it is nil.
func (v *Verdict) SideWait() *CauseShare {
	for i := range v.Causes {
		if c := &v.Causes[i]; c.Cause != cycle.Running && (i == 0 || c.Share >= notable) {
			return c
		}
	}
	return nil
}

// MainFunction returns the function that was running for most of the cycle, or nil.
func (v *Verdict) MainFunction() *Focus {
	if v.Focus != nil && v.Focus.Share >= majority {
		return v.Focus
	}
	for _, c := range v.Causes {
		if c.Cause == cycle.Running && len(c.Functions) > 0 && c.Functions[0].Share >= majority {
			return &Focus{FunctionShare: c.Functions[0]}
		}
	}
	return nil
}

// IsWorkStretched reports whether the main wait only stretches some work. That is so if it
// is for the runtime or a CPU, and is spread over many calls.
func (v *Verdict) IsWorkStretched() bool {
	affectsAllSteps := v.mainCause() == cycle.CPUWait || v.mainCause() == cycle.GC
	isSpread := v.Work != nil && v.Work.Calls > 1 && 2*v.Work.Longest <= v.Work.Time+v.pause
	return affectsAllSteps && isSpread
}

// namedFunctions is how many functions a cause names.
const namedFunctions = 3

// causeShares returns the causes that have any time, the longest first.
func causeShares(times map[cycle.Cause]time.Duration, hotspots []cycle.Hotspot, whole time.Duration) []CauseShare {
	hotspots = slices.SortedFunc(slices.Values(hotspots), func(a, b cycle.Hotspot) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Function, b.Function))
	})
	shares := []CauseShare{}
	for _, cause := range cycle.Causes {
		if times[cause] <= 0 {
			continue
		}
		c := CauseShare{Cause: cause, Share: shareOf(times[cause], whole)}
		var limited float64
		for _, h := range hotspots {
			share := shareOf(h.Time, whole)
			if h.Cause == cause && len(c.Functions) < namedFunctions && share >= minor {
				c.Functions = append(c.Functions, FunctionShare{h.Function, share})
			}
			if h.Cause == cause && h.RateLimited {
				limited += share
			}
		}
		c.RateLimited = limited > majority*c.Share
		shares = append(shares, c)
	}
	slices.SortStableFunc(shares, func(a, b CauseShare) int { return cmp.Compare(b.Share, a.Share) })
	return shares
}

// mainWaker returns the function that ended most of the waits of a cause, or "".
func mainWaker(d *cycle.Diagnosis, cause cycle.Cause) string {
	times := map[string]time.Duration{}
	for _, s := range d.Stacks {
		// Whoever unlocks last may have held the lock for no time at all.
		if s.Cause != cause || s.WokenBy == nil || s.AwaitsMutex() {
			continue
		}
		times[s.WokenBy.Function] += s.Time
		if shareOf(times[s.WokenBy.Function], d.Causes[cause]) > majority {
			return s.WokenBy.Function
		}
	}
	return ""
}

// candidatesOf returns those of the longest wait that has any.
func candidatesOf(d *cycle.Diagnosis) []cycle.Holder {
	for _, s := range d.Stacks {
		candidates := slices.DeleteFunc(slices.Clone(s.HeldBy), func(h cycle.Holder) bool { return !h.Candidate })
		if len(candidates) > 0 {
			return candidates
		}
	}
	return nil
}
