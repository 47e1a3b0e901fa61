package attach

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/decode"
	"github.com/schedprobe/schedprobe/internal/session"
)

// While only the root's exits are armed, a slow cycle shows as a pause in their hits. So does a
// scheduler that has run out of work. A look at the goroutine tells the two apart.

// An outsideLook is the latest look that did not find the goroutine in a cycle.
type outsideLook struct {
	// At some time between from and until, it was outside. Both are 0 before the first such look.
	from, until bpf.Ktime
	// gaveUpAt is when a watch that could not tell was ended.
	gaveUpAt bpf.Ktime
}

// maxUnconfirmed is how long a goroutine is watched of which no stack can be taken.
const maxUnconfirmed = time.Second

// mayBeUntimed reports whether a cycle may be under way whose entry was not armed.
func (m *stallMonitor) mayBeUntimed(p session.Progress) bool {
	canFollowReturn := p.RootArmed && p.LastEnd != 0
	hasGivenUp := m.outside.gaveUpAt > p.LastEnd
	if m.sampler == nil || !canFollowReturn || hasGivenUp {
		return false
	}
	return p.TimedSince == 0 || max(p.LastEnd, m.outside.from) < p.TimedSince
}

// checkUntimed begins a watch if such a cycle would be overdue. It returns the time until the next check.
func (m *stallMonitor) checkUntimed(p session.Progress) time.Duration {
	notBefore := max(p.LastEnd, m.outside.from)
	wait := m.untilOverdue(p.Now.Sub(notBefore), p.LastLength)
	if wait > 0 {
		return wait
	}
	open := session.OpenCycle{Start: p.Now, G: p.LastG, GoID: m.sampler.State(p.LastG).ID}
	m.beginWatch(&overdueCycle{OpenCycle: open, startUnseen: true, unconfirmed: true, notBefore: notBefore})
	return 0
}

// confirm marks the cycle as real once the watch has seen the goroutine inside one.
func (o *overdueCycle) confirm() {
	if o.unconfirmed && o.watch.InCycleAt() != 0 {
		o.unconfirmed = false
		o.Start = o.watch.InCycleAt()
	}
}

// noteOutside records how the watch of an unseen cycle ended: with the goroutine outside a cycle, or in doubt.
func (m *stallMonitor) noteOutside(o *overdueCycle, mayBeInCycle bool) {
	now := m.sampler.Now()
	if mayBeInCycle {
		m.outside.gaveUpAt = now
	} else {
		m.outside.from, m.outside.until = o.Start, now
	}
}

// Locate implements session.StallMonitor.
func (m *stallMonitor) Locate(number uint64, after, end bpf.Ktime) decode.Start {
	if o := m.overdue; o != nil && o.startUnseen {
		m.endWatch(end)
	}
	// The watch may have been ended by a look that came after the cycle, before its record was read.
	if o := m.previous; o != nil && o.startUnseen && o.Start > after {
		if o.watch != nil {
			o.confirm()
		}
		if !o.unconfirmed && o.Start < end {
			o.startUnseen = false
			o.Number = number
			return decode.Start{After: max(after, o.notBefore), By: o.Start}
		}
	}
	if m.outside.until < end {
		after = max(after, m.outside.from)
	}
	return decode.Start{After: after}
}
