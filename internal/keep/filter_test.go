package keep

import (
	"errors"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

// A counter counts the cycles and the async work that reach it.
type counter struct {
	cycle.Discard
	header        *cycle.Header
	cycles, async int
}

func (c *counter) Header(h *cycle.Header) error {
	c.header = h
	return nil
}

func (c *counter) Cycle(*cycle.Cycle) error {
	c.cycles++
	return nil
}

func (c *counter) Async(*cycle.Async) error {
	c.async++
	return nil
}

func TestFilter(t *testing.T) {
	named := func(name string) cycle.Keep { return cycle.Keep{Matches: []cycle.Match{{Name: name}}} }
	for name, c := range map[string]struct {
		rules  cycle.Keep
		number *uint64
		want   int
	}{
		"no rule":            {want: 1},
		"its number":         {number: new(uint64(1803)), want: 1},
		"another number":     {number: new(uint64(7))},
		"not slow enough":    {rules: cycle.Keep{Slow: new(time.Second)}},
		"a span's name":      {rules: named("etl-7"), want: 1},
		"a folded name":      {rules: named("node-2"), want: 1},
		"a placement's node": {rules: named("node-412"), want: 1},
		"another name":       {rules: named("etl-8")},
	} {
		var out counter
		f, example := NewFilter(c.rules, c.number, &out), cycletest.Example()
		err := errors.Join(f.Header(&cycle.Header{}), f.Cycle(example), f.Async(&cycle.Async{Number: example.Number}))
		if err != nil || out.cycles != c.want || out.async != c.want {
			t.Errorf("%s: %d cycles and %d async passed, want %d (%v)", name, out.cycles, out.async, c.want, err)
		}
		if marked := out.header.Filter != nil; marked != (name != "no rule") {
			t.Errorf("%s: the header's filter is %v", name, out.header.Filter)
		}
	}
}
