package view

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

func TestWaitGoldens(t *testing.T) {
	screen, header := terminal(110), sim.PodHeader(cycle.Keep{})
	text := "$ pending\n" + screen.Pending(header, cycletest.Listing(7))
	text += "$ pending\n" + screen.Pending(header, cycletest.Listing(0))
	for _, name := range []string{"late", "pod-0", "pod-1", "pod-14", "pod-l4"} {
		why, listing, run := analyze.NewWhy(name), cycletest.Listing(15), pods(0, nil)
		listing.Searched = name
		run.Rest, run.Header.Keep = 10*time.Second, cycle.Keep{Matches: []cycle.Match{why.Match()}}
		run.Finish = func(*cycle.Summary) {
			if err := errors.Join(why.Listing(listing), why.Wait(cycletest.Wait())); err != nil {
				t.Fatal(err)
			}
		}
		text += "$ why " + name + "\n" + screen.Why(sim.Play(why, run).Answer(), nil)
	}
	cycletest.Golden(t, "waits.txt", text)
}

func TestSecondAnswerRepeatsOnlyWhatHasChanged(t *testing.T) {
	answer := func(change func(*cycle.Wait)) *analyze.Answer {
		w := cycletest.Listing(1).Requests[0]
		change(w)
		return &analyze.Answer{
			Name: w.Name, Header: sim.PodHeader(cycle.Keep{}), Outcome: analyze.NeverTried,
			Wait: w, Timeline: w.Timeline,
		}
	}
	first := answer(func(*cycle.Wait) {})
	same := Screen{}.Why(answer(func(w *cycle.Wait) { w.Waited = 11 * time.Second }), first)
	if !strings.HasPrefix(same, "Pod default/pod-0 is still parked, and has now waited 11.0 s\n\n") {
		t.Errorf("of an unchanged wait, it says:\n%s", same)
	}
	changed := Screen{}.Why(answer(func(w *cycle.Wait) { w.Reason = "no room" }), first)
	expectLines(t, changed, "Reason: no room")
}

// loadOf returns ten seconds that all had one use, with an empty backlog.
func loadOf(use cycle.Use) *cycle.Load {
	const length = 10 * time.Second
	return &cycle.Load{
		Split:   cycle.Split{Duration: length, Looks: 80, Uses: map[cycle.Use]time.Duration{use: length}},
		Backlog: []cycle.Backlog{{Requests: map[cycle.Status]int64{cycle.StatusQueued: 0}}},
	}
}

func heldInBinding(cause cycle.BindingCause) *cycle.Load {
	l := loadOf(cycle.UseSlowBinding)
	slow := map[cycle.BindingCause]cycle.SlowBindings{cause: {Count: 53, Oldest: "web-1", Age: 9 * time.Second}}
	l.Split.SlowBinding = l.Split.Duration
	l.Bindings = &cycle.BindingTotals{MostInFlight: 53, Slow: slow}
	return l
}

func TestOpeningLineAndFindings(t *testing.T) {
	parked := loadOf(cycle.UseUnplaced)
	parked.Backlog[0].Requests[cycle.StatusParked] = 2
	parked.Pending = &cycle.Pending{Requests: cycle.Seen(2, 0), Groups: []cycle.PendingGroup{
		{Status: cycle.StatusParked, Count: 2, Oldest: "misfit", Waited: time.Minute, Reason: "no room"},
	}}
	behind := loadOf(cycle.UseEvents)
	behind.Split.EventsBehind = behind.Split.Duration
	behind.Channels = []cycle.EventChannel{{Name: "pendingEvents", Peak: 900, PeakLag: 4 * time.Second}}
	starting := loadOf(cycle.UseIdle)
	starting.Split.Uses = map[cycle.Use]time.Duration{cycle.UseUnknown: 2 * time.Second, cycle.UseIdle: 8 * time.Second}
	var text strings.Builder
	for _, load := range []*cycle.Load{
		loadOf(cycle.UseIdle), loadOf(cycle.UseNoWork), loadOf(cycle.UseRunning), loadOf(cycle.UseCPUWait),
		loadOf(cycle.UseBlocked), loadOf(cycle.UseStopped), loadOf(cycle.UseUnknown), starting, parked, behind,
		heldInBinding(cycle.RateLimit), heldInBinding(cycle.Permit), heldInBinding(cycle.Volume),
		heldInBinding(cycle.APIServer),
	} {
		run := pods(0, nil)
		run.Rest, run.Finish = 10*time.Second, func(s *cycle.Summary) { s.Load = load }
		var reports Reports
		sim.Play(reports.Attachment(), run)
		var out bytes.Buffer
		var report struct {
			Reports  []struct{ State, Overview string }
			Findings []struct{ Kind, Text string }
		}
		if err := cmp.Or(reports.WriteJSON(&out), json.Unmarshal(out.Bytes(), &report)); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&text, "%s: %s\n", report.Reports[0].State, report.Reports[0].Overview)
		for _, f := range report.Findings {
			fmt.Fprintf(&text, "  %s: %s\n", f.Kind, f.Text)
		}
	}
	cycletest.Golden(t, "overviews.txt", text.String())
}
