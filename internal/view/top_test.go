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

func startTop(t rapid.TB, live bool) (*Top, *analyze.Board) {
	b, slow := &analyze.Board{Live: live}, cycletest.Damaged()
	slow.Verdict, slow.Start.Time = "no evidence", slow.Start.Add(time.Minute)
	h := &cycle.Header{Profile: "toy", Levels: cycle.Levels{Request: "request", Node: "node"}}
	err := errors.Join(b.Header(h), b.Cycle(cycletest.Example()), b.Cycle(slow), b.Summary(cycletest.Summary()))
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
	for _, keys := range []string{"", "down enter", "esc tab s / j o b enter", "?"} {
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

func TestTopFitsWhateverIsPressed(t *testing.T) {
	keys := rapid.SampledFrom(strings.Fields("enter esc tab up down end backspace s / p t ? ! x 名"))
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
