package attach

import (
	"cmp"
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/session"
	"github.com/schedprobe/schedprobe/internal/stall"
	"github.com/schedprobe/schedprobe/internal/view"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// An overdueCycle has run for a fifth of the slow threshold.
type overdueCycle struct {
	session.OpenCycle
	// startUnseen is set if a look found the cycle, or a search did, at the stack foundAt. Start is
	// then only a time at which it was open.
	startUnseen bool
	foundAt     *cycle.Stack
	// unconfirmed is set while it is not yet known that the goroutine is in a cycle at all.
	unconfirmed bool
	// notBefore is a time at which an untimed cycle had not begun, or 0.
	notBefore bpf.Ktime
	// watch is nil without a sampler.
	watch             *stall.Watch
	nextLook, endedAt bpf.Ktime
	// nextReport is the age at which it is next reported as stuck, and nextHolderSearch that at which
	// the holders of its lock are next looked for.
	nextReport, nextHolderSearch time.Duration
}

// mayBeOpen reports whether the records so far leave it possible that the cycle is still open.
func (o *overdueCycle) mayBeOpen(p session.Progress) bool {
	switch {
	case !p.RootArmed:
		return false
	case o.startUnseen:
		return !p.AnyOpen && p.Latest.Start <= o.Start
	default:
		return p.AnyOpen && p.Oldest == o.OpenCycle
	}
}

func (m *stallMonitor) beginWatch(o *overdueCycle) {
	o.nextReport, o.nextHolderSearch = m.stuck, m.stuck/4
	if m.sampler != nil {
		m.survey.Finish()
		o.watch = m.sampler.Watch(memory.Goroutine{G: o.G, ID: o.GoID})
	}
	m.overdue = o
	m.silence = silence{}
}

// endWatch ends the watch of the overdue cycle, if there is one.
func (m *stallMonitor) endWatch(at bpf.Ktime) {
	o := m.overdue
	if o == nil {
		return
	}
	o.endedAt = at
	if o.watch != nil {
		o.watch.End(at)
		if o.watch.InCycleAt() != 0 || !o.startUnseen {
			m.survey.AddWatch(o.watch)
		}
	}
	m.overdue, m.previous = nil, o
}

// checkOverdue samples the overdue cycle and reports it, each if that is due.
func (m *stallMonitor) checkOverdue(p session.Progress) (report session.StallReport) {
	o := m.overdue
	age := p.Now.Sub(o.Start)
	if o.watch != nil && p.Now >= o.nextLook {
		if age > max(2*p.LastLength, m.slow) || age > m.stuck/2 {
			o.watch.NeedClock()
		}
		inCycle := o.watch.Look()
		o.confirm()
		isOutsideCycle := o.startUnseen && !inCycle
		cannotTell := o.unconfirmed && age > maxUnconfirmed
		if isOutsideCycle || cannotTell {
			m.noteOutside(o, inCycle)
			m.endWatch(p.Now)
			report.Wait = m.slow / 5
			return report
		}
		isolated := m.previous == nil || p.Now.Sub(m.previous.endedAt) > time.Second
		o.nextLook = p.Now + bpf.Ktime(budget.LookEvery(age, p.LastLength, isolated))
		o.searchForHolders(p.Now, age)
	}
	if age >= o.nextReport && !o.unconfirmed {
		o.nextReport = nextReportAfter(age)
		report.Stuck = m.describeStuck(p)
	}
	report.Wait = max(o.nextReport-age, time.Millisecond)
	if o.watch != nil {
		report.Wait = min(report.Wait, o.nextLook.Sub(p.Now), o.watch.CheckCost())
	}
	return report
}

// searchForHolders looks for the holders of the awaited lock once early, and then just before each
// report. Two searches tell whether a goroutine has moved.
func (o *overdueCycle) searchForHolders(now bpf.Ktime, age time.Duration) {
	const beforeReport = 400 * time.Millisecond
	if age >= o.nextHolderSearch {
		o.watch.SearchForHolders()
		o.nextHolderSearch = o.nextReport - beforeReport
		if o.nextHolderSearch <= age {
			o.nextHolderSearch = nextReportAfter(o.nextReport) - beforeReport
		}
	}
	if o.watch.IsSearchingForHolders() {
		o.nextLook = min(o.nextLook, now+bpf.Ktime(searchStepEvery))
	}
}

func nextReportAfter(age time.Duration) time.Duration {
	return age + min(max(age, time.Second), time.Hour)
}

func (m *stallMonitor) describeStuck(p session.Progress) *cycle.Stuck {
	o := m.overdue
	s := p.OpenSpans(p.Now, o.Start)
	s.Diagnosis = diagnose(s.Root, o.watch)
	if o.watch != nil {
		s.Stack = cmp.Or(o.watch.Latest(), o.foundAt)
	}
	if m.stopped() {
		s.Verdict = view.StoppedVerdict
	}
	if m.notifyStuck {
		text := fmt.Sprintf("a cycle has been open for %s: %s", words.Duration(s.Age), s.Verdict)
		m.notify(diag.Notice{Warning: true, Text: text})
	}
	return s
}

// diagnose says why a cycle was slow. watch is nil if the cycle was not sampled.
func diagnose(root *cycle.Span, watch *stall.Watch) cycle.Diagnosis {
	d := stall.Unwatched(root.Duration)
	if watch != nil {
		d = watch.Diagnose(root.Duration)
	}
	d.Verdict = view.Verdict(root, &d)
	return d
}

// Explain implements session.StallMonitor.
func (m *stallMonitor) Explain(c cycle.Ended) cycle.Ended {
	stats := c.Stats()
	if m.overdue.hasNumber(stats.Number) {
		m.endWatch(m.overdue.Start + bpf.Ktime(stats.Duration))
	}
	if stats.Duration <= m.slow {
		return c
	}
	slow := slowCycle{Ended: c}
	if m.previous.hasNumber(stats.Number) {
		slow.watch = m.previous.watch
	}
	return slow
}

// hasNumber reports whether this is the cycle with a number. The receiver may be nil.
func (o *overdueCycle) hasNumber(number uint64) bool {
	return o != nil && !o.startUnseen && o.Number == number
}

// A slowCycle is built with its diagnosis.
type slowCycle struct {
	cycle.Ended
	// watch is nil if it was not sampled.
	watch *stall.Watch
}

func (s slowCycle) Build() *cycle.Cycle {
	c := s.Ended.Build()
	c.Diagnosis = diagnose(c.Root, s.watch)
	if s.watch != nil {
		c.Overhead += s.watch.Cost()
	}
	return c
}
