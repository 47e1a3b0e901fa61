package attach

import (
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/session"
	"github.com/schedprobe/schedprobe/internal/stall"
)

// A stallMonitor is the session.StallMonitor of a real process. It is in one of four states:
//
//   - A cycle is open and still young. The monitor only asks to be called when it would be overdue.
//   - A cycle is overdue. The monitor samples its goroutine, and reports it as stuck at growing
//     intervals (see overdue.go).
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

// extendSeries adds the watch that has just begun to the series. A series lasts while every cycle is overdue.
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
