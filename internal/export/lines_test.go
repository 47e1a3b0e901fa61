package export

import (
	"bytes"
	"errors"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
	"github.com/schedprobe/schedprobe/internal/diag"
)

func TestFormats(t *testing.T) {
	var b bytes.Buffer
	warnings := 0
	for name, o := range map[string]cycle.Output{"activities.jsonl": NewActivities(&b), "mantis.jsonl": NewMantis(&b, func(diag.Notice) { warnings++ })} {
		b.Reset()
		if err := errors.Join(o.Cycle(cycletest.Example()), o.Cycle(cycletest.Damaged()), o.Flush()); err != nil {
			t.Fatal(err)
		}
		cycletest.Golden(t, name, b.String())
	}
	if warnings != 1 {
		t.Errorf("%d warnings that Mantis's counters hold an estimate", warnings)
	}
}
