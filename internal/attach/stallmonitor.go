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

// A stallMonitor is the session.StallMonitor of a real process. It is in one of four states:
//
//   - A cycle is open and still young. The monitor only asks to be called when it would be overdue.
//   - A cycle is overdue. The monitor samples its goroutine, and reports it as stuck at growing intervals.
//   - A cycle may be open whose entry was not armed. The monitor goes by the time since the last
//     return, and looks whether the goroutine is in a cycle (see untimed.go).
//   - No cycle is open. The monitor searches for the scheduling goroutine (see silence.go). If that
//     is in a cycle whose start was not seen, the cycle is overdue.
type stallMonitor struct {
	// sampler is nil if the target cannot be sampled.
	sampler *stall.Sampler
	// survey is nil if sampler is. It looks at the cycles that are not overdue.
	survey *stall.Survey
	// state may be nil. It is told which goroutine runs the cycles, and knows what waits.
	state *stateMonitor
	// slow is the length above which a cycle is slow, and stuck the age from which it is reported.
	slow, stuck time.Duration
	// stopped reports whether a signal or a debugger has stopped the process.
	stopped func() bool
	notify  diag.Notify
	// notifyStuck also sends each report of a stuck cycle to notify.
	notifyStuck bool
	// setOpenAge is told the age of the open cycle, or 0, after each check.
	setOpenAge func(time.Duration)

	// overdue is the cycle that is being watched, and previous the one before. Each may be nil.
	overdue, previous *overdueCycle
	silence           silence
	outside           outsideLook
	series            stall.Series
	openAge           time.Duration
	sharedID          uint64
}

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

// Check implements session.StallMonitor.
func (m *stallMonitor) Check(p session.Progress) session.StallReport {
	if m.overdue != nil && !m.overdue.mayBeOpen(p) {
		// It waits for a follower, or its end went unseen.
		m.endWatch(p.Now)
	}
	var report session.StallReport
	switch {
	case m.overdue != nil:
	case p.AnyOpen:
		report.Wait = m.checkOpenCycle(p)
	case m.mayBeUntimed(p):
		report.Wait = m.checkUntimed(p)
	default:
		report.Wait = m.checkSilence(p)
	}
	if m.overdue != nil {
		report = m.checkOverdue(p)
	}
	report.Wait = min(report.Wait, m.checkSurvey(p))

	switch {
	case m.overdue != nil && !m.overdue.unconfirmed:
		m.openAge = max(p.Now.Sub(m.overdue.Start), 0)
	case p.AnyOpen:
		m.openAge = p.Now.Sub(p.Oldest.Start)
	default:
		m.openAge = 0
	}
	m.setOpenAge(m.openAge)
	m.shareGoroutine(p)
	return report
}

// checkSurvey looks at ordinary cycles, while there are any. It returns the time until the next check.
func (m *stallMonitor) checkSurvey(p session.Progress) time.Duration {
	if m.survey == nil {
		return time.Hour
	}
	hasCycles := p.RootArmed && p.Latest.GoID != 0 && p.Now.Sub(p.Latest.Start) < firstSearch
	if !hasCycles || m.overdue != nil || m.silence.search != nil {
		m.survey.Finish()
		return time.Hour
	}
	return m.survey.Step(memory.Goroutine{G: p.Latest.G, ID: p.Latest.GoID})
}

// shareGoroutine tells the state monitor which goroutine runs the cycles, if that has changed.
func (m *stallMonitor) shareGoroutine(p session.Progress) {
	latest := p.Latest
	if m.overdue != nil {
		latest = m.overdue.OpenCycle
	}
	if m.state != nil && latest.GoID != 0 && latest.GoID != m.sharedID {
		m.sharedID = latest.GoID
		m.state.cycleGoroutine.Store(&memory.Goroutine{G: latest.G, ID: latest.GoID})
	}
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

// checkOpenCycle begins to watch the oldest cycle if it is overdue. It returns the time until the next check.
func (m *stallMonitor) checkOpenCycle(p session.Progress) time.Duration {
	wait := m.untilOverdue(p.Now.Sub(p.Oldest.Start), p.LastLength)
	// In a run of long cycles the next is likely to be slow, so it is watched from its start.
	if wait == 0 || p.LastLength >= m.slow/2 {
		m.beginWatch(&overdueCycle{OpenCycle: p.Oldest})
		m.extendSeries(p)
	}
	return wait
}

// extendSeries takes a watch that has just begun. A series lasts while every cycle is overdue.
func (m *stallMonitor) extendSeries(p session.Progress) {
	if p.LastLength < m.slow/5 {
		m.series = stall.Series{}
	}
	if watch := m.overdue.watch; watch != nil {
		m.series.Add(watch)
	}
}

// untilOverdue returns when to check again on a cycle of some age, or 0 if it is overdue.
func (m *stallMonitor) untilOverdue(age, lastLength time.Duration) time.Duration {
	overdueAt := min(m.slow/5, m.stuck)
	switch {
	case age >= overdueAt:
		return 0
	// Only a cycle that is already unusually long is worth an extra wake-up.
	case age > max(2*lastLength, time.Millisecond):
		return overdueAt - age
	default:
		return time.Hour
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
		if o.startUnseen && !inCycle || o.unconfirmed && age > maxUnconfirmed {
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

// searchForHolders has them looked for once early, and then just before each report. Two
// searches tell whether a goroutine has moved.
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

// Reset implements session.StallMonitor. What was last found stays, for the final summary.
func (m *stallMonitor) Reset(now bpf.Ktime) {
	m.endWatch(now)
	if m.survey != nil {
		m.survey.Finish()
	}
	m.silence = silence{found: m.silence.found, text: m.silence.text}
}

// Samples implements session.StallMonitor.
func (m *stallMonitor) Samples(busy time.Duration) *cycle.Samples {
	if m.survey == nil {
		return nil
	}
	// What the watch of an open cycle has found is added only when that ends.
	if o := m.overdue; o != nil && !o.startUnseen {
		busy -= m.openAge
	}
	return m.survey.Summarize(busy)
}

// Status implements session.StallMonitor.
func (m *stallMonitor) Status() session.StallStatus {
	status := session.StallStatus{OpenAge: m.openAge, Silence: m.silence.text}
	status.Held = m.silence.found.State == cycle.SilenceHeld
	status.Idle = m.silence.found.AwaitsWork() && !status.Held
	if m.sampler != nil {
		status.Spent = m.sampler.Spent()
	}
	return status
}
