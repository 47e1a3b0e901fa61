package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A LoadState says in one word how a scheduler spends its time. The values are part of the output contract.
type LoadState string

// The states.
const (
	// Idle means that nothing waited in it, and it had nothing to do.
	Idle LoadState = "idle"
	// KeepingUp means that it had work, and time to spare.
	KeepingUp LoadState = "keepingUp"
	// Unplaced means that it had time to spare, and requests waited all the same.
	Unplaced       LoadState = "unplaced"
	Busy           LoadState = "busy"
	Blocked        LoadState = "blocked"
	ShortOfCPU     LoadState = "shortOfCpu"
	HeldInBinding  LoadState = "heldInBinding"
	BehindOnEvents LoadState = "behindOnEvents"
	Stopped        LoadState = "stopped"
	// AwaitsWork means that its loop waited for work, and that what else waited is not known.
	AwaitsWork LoadState = "awaitsWork"
	// NoLoop means that its loop was not found, or could not be read.
	NoLoop LoadState = "unknown"
)

// An Overview says where all of a scheduler's time went, and what waited meanwhile.
type Overview struct {
	State LoadState
	Split *cycle.Split
	// IsRecent is set if it is of the last few seconds, and not of the time since the attach.
	IsRecent bool
	// Backlog is the latest point, and Pending may be nil.
	Backlog cycle.Backlog
	Pending *cycle.Pending
	// Bindings has the slow ones of each cause, the longest total wait first. Open is the latest look at all, or nil.
	Bindings []*SlowBindings
	Open     *cycle.OpenBindings
	// Channel is nil unless a reader of events was behind.
	Channel *SlowChannel
	// Strain is set if the cycles take most of the time, and the first finding is something that slows the
	// whole process. That also slows the goroutines that a cycle waits for, so those are not to blame.
	Strain *Strain
}

// blameStrain sets Strain, given the findings.
func (o *Overview) blameStrain(findings []Finding) {
	isActive := o.State == Busy || o.State == Blocked || o.State == ShortOfCPU
	if isActive && len(findings) > 0 {
		o.Strain = findings[0].Strain
	}
}

// SlowBindings describes those of one cause at their worst.
type SlowBindings struct {
	cycle.SlowBindings
	Cause cycle.BindingCause
	// InFlight is the most bindings, slow or not, that there were at once.
	InFlight int
}

// A SlowChannel is a channel of events at its worst.
type SlowChannel struct {
	*cycle.EventChannel
	// Length and Lag are the highest of the overview's time.
	Length int64
	Lag    time.Duration
}

// Share returns the part of the time that went to some uses.
func (o *Overview) Share(uses ...cycle.Use) float64 {
	var sum time.Duration
	for _, use := range uses {
		sum += o.Split.Uses[use]
	}
	return shareOf(sum, o.Split.Duration)
}

// OverviewOf returns nil if the summary has no load. With recent, it is of the last few seconds.
func OverviewOf(s *cycle.Summary, recent bool) *Overview {
	if s == nil || s.Load == nil {
		return nil
	}
	l := s.Load
	o := &Overview{Split: &l.Split, IsRecent: recent, Pending: l.Pending}
	if recent {
		o.Split = &l.Recent
	}
	if n := len(l.Backlog); n > 0 {
		o.Backlog = l.Backlog[n-1]
	}
	if b := l.Bindings; b != nil {
		o.Open = &b.Open
		o.Bindings = byWeight(b.Slow, b.MostInFlight)
		if recent {
			o.Bindings = slowOf(&b.Open)
		}
	}
	o.Channel = o.slowChannel(l.Channels)
	o.State = o.state(s)
	return o
}

// lastingShare is the share of the time from which a delay counts as lasting.
const lastingShare = 0.1

func slowOf(open *cycle.OpenBindings) []*SlowBindings {
	return byWeight(open.Slow, int(open.InFlight.Value))
}

func byWeight(byCause map[cycle.BindingCause]cycle.SlowBindings, inFlight int) (all []*SlowBindings) {
	for _, cause := range cycle.BindingCauses {
		if slow, ok := byCause[cause]; ok {
			all = append(all, &SlowBindings{slow, cause, inFlight})
		}
	}
	slices.SortStableFunc(all, func(a, b *SlowBindings) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(b.Count, a.Count), cmp.Compare(b.Age, a.Age))
	})
	if len(all) == 0 {
		return nil
	}
	// Bindings that have long waited for one thing each spend a moment on the next. That is no cause.
	first := all[0]
	return slices.DeleteFunc(all, func(b *SlowBindings) bool {
		isSmall := b.Time < first.Time/10 || b.Time == 0 && b.Count < first.Count/10
		return isSmall && b.Age <= first.Age+cycle.SlowBinding
	})
}

func (o *Overview) slowChannel(channels []cycle.EventChannel) (worst *SlowChannel) {
	for i := range channels {
		c := &SlowChannel{EventChannel: &channels[i], Length: channels[i].Peak, Lag: channels[i].PeakLag}
		if o.IsRecent {
			c.Length, c.Lag = channels[i].Length, channels[i].Lag
		}
		if c.Lag >= cycle.SlowEvent && (worst == nil || c.Lag > worst.Lag) {
			worst = c
		}
	}
	return worst
}

func (o *Overview) state(s *cycle.Summary) LoadState {
	running, cpuWait, blocked := o.Share(cycle.UseRunning), o.Share(cycle.UseCPUWait), o.Share(cycle.UseBlocked)
	isActive := running+cpuWait+blocked >= majority
	switch {
	case o.Share(cycle.UseStopped) >= majority:
		return Stopped
	case o.isHeldInBinding(isActive):
		return HeldInBinding
	case isActive && blocked > max(running, cpuWait):
		// What blocks the loop often holds up the events too.
		return Blocked
	case o.isBehindOnEvents():
		return BehindOnEvents
	case o.Share(cycle.UseUnknown) >= majority || o.Split.Duration == 0:
		return NoLoop
	case cpuWait >= notable && cpuWait >= running:
		return ShortOfCPU
	case isActive:
		return Busy
	case o.Backlog.Waiting() > 0 && o.Share(cycle.UseUnplaced) >= o.Share(cycle.UseIdle, cycle.UseBinding)/2:
		return Unplaced
	case o.Share(cycle.UseNoWork) >= majority:
		return AwaitsWork
	case o.wasIdle(s):
		return Idle
	case o.Share(cycle.UseIdle, cycle.UseNoWork, cycle.UseUnknown) >= 1 && s.Load.Worked.IsZero():
		// No work was seen, and too much of the time is unknown to call it idle.
		return AwaitsWork
	default:
		return KeepingUp
	}
}

// isHeldInBinding does not let a few slow bindings hide a loop that is busy.
func (o *Overview) isHeldInBinding(isActive bool) bool {
	const few = 5
	if len(o.Bindings) == 0 {
		return false
	}
	isLasting := shareOf(o.Split.SlowBinding, o.Split.Duration) >= lastingShare || o.Open.Age >= cycle.SlowBinding
	return isLasting && (!isActive || o.Bindings[0].Count > few)
}

func (o *Overview) isBehindOnEvents() bool {
	isLasting := shareOf(o.Split.EventsBehind, o.Split.Duration) >= lastingShare
	return o.Channel != nil && (isLasting || o.Channel.EventChannel.Lag >= cycle.SlowEvent)
}

// wasIdle reports whether the scheduler had nothing to do. The probes must agree, since the looks
// can miss a short piece of work.
func (o *Overview) wasIdle(s *cycle.Summary) bool {
	const nearlyAlways = 0.95
	unbound := o.Backlog.Waiting() + o.Backlog.Requests[cycle.StatusBinding]
	if o.idleShare(s) < nearlyAlways || unbound > 0 {
		return false
	}
	if o.IsRecent {
		return s.Load.Worked.IsZero() || s.Time.Sub(s.Load.Worked.Time) > o.Split.Duration
	}
	return s.Load.Worked.IsZero() && (s.Slow == nil || s.Slow.Cycles == 0)
}

// idleShare is the share of the time in which the scheduler was idle. A short trace has few looks, so one
// look that meets an empty cycle is a large share. A few such looks count as idle if the probes saw
// every cycle, and measured hardly any time in them.
func (o *Overview) idleShare(s *cycle.Summary) float64 {
	const hardlyAny, fewLooks = 0.01, 0.15
	idle := o.Share(cycle.UseIdle)
	sawEveryCycle := s.Cycles > 0 && s.CycleGaps() == 0
	if sawEveryCycle && shareOf(s.Cost.Busy+s.Open, s.Elapsed) < hardlyAny {
		idle += min(o.Share(cycle.UseRunning, cycle.UseCPUWait), fewLooks)
	}
	return idle
}

// leadFinding returns the finding that the state itself calls for, if there is one.
func (o *Overview) leadFinding() (Finding, bool) {
	switch o.State {
	case HeldInBinding:
		return o.Bindings[0].finding(), true
	case BehindOnEvents:
		return o.channelFinding(), true
	case Idle:
		return Finding{Kind: IdleFinding}, true
	default:
		return Finding{}, false
	}
}

func (b *SlowBindings) finding() Finding {
	return Finding{Kind: BindingFinding, Subject: b.Oldest, SlowBindings: b}
}

func (o *Overview) channelFinding() Finding {
	return Finding{Kind: BacklogFinding, Subject: o.Channel.Name, Channel: o.Channel}
}

// otherFindings returns those of its findings that do not lead.
func (o *Overview) otherFindings() (all []Finding) {
	for i, b := range o.Bindings {
		if i > 0 || o.State != HeldInBinding {
			all = append(all, b.finding())
		}
	}
	if o.Channel != nil && o.State != BehindOnEvents {
		all = append(all, o.channelFinding())
	}
	if p := withoutBindings(o.Pending); p != nil {
		all = append(all, Finding{Kind: BacklogFinding, Subject: p.Groups[0].Oldest, Pending: p})
	}
	return all
}

// withoutBindings returns the groups that are not binding, or nil if none has waited for long.
func withoutBindings(p *cycle.Pending) *cycle.Pending {
	if p == nil {
		return nil
	}
	rest := *p
	rest.Groups = nil
	for _, g := range p.Groups {
		if g.Status == cycle.StatusBinding {
			rest.Requests.Value -= float64(g.Count)
		} else {
			rest.Groups = append(rest.Groups, g)
		}
	}
	if !slices.ContainsFunc(rest.Groups, func(g cycle.PendingGroup) bool { return g.Waited >= cycle.DefaultSlowWait }) {
		return nil
	}
	return &rest
}
