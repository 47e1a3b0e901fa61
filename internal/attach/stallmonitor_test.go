package attach

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/session"
	"github.com/schedprobe/schedprobe/internal/stall"
)

const bootTime = bpf.Ktime(time.Hour)

// monitorWithoutSampler returns a monitor of a process whose memory cannot be read, and its notices.
func monitorWithoutSampler() (*stallMonitor, *[]string) {
	var notices []string
	return &stallMonitor{
		slow:       50 * time.Millisecond,
		stuck:      5 * time.Second,
		stopped:    func() bool { return false },
		notify:     func(n diag.Notice) { notices = append(notices, n.Text) },
		setOpenAge: func(time.Duration) {},
	}, &notices
}

// openFor returns the progress of a scheduler whose first cycle has been open for some time.
func openFor(age time.Duration) session.Progress {
	open := session.OpenCycle{Start: bootTime, G: 1, GoID: 1}
	return session.Progress{
		Now: bootTime + bpf.Ktime(age), Oldest: open, AnyOpen: true, Latest: open, RootArmed: true,
		OpenSpans: func(now, since bpf.Ktime) *cycle.Stuck {
			return &cycle.Stuck{Age: now.Sub(since), Root: &cycle.Span{Count: 1, Duration: now.Sub(since)}}
		},
	}
}

func TestStuckCycleIsReportedAtDoublingAges(t *testing.T) {
	m, _ := monitorWithoutSampler()
	var got []time.Duration
	for age := 2 * time.Millisecond; age < time.Minute; {
		report := m.Check(openFor(age))
		if report.Stuck != nil {
			got = append(got, report.Stuck.Age)
		}
		if open := m.Status().OpenAge; open != age {
			t.Fatalf("the open cycle's age is %v, want %v", open, age)
		}
		age += report.Wait
	}
	want := []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second, 40 * time.Second}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the ages of the reports differ:\n%s", diff)
	}
}

func TestCycleThatHasEndedIsNoLongerOpen(t *testing.T) {
	m, _ := monitorWithoutSampler()
	m.Check(openFor(time.Second))
	ended := openFor(6 * time.Second)
	ended.AnyOpen = false
	if report := m.Check(ended); report.Stuck != nil || m.Status().OpenAge != 0 {
		t.Errorf("it reports %v, and an age of %v", report.Stuck, m.Status().OpenAge)
	}
}

func TestSilenceIsToldOnceAndEndsWithACycle(t *testing.T) {
	m, notices := monitorWithoutSampler()
	p := session.Progress{Now: bootTime, RootArmed: true}
	for p.Now.Sub(bootTime) < time.Minute {
		p.Now += bpf.Ktime(m.Check(p).Wait)
	}
	const text = "the scheduler is alive, but what it is doing cannot be read"
	if diff := cmp.Diff([]string{"no cycle for 5.00 s: " + text}, *notices); diff != "" {
		t.Errorf("the notices differ:\n%s", diff)
	}
	if status := m.Status(); status.Silence != text || status.Idle {
		t.Errorf("the status is %+v", status)
	}
	p.Latest = session.OpenCycle{Start: p.Now}
	m.Check(p)
	if silence := m.Status().Silence; silence != "" {
		t.Errorf("after a cycle, the silence is still %q", silence)
	}
}

func TestSearchResultsAreClassified(t *testing.T) {
	found := func(cause cycle.Cause, idle bool) searchResult {
		trace := cycle.Trace{Function: "main.loop", Frames: []cycle.Frame{
			{Function: "runtime.gopark", File: "/go/proc.go", Line: 1},
			{Function: "main.loop", File: "/src/main.go", Line: 7},
		}}
		return searchResult{goroutine: &stall.SearchResult{Idle: idle, Stack: cycle.Stack{Cause: cause, Trace: trace}}}
	}
	inLoop := func(state cycle.SilenceState, cause cycle.Cause) cycle.Silence {
		return cycle.Silence{State: state, Function: "main.loop", Place: "main.go:7", Cause: cause}
	}
	m, _ := monitorWithoutSampler()
	m.sampler = &stall.Sampler{}
	for want, result := range map[cycle.Silence]searchResult{
		{State: cycle.SilenceNoLoop}:             {},
		{State: cycle.SilenceNoStack}:            {missedStack: true},
		inLoop(cycle.SilenceNoWork, ""):          found(cycle.Channel, true),
		inLoop(cycle.SilenceBusy, ""):            found(cycle.Running, false),
		inLoop(cycle.SilenceBlocked, cycle.Lock): found(cycle.Lock, false),
	} {
		if got := m.classify(result); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
