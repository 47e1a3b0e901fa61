package view

import (
	"errors"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

func branchingSamples() *cycle.Samples {
	frame := func(cause cycle.Cause, depth int, function string, d time.Duration) cycle.SampledFrame {
		return cycle.SampledFrame{Cause: cause, Depth: depth, Function: function, Time: d * ms}
	}
	return &cycle.Samples{
		Time: 1000 * ms, Looks: 100, Causes: causes{cycle.Running: 750 * ms, cycle.Lock: 250 * ms},
		Frames: []cycle.SampledFrame{
			frame(cycle.Running, 0, "main.loop", 750), frame(cycle.Running, 1, "main.schedule", 750),
			frame(cycle.Running, 2, "main.score", 245), frame(cycle.Running, 2, "main.filter", 500),
			frame(cycle.Running, 3, "main.\x1b[2Jfits", 500), frame(cycle.Running, 2, "main.negligible", 5),
			frame(cycle.Lock, 0, "main.loop", 250), frame(cycle.Lock, 1, "sync.(*Mutex).Lock", 250),
		},
	}
}

func startTop(t rapid.TB, live bool) (*Top, *analyze.Board) {
	b, slow := &analyze.Board{Live: live}, cycletest.Damaged()
	slow.Verdict, slow.Start.Time = "no evidence", slow.Start.Add(time.Minute)
	h := &cycle.Header{Profile: "toy", Levels: cycle.Levels{Request: "request", Node: "node"}}
	summary := cycletest.Summary()
	summary.Samples = branchingSamples()
	err := errors.Join(b.Header(h), b.Cycle(cycletest.Example()), b.Cycle(slow), b.Summary(summary),
		b.Listing(cycletest.Listing(4)), b.Wait(cycletest.Wait()))
	if err != nil {
		t.Fatal(err)
	}
	top := NewTop([]*analyze.Board{b}, false)
	top.Update(top.Init()())
	return top, b
}

func keyOf(name string) tea.KeyPressMsg {
	special := map[string]rune{
		"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "up": tea.KeyUp,
		"down": tea.KeyDown, "end": tea.KeyEnd, "backspace": tea.KeyBackspace,
	}
	if code, ok := special[name]; ok {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

func TestTopScreens(t *testing.T) {
	top, _ := startTop(t, false)
	var all strings.Builder
	for _, keys := range []string{
		"", "down enter", "esc tab s / j o b enter", "?", "esc esc w", "down enter", "esc end enter", "esc f", "esc r",
	} {
		for key := range strings.FieldsSeq(keys) {
			top.Update(keyOf(key))
		}
		all.WriteString("keys: " + keys + "\n" + top.View().Content + "\n\n")
	}
	cycletest.Golden(t, "top.txt", all.String())
}

func TestPauseHoldsTheScreen(t *testing.T) {
	top, board := startTop(t, true)
	later := cycletest.Summary()
	later.Cycles = 777_777
	for _, shown := range []bool{false, true} {
		top.Update(keyOf("p"))
		_ = board.Summary(later)
		top.Update(refresh{})
		if strings.Contains(top.View().Content, "777,777") != shown {
			t.Errorf("the screen is:\n%s", top.View().Content)
		}
	}
}

func TestSelectedRequestIsFollowedFromListingToListing(t *testing.T) {
	top, board := startTop(t, true)
	for key := range strings.FieldsSeq("w down down") {
		top.Update(keyOf(key))
	}
	later := cycletest.Listing(4)
	wanted := later.Requests[2].Title()
	later.Requests = later.Requests[1:]
	_ = board.Listing(later)
	top.Update(refresh{})
	top.Update(keyOf("enter"))
	if first, _, _ := strings.Cut(top.View().Content, "\n"); !strings.Contains(first, wanted+" ") {
		t.Errorf("%s was selected, and the screen is:\n%s", wanted, top.View().Content)
	}
}

func TestRequestThatWasBoundAfterTheListingIsNotShownAsPending(t *testing.T) {
	top, board := startTop(t, true)
	bound := *cycletest.Listing(4).Requests[0]
	bound.Status = cycle.StatusBound
	_ = board.Wait(&bound)
	top.Update(refresh{})
	waits, _ := top.waits()
	for _, w := range waits {
		if w.Name == bound.Name && w != &bound {
			t.Errorf("it is also listed as %s", w.Status)
		}
	}
}

func TestTopFitsWhateverIsPressed(t *testing.T) {
	keys := rapid.SampledFrom(strings.Fields("enter esc tab up down end backspace s / p t ? ! w r f x 名"))
	rapid.Check(t, func(t *rapid.T) {
		top, _ := startTop(t, rapid.Bool().Draw(t, "live"))
		top.Update(Notice(rapid.String().Draw(t, "notice")))
		for range 12 {
			size := tea.WindowSizeMsg{
				Width: rapid.IntRange(1, 200).Draw(t, "width"), Height: rapid.IntRange(1, 60).Draw(t, "height"),
			}
			top.Update(keyOf(keys.Draw(t, "key")))
			top.Update(size)
			lines := strings.Split(top.View().Content, "\n")
			for _, line := range lines {
				if len(lines) != size.Height || !fits(line, size.Width) {
					t.Fatalf("one of %d lines in %v is %q", len(lines), size, line)
				}
			}
		}
	})
}
