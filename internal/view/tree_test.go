package view

import (
	"bytes"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

func draw(t rapid.TB, s Screen, cycles ...*cycle.Cycle) string {
	var b bytes.Buffer
	tree := NewTree(&b, s)
	for _, c := range cycles {
		if err := cycletest.Validate(c); err != nil {
			t.Fatal(err)
		}
		if err := tree.Cycle(c); err != nil {
			t.Fatal(err)
		}
	}
	if err := tree.Flush(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func terminal(width int) Screen { return Screen{Width: func() int { return width }} }

func TestGoldens(t *testing.T) {
	for name, s := range map[string]Screen{"pipe.txt": {}, "80.txt": terminal(80), "colour.txt": {Colour: true}} {
		cycletest.Golden(t, name, draw(t, s, cycletest.Example(), cycletest.Damaged())+s.Summary(cycletest.Summary()))
	}
}

func TestAnyTreeFitsAndStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := cycletest.Random(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 12).Draw(t, "size"))
		for s := range c.Root.All() {
			s.Name, s.Info = rapid.String().Draw(t, "name"), rapid.String().Draw(t, "info")
		}
		width := rapid.IntRange(40, 200).Draw(t, "width")
		plain, coloured := terminal(width), terminal(width)
		coloured.Colour = true
		text := draw(t, plain, c)
		for line := range strings.SplitSeq(text+ansi.Strip(draw(t, coloured, c)), "\n") {
			if !fits(line, width) {
				t.Fatalf("in %d columns: %q", width, line)
			}
		}
	})
}

// fits reports whether a line is plain text, and no wider than the screen.
func fits(line string, width int) bool {
	isControl := func(r rune) bool { return !unicode.IsGraphic(r) }
	return ansi.StringWidth(line) <= width && !strings.ContainsFunc(line, isControl)
}

func TestMarkHasNoTime(t *testing.T) {
	if got := length(analyze.SpanTime(&cycle.Span{Count: 300})); got != "?" {
		t.Errorf("its time is %q", got)
	}
}
