package attach

import (
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/session"
	"github.com/schedprobe/schedprobe/internal/stall"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// A silence is a time in which the root is armed, and no cycle begins or is open.
type silence struct {
	// since is 0 if there is no silence. lastCycle is the cycle that began last before it.
	since     bpf.Ktime
	lastCycle session.OpenCycle

	// search is the search for the scheduling goroutine that is under way, or nil.
	search     *stall.Search
	nextSearch bpf.Ktime
	// retries counts the searches that were repeated since the last answer.
	retries int

	// found is what the user was last told that the scheduler is doing, and text the words for it.
	found cycle.Silence
	text  string
}

const (
	// firstSearch is early, so that a cycle which hung before the attach has been
	// sampled for a while when it is reported as stuck.
	firstSearch = 500 * time.Millisecond
	// searchStepEvery is the pause between two steps of a search.
	searchStepEvery = 5 * time.Millisecond
	// maxSearchPause bounds the time between two searches, which grows with the silence.
	maxSearchPause = 30 * time.Second
	// maxRetries is how often a search is repeated that may have missed the goroutine.
	maxRetries = 5
)

// A searchResult is the outcome of a search for the scheduling goroutine.
type searchResult struct {
	// goroutine is nil if none was found.
	goroutine *stall.SearchResult
	// missedStack is set if a goroutine ran whose stack could not be taken.
	missedStack bool
	// These are as in a stall.Search.
	awaitsLease, awaitsLists bool
}

// checkSilence finds out what the scheduler is doing. It returns the time until the next check.
func (m *stallMonitor) checkSilence(p session.Progress) time.Duration {
	s := &m.silence
	if s.since == 0 || p.Latest != s.lastCycle || !p.RootArmed {
		delay := min(firstSearch, m.stuck)
		if p.NoneUnseen {
			delay = m.stuck
		}
		*s = silence{since: p.Now, lastCycle: p.Latest, nextSearch: p.Now + bpf.Ktime(delay)}
	}
	// A report that the scheduler has no work is renewed as soon as its backlog changes.
	state, waiting := m.whileNoWork()
	hasChanged := state != s.found.State || waiting != s.found.Waiting
	if s.found.AwaitsWork() && hasChanged {
		s.nextSearch = p.Now
	}
	if p.Now < s.nextSearch {
		return s.nextSearch.Sub(p.Now)
	}
	result, done := m.stepSearch()
	if !done {
		return searchStepEvery
	}

	length := p.Now.Sub(s.since)
	g := result.goroutine
	switch {
	case g != nil && g.InCycle:
		open := session.OpenCycle{Start: s.since, G: g.G, GoID: g.ID}
		m.beginWatch(&overdueCycle{OpenCycle: open, startUnseen: true, foundAt: &g.Stack})
		// It is reported only once it has some samples.
		m.overdue.nextReport = max(m.stuck, length+firstSearch/2)
	case length < m.stuck:
		s.nextSearch = s.since + bpf.Ktime(m.stuck)
	default:
		s.nextSearch = p.Now + bpf.Ktime(min(max(length, time.Second), maxSearchPause))
		m.noteSilence(length, m.classify(result))
	}
	return 0
}

// stepSearch takes the next step of the search, and reports whether the search is done.
func (m *stallMonitor) stepSearch() (_ searchResult, done bool) {
	s := &m.silence
	if m.sampler == nil {
		return searchResult{}, true
	}
	if s.search == nil {
		m.survey.Finish()
		s.search = m.sampler.Search(memory.Goroutine{G: s.lastCycle.G, ID: s.lastCycle.GoID})
	}
	if !s.search.Step() {
		return searchResult{}, false
	}
	result := searchResult{
		goroutine: s.search.Found, missedStack: s.search.MissedStack,
		awaitsLease: s.search.AwaitsLease, awaitsLists: s.search.AwaitsLists,
	}
	s.search = nil
	if result.goroutine == nil && result.missedStack && s.retries < maxRetries {
		s.retries++
		return searchResult{}, false
	}
	s.retries = 0
	return result, true
}

// noteSilence tells the user what the scheduler is doing, if that has changed.
func (m *stallMonitor) noteSilence(length time.Duration, found cycle.Silence) {
	if found == m.silence.found {
		return
	}
	m.silence.found, m.silence.text = found, words.Silence(found)
	m.notify(diag.Notice{Text: fmt.Sprintf("no cycle for %s: %s", words.Duration(length), m.silence.text)})
}

func (m *stallMonitor) classify(result searchResult) cycle.Silence {
	g := result.goroutine
	switch {
	case m.stopped():
		return cycle.Silence{State: cycle.SilenceStopped}
	case m.sampler == nil:
		return cycle.Silence{State: cycle.SilenceUnreadable}
	case g == nil && result.awaitsLease:
		return cycle.Silence{State: cycle.SilenceStandby}
	case g == nil && result.awaitsLists:
		return cycle.Silence{State: cycle.SilenceSyncing}
	case g == nil && result.missedStack:
		return cycle.Silence{State: cycle.SilenceNoStack}
	case g == nil:
		return cycle.Silence{State: cycle.SilenceNoLoop}
	}
	found := cycle.Silence{Function: g.Stack.Function}
	for _, frame := range g.Stack.Frames {
		if frame.Function == found.Function {
			found.Place = frame.Place()
			break
		}
	}
	switch {
	case g.Idle:
		found.State, found.Waiting = m.whileNoWork()
	case g.Stack.Cause == cycle.Running:
		found.State = cycle.SilenceBusy
	default:
		found.State, found.Cause = cycle.SilenceBlocked, g.Stack.Cause
	}
	return found
}

// whileNoWork says whether a scheduler that waits for work is idle.
func (m *stallMonitor) whileNoWork() (cycle.SilenceState, cycle.Waiting) {
	var waiting *cycle.Waiting
	if m.state != nil {
		waiting = m.state.waiting.Load()
	}
	switch {
	case waiting == nil:
		return cycle.SilenceNoWork, cycle.Waiting{}
	case *waiting == cycle.Waiting{}:
		return cycle.SilenceIdle, *waiting
	default:
		return cycle.SilenceHeld, *waiting
	}
}
